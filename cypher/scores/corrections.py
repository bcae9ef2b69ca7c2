"""Pins, rejections and acceptances, and the registration of edges created in plain Cypher.

A correction applies to a pair of concepts, or to the pair and one relation. It is stored on a node
of its own, so that it also applies to edges that are created later, and is copied to each edge
that it covers, where queries read it.

It names each concept by a key: the URI, preceded on an attached graph by the node's id.
"""

import string
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

from lm4kg.core.terms import SYMMETRIC_RELATIONS, get_conceptnet_spelling
from lm4kg.core.timestamps import get_timestamp
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.state import GraphState
from lm4kg.cypher.connection.transactions import Read, Transaction


class Scope(NamedTuple):
    """The edges that a correction covers. Construct one with `of`."""

    start: str
    end: str
    relation: str
    """Empty for all edges between the two concepts."""

    @classmethod
    def of(cls, start: str, end: str, relation: str | None = None) -> "Scope":
        """Return the normalized scope of `relation` between the keys `start` and `end`."""
        if not relation or get_conceptnet_spelling(relation) in SYMMETRIC_RELATIONS:
            start, end = sorted((start, end))
        # `IS_A`, created in plain Cypher, is the same relation as `IsA`.
        return cls(start, end, (relation or "").replace("_", "").lower())

    @property
    def pair(self) -> "Scope":
        """The scope of all edges between the same two concepts."""
        return Scope.of(self.start, self.end)

    def strip_node_ids(self) -> "Scope":
        """Return the same scope with URIs for keys."""
        return self.replace_keys({key: _get_uri(key) for key in self[:2]})

    def replace_keys(self, new_keys: Mapping[str, str]) -> "Scope":
        """Return the same scope with each key that is in `new_keys` replaced by its value."""
        start, end = (new_keys.get(key, key) for key in self[:2])
        return Scope.of(start, end, self.relation)


class Statement(NamedTuple):
    """A relation between two keys. Edges that differ only in their senses make one statement."""

    start: str
    relation: str
    end: str

    @property
    def scope(self) -> Scope:
        """The scope of the edges that make this statement."""
        return Scope.of(self.start, self.end, self.relation)


class _RegisteredEdge(NamedTuple):
    id: int
    start: str
    end: str
    relation: str
    is_new: bool
    """Whether it was unregistered or stale."""


class Correction(NamedTuple):
    """What is stored for one scope."""

    weight: float | None
    """0 is a rejection. None exempts a relation from the correction of its pair."""
    accepted: bool | None = None
    """Whether the statement is true. Its `weight` is then None."""
    corrected_at: int | None = None


Corrections = dict[Scope, Correction]


class EdgeCorrection(NamedTuple):
    """An edge's id and correction. One that was set by hand equals neither of the last two."""

    id: int
    weight: float | None
    pair_weight: float | None = None
    """The stored correction of the edge's pair, if that applies."""
    relation_weight: float | None = None
    """The stored correction of the edge's pair and relation."""

    @classmethod
    def from_scope(cls, id: int, scope: Scope, weight: float | None) -> "EdgeCorrection":
        """Return the correction of edge `id` that the stored `weight` of `scope` gives it."""
        return cls(id, weight, None, weight) if scope.relation else cls(id, weight, weight)


def find_concept_ids(tx: Transaction, uris: Sequence[str]) -> dict[str, int]:
    """Return the node id of each of `uris` that has a concept, and possibly of other URIs."""
    rows = reversed(tx.fetch_all("<concepts_by_uri>", uris=uris))  # the first row takes precedence
    return {uri: id for row in rows for uri, id in zip(row["uri"], row["id"], strict=True)}


def read_corrections(read: Read) -> Corrections:
    """Return every stored correction, queried through `read`."""
    query = """MATCH (n:Lm4kgCorrection) RETURN
        collect([n.start, n.end, n.relation, n.weight, n.accepted, n.corrected_at]) AS rows"""
    return {Scope(*row[:3]): Correction(*row[3:]) for row in read(query)[0]["rows"]}


