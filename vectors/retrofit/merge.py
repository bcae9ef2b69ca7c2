"""Merging of several vector tables into one by SVD."""

from collections.abc import Sequence

import numpy as np

from lm4kg.core.errors import InputError
from lm4kg.vectors.table import Matrix, Vectors, normalize_rows

OUTPUT_DIMENSIONS = 300
_MAX_SAMPLE_STRIDE = 20
_MIN_SAMPLE_SIZE = 10_000


def compute_projection(sample: Matrix, dimensions: int, power: float = 0.5) -> Matrix:
    """Return the projection onto at most `dimensions` principal directions of `sample`.

    Each direction is divided by its singular value raised to `power`.
    """
    eigenvalues, eigenvectors = np.linalg.eigh((sample.T @ sample).astype(np.float64))
    kept = np.flatnonzero(eigenvalues > 1e-6 * eigenvalues[-1])[::-1][:dimensions]
    if not len(kept):
        raise InputError("all input vectors are identical; check the vector file")
    return np.asarray(eigenvectors[:, kept] / eigenvalues[kept] ** (power / 2), np.float32)


def merge_tables(tables: Sequence[Vectors]) -> Vectors:
    """Merge `tables` over their common keys, as Numberbatch does.

    The SVD (Levy, Goldberg and Dagan 2015) is fitted on the single words among every twentieth key,
    or with a shorter stride if that sample would be too small.
    """
    keys = sorted(set(tables[0].keys).intersection(*(table.keys for table in tables[1:])))
    if not keys:
        raise InputError("the vector files have no word in common")
    concatenated = np.hstack([table.get_vectors(keys) for table in tables])
    stride = max(1, min(_MAX_SAMPLE_STRIDE, len(keys) // _MIN_SAMPLE_SIZE))
    word_rows = [row for row in range(0, len(keys), stride) if "_" not in keys[row]] or slice(None)
    sample = normalize_rows(
        concatenated[word_rows] - concatenated.mean(0, dtype=np.float64).astype(np.float32)
    )
    return Vectors(
        keys, normalize_rows(concatenated @ compute_projection(sample, OUTPUT_DIMENSIONS))
    )
