"""Expanded retrofitting (Speer, Chin and Havasi 2017), on arrays."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy import sparse

from lm4kg.core.arrays import Ints, Mask, iter_slices
from lm4kg.vectors.table import Matrix, iter_row_batches, mask_nonzero_rows

SparseMatrix = sparse.csr_array

_ITERATIONS, _MAX_PROPAGATION_STEPS = 5, 20
_COLUMN_BATCH_SIZE = 16
_MAX_THREADS = 4
_MEMORY_BUDGET_BYTES = 600_000_000


def build_transition_matrix(adjacency: SparseMatrix) -> SparseMatrix:
    """Return `adjacency` with self-loops of weight 0.5 and neighbour weights that sum to 0.5."""
    self_loops = sparse.eye_array(adjacency.shape[0], dtype=np.float32)
    with_self_loops = make_row_stochastic(adjacency) + self_loops
    return SparseMatrix(with_self_loops / 2).astype(np.float32, copy=False)


def make_row_stochastic(adjacency: SparseMatrix) -> SparseMatrix:
    """Return `adjacency` with each non-zero row scaled to sum to 1."""
    row_sums = adjacency.sum(axis=1)
    return SparseMatrix(
        sparse.diags_array(1 / np.where(row_sums > 0, row_sums, 1)) @ adjacency, dtype=np.float32
    )


def retrofit_matrix(
    transition: SparseMatrix,
    vectors: Matrix,
    known: Mask,
    *,
    rows: Ints | slice = slice(None),
    anchor_weight: float | Matrix = 0.15,
    device: str | None = None,
) -> None:
    """Average each term's vector with its neighbours' vectors, in place, for five iterations.

    After each iteration the vectors are centered, and known terms are mixed with their original.

    Args:
        transition: Row `i` has the weight of each term in the next vector of term `i`.
        vectors: The table to modify. The terms' rows must be centered, and zero unless `known`.
        known: Which terms have an original vector.
        rows: The row of `vectors` for each term.
        anchor_weight: The weight of the original vector, for all terms or per term.
        device: A torch device for the matrix products. None uses SciPy.
    """
    to_device, to_host = _make_transfer_functions(device)
    anchor_weight = (known * anchor_weight).astype(np.float32)[:, None]
    iterations, has_vector = [], known
    for _ in range(_ITERATIONS):
        weight = transition @ has_vector.astype(np.float32)
        reached = weight > 0
        mean_weights = (reached / max(reached.sum(), 1)).astype(np.float32)
        scale = (1 / np.where(reached, weight, 1))[:, None]
        iterations.append(
            (
                to_device(scale),
                to_device(mean_weights),
                to_device((1 - anchor_weight) * reached[:, None]),
            )
        )
        has_vector = reached | known
    device_transition = to_device(transition)
    frontiers = list(_iter_frontiers(transition, has_vector))

    def retrofit_columns(columns: slice) -> None:
        block = to_device(np.ascontiguousarray(vectors[rows, columns]))
        anchor = block * to_device(anchor_weight)
        for scale, mean_weights, update_weight in iterations:
            block = device_transition @ block
            block *= scale
            block -= mean_weights @ block
            block *= update_weight
            block += anchor
        fitted = to_host(block)
        for frontier, mean_matrix in frontiers:
            fitted[frontier] = mean_matrix @ fitted
        vectors[rows, columns] = fitted

    # Columns are independent. A small batch of them fits in the CPU cache and bounds memory.
    with ThreadPoolExecutor(1 if device else _choose_thread_count(len(known))) as pool:
        list(pool.map(retrofit_columns, iter_slices(vectors.shape[1], _COLUMN_BATCH_SIZE)))


def _choose_thread_count(term_count: int) -> int:
    """Return how many threads fit in the memory budget for `term_count` terms.

    Each thread holds three batches of float32 columns: the original, the current and the next.
    """
    memory_limit = _MEMORY_BUDGET_BYTES // (3 * 4 * _COLUMN_BATCH_SIZE * max(term_count, 1))
    return max(1, min(os.cpu_count() or 1, _MAX_THREADS, memory_limit))


def propagate_vectors(adjacency: SparseMatrix, vectors: Matrix, rows: Ints) -> None:
    """Set each zero vector to the weighted mean of its neighbours' vectors, in place.

    Node `i` of `adjacency` is row `rows[i]` of `vectors`.
    """
    for frontier, mean_matrix in _iter_frontiers(adjacency, mask_nonzero_rows(vectors)[rows]):
        shape = len(frontier), len(vectors)
        row_mean_matrix = SparseMatrix(
            (mean_matrix.data, rows[mean_matrix.indices], mean_matrix.indptr), shape=shape
        )
        for batch in iter_row_batches(len(frontier)):
            vectors[rows[frontier[batch]]] = row_mean_matrix[batch] @ vectors


def _iter_frontiers(
    adjacency: SparseMatrix, has_vector: Mask
) -> Iterator[tuple[Ints, SparseMatrix]]:
    """Yield the breadth-first frontiers around the nodes in `has_vector`.

    Each frontier comes with the matrix that averages its nodes' filled neighbours in `adjacency`.
    """
    filled = has_vector.astype(np.float32)
    for _ in range(_MAX_PROPAGATION_STEPS):
        frontier = np.flatnonzero((filled == 0) & (adjacency @ filled > 0))
        if not len(frontier):
            return
        yield (
            frontier,
            make_row_stochastic(SparseMatrix(adjacency[frontier] @ sparse.diags_array(filled))),
        )
        filled[frontier] = 1


def _make_transfer_functions(
    device: str | None,
) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
    """Return two functions that move an array to `device` and back to NumPy."""
    if not device:
        return (lambda array: array), (lambda array: array)
    import torch

    def copy_array(array: Any) -> torch.Tensor:
        if isinstance(array, np.ndarray):
            return torch.as_tensor(array, device=device)
        entries = array.tocoo()
        indices = copy_array(np.stack(entries.coords).astype(np.int64))
        # Without coalesce(), CUDA sorts and merges the entries again in every product.
        return torch.sparse_coo_tensor(
            indices, copy_array(entries.data), array.shape, check_invariants=False
        ).coalesce()

    return copy_array, lambda tensor: tensor.cpu().numpy()
