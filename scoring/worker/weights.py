"""Recomputation of the stored weights after a change of scorer or scheme."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lm4kg.core.weight_regression import WeightRegression
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.ids import iter_id_pages
from lm4kg.cypher.connection.transactions import Read, Transaction
from lm4kg.cypher.scores.scores import (
    clear_stale_results,
    find_edge_ids,
    read_scores,
    write_weights,
)
from lm4kg.cypher.sync.change_detection import scan_graph
from lm4kg.cypher.sync.edge_counts import count_edges
from lm4kg.scoring.methods import METHODS
from lm4kg.scoring.schemes import Scheme
from lm4kg.scoring.worker.scorer_store import (
    calibrate_perplexity_range,
    calibrate_scheme,
    get_scheme_method,
    get_stored_scheme,
    replace_scheme,
)


def reweight_graph(database: Database, scheme: Scheme) -> int:
    """Calibrate `scheme` on `database`, recompute all weights, and count the scored edges."""
    database = database.fork()
    state = database.read_state()
    method = get_scheme_method(state, scheme)
    finish_rewriting(database)  # stale scores must not affect the calibration
    scored_count = _switch_scheme(database, calibrate_scheme(database, scheme))
    if method != state.scoring.method:
        scan_graph(database)  # for `status`: another method has scored other edges
    return scored_count


def finalize_scoring(database: Database) -> None:
    """If no edge of `database` is pending, end any rescoring and calibrate the `mod` scheme."""
    state = database.read_state()
    scheme = get_stored_scheme(state)
    uncalibrated = scheme and scheme.name == "mod" and not scheme.calibrated
    if not (state.scoring.rescoring or uncalibrated) or count_edges(database, state).pending:
        return
    if state.scoring.rescoring:
        database.update_state(lambda state: state.replace_scoring(rescoring=False))
    if scheme and uncalibrated:
        calibrated_scheme = calibrate_perplexity_range(database, scheme)
        if calibrated_scheme.calibrated:
            _switch_scheme(database, calibrated_scheme)


def _switch_scheme(database: Database, scheme: Scheme) -> int:
    database.update_state(lambda state: replace_scheme(state.request_rewrite(), scheme))
    return finish_rewriting(database)


def query_with_scheme[T](
    database: Database, scheme: Scheme, terms: Sequence[str], query: Callable[[Read], T]
) -> T:
    """Return the result of `query` on `database` with the edges of `terms` weighted by `scheme`.

    Unless `scheme` is the stored one, the weights are written in a transaction that is rolled back.
    """
    if scheme == get_stored_scheme(database.read_state()):
        return query(database.read)

    def write_and_query(tx: Transaction) -> T:
        tx.save_state(replace_scheme(tx.state.request_rewrite(), scheme))
        rewrite_weights(tx, find_edge_ids(tx, terms), update_regression=True)
        return query(tx.fetch_all)

    return database.write_and_roll_back(write_and_query)


def finish_rewriting(database: Database) -> int:
    """Complete any pending rewrite of the weights in `database`, and count the scored edges."""
    if not (rewrite_id := database.read_state().weighting.rewriting):
        return 0
    rewrite = partial(rewrite_weights, update_regression=True)
    scored_count = sum(
        sum(database.write_in_batches(rewrite, ids, idempotent=True))
        for ids in iter_id_pages(database, "edge")
    )

    def mark_complete(tx: Transaction) -> None:
        if tx.state.weighting.rewriting == rewrite_id:
            tx.save_state(tx.state.replace_weighting(rewriting=None))

    database.write(mark_complete)
    return scored_count


def rewrite_weights(tx: Transaction, ids: Sequence[int], *, update_regression: bool = False) -> int:
    """Recompute the weights of the edges `ids` in `tx`, and return how many have scores.

    With `update_regression`, the new weights are added to the stored weight regression.
    """
    state = tx.state
    scheme = get_stored_scheme(state) or Scheme("source")
    stored = read_scores(tx, ids, scheme.scores)
    weights = np.full(len(stored.ids), np.nan)
    if scheme.scores:
        weights = scheme.compute_weights(stored.scores, stored.self_loops)
    write_weights(tx, stored, weights)
    other_scores = [
        s
        for name in state.scoring.scorers
        if name != state.scoring.method
        for s in METHODS[name].scores
    ]
    clear_stale_results(tx, stored, other_scores)
    if update_regression:
        regression = WeightRegression.from_weights(stored.source_weights, weights)
        tx.save_state(tx.state.add_regression(regression))
    return int(stored.scored.sum())
