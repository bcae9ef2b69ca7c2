"""From format 1 to format 2. What is said here of format 1 is frozen: do not share it."""

import json
import math
from collections import defaultdict

import numpy as np

from lm4kg.core.arrays import Floats, nan_to_none
from lm4kg.core.weight_regression import WeightRegression
from lm4kg.cypher.connection.database import LONG_TIMEOUT, Database
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.state import SCORER_SUFFIX, EdgeCounts, GraphState, WeightingState
from lm4kg.cypher.connection.transactions import Row, Transaction
from lm4kg.cypher.scores.corrections import (
    Correction,
    Scope,
    propagate_corrections,
    save_corrections,
)
from lm4kg.cypher.scores.scorers import has_scores
from lm4kg.cypher.sync.canonicalization import canonicalize_concepts
from lm4kg.cypher.sync.edge_counts import count_edges_by_scan, read_totals

_BATCH_SIZE = 20_000
_SCORES = {
    "association": ("plausibility", "strength_from_start", "strength_from_end"),
    "perplexity": ("perplexity",),
}
_SAMPLE_PROVENANCE = '{"columns":{"origin":"sample"}}'


def is_fresh_import(database: Database) -> bool:
    """Return whether format 1's importer created `database`, which then has no state node."""
    query = """MATCH (:<Concept>)-[edge]->(:<Concept>) WITH edge LIMIT 1
        WHERE edge.<source_weight> IS NOT NULL AND edge.lm4kg_weight IS NULL RETURN true"""
    indexes = database.read("SHOW INDEXES YIELD name WHERE name = 'lm4kg_concept_uri'")
    return bool(indexes and database.read(query))


def _migrate(database: Database) -> None:
    database.update_state(_add_score_properties)
    query = """MATCH (:<Concept>)-[edge]->(:<Concept>) WHERE edge.lm4kg_weight IS NULL
        AND edge.<source_weight> IS :: FLOAT NOT NULL RETURN id(edge)"""
    for ids in database.stream_column(query, _BATCH_SIZE):
        database.write(_migrate_edges, ids)
    for ids in database.stream_column(load_query("migrations/find_capitalised"), _BATCH_SIZE):
        database.write(_remove_uris, ids)
    canonicalize_concepts(database)
    database.write(_record_corrections, timeout=LONG_TIMEOUT)
    database.write(_mark_scale_provisional, timeout=LONG_TIMEOUT)
    _, scored, pending, *unscored, _ = count_edges_by_scan(database, database.read_state())
    outside = read_totals(database.read).edges - scored - pending - sum(unscored)
    counts = EdgeCounts._make([scored, *unscored, outside])
    database.update_state(lambda state: state.request_scan().replace_sync(counts=counts))


STEPS = (_migrate,)


def _add_score_properties(state: GraphState) -> GraphState:
    names = (n for m in state.scoring.scorers for n in (*_SCORES[m], m + SCORER_SUFFIX))
    return state.replace_scoring(score_properties=tuple(names))


def _migrate_edges(tx: Transaction, ids: list[int]) -> None:
    """Record the weight that lm4kg last wrote, so that a hand-set one becomes a correction."""
    found = tx.fetch_one(load_query("migrations/read_edges"), ids=ids)
    weight, source = np.array(found["weight"]), np.array(found["source_weight"])
    computed = _compute_weights(tx.state.weighting, found)
    expected = np.where(np.isnan(computed), source, computed)
    expected = np.where(np.isnan(found["correction"]), expected, found["correction"])
    # An exported edge kept its weight until it was scored, and a rewrite may have been cut short.
    is_rewriting = bool(tx.state.weighting.rewriting)
    explained = np.array(found["exported"], bool) & np.isnan(computed) | is_rewriting
    last_written = np.where(np.isclose(weight, expected) | explained, weight, expected)
    columns = {"id": found["id"], "last_written": nan_to_none(last_written)}
    query, has_scorer = load_query("migrations/write_edges"), bool(tx.state.scoring.scorer_id)
    tx.fetch_all(query, sample=_SAMPLE_PROVENANCE, has_scorer=has_scorer, **columns)
    tx.save_state(tx.state.add_regression(WeightRegression.from_weights(source, computed)))


def _compute_weights(weighting: WeightingState, found: Row) -> Floats:
    scheme = json.loads(weighting.scheme or '{"name": "source"}')
    perplexity = np.minimum(found["perplexity"], scheme.get("clip") or math.inf)
    weights: Floats = perplexity * np.nan
    if scheme["name"] == "association":
        weights = scheme["maximum"] * np.power(found["strength"], weighting.strength_exponent or 0)
    elif scheme["name"] == "light":
        weights = scheme["maximum"] / perplexity
    elif scheme["name"] == "mod":
        border, highest = scheme["border"], min(scheme["highest"], scheme["clip"] or math.inf)
        lowest = scheme["lowest"] if scheme["lowest"] < border else 1.0
        highest = highest if highest > border else scheme["clip"] or border**3
        knots = np.log([lowest, border, highest])
        weights = np.interp(np.log(perplexity), knots, [scheme["maximum"], scheme["median"], 0])
    return weights


def _remove_uris(tx: Transaction, ids: list[int]) -> None:
    """Remove URIs such as `/c/en/Paris`, which format 1 did not normalize."""
    tx.fetch_all("MATCH (n:<LoadedConcept>) WHERE id(n) IN $ids REMOVE n.uri", ids=ids)


def _record_corrections(tx: Transaction) -> None:
    """Store corrections on nodes. One that all edges of a pair share applies to the pair."""
    by_pair = defaultdict(list)
    for row in tx.fetch_all(load_query("migrations/find_corrected_pairs")):
        scope = Scope.of(row["start"], row["end"], row["relation"])
        by_pair[scope.pair].append((scope, row["correction"]))
    corrections: dict[Scope, float | None] = {}
    for pair, edges in by_pair.items():
        if len(weights := {weight for _, weight in edges}) == 1:
            corrections[pair] = weights.pop()
        else:
            corrections |= {scope: weight for scope, weight in edges if weight is not None}
    save_corrections(tx, {scope: Correction(weight) for scope, weight in corrections.items()})
    propagate_corrections(tx, corrections)


def _mark_scale_provisional(tx: Transaction) -> None:
    """Mark a scale for recalibration if it has weighted only the sample, or nothing."""
    stored = tx.state.weighting.scheme
    if stored and not has_scores(tx.fetch_all, tx.state, sample=False):
        scheme = json.loads(stored) | {"provisional": True}
        tx.save_state(tx.state.replace_weighting(scheme=json.dumps(scheme)))
