"""Plain-text formatting of values and records, for a terminal or a log."""

import dataclasses
from collections.abc import Mapping
from typing import Any


def as_dict(result: Any) -> dict[str, Any]:
    """Return the fields of `result`, a dataclass or a mapping, as a dictionary."""
    return dict(vars(result) if dataclasses.is_dataclass(result) else result)


def format_value(value: Any) -> str:
    """Return `value` as text, with a float rounded and control characters escaped."""
    if value is None:
        return ""
    if isinstance(value, float):
        return (
            f"{value:,.0f}"
            if abs(value) >= 1000
            else f"{value:.3g}"
            if abs(value) < 0.01
            else f"{value:.3f}"
        )
    # A term must not be able to send escape codes to the terminal.
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def format_record_lines(result: Any) -> list[str]:
    """Return one aligned `label: value` line for each value of the record `result`."""
    lines: list[tuple[str, str]] = []
    for name, value in as_dict(result).items():
        label = name.replace("_", " ") + ":"
        if isinstance(value, Mapping):
            lines += [(label, f"{count} ({reason})") for reason, count in value.items()]
        elif isinstance(value, list):
            lines += [(label, format_value(item)) for item in value]
        elif value is not None:
            lines.append((label, format_value(value)))
    width = max((len(label) for label, _ in lines), default=0)
    return [f"{label:<{width}} {text}" for label, text in lines]
