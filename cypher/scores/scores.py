"""Reading and writing the scores and weights of edges."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from lm4kg.core.arrays import Floats, Ints, Mask, nan_to_none
from lm4kg.core.edges import Edges
from lm4kg.core.weight_regression import WeightRegression
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.query_loader import fill_query, load_query
from lm4kg.cypher.connection.schema_mapping import quote_name
from lm4kg.cypher.connection.state import (
    EVIDENCE,
    PASSAGE_DIGEST,
    REASON_PROPERTIES,
    SCORER_SUFFIX,
    SUPPORT,
    TEXT_RESULTS,
    UNVERIFIED,
    EdgeCounts,
    GraphState,
)
from lm4kg.cypher.connection.transactions import Read, Transaction
from lm4kg.cypher.scores.offensive_filter import get_filter
from lm4kg.cypher.scores.passages import MAX_TEXT_LENGTH, read_passages


@dataclass(frozen=True)
class PendingEdges:
    """Edges that have no score yet, with their ids."""

    ids: list[int]
    edges: Edges
    self_loops: Mask
    own_texts: Sequence[str]
    """The text on each edge itself, or an empty string. In `edges`, any passages replace it."""
    passage_digests: Sequence[str | None]

    def take(self, rows: Sequence[int]) -> "PendingEdges":
        """Return the edges at the indices `rows`."""
        return PendingEdges(
            [self.ids[row] for row in rows],
            self.edges.take(rows),
            self.self_loops[list(rows)],
            [self.own_texts[row] for row in rows],
            [self.passage_digests[row] for row in rows],
        )


@dataclass(frozen=True)
class ScoringResults:
    """A scorer's output. Each edge has scores, a `skipped` reason or a `failure` reason."""

    scores: Mapping[str, Floats]
    weights: Floats
    skipped: Sequence[str | None]
    failure: Sequence[str | None]
    evidence: Sequence[str | None]


class StoredScores(NamedTuple):
    """Columns of the values that are stored on managed edges."""

    ids: Ints
    source_weights: Floats
    weights: Floats
    """The weights that lm4kg last wrote."""
    scored: Mask
    """Whether the graph's current scorer scored the edge."""
    scores: dict[str, Floats]
    """NaN where `scored` is false."""
    self_loops: Mask
    stale_ids: list[int]
    """The edges that may have another scorer's results."""


class Histogram(NamedTuple):
    """Distinct weights in ascending order, with the number of edges that have each."""

    weights: Floats
    counts: Floats


def read_pending(
    read: Read, state: GraphState, ids: Sequence[int], *, verifying: bool = False
) -> PendingEdges:
    """Return those of the edges `ids` that the scorer in `state` has not processed.

    With `verifying`, return those that it has scored, and its verifier has not.
    """
    condition = "<is_verifiable>" if verifying else "<is_pending>"
    query = fill_query("scores/read_pending", is_selected=condition)
    [row] = read(query, ids=ids, max_text_length=MAX_TEXT_LENGTH, **state.get_parameters())
    passages = read_passages(read, state, row["id"])
    texts = [
        linked.texts or ((text,) if text else ())
        for linked, text in zip(passages, row["text"], strict=True)
    ]
    edges = Edges(row["relation"], row["start"], row["end"], row["source_weight"], texts=texts)
    digests = [linked.digest for linked in passages]
    return PendingEdges(row["id"], edges, np.array(row["self_loop"], bool), row["text"], digests)


def write_scores(tx: Transaction, pending: PendingEdges, results: ScoringResults) -> EdgeCounts:
    """Write `results` to those edges of `pending` that are still pending, and count them."""
    if not pending.ids:
        return EdgeCounts()
    scoring, edges = tx.state.scoring, pending.edges
    unscored = [any(reasons) for reasons in zip(results.skipped, results.failure, strict=True)]
    stored_names = {"support": SUPPORT}  # users' edges may have a `support` of their own
    columns: dict[str, Sequence[Any]] = {
        **{stored_names.get(n, n): nan_to_none(values) for n, values in results.scores.items()},
        f"{scoring.method}{SCORER_SUFFIX}": [None if u else scoring.scorer_id for u in unscored],
        "lm4kg_unscored_by": [scoring.scorer_id if u else None for u in unscored],
        "skipped": results.skipped,
        "failure": results.failure,
        EVIDENCE: results.evidence,
        PASSAGE_DIGEST: pending.passage_digests,
    }
    columns = {name: cells for name, cells in columns.items() if any(c is not None for c in cells)}
    is_offensive = get_filter(tx.fetch_all, tx.state).is_offensive
    flags = map(is_offensive, edges.relation, edges.start, edges.end)
    columns["lm4kg_offensive"] = [flag or None for flag in flags]
    assignments = ", ".join(f"edge.<{name}> = ${name}[i]" for name in columns)
    names = dict.fromkeys([*scoring.score_properties, *filter(columns.__contains__, TEXT_RESULTS)])
    written = _write_rows(tx, pending, results.weights, "<is_pending>", assignments, columns)
    skipped = sum(bool(results.skipped[row]) for row in written)
    failed = sum(unscored[row] for row in written) - skipped
    counts = EdgeCounts(len(written) - skipped - failed, skipped, failed)
    source_weights = np.array(edges.source_weight)[written]
    regression = WeightRegression.from_weights(source_weights, results.weights[written])
    state = tx.state.replace_scoring(score_properties=tuple(names))
    tx.save_state(state.add_counts(counts).add_regression(regression))
    return counts


