"""Applying the verdicts of a review sheet, and accepting edges."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from pathlib import Path

from lm4kg.core.errors import InputError
from lm4kg.core.terms import get_language, get_term, normalize_relation
from lm4kg.cypher.connection.database import LONG_TIMEOUT, Database
from lm4kg.cypher.connection.transactions import Transaction
from lm4kg.cypher.ingest import verdicts as store
from lm4kg.cypher.ingest.verdicts import Verdict, VerdictChanges
from lm4kg.cypher.retrieval.lookups import resolve_relations
from lm4kg.cypher.retrieval.term_resolution import find_exact_term
from lm4kg.cypher.scores.corrections import Scope, Statement
from lm4kg.cypher.sync.canonicalization import canonicalize_concepts
from lm4kg.review.corrections import format_statement
from lm4kg.review.sheets import SheetRow, read_sheet
from lm4kg.review.weight_explanation import CONFLICT_REASON
from lm4kg.scoring.worker.weights import rewrite_weights

_MAX_REPORTED_ERRORS = 5
_PAST_TENSES = {"accepted": "accept", "rejected": "reject", "reversed": "reverse"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class VerdictReport:
    """The number of statements that got each verdict."""

    accepted: int = 0
    rejected: int = 0
    reversed: int = 0
    retyped: int = 0
    """The statements that were given another relation."""
    undone: int = 0
    added: int = 0
    """The edges that were created in place of reversed and retyped ones. They are pending."""
    removed: int = 0
    """The edges that an earlier verdict had created, and that were deleted."""


def apply_sheet(database: Database, path: Path, *, undo: bool) -> VerdictReport:
    """Apply, or `undo`, the verdicts in the sheet at `path` to `database`, in one transaction."""
    if not (rows := read_sheet(path)):
        log.warning("%s has no verdicts; fill in its column verdict, and save it", path)
        return VerdictReport()
    if undo:
        rows = [row._replace(verdict="undo") for row in rows]
    canonicalize_concepts(database, checkpoint=True)
    unique_properties = store.read_unique_properties(database)

    def write_sheet(tx: Transaction) -> VerdictReport:
        verdicts = _resolve_rows(tx, rows)
        changes = _write_verdicts(tx, list(verdicts), unique_properties)
        _check_replacements(tx, verdicts)
        counts = Counter(map(_classify_verdict, verdicts))
        return VerdictReport(**counts, added=changes.added, removed=changes.removed)

    return database.write(write_sheet, timeout=LONG_TIMEOUT)


def accept_edges(
    database: Database, start: str, end: str, relation: str | None, language: str
) -> int:
    """Accept the statements from `start` to `end`, of `relation` or any, and count them."""
    canonicalize_concepts(database, checkpoint=True)

    def write_acceptances(tx: Transaction) -> int:
        typed = Statement(start, relation or "", end)
        statements = _find_statements(tx, typed, (language, language))
        _write_verdicts(tx, [Verdict(statement, "accept") for statement in statements], ())
        return len(statements)

    return database.write(write_acceptances)


def _write_verdicts(
    tx: Transaction, verdicts: Sequence[Verdict], unique_properties: Collection[str]
) -> VerdictChanges:
    changes = store.write_verdicts(tx, verdicts, unique_properties)
    rewrite_weights(tx, changes.restored_ids)
    return changes


def _resolve_rows(tx: Transaction, rows: Sequence[SheetRow]) -> dict[Verdict, str]:
    """Return the distinct verdicts of `rows` with their locations, or raise InputError."""
    pairs = {(row.statement.start, row.statement.end) for row in rows if row.has_id}
    node_ids = store.find_node_ids(tx, {key for pair in pairs for key in pair})
    edges = store.read_edges_by_scope(tx, pairs)

    def find_statement(row: SheetRow) -> Statement:
        start, relation, end = row.statement
        if row.has_id and start in node_ids and end in node_ids:
            _require_writable(edges[row.statement.scope], f"edge {format_statement(row.statement)}")
            return row.statement
        if row.has_id:  # a pipeline that rebuilds an attached graph gives its nodes other ids
            typed = Statement(get_term(start), relation, get_term(end))
            found = _find_statements(tx, typed, (get_language(start), get_language(end)))
        else:
            found = _find_statements(tx, row.statement, row.languages)
        if len(found) > 1:
            message = f"{len(found)} pairs of nodes have the edge {format_statement(found[0])}"
            raise InputError(f"{message}; write a new sheet, whose ids tell them apart")
        return found[0]

    resolved: dict[Scope, tuple[Verdict, str]] = {}
    errors, parse_relation = [], cache(partial(_parse_relation, tx))
    for row in rows:
        try:
            verdict = _parse_verdict(row.verdict, find_statement(row), parse_relation)
            first, location = resolved.setdefault(verdict.statement.scope, (verdict, row.location))
            if first[1:] != verdict[1:]:
                raise InputError(f"the same edge has another verdict in {location}")
        except InputError as error:
            errors.append(f"{row.location}: {error}")
    _raise_errors(errors)
    return dict(resolved.values())


def _raise_errors(errors: Sequence[str]) -> None:
    if errors:
        other_count = len(errors[_MAX_REPORTED_ERRORS:])
        lines = [*errors[:_MAX_REPORTED_ERRORS], *[f"and {other_count} more"] * bool(other_count)]
        separator = "\n" if len(lines) > 1 else " "
        raise InputError(separator.join(["nothing was changed:", *lines]))


def _find_statements(
    tx: Transaction, typed: Statement, languages: tuple[str, str]
) -> list[Statement]:
    """Return the statements that match the terms of `typed`, and its relation unless empty."""
    start, end = map(find_exact_term, [tx.fetch_all] * 2, (typed.start, typed.end), languages)
    pairs = list(product(store.find_keys(tx, start), store.find_keys(tx, end)))
    relation = typed.relation and normalize_relation(typed.relation)
    found = {
        Statement(first, edge.statement.relation, second): edge
        for scope, edges in store.read_edges_by_scope(tx, pairs).items()
        for edge in edges
        for first, second in pairs
        if scope == Scope.of(first, second, relation or edge.statement.relation)
    }
    _require_writable(
        found.values(), f"{relation} edge from {start.term!r} to {end.term!r}".strip()
    )
    return list({s.scope: s for s, edge in found.items() if not edge.left_alone}.values())


def _require_writable(edges: Collection[store.StatementEdge], description: str) -> None:
    if not edges:
        raise InputError(f"the graph has no {description}")
    if all(edge.left_alone for edge in edges):
        raise InputError(f"the {description} is left alone: {CONFLICT_REASON}")


def _parse_verdict(
    text: str, statement: Statement, parse_relation: Callable[[str], str]
) -> Verdict:
    start, relation, end = statement
    match _PAST_TENSES.get(text.lower(), text.lower()):
        case "accept" | "reject" | "undo" as action:
            return Verdict(statement, action)
        case "reverse":
            replacement = Statement(end, relation, start)
        case _:
            replacement = Statement(start, parse_relation(text), end)
    if replacement.scope == statement.scope:
        raise InputError(f"the verdict {text!r} would not change {format_statement(statement)}")
    return Verdict(statement, "reject", replacement)


def _parse_relation(tx: Transaction, text: str) -> str:
    """Return the known relation that `text` names, or the new one in `/r/NAME`."""
    relation = normalize_relation(text)
    try:
        if relation not in (matches := resolve_relations(tx.fetch_all, (relation,))):
            relation = matches[0]
    except InputError as error:
        if not text.startswith("/r/"):
            choices = "accept, reject, reverse, undo, a relation, or /r/NAME for a new relation"
            raise InputError(f"{text!r} is not {choices}: {error}") from error
    attachment = tx.state.attachment
    types = attachment.relations if attachment and not attachment.relation_property else ()
    if types and relation not in types:
        raise InputError(f"lm4kg is attached to {', '.join(types)}, and not to {relation}")
    return relation


def _check_replacements(tx: Transaction, verdicts: dict[Verdict, str]) -> None:
    """Raise InputError if one of `verdicts` replaces an edge by one that is rejected."""
    replacements = {v.replacement: location for v, location in verdicts.items() if v.replacement}
    edges = store.read_edges_by_scope(tx, {(start, end) for start, _, end in replacements})
    _raise_errors(
        [
            f"{location}: the verdict gives {format_statement(statement)}, which is rejected; "
            "accept that edge, or reject this one"
            for statement, location in replacements.items()
            if all(edge.correction == 0 for edge in edges[statement.scope])
        ]
    )


def _classify_verdict(verdict: Verdict) -> str:
    """Return the field of `VerdictReport` that counts `verdict`."""
    if not verdict.replacement:
        return {"accept": "accepted", "reject": "rejected", "undo": "undone"}[verdict.action]
    return "reversed" if verdict.replacement.relation == verdict.statement.relation else "retyped"
