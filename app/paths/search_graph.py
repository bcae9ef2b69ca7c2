"""The graph interface of the search, with a lazy and an in-memory implementation.

Both give the same results. `LazyGraph` is faster for one query, `InMemoryGraph` for a large batch.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple, Protocol, Self, override

import numpy as np

from lm4kg.core.arrays import Floats, Ints, Mask, concatenate_ranges
from lm4kg.cypher.retrieval.paths import EdgeRows, Incidence, PathNode, PathReader, find_path_nodes

_DISCOUNT_EXPONENT = 0.4
_DISCOUNT_DEGREE_SCALE = 100


def compute_edge_strength(
    weight: Floats, max_weight: float, start_degree: Ints, end_degree: Ints
) -> Floats:
    """Return the factor, between 0 and 1, that each edge contributes to the weight of a path.

    `weight / (weight + max_weight)` is below 1, so a path always weighs less than its subpaths.
    It is discounted by `start_degree` and `end_degree`, as in a graph convolution (Kipf and
    Welling 2017) but with a smaller exponent.
    """
    discount = compute_degree_discount(start_degree) * compute_degree_discount(end_degree)
    return weight / (weight + max_weight) * discount


def compute_degree_discount(degree: Ints) -> Floats:
    """Return the discount for nodes of `degree`, which bounds the strength of their edges."""
    return (1 + degree / _DISCOUNT_DEGREE_SCALE) ** -_DISCOUNT_EXPONENT


class EdgeTable(NamedTuple):
    """Edges in columnar form."""

    start: Ints
    relation: Ints
    end: Ints
    weight: Floats
    plausibility: Floats

    @classmethod
    def concatenate_tables(cls, tables: Iterable["EdgeTable"]) -> Self:
        """Return the rows of all `tables` as one table."""
        return cls(*map(np.concatenate, zip(*tables, strict=True)))

    def select_rows(self, rows: Ints | Mask) -> "EdgeTable":
        """Return the edges that the indices or mask `rows` select."""
        columns: list[Any] = [column[rows] for column in self]
        return EdgeTable(*columns)


@dataclass(frozen=True)
class EdgeFilter:
    """Selects the edges that a search may use, among those that the store returns."""

    relations: Sequence[str]
    """All relations of the graph. `EdgeTable.relation` indexes this sequence."""
    allowed_relations: Collection[str]
    max_weight: float
    """The maximum of the graph's weight scale."""

    def filter_edges(self, rows: EdgeRows) -> tuple[Ints, EdgeTable]:
        """Return the ids and the table of the usable edges in `rows`."""
        indices = map(self._relation_indices.get, rows.relation, repeat(-1))
        relation = np.fromiter(indices, np.int64, len(rows.relation))
        is_usable = (relation >= 0) & (rows.start != rows.end) & (rows.weight > 0)
        is_usable &= np.isfinite(rows.weight)
        table = EdgeTable(rows.start, relation, rows.end, rows.weight, rows.plausibility)
        return rows.id[is_usable], table.select_rows(is_usable)

    @cached_property
    def _relation_indices(self) -> dict[str, int]:
        allowed = self.allowed_relations
        return {name: index for index, name in enumerate(self.relations) if name in allowed}


class SearchGraph(Protocol):
    """The read operations of the search.

    Node ids come from `find_concepts` or `get_incident_edges`, and are valid for one instance only.
    `get_degrees` and `get_terms` accept the nodes from `find_concepts`, and the endpoints of edges
    that were passed to `get_strengths`.
    """

    def find_concepts(self, spellings: Collection[str]) -> dict[str, PathNode]:
        """Return the concept for each of `spellings` that has one."""

    def get_incident_edges(self, nodes: Ints) -> Incidence:
        """Return the edges incident to `nodes`, possibly including unusable ones. This is cheap."""

    def get_strengths(self, rows: Incidence) -> Floats:
        """Return the strength of each edge in `rows`, or 0 if unusable. This is expensive."""

    def get_degrees(self, nodes: Ints) -> Ints:
        """Return the degree of each of `nodes`."""

    def get_terms(self, nodes: Ints) -> list[str]:
        """Return the term of each of `nodes`."""

    def get_edges_between(self, node: int, other: int) -> EdgeTable:
        """Return the usable edges between `node` and `other`. Call `get_strengths` first."""

    def get_induced_edges(self, nodes: Ints) -> EdgeTable:
        """Return the usable edges among `nodes`, with endpoints as indices into `nodes`."""


