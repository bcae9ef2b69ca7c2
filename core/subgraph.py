"""An array representation of a graph or of a part of one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lm4kg.core.arrays import Ints, Mask
from lm4kg.core.edges import Edges
from lm4kg.core.errors import InputError
from lm4kg.core.terms import get_conceptnet_spelling, split_sense


@dataclass(frozen=True)
class Subgraph:
    """Concepts and relations in sorted order, and edges as indices into them."""

    uris: Sequence[str]
    relations: Sequence[str]
    start: Ints
    relation: Ints
    end: Ints
    columns: Mapping[str, NDArray[np.float64]]
    """`weight`, `source_weight`, `correction` and scores; NaN where an edge has none."""

    @classmethod
    def from_edges(cls, edges: Edges) -> Self:
        """Build a subgraph from `edges` without a database, dropping their senses."""
        if not len(edges):
            raise InputError("the file has no edges")
        ends = [split_sense(uri)[0] for uri in (*edges.start, *edges.end)]
        uris, end = np.unique(np.array(ends, object), return_inverse=True)
        relations, relation = np.unique(edges.relation, return_inverse=True)
        weight = np.array(edges.source_weight, float)
        columns = {"weight": weight, "source_weight": weight, "correction": weight * np.nan}
        edge_count = len(edges)
        return cls(
            uris.tolist(), relations.tolist(), end[:edge_count], relation, end[edge_count:], columns
        )

    def __len__(self) -> int:
        """Return the number of edges."""
        return len(self.start)

    def take(self, rows: Ints | Mask) -> Self:
        """Return the edges that `rows` selects, with all concepts and relations retained."""
        return replace(
            self,
            start=self.start[rows],
            relation=self.relation[rows],
            end=self.end[rows],
            columns={name: column[rows] for name, column in self.columns.items()},
        )

    def with_columns(self, **columns: NDArray[np.float64]) -> Self:
        """Return a copy with `columns` added or replaced."""
        return replace(self, columns={**self.columns, **columns})

    def map_relations(self, function: Callable[[str], Any]) -> NDArray[Any]:
        """Return `function` of each edge's relation name, in ConceptNet's spelling."""
        values = [function(get_conceptnet_spelling(name)) for name in self.relations]
        return np.array(values)[self.relation]

    def compute_degrees(self) -> Ints:
        """Return the degree of each concept, in the order of `uris`."""
        return np.bincount(np.concatenate([self.start, self.end]), minlength=len(self.uris))
