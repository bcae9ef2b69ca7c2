"""Verdicts on single statements.

A verdict is stored as the correction of its statement's relation. A statement that is reversed, or
given another relation, is rejected and stays in the graph, so that a reload cannot restore it. Its
*replacement* is a new, accepted edge that names it in `lm4kg_replaces`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from lm4kg.core.timestamps import get_timestamp
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.schema_mapping import PREFIX, quote_name
from lm4kg.cypher.connection.transactions import Transaction
from lm4kg.cypher.retrieval.term_resolution import StoredTerm
from lm4kg.cypher.scores import corrections
from lm4kg.cypher.scores.corrections import Correction, EdgeCorrection, Scope, Statement
from lm4kg.cypher.scores.queue import enqueue_edges
from lm4kg.cypher.sync.edge_counts import track_counts

_SENSES = ("start_sense", "end_sense")


class Verdict(NamedTuple):
    """What to do with the edges of `statement`."""

    statement: Statement
    action: Literal["accept", "reject", "undo"]
    replacement: Statement | None = None
    """The statement that a rejected one should have been."""


class StatementEdge(NamedTuple):
    """An edge, with what a verdict depends on."""

    id: int
    statement: Statement
    correction: float | None
    left_alone: bool
    replaces: Scope | None
    """Set if it is a replacement that can be deleted."""


class VerdictChanges(NamedTuple):
    """What `write_verdicts` did."""

    restored_ids: list[int]
    """The edges that lost a correction. The caller must recompute their weights."""
    added: int
    removed: int
    """The numbers of replacements that were created, and deleted."""


def find_keys(tx: Transaction, term: StoredTerm) -> list[str]:
    """Return the keys of the concepts for `term`. Only an attached graph can have several."""
    query = """<seek(concept, [$term])>MATCH (concept:<Concept> {<term>: $term})
        WHERE <language(concept)> = $language RETURN collect(<concept_key(concept)>) AS keys"""
    return list(tx.fetch_one(query, term=term.term, language=term.language)["keys"])


def find_node_ids(tx: Transaction, keys: Collection[str]) -> dict[str, int]:
    """Return the node id of each of `keys` that a concept has, and possibly of other keys."""
    if not tx.state.attachment:
        return corrections.find_concept_ids(tx, list(keys))
    query = """UNWIND $keys AS key WITH key, coalesce(toIntegerOrNull(split(key, '/')[0]), -1) AS id
        MATCH (node:<Concept>) WHERE id(node) = id
        WITH key, node WHERE <concept_key(node)> = key RETURN collect([key, id(node)]) AS nodes"""
    return dict(tx.fetch_one(query, keys=list(keys))["nodes"])


def read_edges_by_scope(
    tx: Transaction, pairs: Collection[tuple[str, str]]
) -> defaultdict[Scope, list[StatementEdge]]:
    """Return the edges between each of `pairs` of keys, by the scope of their statement."""
    ids = find_node_ids(tx, {key for pair in pairs for key in pair})
    id_pairs = [(ids[a], ids[b]) for a, b in pairs if a in ids and b in ids]
    query, own = load_query("ingest/read_statement_edges"), _list_own_properties(tx)
    edges = defaultdict(list)
    for id, fields, *values, replaces in tx.fetch_one(query, pairs=id_pairs, own=own)["edges"]:
        statement = Statement(*fields)
        edge = StatementEdge._make((id, statement, *values, replaces and Scope.of(*replaces)))
        edges[statement.scope].append(edge)
    return edges


def _list_own_properties(tx: Transaction) -> list[str]:
    """Return `$own` of `<is_untouched_replacement>`: the names that are not copied to one."""
    stored_names = map(tx.state.get_stored_name, ("weight", *_SENSES))
    relation_property = tx.state.attachment.relation_property if tx.state.attachment else None
    return [*tx.state.reserved_properties, *stored_names, *filter(None, [relation_property])]


def read_unique_properties(database: Database) -> list[str]:
    """Return the edge properties in `database` whose values must be unique."""
    rows = database.read(
        """SHOW INDEXES YIELD entityType, properties, owningConstraint
        WHERE entityType = 'RELATIONSHIP' AND owningConstraint IS NOT NULL RETURN properties"""
    )
    return [name for row in rows for name in row["properties"]]


def write_verdicts(
    tx: Transaction, verdicts: Sequence[Verdict], unique_properties: Collection[str]
) -> VerdictChanges:
    """Store `verdicts`, at most one for each scope, and apply them to the edges.

    A replacement gets the properties of the rejected edge, except `unique_properties`. It is not
    created if the graph has such an edge.
    """
    pairs = {verdict.statement.scope.pair[:2] for verdict in verdicts}
    edges = read_edges_by_scope(tx, pairs)
    corrections.register_edges(tx, [edge.id for v in verdicts for edge in edges[v.statement.scope]])
    replacements = {v.statement.scope: v.replacement and v.replacement.scope for v in verdicts}
    removed = _delete_replacements(tx, read_edges_by_scope(tx, pairs), replacements)
    edges, stored = read_edges_by_scope(tx, pairs), corrections.read_corrections(tx.fetch_all)

    now, saved, deleted, corrected = get_timestamp(), {}, [], []
    for statement, action, _ in verdicts:
        covered, old = edges[scope := statement.scope], stored.get(scope)
        if action != "reject" and any(edge.correction for edge in covered):
            continue  # a pin already says that it is true, and is no verdict to undo
        if action == "undo" and not (old and (old.accepted or old.weight == 0)):
            continue
        new = Correction(0.0 if action == "reject" else None, action == "accept", now)
        if action == "undo":
            deleted.append(scope)
        elif not old or old[:2] != new[:2]:
            saved[scope] = new
        corrected += [EdgeCorrection.from_scope(edge.id, scope, new.weight) for edge in covered]

    new_ids, excluded = [], [*_list_own_properties(tx), *unique_properties]
    created = [(v.statement, v.replacement) for v in verdicts if v.replacement]
    node_ids = find_node_ids(tx, {key for pair in pairs for key in pair})
    for statement, replacement in created:
        if not edges[replacement.scope] and replacement.scope not in saved:
            saved[replacement.scope] = Correction(None, True, now)
            originals = edges[statement.scope]  # a symmetric one may be stored in both directions
            for edge in [e for e in originals if e.statement[0] == statement[0]] or originals:
                new_ids.append(_create_replacement(tx, edge, replacement, node_ids, excluded))
    corrections.save_corrections(tx, saved, deleted)
    corrections.correct_edges(tx, corrected, replace=True)
    restored_ids = [edge.id for edge in corrected if edge.weight is None]
    # This marks the accepted edges, and restores the correction of the pair after an undo.
    corrections.register_edges(tx, [*restored_ids, *new_ids])
    enqueue_edges(tx, new_ids)
    return VerdictChanges(restored_ids, len(new_ids), removed)


def _create_replacement(
    tx: Transaction,
    edge: StatementEdge,
    replacement: Statement,
    node_ids: Mapping[str, int],
    excluded: Collection[str],
) -> int:
    query = "MATCH ()-[edge]->() WHERE id(edge) = $id RETURN properties(edge), type(edge)"
    stored, edge_type = tx.fetch_one(query, id=edge.id).values()
    copied = {n: v for n, v in stored.items() if n not in excluded and not n.startswith(PREFIX)}
    names = list(map(tx.state.get_stored_name, _SENSES))
    is_reversed = replacement.start != edge.statement.start
    copied |= zip(names[::-1] if is_reversed else names, map(stored.get, names), strict=True)
    if (attachment := tx.state.attachment) and attachment.relation_property:
        copied[attachment.relation_property] = replacement.relation
    elif replacement.relation != edge.statement.relation:
        edge_type = replacement.relation
    query = f"""MATCH (start) WHERE id(start) = $start MATCH (end) WHERE id(end) = $end
        CREATE (start)-[edge:{quote_name(edge_type)}]->(end)
        SET edge = $copied, edge.lm4kg_replaces = $replaces RETURN id(edge) AS id"""
    ends = {"start": node_ids[replacement.start], "end": node_ids[replacement.end]}
    return int(tx.fetch_one(query, **ends, copied=copied, replaces=[*edge.statement.scope])["id"])


def _delete_replacements(
    tx: Transaction, edges: Mapping[Scope, list[StatementEdge]], kept: Mapping[Scope, Scope | None]
) -> int:
    """Delete those `edges` that replace a key of `kept`, unless their scope is its value."""
    outdated = {
        edge.id: scope
        for scope, group in edges.items()
        for edge in group
        if edge.replaces and kept.get(edge.replaces, scope) != scope
    }
    if outdated:
        with track_counts(tx, list(outdated)):
            query = "MATCH ()-[edge]->() WHERE id(edge) IN $ids DELETE edge"
            tx.fetch_all(query, ids=list(outdated))
        corrections.save_corrections(tx, {}, outdated.values())
    return len(outdated)


def delete_replacements(tx: Transaction, ids: Sequence[int]) -> None:
    """Delete the replacements of the edges `ids`."""
    query = """MATCH (start)-[edge]->(end) WHERE id(edge) IN $ids
        RETURN collect([<concept_key(start)>, <relation(edge)>, <concept_key(end)>]) AS rows"""
    scopes = {Statement(*row).scope for row in tx.fetch_one(query, ids=ids)["rows"]}
    edges = read_edges_by_scope(tx, {scope[:2] for scope in scopes})
    _delete_replacements(tx, edges, dict.fromkeys(scopes))


def delete_all_replacements(tx: Transaction) -> None:
    """Delete every replacement that has no value of the user's."""
    stored = corrections.read_corrections(tx.fetch_all)
    edges = read_edges_by_scope(tx, {scope[:2] for scope in stored if scope.relation})
    replaced = (edge.replaces for group in edges.values() for edge in group if edge.replaces)
    _delete_replacements(tx, edges, dict.fromkeys(replaced))


def adopt_replacements(tx: Transaction, ids: Iterable[int]) -> None:
    """Make any replacement among the edges `ids` an ordinary edge, which no undo deletes."""
    query = """MATCH (stored:Lm4kgCorrection {accepted: true}) WITH stored LIMIT 1
        UNWIND $ids AS id MATCH ()-[edge]->() WHERE id(edge) = id
        WITH edge WHERE edge.lm4kg_replaces IS NOT NULL REMOVE edge.lm4kg_replaces"""
    if edge_ids := list(ids):
        tx.fetch_all(query, ids=edge_ids)
