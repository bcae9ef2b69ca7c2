"""Giving a canonical URI to the concepts that were created or renamed in plain Cypher.

The canonical URI spells the term in normal form, which only Python can compute. It is stored in
`lm4kg_uri`, where every other query reads it. The values that the user wrote are not changed.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import batched
from typing import Any, NamedTuple

from lm4kg.core.errors import InputError
from lm4kg.core.terms import (
    DEFAULT_LANGUAGE,
    get_language,
    get_term,
    is_concept_uri,
    make_concept_uri,
    split_sense,
)
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.transactions import Read, Row, Transaction
from lm4kg.cypher.scores.corrections import (
    find_concept_ids,
    find_outdated_keys,
    move_corrections,
    register_edges,
)
from lm4kg.cypher.sync.deduplication import merge_duplicate
from lm4kg.cypher.sync.edge_counts import SMALL_GRAPH_SIZE, read_totals

_BATCH_SIZE = 10_000


class _ConceptNode(NamedTuple):
    """A node's stored properties. The user may have set the first three to any value."""

    id: int
    uri: Any
    term: Any
    language: Any
    last_uri: str | None
    """The canonical URI that lm4kg last gave it."""
    last_term: Any
    """Its term at that time, if `last_uri` does not spell it."""

    @property
    def is_term_edited(self) -> bool:
        """Whether `term` or `language` has changed since it got `last_uri`."""
        if not self.last_uri or self.term is None:
            return False
        last_language = get_language(self.last_uri)
        before = self.last_term or get_term(self.last_uri), last_language
        return (self.term, self.language or last_language) != before

    def compute_new_uri(self) -> str | None:
        """Return its canonical URI if its properties need an update, else None.

        That is its ConceptNet `uri`, unless only its term was edited; otherwise its term's URI.
        """
        uri, is_stale = None, self.is_term_edited and self.uri == self.last_uri
        if isinstance(self.uri, str) and is_concept_uri(self.uri) and not is_stale:
            uri = split_sense(self.uri)[0]
        elif isinstance(self.term, str | int):
            with suppress(InputError):
                language = str(self.language or DEFAULT_LANGUAGE)
                uri = split_sense(make_concept_uri(str(self.term), language))[0]
        is_incomplete = None in (self.term, self.language)
        return uri if uri != self.last_uri or is_incomplete or self.is_term_edited else None

    def build_properties(self, new_uri: str, *, is_uri_free: bool) -> Row:
        """Return the properties for `new_uri`, which goes into `uri` too if `is_uri_free`."""
        _, uri, term, language, last_uri, _ = self
        if uri is None or uri == last_uri:
            uri = new_uri if is_uri_free else None
        if term is None or (last_uri and term == get_term(last_uri) and not self.is_term_edited):
            term = get_term(new_uri)
        if language is None or (last_uri and language == get_language(last_uri)):
            language = get_language(new_uri)
        return {"uri": uri, "term": term, "language": language, "lm4kg_uri": new_uri} | {
            "lm4kg_term": None if term == get_term(new_uri) else term,
            "lm4kg_alias": None if uri == new_uri else new_uri,
        }


def canonicalize_concepts(database: Database, *, checkpoint: bool = False) -> None:
    """Canonicalize new and renamed concepts in `database`, and merge those with equal URIs.

    This reads every concept, unless no other client has written since a call with `checkpoint`.
    On an attached graph, it only moves corrections to the new names of renamed nodes.
    """
    state = database.read_state()
    if not database.has_changed_since(state, state.sync.canonicalized_at):
        return
    commits = database.count_external_commits()
    if state.attachment:
        if edge_ids := find_outdated_keys(database.read, state)[2]:
            database.write(register_edges, edge_ids)
    else:
        for ids in database.stream_column(load_query("sync/find_edited_concepts"), _BATCH_SIZE):
            canonicalize_nodes(database, ids)
    if checkpoint and commits is not None:
        database.update_state(lambda state: state.replace_sync(canonicalized_at=commits))


def canonicalize_around(database: Database, terms: Sequence[str]) -> None:
    """Canonicalize all concepts of a small graph, or else `terms` and their neighbours."""
    if read_totals(database.read).concepts <= SMALL_GRAPH_SIZE:
        canonicalize_concepts(database, checkpoint=True)
        return
    query = """<seek(concept, $terms)>MATCH (concept:<Concept>) WHERE concept.<term> IN $terms
        OPTIONAL MATCH (concept)--(other:<Concept>)
        RETURN collect(DISTINCT id(concept)) + collect(DISTINCT id(other)) AS ids"""
    canonicalize_nodes(database, database.read(query, terms=terms)[0]["ids"])


def canonicalize_nodes(database: Database, ids: Sequence[int]) -> bool:
    """Canonicalize the concepts `ids`, and return whether any of them needed it."""
    has_changed = False
    for batch in batched(() if database.attachment else sorted(set(ids)), _BATCH_SIZE):
        if outdated := _read_outdated(database.read, batch):
            outdated_ids = [node.id for node, _ in outdated]
            if any(node.last_uri for node, _ in outdated):  # renamed concepts may swap URIs
                database.write(_canonicalize_batch, outdated_ids)
            else:
                database.write_in_batches(_canonicalize_batch, outdated_ids)
            has_changed = True
    return has_changed


def _read_outdated(read: Read, ids: Sequence[int]) -> list[tuple[_ConceptNode, str]]:
    """Return each of the concepts `ids` that needs an update, with its canonical URI."""
    query = """UNWIND $ids AS id MATCH (n:<LoadedConcept>) WHERE id(n) = id
        RETURN collect([id, n.uri, n.term, n.language, n.lm4kg_uri, n.lm4kg_term]) AS nodes"""
    nodes = map(_ConceptNode._make, read(query, ids=ids)[0]["nodes"])
    return [(node, uri) for node in nodes if (uri := node.compute_new_uri())]


def _canonicalize_batch(tx: Transaction, ids: Sequence[int]) -> None:
    outdated = _read_outdated(tx.fetch_all, ids)
    renamed = [(n, n.last_uri, uri) for n, uri in outdated if n.last_uri and n.last_uri != uri]
    owners = find_concept_ids(tx, [uri for _, uri in outdated] + [old for _, old, _ in renamed])

    # Two concepts may swap URIs, so each releases its old one before any takes a new one.
    # A copy of a concept has that concept's URI too, but must not release it.
    released = {old: new for n, old, new in renamed if owners.get(old, n.id) == n.id}
    owners = {uri: id for uri, id in owners.items() if uri not in released}
    for node, uri in outdated:
        owners.setdefault(uri, node.id)
    query = "UNWIND $rows AS row MATCH (n:<LoadedConcept>) WHERE id(n) = row[0] SET n += row[1]"
    tx.fetch_all(query, rows=[(n.id, {"uri": None}) for n, old, _ in renamed if n.uri == old])
    rows = [(n.id, n.build_properties(uri, is_uri_free=owners[uri] == n.id)) for n, uri in outdated]
    tx.fetch_all(query, rows=rows)

    move_corrections(tx, released)
    query = """MATCH (concept)-[edge]-() WHERE id(concept) IN $ids
        WITH edge, startNode(edge) AS start, endNode(edge) AS end WHERE <is_stale>
        RETURN collect(DISTINCT id(edge)) AS ids"""
    register_edges(tx, tx.fetch_one(query, ids=[node.id for node, _ in outdated])["ids"])
    for node, uri in outdated:
        if owners[uri] != node.id:
            merge_duplicate(tx, owners[uri], node.id)
    tx.save_state(tx.state.request_scan())
