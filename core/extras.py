"""Imports of optional dependencies."""

from importlib import import_module
from typing import Any

from lm4kg.core.errors import InputError


def require_extra(module: str, extra: str, reason: str, *, package: str | None = None) -> Any:
    """Import and return `module`, or raise an `InputError` that gives `reason` and names `extra`.

    `package` is the distribution to install, if its name differs from `module`.
    """
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{reason}, which needs {module}; "
            f"run `pip install {package or module}` (the extra `{extra}`)"
        ) from error
