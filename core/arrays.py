"""Type aliases and helpers for the arrays that pass between layers."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def nan_to_none(values: Floats) -> list[float | None]:
    """Return `values` as a list, with None in place of each NaN."""
    return [value if value == value else None for value in values.tolist()]


def concatenate_ranges(starts: Ints, lengths: Ints) -> Ints:
    """Return `arange(start, start + length)` for each of `starts` and `lengths`, concatenated."""
    offsets: Ints = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return np.arange(len(offsets)) + offsets


def iter_slices(count: int, batch_size: int) -> Iterator[slice]:
    """Yield slices of at most `batch_size` that cover `count` rows: `batched` for arrays."""
    for start in range(0, count, batch_size):
        yield slice(start, min(start + batch_size, count))
