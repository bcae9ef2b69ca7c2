"""Manual corrections: pinning, rejecting and unpinning the edges between two terms."""

import math
import shlex
from collections.abc import Iterator, Sequence

from lm4kg.core.errors import InputError
from lm4kg.core.terms import get_language, get_term, normalize_relation, split_sense
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.transactions import Transaction
from lm4kg.cypher.ingest.verdicts import delete_replacements
from lm4kg.cypher.retrieval.edge_details import Concept, StoredEdge, read_stored_edges
from lm4kg.cypher.retrieval.term_resolution import find_exact_term
from lm4kg.cypher.scores.corrections import Scope, Statement, read_corrections, set_correction
from lm4kg.cypher.sync.canonicalization import canonicalize_concepts
from lm4kg.review.weight_explanation import CONFLICT_REASON
from lm4kg.scoring.schemes import Scheme
from lm4kg.scoring.worker import scorer_store
from lm4kg.scoring.worker.weights import rewrite_weights

_MAX_NAMED_EDGES = 5


def format_statement(statement: Statement) -> str:
    """Return `statement` as its two terms around its relation."""
    return f"{get_term(statement.start)} {statement.relation} {get_term(statement.end)}"


def describe_pair_rejections(statements: Sequence[Statement]) -> Iterator[str]:
    """Yield remarks on the new `statements` that a rejection of their pair applies to."""
    for statement in statements[:_MAX_NAMED_EDGES]:
        start, relation, end = statement
        terms = [Concept.of(get_term(uri), get_language(uri)).key for uri in (start, end)]
        end_of_options = ["--"] * any(term.startswith("-") for term in terms)
        command = shlex.join(["lm4kg", "accept", "--relation", relation, *end_of_options, *terms])
        yield (
            f"{format_statement(statement)} has weight 0, because its pair of terms was rejected; "
            f"if it is true, run `{command}`"
        )
    if other_count := len(statements[_MAX_NAMED_EDGES:]):
        yield f"a rejection of the pair also applies to {other_count} more of the new edges"


def read_max_weight(database: Database) -> float:
    """Return the maximum of the weight scale of `database`."""
    scheme = scorer_store.get_stored_scheme(database.read_state())
    return (scheme or scorer_store.calibrate_scale(database, Scheme("source"))).maximum


def correct_weight(
    database: Database,
    start: str,
    end: str,
    relation: str | None,
    language: str,
    weight: float | None,
) -> int:
    """Set the weight between `start` and `end`, and return the number of edges changed.

    A `weight` of 0 rejects the edges, and None removes the correction. With `relation`, only the
    edges of that relation from `start` to `end` change.
    """
    if weight is not None and not 0 <= weight < math.inf:
        raise InputError(f"weight must be a finite, non-negative number, got {weight}")
    canonicalize_concepts(database, checkpoint=True)
    first, second = (find_exact_term(database.read, text, language) for text in (start, end))
    relation = relation and normalize_relation(relation)
    scope = Scope.of(first.uri, second.uri, relation)
    edges = [
        e
        for e in read_stored_edges(database, first, second)
        if not relation or _get_scope(e) == scope
    ]
    edge_ids = [edge.id for edge in edges if not edge.left_alone]
    # A correction persists after its edges are deleted, and can still be removed then.
    if not edge_ids and not (weight is None and _has_correction(database, scope)):
        description = (
            f"{relation} edge from {first.term!r} to"
            if relation
            else f"edge between {first.term!r} and"
        )
        if edges:
            raise InputError(f"the {description} {second.term!r} is left alone: {CONFLICT_REASON}")
        raise InputError(f"the graph has no {description} {second.term!r}")

    def write_correction(tx: Transaction) -> None:
        set_correction(tx, scope, weight, edge_ids)
        if weight is None:
            delete_replacements(tx, edge_ids)
        rewrite_weights(tx, edge_ids)

    database.write(write_correction)
    return len(edge_ids)


def _has_correction(database: Database, scope: Scope) -> bool:
    return scope in map(Scope.strip_node_ids, read_corrections(database.read))


def _get_scope(edge: StoredEdge) -> Scope:
    return Scope.of(split_sense(edge.start)[0], split_sense(edge.end)[0], edge.relation)
