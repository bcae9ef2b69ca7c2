"""ConceptNet Numberbatch's recipe: prune, retrofit each source, merge, and propagate."""

from collections.abc import Sequence

import numpy as np

from lm4kg.vectors.key_graph import KeyGraph, Weights, find_anchored_keys
from lm4kg.vectors.retrofit.expanded import (
    SparseMatrix,
    build_transition_matrix,
    propagate_vectors,
    retrofit_matrix,
)
from lm4kg.vectors.retrofit.merge import merge_tables
from lm4kg.vectors.table import Vectors, normalize_rows


def run_numberbatch_recipe(
    sources: Sequence[Vectors], network: KeyGraph, weights: Weights, device: str | None = None
) -> Vectors:
    """Retrofit `sources` to `network` with the edge `weights`, and return the merged table.

    `sources` are modified in place, which halves peak memory. `device` is an optional torch device.
    """
    adjacency = network.build_adjacency(weights * network.core)
    known = np.any([source.find_rows(network.keys) >= 0 for source in sources], axis=0)
    kept = find_anchored_keys(adjacency, known)
    keys = [network.keys[n] for n in kept.tolist()]
    transition = build_transition_matrix(adjacency[kept][:, kept])
    fitted = [retrofit_table(source, keys, transition, device) for source in sources]
    return add_pruned_terms(
        merge_tables(fitted) if len(fitted) > 1 else fitted[0], network, weights
    )


def retrofit_table(
    source: Vectors, keys: Sequence[str], transition: SparseMatrix, device: str | None = None
) -> Vectors:
    """Retrofit `source` in place with the `transition` matrix over `keys`, on `device`.

    Words that are not in `keys` are only centered and normalized.
    """
    rows = source.find_rows(keys)
    known = rows >= 0
    rows[~known] = np.arange(len(source), len(source) + (~known).sum())
    source.matrix[:] -= source.compute_mean()
    table = source.append_keys(keys)
    retrofit_matrix(transition, table.matrix, known, rows=rows, device=device)
    normalize_rows(table.matrix)
    return table


def add_pruned_terms(vectors: Vectors, network: KeyGraph, weights: Weights) -> Vectors:
    """Give each key of `network` that is missing from `vectors` the mean of its neighbours.

    The mean is unweighted, over the usable edges with positive `weights`.
    """
    neighbours = network.build_adjacency(weights * network.usable).sign()
    table = vectors.append_keys(network.keys)
    propagate_vectors(neighbours, table.matrix, table.find_rows(network.keys))
    normalize_rows(table.matrix)
    return table.drop_zero_rows()