def save_corrections(tx: Transaction, saved: Corrections, deleted: Iterable[Scope] = ()) -> None:
    """Store the corrections in `saved`, and delete those whose scope is in `deleted`."""
    query = "MATCH (n:Lm4kgCorrection) WHERE [n.start, n.end, n.relation] IN $keys DELETE n"
    tx.fetch_all(query, keys=[list(scope) for scope in (*saved, *deleted)])
    rows = [scope._asdict() | correction._asdict() for scope, correction in saved.items()]
    tx.fetch_all("UNWIND $rows AS row CREATE (n:Lm4kgCorrection) SET n = row", rows=rows)


def correct_edges(tx: Transaction, edges: Sequence[EdgeCorrection], *, replace: bool) -> int:
    """Apply the corrections in `edges`, and return how many edges had a different one.

    Those edges keep their own correction unless `replace` is true.
    """
    query, rows = load_query("scores/correct_edges"), list(map(list, edges))
    return int(tx.fetch_one(query, edges=rows, replace=replace)["differing"]) if rows else 0


def inherit_corrections(tx: Transaction, edges: Iterable[Sequence[Any]]) -> list[EdgeCorrection]:
    """Apply stored corrections to `edges`, each an id, a start key, an end key and a relation.

    Returns the pins and rejections that cover one of them.
    """
    if not (corrections := read_corrections(tx.fetch_all)):
        return []
    covered, accepted_ids = [], []
    for id, *key in edges:
        if (scope := Scope.of(*key)) not in corrections:
            scope = scope.pair
        if (correction := corrections.get(scope)) and correction.accepted:
            accepted_ids.append(id)
        elif correction and correction.weight is not None:
            covered.append(EdgeCorrection.from_scope(id, scope, correction.weight))
    correct_edges(tx, covered, replace=False)
    if accepted_ids:
        tx.fetch_all(load_query("scores/accept_edges"), ids=accepted_ids)
    return covered


def register_edges(tx: Transaction, ids: Sequence[int], *, inherit: bool = True) -> list[int]:
    """Start managing the edges `ids`, and return the ids of those that have no conflict.

    A weight that was set by hand becomes a correction, and a stale edge becomes pending. With
    `inherit`, stored corrections apply.
    """
    return [edge.id for edge in _register_edges(tx, ids, inherit)]


def _register_edges(tx: Transaction, ids: Sequence[int], inherit: bool) -> list[_RegisteredEdge]:
    if not ids:
        return []
    # This reads the old keys on the edges, so it must precede the query that replaces them.
    renamed, deleted, renamed_edge_ids = find_outdated_keys(tx.fetch_all, tx.state)
    if renamed:
        move_corrections(tx, renamed)
    all_ids = list(dict.fromkeys([*ids, *renamed_edge_ids]))
    query, cleared = load_query("scores/register_edges"), tx.state.build_removal_map()
    added_at = None if tx.state.format.migrating else get_timestamp()
    rows = tx.fetch_one(query, ids=all_ids, cleared=cleared, added_at=added_at)["edges"]
    edges = list(map(_RegisteredEdge._make, rows))
    if deleted:  # a pipeline that rebuilds the graph creates the same nodes with other ids
        bind_corrections(tx, deleted, [(edge.start, edge.end) for edge in edges if edge.is_new])
    if inherit:
        inherit_corrections(tx, (edge[:4] for edge in edges))
    other_ids = set(renamed_edge_ids).difference(ids)
    return [edge for edge in edges if edge.id not in other_ids]


def register_edges_between(tx: Transaction, pairs: Iterable[tuple[int, int]]) -> None:
    """Register all edges between each of `pairs` of node ids."""
    query = """UNWIND $pairs AS pair
        MATCH (one) WHERE id(one) = pair[0] MATCH (other) WHERE id(other) = pair[1]
        WITH one, other MATCH (one)-[edge<types>]-(other)
        RETURN collect(DISTINCT id(edge)) AS ids"""
    register_edges(tx, tx.fetch_one(query, pairs=list(pairs))["ids"])