def write_verified_scores(
    tx: Transaction, edges: PendingEdges, scores: Mapping[str, Floats], weights: Floats
) -> list[int]:
    """Replace the `scores` and `weights` of the unverified `edges`, and return their indices."""
    columns = {name: nan_to_none(values) for name, values in scores.items()}
    assignments = [f"edge.{UNVERIFIED} = edge.<plausibility>"]
    assignments += [f"edge.<{name}> = ${name}[i]" for name in columns]
    written = _write_rows(tx, edges, weights, "<is_verifiable>", ", ".join(assignments), columns)
    names = dict.fromkeys([*tx.state.scoring.score_properties, UNVERIFIED])
    tx.save_state(tx.state.replace_scoring(score_properties=tuple(names)))
    return written


def _write_rows(
    tx: Transaction,
    edges: PendingEdges,
    weights: Floats,
    condition: str,
    assignments: str,
    columns: Mapping[str, Sequence[Any]],
) -> list[int]:
    """Write to the unchanged `edges` that meet `condition`, and return their indices."""
    query = fill_query("scores/write_scores", is_selected=condition, assignments=assignments)
    read_as = {n: vars(edges.edges)[n] for n in ("relation", "start", "end", "source_weight")}
    read_as |= {"id": edges.ids, "text": edges.own_texts, "max_text_length": MAX_TEXT_LENGTH}
    return list(tx.fetch_one(query, weight=nan_to_none(weights), **read_as, **columns)["rows"])


def read_scores(tx: Transaction, ids: Sequence[int], names: Sequence[str]) -> StoredScores:
    """Return the scores `names` of those edges among `ids` that lm4kg may write to."""
    columns = "".join(f", collect(coalesce(edge.<{n}>, NaN)) AS {quote_name(n)}" for n in names)
    row = tx.fetch_one(fill_query("scores/read_scores", columns=columns), ids=ids)
    scored, self_loops = (np.array(row[name], bool) for name in ("scored", "self_loop"))
    scores = {name: np.full(len(scored), np.nan) for name in names}
    for name in names:  # on other edges these properties may hold values of any type
        scores[name][scored] = list(compress(row[name], row["scored"]))
    source, written = (np.array(row[name], float) for name in ("source_weight", "weight"))
    found_ids = np.array(row["id"], np.int64)
    return StoredScores(found_ids, source, written, scored, scores, self_loops, row["stale"])


def write_weights(tx: Transaction, stored: StoredScores, weights: Floats) -> None:
    """Give the edges of `stored` the new `weights`. NaN stands for the source weight."""
    changed = np.where(np.isnan(weights), stored.source_weights, weights) != stored.weights
    query = """UNWIND range(0, size($id) - 1) AS i MATCH ()-[edge]->() WHERE id(edge) = $id[i]
        WITH edge, $weight[i] AS computed <set_weight>"""
    tx.fetch_all(query, id=stored.ids[changed].tolist(), weight=nan_to_none(weights[changed]))


def clear_stale_results(tx: Transaction, stored: StoredScores, kept: Collection[str]) -> None:
    """Remove replaced scorers' results from the edges of `stored`, except the scores `kept`."""
    scoring = tx.state.scoring
    kept = {*kept, *(name + SCORER_SUFFIX for name in scoring.scorers if name != scoring.method)}
    if "plausibility" in kept:
        kept.update([*TEXT_RESULTS, UNVERIFIED])
    scores = tx.state.build_removal_map(set(scoring.score_properties) - kept)
    reasons = tx.state.build_removal_map(REASON_PROPERTIES)
    query = load_query("scores/clear_stale_results")
    tx.fetch_all(query, ids=stored.stale_ids, scores=scores, reasons=reasons)


def clear_results(tx: Transaction, ids: Sequence[int]) -> None:
    """Make the managed edges among `ids` pending, with their source weights."""
    query = """MATCH ()-[edge<types>]->() WHERE id(edge) IN $ids AND <is_managed>
        SET edge += $cleared WITH edge, null AS computed <set_weight>"""
    tx.fetch_all(query, ids=ids, cleared=tx.state.build_removal_map())


def find_edge_ids(tx: Transaction, terms: Sequence[str], *, pending: bool = False) -> list[int]:
    """Return the ids of the edges of `terms`; with `pending`, only of the pending ones."""
    query = """<seek(concept, $terms)>MATCH (concept:<Concept>)-[edge<types>]-(:<Concept>)
        WHERE concept.<term> IN $terms WITH edge, startNode(edge) AS start, endNode(edge) AS end
        WHERE NOT $pending OR <is_pending> OR <is_stale>
        RETURN collect(DISTINCT id(edge)) AS ids"""
    return list(tx.fetch_one(query, terms=terms, pending=pending)["ids"])


def filter_scored_terms(database: Database, method: str, terms: Sequence[str]) -> list[str]:
    """Return those English `terms` that have no edge left for `method` to score."""
    query, state = load_query("scores/filter_scored_terms"), database.read_state()
    return list(database.read(query, terms=terms, **state.get_parameters(method))[0]["terms"])


def read_score_range(database: Database, method: str, score: str) -> tuple[float, float] | None:
    """Return the minimum and maximum of `score` over the edges that `method` has scored."""
    query = f"""MATCH ()-[edge<types>]->() WHERE edge.<{method}{SCORER_SUFFIX}> IS NOT NULL
        RETURN min(edge.<{score}>) AS min, max(edge.<{score}>) AS max"""
    [row] = database.read(query)
    return None if row["min"] is None else (row["min"], row["max"])


def read_source_weights(database: Database) -> tuple[Histogram, Histogram]:
    """Return the positive source weights in `database`: the user's edges', then the sample's."""
    parameters = database.read_state().get_parameters()
    rows = database.read(load_query("scores/read_source_weights"), **parameters)
    columns = {row["sample"]: (row["weight"], row["edges"]) for row in rows}
    user, sample = (Histogram(*map(np.array, columns.get(key, ([], [])))) for key in (False, True))
    return user, sample
