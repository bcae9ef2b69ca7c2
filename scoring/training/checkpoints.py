"""The directory in which a training run saves its progress, to resume after an interruption."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from lm4kg.core.files import create_atomically


def hash_inputs(*inputs: object) -> str:
    """Return a digest of `inputs`, which are plain values or arrays, to use as a cache key."""
    hasher = hashlib.sha256()
    for value in inputs:
        hasher.update(value.tobytes() if hasattr(value, "tobytes") else repr(value).encode())
    return hasher.hexdigest()[:16]


class CheckpointDirectory:
    """Stores tensors and plain values by name."""

    def __init__(self, directory: Path) -> None:
        """Create `directory` if it does not exist."""
        self._directory = directory
        directory.mkdir(mode=0o700, exist_ok=True)

    def read(self, name: str) -> Any:
        """Return the value stored under `name`, or None."""
        path = self._directory / f"{name}.pt"
        return torch.load(path, "cpu", weights_only=True) if path.exists() else None

    def write(self, name: str, value: object) -> None:
        """Store `value` under `name`, atomically."""
        with create_atomically(self._directory / f"{name}.pt") as draft:
            torch.save(value, draft)

    def get_or_compute[Result](self, name: str, compute: Callable[[], Result]) -> Result:
        """Return the value under `name`, first storing the result of `compute` if none is."""
        value: Result | None = self.read(name)
        if value is None:
            self.write(name, value := compute())
        return value
