"""The graph, or a part of it, read into arrays."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import batched, count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lm4kg.core.arrays import Floats, Ints
from lm4kg.core.errors import InputError
from lm4kg.core.subgraph import Subgraph
from lm4kg.core.terms import as_list, normalize_relation
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.ids import iter_id_pages
from lm4kg.cypher.connection.query_loader import fill_query
from lm4kg.cypher.connection.schema_mapping import quote_name
from lm4kg.cypher.connection.transactions import Row
from lm4kg.cypher.retrieval.paging import ConceptPage, iter_concept_pages, prefetch_pages
from lm4kg.cypher.sync.change_detection import reset_stale_edges

_STARTS_PER_PAGE = 2000
_NO_EDGES = "the graph has no such edges; load some, or check the languages"

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class _ConceptIndex:
    uris: list[str]
    """Sorted, each once."""
    ids: Ints
    """The nodes' ids, sorted."""
    positions: Ints
    """Where each of those has its URI in `uris`."""

    @classmethod
    def of(cls, pages: Iterable[ConceptPage]) -> Self:
        id_arrays, uris = [], []
        for page in pages:
            id_arrays.append(np.array(page.ids, np.int64))
            uris += page.uris
        if not uris:
            raise InputError(_NO_EDGES)
        # Python sorts strings several times as fast as `np.unique` does.
        order = np.array(sorted(range(len(uris)), key=uris.__getitem__))
        ordered = np.array(uris, object)[order]
        is_first = np.concatenate([[True], ordered[1:] != ordered[:-1]])
        ids, first_index = np.unique(np.concatenate(id_arrays)[order], return_index=True)
        return cls(ordered[is_first].tolist(), ids, is_first.cumsum()[first_index] - 1)

    def get_positions(self, ids: Ints) -> Ints:
        """Return the index into `uris` of each of `ids`, or -1 for any other node."""
        found = np.searchsorted(self.ids, ids).clip(max=len(self.ids) - 1)
        return np.where(self.ids[found] == ids, self.positions[found], -1)


def read_subgraph(
    database: Database,
    *,
    scores: Sequence[str] = (),
    relations: Collection[str] = (),
    languages: Collection[str] = (),
    derived: bool = False,
    verdicts: bool = False,
    min_plausibility: float | None = None,
) -> Subgraph:
    """Return the edges of `database` with their `scores`, in an order independent of the store.

    `relations`, `languages` and `min_plausibility` filter the edges. Context edges are included if
    `derived`. With `verdicts`, rejected edges are included, and an accepted one has a `correction`
    of 1, as if it were pinned.
    """
    reset_stale_edges(database)
    concepts = _ConceptIndex.of(iter_concept_pages(database, as_list(languages)))
    start_pages = (list(map(int, ids)) for ids in batched(concepts.ids, _STARTS_PER_PAGE))
    pages = start_pages if languages else iter_id_pages(database, "edge")
    collected = "".join(
        f", collect(coalesce(toFloatOrNull(edge.<{s}>), NaN)) AS {quote_name(s)}" for s in scores
    )
    key = "start" if languages else "edge"
    query = fill_query("retrieval/read_edge_columns", key=key, scores=collected)

    def read_page(ids: list[int]) -> Row:
        options = {"derived": derived, "verdicts": verdicts, "min_plausibility": min_plausibility}
        return database.read(query, ids=ids, **options)[0]

    columns, names = _concatenate_pages(prefetch_pages(read_page, pages), concepts, verdicts)
    order = _sort_edges(columns, len(names), len(concepts.uris))
    if chosen := {normalize_relation(name) for name in as_list(relations)}:
        if unknown := chosen - set(map(normalize_relation, names)):
            raise InputError(f"the graph has no {min(unknown)} edge; it has {', '.join(names)}")
        is_chosen = np.array([normalize_relation(name) in chosen for name in names])
        order = order[is_chosen[columns["relation"][order]]]
    for name in columns:  # one at a time, so that no more than one is held twice
        columns[name] = columns[name][order]
    start, relation, end = (columns.pop(name) for name in ("start", "relation", "end"))
    return Subgraph(concepts.uris, names, start, relation, end, columns)


def _concatenate_pages(
    pages: Iterable[Row], concepts: _ConceptIndex, rejected: bool
) -> tuple[Columns, list[str]]:
    """Return the edges between `concepts`, and the sorted names that `relation` indexes."""
    codes: defaultdict[str, int] = defaultdict(count().__next__)
    parts: defaultdict[str, list[NDArray[Any]]] = defaultdict(list)
    for page in pages:
        start, end = (
            concepts.get_positions(np.array(page.pop(name), np.int64)) for name in ("start", "end")
        )
        relation = np.fromiter(map(codes.__getitem__, page.pop("relation")), np.int64)
        values = {name: np.array(column, float) for name, column in page.items()}
        kept = (start >= 0) & (end >= 0) & (rejected | ~(values["correction"] <= 0))
        for name, column in {"start": start, "relation": relation, "end": end, **values}.items():
            parts[name].append(column[kept])
    if not codes:
        raise InputError(_NO_EDGES)
    columns = {name: np.concatenate(parts.pop(name)) for name in list(parts)}
    names = sorted(codes)
    columns["relation"] = np.array([names.index(name) for name in codes])[columns["relation"]]
    return columns, names


def _sort_edges(columns: Columns, relations: int, concepts: int) -> Ints:
    """Return the order by relation, start and end, and then by source weight."""
    ends = columns["relation"], columns["start"], columns["end"]
    triple = np.ravel_multi_index(ends, (relations, concepts, concepts))
    order = np.argsort(triple)
    # Sorting by one number is many times faster than by two, and few edges are parallel.
    repeats = np.flatnonzero(np.diff(triple[order]) == 0)
    indices = np.union1d(repeats, repeats + 1)
    parallel = order[indices]
    source_weight: Floats = columns["source_weight"][parallel]
    order[indices] = parallel[np.lexsort((source_weight, triple[parallel]))]
    return order
