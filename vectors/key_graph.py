"""A graph whose nodes are vector keys, with Numberbatch's pruning rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from lm4kg.core.arrays import Ints, Mask
from lm4kg.core.subgraph import Subgraph
from lm4kg.core.terms import is_negative
from lm4kg.vectors.retrofit.expanded import SparseMatrix
from lm4kg.vectors.table import index_edge_keys

Weights = NDArray[np.float64]


@dataclass(frozen=True)
class KeyGraph:
    """The edges of a subgraph, with vector keys as nodes.

    Several concepts, such as `24_hours` and `48_hours`, can share one key. `start` and `end` index
    `keys`.
    """

    graph: Subgraph
    keys: Sequence[str]
    start: Ints
    end: Ints

    @classmethod
    def from_subgraph(cls, graph: Subgraph) -> Self:
        """Map the concepts of `graph` to their vector keys."""
        return cls(graph, *index_edge_keys(graph))

    def drop_edges(self) -> Self:
        """Return a copy with the same keys and no edges."""
        empty = np.zeros(0, np.int64)
        return replace(self, graph=self.graph.take(empty), start=empty, end=empty)

    @cached_property
    def usable(self) -> Mask:
        """Mask of the edges without a self-loop, a negation, or a term of four or more words."""
        short = np.array([key.count("_") < 3 for key in self.keys])
        negative: Mask = self.graph.map_relations(is_negative)
        return (self.start != self.end) & ~negative & short[self.start] & short[self.end]

    @cached_property
    def core(self) -> Mask:
        """Mask of the usable edges between terms of degree 3 or more."""
        frequent = self.graph.compute_degrees() >= 3
        return self.usable & frequent[self.graph.start] & frequent[self.graph.end]

    def build_adjacency(
        self, start_weights: Weights, end_weights: Weights | None = None
    ) -> SparseMatrix:
        """Return a matrix whose row `i` has the weight of each neighbour of key `i`.

        `start_weights` has each edge's weight in the row of its start, and `end_weights` in the row
        of its end; the latter defaults to the former. Parallel edges are summed.
        """
        weights = np.concatenate(
            [start_weights, start_weights if end_weights is None else end_weights]
        )
        rows, columns = (
            np.concatenate(ends, dtype=np.int32)
            for ends in ((self.start, self.end), (self.end, self.start))
        )
        positive = weights > 0
        shape = (len(self.keys), len(self.keys))
        return SparseMatrix(
            (weights[positive].astype(np.float32), (rows[positive], columns[positive])), shape=shape
        )


def find_anchored_keys(adjacency: SparseMatrix, known: Mask) -> Ints:
    """Return the non-isolated nodes of `adjacency` whose component contains a `known` node."""
    _, component = connected_components(adjacency, directed=False)
    return np.flatnonzero(np.isin(component, component[known]) & (np.diff(adjacency.indptr) > 0))