def propagate_corrections(tx: Transaction, scopes: Iterable[Scope]) -> None:
    """Copy the stored corrections of `scopes` to the edges that they cover and that have none."""
    pairs = {scope.pair[:2] for scope in scopes}
    ids = find_concept_ids(tx, list({uri for pair in pairs for uri in pair}))
    register_edges_between(tx, ((ids[a], ids[b]) for a, b in pairs if a in ids and b in ids))


def set_correction(tx: Transaction, scope: Scope, weight: float | None, ids: Sequence[int]) -> None:
    """Store `weight` for `scope`, between two URIs, and apply it to the edges `ids`.

    None removes the correction. On an attached graph, it is stored for the nodes that `ids` join.
    """
    edges = _register_edges(tx, ids, inherit=True)
    stored, scopes = read_corrections(tx.fetch_all), {scope}
    if tx.state.attachment:
        scopes = {Scope.of(edge.start, edge.end, scope.relation) for edge in edges}

    def is_superseded(old: Scope) -> bool:
        covered = old if scope.relation else old.pair
        return covered in scopes or (weight is None and covered.strip_node_ids() == scope)

    # None is stored only to exempt a relation from the correction of its pair.
    new = Correction(weight, corrected_at=get_timestamp())
    saved = {s: new for s in scopes if weight is not None or (s.relation and s.pair in stored)}
    save_corrections(tx, saved, filter(is_superseded, stored))
    correct_edges(tx, [EdgeCorrection.from_scope(e.id, scope, weight) for e in edges], replace=True)


def move_corrections(tx: Transaction, renamed: Mapping[str, str]) -> None:
    """Move corrections from each old key in `renamed` to the new one, unless it already has one."""
    stored = read_corrections(tx.fetch_all)
    old_scopes = [scope for scope in stored if scope.start in renamed or scope.end in renamed]
    _replace_scopes(tx, stored, [(scope, scope.replace_keys(renamed)) for scope in old_scopes])


def find_outdated_keys(read: Read, state: GraphState) -> tuple[dict[str, str], set[str], list[int]]:
    """Find the keys in stored corrections that no node of the attached graph in `state` has.

    Returns the new key of each renamed node, the keys of deleted nodes, and the ids of the edges
    that were registered under a renamed node's old key.
    """
    stored = read_corrections(read) if state.attachment else {}
    keys = list({key for scope in stored for key in scope[:2]})
    rows = read(load_query("scores/find_outdated_keys"), keys=keys) if keys else []
    renamed = {row["key"]: row["new_key"] for row in rows if row["new_key"]}
    deleted = {row["key"] for row in rows if not row["new_key"]}
    return renamed, deleted, [id for row in rows for id in row["edges"]]


def bind_corrections(tx: Transaction, deleted: Set[str], pairs: Iterable[Sequence[str]]) -> None:
    """Move the corrections of `deleted` keys to each of the key `pairs` with the same URIs."""
    stored, by_uris = read_corrections(tx.fetch_all), defaultdict(list)
    for scope in stored:
        if not deleted.isdisjoint(scope[:2]):
            by_uris[scope.pair.strip_node_ids()].append(scope)
    moves = []
    for pair in {Scope.of(*keys) for keys in pairs}:
        for scope in by_uris.get(pair.strip_node_ids(), ()):
            free_keys = {_get_uri(key): key for key in pair[:2] if key not in scope[:2]}
            new_keys = {k: free_keys.get(_get_uri(k), k) for k in scope[:2] if k in deleted}
            if (new_scope := scope.replace_keys(new_keys)).pair == pair:
                moves.append((scope, new_scope))
    _replace_scopes(tx, stored, moves)


def _replace_scopes(tx: Transaction, stored: Corrections, moves: list[tuple[Scope, Scope]]) -> None:
    """Move each correction from the first scope of a pair to the second, unless one stays there."""
    if moves:
        staying = stored.keys() - {old for old, _ in moves}
        moved = {new: stored[old] for old, new in moves if new not in staying}
        save_corrections(tx, moved, [old for old, _ in moves])


def _get_uri(key: str) -> str:
    return key.lstrip(string.digits)
