"""Edges as indices into a table of relations and a table of terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lm4kg.core.arrays import Ints, Mask
from lm4kg.scoring.methods.trained.relations import Relation
from lm4kg.scoring.methods.trained.terms import Terms


@dataclass(frozen=True)
class Triples:
    """Parallel columns of relation, start and end indices."""

    relations: Sequence[Relation]
    terms: Terms
    relation: Ints
    start: Ints
    end: Ints

    def __len__(self) -> int:
        return len(self.relation)

    def with_columns(self, relation: Ints, start: Ints, end: Ints) -> "Triples":
        """Return the triples `relation`, `start` and `end` over the same tables."""
        return Triples(self.relations, self.terms, relation, start, end)

    def take(self, rows: Ints | Mask | slice) -> "Triples":
        """Return the triples at `rows`."""
        return self.with_columns(self.relation[rows], self.start[rows], self.end[rows])

    def swap_ends(self) -> "Triples":
        """Return the triples with start and end exchanged."""
        return self.with_columns(self.relation, self.end, self.start)

    def concatenate(self, *others: "Triples") -> "Triples":
        """Return these triples followed by `others`, which must use the same tables."""
        columns = zip(*((t.relation, t.start, t.end) for t in (self, *others)), strict=True)
        return self.with_columns(*map(np.concatenate, columns))

    def map_relations(self, get_value: Callable[[Relation], Any]) -> NDArray[Any]:
        """Return `get_value` of each triple's relation."""
        return np.array([get_value(relation) for relation in self.relations])[self.relation]

    def has_relation(self, *names: str) -> Mask:
        """Return whether each triple's relation is among `names`."""
        return self.map_relations(lambda relation: relation.name in names)

    def index_terms(self) -> tuple[Ints, Ints, Ints]:
        """Return the distinct terms in use, and each triple's start and end among them."""
        is_used = np.zeros(len(self.terms), bool)
        is_used[self.start] = is_used[self.end] = True
        position = np.cumsum(is_used) - 1
        return np.flatnonzero(is_used), position[self.start], position[self.end]

    @property
    def symmetric(self) -> Mask:
        """Whether each triple's relation is symmetric."""
        return self.map_relations(lambda relation: relation.symmetric)

    @property
    def negated(self) -> Mask:
        """Whether each triple's relation is a negation."""
        return self.map_relations(lambda relation: relation.negated)

    @property
    def english(self) -> Mask:
        """Whether both ends of each triple are English."""
        return self.terms.english[self.start] & self.terms.english[self.end]
