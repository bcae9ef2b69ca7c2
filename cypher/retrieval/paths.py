"""The queries of entity linking and path search. Nodes and edges are identified by Neo4j's ids."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain
from typing import Any, NamedTuple

import numpy as np

from lm4kg.core.arrays import Floats, Ints
from lm4kg.core.terms import make_concept_uri
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.transactions import Read, Row
from lm4kg.cypher.retrieval.paging import prefetch_pages

_BATCH_SIZE = 10_000
_MAX_HOMONYMS = 1000


class PathNode(NamedTuple):
    """A concept in a path search."""

    node: int
    term: str
    degree: int
    """Its number of relationships of any type, which Neo4j knows without reading them."""
    homonyms: tuple["PathNode", ...] = ()
    """The other nodes of an attached graph that have exactly the same name."""


class NodeColumns(NamedTuple):
    """The ids, terms and degrees of many `PathNode`s."""

    node: list[int]
    term: list[str]
    degree: list[int]


class Overview(NamedTuple):
    """The graph's maximum weight if it has a scale, its edge count, and its sorted relations."""

    maximum_weight: float | None
    edges: int
    relations: list[str]


class Incidence(NamedTuple):
    """A row for each edge of some nodes, in either direction."""

    node: Ints
    other: Ints
    edge: Ints


class EdgeRows(NamedTuple):
    """Columns of edges."""

    id: Ints
    start: Ints
    relation: list[str]
    end: Ints
    weight: Floats
    plausibility: Floats
    """NaN where an edge has none."""


def read_overview(read: Read) -> Overview:
    """Return the graph's overview, queried through `read`."""
    [row] = read(load_query("retrieval/read_overview"))
    return Overview(row["maximum_weight"], row["edges"], sorted(row["relations"]))


def find_path_nodes(read: Read, spellings: Sequence[str], language: str) -> dict[str, PathNode]:
    """Return the concept in `language` for each of `spellings` that has one."""
    query, nodes = load_query("retrieval/find_path_nodes"), dict[str, PathNode]()
    for terms in batched(spellings, _BATCH_SIZE):
        uris = [make_concept_uri(term, language) for term in terms]
        [row] = read(query, terms=terms, uris=uris, language=language)
        matches = defaultdict(list)
        for index, *concept in row["concepts"]:
            matches[terms[index]].append(PathNode(*concept))
        for spelling, (*others, closest) in matches.items():
            homonyms = tuple(other for other in others if other.term == closest.term)
            nodes[spelling] = closest._replace(homonyms=homonyms[-_MAX_HOMONYMS:])
    return nodes


@dataclass(frozen=True)
class PathReader:
    """Reads the concepts of one language, and the edges that are not rejected or implausible."""

    read: Read
    language: str
    min_plausibility: float | None
    offensive: bool = False

    def read_incidence(self, nodes: Ints) -> Incidence:
        """Return every relationship of `nodes`, including those that `read_details` omits."""
        rows = self.read(load_query("retrieval/read_incidence"), nodes=nodes.tolist())
        owners = np.array([row["node"] for row in rows], np.int64)
        others, edges = (np.fromiter(_chain_column(rows, n), np.int64) for n in ("others", "edges"))
        return Incidence(owners.repeat([len(row["edges"]) for row in rows]), others, edges)

    def read_details(self, nodes: list[int], edges: list[int]) -> tuple[NodeColumns, EdgeRows]:
        """Return the concepts among `nodes`, and the traversable ones among `edges`."""
        query = """CALL () { MATCH (concept:<Concept>) WHERE id(concept) IN $nodes <node_columns> }
            CALL () { MATCH (start)-[edge<types>]->(end) WHERE id(edge) IN $edges <edge_columns> }
            RETURN *"""
        row = self._read_row(query, nodes=nodes, edges=edges)
        return NodeColumns(row["node"], row["term"], row["degree"]), _parse_edges(row)

    def read_edges_among(self, nodes: Ints) -> EdgeRows:
        """Return the traversable edges that have both ends in `nodes`."""
        # A hash join takes half the time of testing each edge's end against the list.
        # The limit keeps properties from being read before the join.
        query = """MATCH (start)-[edge<types>]->(end) USING JOIN ON end
            WHERE id(start) IN $nodes AND id(end) IN $nodes
            WITH start, edge, end LIMIT 9223372036854775807 <edge_columns>"""
        return _parse_edges(self._read_row(query, nodes=nodes.tolist()))

    def read_all_nodes(self) -> NodeColumns:
        """Return every concept of the language."""
        query = """MATCH (concept:<Concept>) WITH collect(concept) AS nodes
            UNWIND range(0, size(nodes), $size) AS first
            CALL (nodes, first) { UNWIND nodes[first..first + $size] AS concept <node_columns> }
            RETURN node, term, degree"""
        rows = self.read(query, language=self.language, size=_BATCH_SIZE)
        return NodeColumns(*(list(_chain_column(rows, name)) for name in NodeColumns._fields))

    def iter_edges_from(self, nodes: list[int]) -> Iterator[EdgeRows]:
        """Yield the traversable edges that start at `nodes`, in one page or more."""
        query = "MATCH (start)-[edge<types>]->(end) WHERE id(start) IN $nodes <edge_columns>"
        pages = list(batched(nodes, _BATCH_SIZE)) or [()]
        return prefetch_pages(lambda ids: _parse_edges(self._read_row(query, nodes=ids)), pages)

    def _read_row(self, query: str, **parameters: object) -> Row:
        filters = {"language": self.language, "min_plausibility": self.min_plausibility}
        return self.read(query, offensive=self.offensive, **filters, **parameters)[0]


def _chain_column(rows: list[Row], name: str) -> Iterator[Any]:
    return chain.from_iterable(row[name] for row in rows)


def _parse_edges(row: Row) -> EdgeRows:
    edge, start, end = (np.array(row[name], np.int64) for name in ("id", "start", "end"))
    weight, plausibility = (np.array(row[name], float) for name in ("weight", "plausibility"))
    return EdgeRows(edge, start, row["relation"], end, weight, plausibility)
