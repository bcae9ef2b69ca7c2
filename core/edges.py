"""The one columnar type that carries edges from file to database to model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

DEFAULT_WEIGHT = 1.0
CURATED_PROVENANCE = '{"dataset":"/d/thesaurus"}'
"""The provenance of a synonym that a thesaurus or a synonym file states without reservation."""


class Edge(NamedTuple):
    """One row of an edge file. `start` and `end` are concept URIs, including their senses."""

    relation: str
    start: str
    end: str
    source_weight: float = DEFAULT_WEIGHT
    provenance: str | None = None
    """The remaining JSON of a dump row: dataset, licence, sources and surface text."""
    weight: float | None = None
    """Set only by a file that lm4kg exported, as are the fields below."""
    correction: float | None = None
    exported: Mapping[str, Any] | None = None
    """The other properties that restore the edge. It is opaque outside the store."""
    texts: tuple[str, ...] = ()
    """The passages that the edge was extracted from."""


@dataclass(frozen=True)
class Edges:
    """Parallel columns, named and ordered as the fields of `Edge`."""

    relation: Sequence[str] = ()
    start: Sequence[str] = ()
    end: Sequence[str] = ()
    source_weight: Sequence[float] = ()
    provenance: Sequence[str | None] = ()
    weight: Sequence[float | None] = ()
    correction: Sequence[float | None] = ()
    exported: Sequence[Mapping[str, Any] | None] = ()
    texts: Sequence[tuple[str, ...]] = ()

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence[Any]]) -> Self:
        """Transpose `rows`, each ordered as the fields of `Edge`, into columns."""
        return cls(*zip(*rows, strict=True))

    def __len__(self) -> int:
        """Return the number of edges."""
        return len(self.relation)

    def take(self, rows: Sequence[int]) -> Self:
        """Return the edges at the indices `rows`."""
        columns = vars(self).values()
        return type(self)(*([column[row] for row in rows] if column else () for column in columns))