class LazyGraph(SearchGraph):
    """Reads from Neo4j on demand. It caches what it reads, so use one instance per request."""

    def __init__(self, reader: PathReader, edge_filter: EdgeFilter) -> None:
        self._reader, self._edge_filter = reader, edge_filter
        self._terms: dict[int, str] = {}
        self._degrees: dict[int, int] = {}
        self._weights: dict[int, float] = {}
        self._edges: list[EdgeTable] = []

    @override
    def find_concepts(self, spellings: Collection[str]) -> dict[str, PathNode]:
        concepts = find_path_nodes(self._reader.read, list(spellings), self._reader.language)
        for concept in concepts.values():
            for node, term, degree, _ in concept, *concept.homonyms:
                self._terms[node], self._degrees[node] = term, degree
        return concepts

    @override
    def get_incident_edges(self, nodes: Ints) -> Incidence:
        return self._reader.read_incidence(nodes)

    @override
    def get_strengths(self, rows: Incidence) -> Floats:
        edge_ids = rows.edge.tolist()
        if uncached_edges := set(edge_ids) - self._weights.keys():
            uncached_nodes = set(rows.other.tolist()) - self._terms.keys()
            concepts, edges = self._reader.read_details(
                sorted(uncached_nodes), sorted(uncached_edges)
            )
            usable_ids, table = self._edge_filter.filter_edges(edges)
            self._terms.update(zip(concepts.node, concepts.term, strict=True))
            self._degrees.update(zip(concepts.node, concepts.degree, strict=True))
            self._weights.update(dict.fromkeys(uncached_edges, 0.0))
            self._weights.update(zip(usable_ids.tolist(), table.weight.tolist(), strict=True))
            self._edges.append(table)
        weight = np.fromiter(map(self._weights.__getitem__, edge_ids), float)
        degree, other_degree = self.get_degrees(rows.node), self.get_degrees(rows.other)
        strength = compute_edge_strength(weight, self._edge_filter.max_weight, degree, other_degree)
        # The degree is 0 for a neighbour that is not a concept or is in another language.
        return strength * (other_degree > 0)

    @override
    def get_degrees(self, nodes: Ints) -> Ints:
        return np.fromiter(map(self._degrees.get, nodes.tolist(), repeat(0)), np.int64)

    @override
    def get_terms(self, nodes: Ints) -> list[str]:
        return [self._terms[node] for node in nodes.tolist()]

    @override
    def get_edges_between(self, node: int, other: int) -> EdgeTable:
        self._edges = [edges := EdgeTable.concatenate_tables(self._edges)]
        forward = (edges.start == node) & (edges.end == other)
        return edges.select_rows(forward | ((edges.start == other) & (edges.end == node)))

    @override
    def get_induced_edges(self, nodes: Ints) -> EdgeTable:
        _, edges = self._edge_filter.filter_edges(self._reader.read_edges_among(nodes))
        order = nodes.argsort()
        start, end = (order[nodes[order].searchsorted(ids)] for ids in (edges.start, edges.end))
        return edges._replace(start=start, end=end)


class _AdjacencyList:
    """Edges grouped by one endpoint, in compressed sparse row format."""

    def __init__(self, node_count: int, node: Ints, other: Ints, edge: Ints) -> None:
        order = node.argsort(kind="stable")
        self._other, self._edge = other[order], edge[order]
        self._lengths = np.bincount(node, minlength=node_count)
        self._offsets = self._lengths.cumsum() - self._lengths

    def get_edges(self, nodes: Ints) -> Incidence:
        lengths = self._lengths[nodes]
        rows = concatenate_ranges(self._offsets[nodes], lengths)
        return Incidence(nodes.repeat(lengths), self._other[rows], self._edge[rows])


class InMemoryGraph(SearchGraph):
    """A snapshot of the whole graph of one language. It is not thread-safe."""

    def __init__(self, reader: PathReader, edge_filter: EdgeFilter) -> None:
        self._reader = reader
        concepts = reader.read_all_nodes()
        node_count = len(concepts.node)
        self._index_by_id = dict(zip(concepts.node, range(node_count), strict=True))
        self._terms = np.array(concepts.term, object)
        self._degrees = np.array(concepts.degree, np.int64)
        self._spelling_keys = set(map(_normalize_spelling, concepts.term))
        self._edges = EdgeTable.concatenate_tables(
            self._reindex_edges(edge_filter.filter_edges(rows)[1])
            for rows in reader.iter_edges_from(concepts.node)
        )

        start, end, edge = self._edges.start, self._edges.end, np.arange(len(self._edges.start))
        start_degree, end_degree = self._degrees[start], self._degrees[end]
        self._strengths = compute_edge_strength(
            self._edges.weight, edge_filter.max_weight, start_degree, end_degree
        )
        self._undirected = _AdjacencyList(
            node_count, np.r_[start, end], np.r_[end, start], np.r_[edge, edge]
        )
        # Listing each edge only under its lower-degree endpoint keeps the lists of hubs short.
        lower = np.where(start_degree <= end_degree, start, end)
        self._degree_ordered = _AdjacencyList(node_count, lower, start + end - lower, edge)
        self._local_indices = np.full(node_count, -1)

    def _reindex_edges(self, edges: EdgeTable) -> EdgeTable:
        """Replace the Neo4j ids in `edges` with node indices, and drop cross-language edges."""
        start, end = (
            np.fromiter(map(self._index_by_id.get, ids.tolist(), repeat(-1)), np.int64)
            for ids in (edges.start, edges.end)
        )
        return edges._replace(start=start, end=end).select_rows(end >= 0)

    @override
    def find_concepts(self, spellings: Collection[str]) -> dict[str, PathNode]:
        # The store resolves the spellings; the key set only excludes those that cannot match.
        candidates = [s for s in spellings if _normalize_spelling(s) in self._spelling_keys]
        concepts = find_path_nodes(self._reader.read, candidates, self._reader.language)
        return {
            spelling: self._reindex_concept(concept)
            for spelling, concept in concepts.items()
            if concept.node in self._index_by_id
        }

    def _reindex_concept(self, concept: PathNode) -> PathNode:
        known = (other for other in concept.homonyms if other.node in self._index_by_id)
        homonyms = tuple(map(self._reindex_concept, known))
        return concept._replace(node=self._index_by_id[concept.node], homonyms=homonyms)

    @override
    def get_incident_edges(self, nodes: Ints) -> Incidence:
        return self._undirected.get_edges(nodes)

    @override
    def get_strengths(self, rows: Incidence) -> Floats:
        return self._strengths[rows.edge]

    @override
    def get_degrees(self, nodes: Ints) -> Ints:
        return self._degrees[nodes]

    @override
    def get_terms(self, nodes: Ints) -> list[str]:
        return list(self._terms[nodes].tolist())

    @override
    def get_edges_between(self, node: int, other: int) -> EdgeTable:
        rows = self._degree_ordered.get_edges(np.array([node, other]))
        return self._edges.select_rows(rows.edge[(rows.other == node) | (rows.other == other)])

    @override
    def get_induced_edges(self, nodes: Ints) -> EdgeTable:
        local_indices = self._local_indices  # A reused buffer, all -1 between calls.
        local_indices[nodes] = np.arange(len(nodes))
        rows = self._degree_ordered.get_edges(nodes)
        edges = self._edges.select_rows(rows.edge[local_indices[rows.other] >= 0])
        edges = edges._replace(start=local_indices[edges.start], end=local_indices[edges.end])
        local_indices[nodes] = -1
        return edges


def _normalize_spelling(spelling: str) -> str:
    """Return a key that is equal for all spellings that can resolve to the same concept."""
    folded = spelling.casefold().replace("\u2019", "'")
    return folded.replace(" ", "").replace("-", "").replace("_", "")
