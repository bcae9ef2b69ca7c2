"""The worker loop, which claims, scores and writes edges in a three-stage pipeline."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np

from lm4kg.core.arrays import Floats
from lm4kg.core.errors import ModelError
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.state import GraphState
from lm4kg.cypher.connection.transactions import Transaction
from lm4kg.cypher.scores.queue import Lease, Queue, read_queue_size
from lm4kg.cypher.scores.scores import (
    PendingEdges,
    ScoringResults,
    write_scores,
    write_verified_scores,
)
from lm4kg.cypher.sync.change_detection import probe_new_edges
from lm4kg.scoring.schemes import Scheme
from lm4kg.scoring.scorer import Scorer, ScoringBatch
from lm4kg.scoring.settings import ScorerSettings
from lm4kg.scoring.worker.job import Job
from lm4kg.scoring.worker.scorer_store import fetch_weight_file, get_stored_scheme

# Leases grow to this duration: long enough to share forward passes, short enough to redo after a
# crash.
_TARGET_LEASE_SECONDS = 4.0
_MAX_BATCHES_PER_LEASE = 100
# One commit holds the writer lock while the next waits for it.
_MAX_CONCURRENT_COMMITS = 2
_POLL_INTERVAL_SECONDS = 0.5


def run_worker(database: Database, job: Job, report: Callable[[Counter[str]], None]) -> None:
    """Score the pending edges of `job` in `database` until none is left.

    `report` is called with the `scored`, `skipped` and `failed` counts of each commit.
    """
    fetch_weight_file(database, job.scorer, job.hardware)
    scorer = Scorer(job.scorer, job.hardware)
    queue = Queue(database, job=job.name)
    remaining_batches = math.inf if job.max_batches is None else job.max_batches

    def claim_and_prepare(batch_count: int) -> tuple[Lease, ScoringBatch] | None:
        nonlocal remaining_batches
        if not remaining_batches or not (
            lease := queue.claim_lease(int(min(batch_count, remaining_batches)))
        ):
            return None
        remaining_batches -= len(lease.batches)
        return lease, scorer.prepare_batch(lease.pending.edges)

    with (
        queue.renew_leases(),
        ThreadPoolExecutor(1) as reader,
        ThreadPoolExecutor(_MAX_CONCURRENT_COMMITS) as writer,
    ):
        batch_count = 1
        next_lease = reader.submit(claim_and_prepare, batch_count)
        commits: deque[Future[list[Counter[str]]]] = deque()
        while True:
            if claimed := next_lease.result():
                next_lease = reader.submit(claim_and_prepare, batch_count)
                lease, batch = claimed
                start_time = time.perf_counter()
                scores = scorer.score_batch(batch)
                target_count = (
                    len(lease.batches) * _TARGET_LEASE_SECONDS / (time.perf_counter() - start_time)
                )
                batch_count = max(
                    1, int(min(target_count, 4 * batch_count, _MAX_BATCHES_PER_LEASE))
                )
                while commits and (len(commits) == _MAX_CONCURRENT_COMMITS or commits[0].done()):
                    report(sum(commits.popleft().result(), Counter()))
                write = partial(write_results, job.scorer, lease.pending, batch, scores)
                commits.append(writer.submit(queue.finish_lease, lease, write))
                continue
            while commits:
                report(sum(commits.popleft().result(), Counter()))
            if not remaining_batches or not _wait_for_work(database, job):
                return
            next_lease = reader.submit(claim_and_prepare, batch_count)


def _wait_for_work(database: Database, job: Job) -> bool:
    """Wait until a batch of `job` is free, and return False if no work is left.

    Batches leased by other workers count as work, because their leases may expire.
    """
    probed_id = None
    while True:
        _check_scorer(database.read_state(), job.scorer)
        transaction_id = database.get_last_transaction_id()
        if not job.name and (transaction_id is None or transaction_id != probed_id):
            probe_new_edges(database)
            probed_id = transaction_id
        size = read_queue_size(database.read, job.name)
        if size.free_batches:
            return True
        if not size.edges and not job.watch:
            return False
        time.sleep(_POLL_INTERVAL_SECONDS)


def _check_scorer(state: GraphState, settings: ScorerSettings) -> None:
    if state.scoring.scorer_id != settings.id:
        raise ModelError("the graph was given another scorer while this one ran; run score again")


def write_results(
    settings: ScorerSettings,
    pending: PendingEdges,
    batch: ScoringBatch,
    scores: dict[str, Floats],
    tx: Transaction,
    rows: Sequence[int],
) -> Counter[str]:
    """Write `scores` and their weights for the `rows` of `pending` in `tx`, and return the counts.

    `batch` has the skip and failure reasons and the evidence. ModelError is raised if `settings` is
    no longer the graph's scorer.
    """
    _check_scorer(tx.state, settings)
    evidence = list(map(batch.evidence.get, range(len(pending.ids))))
    columns = [batch.skipped, batch.failure, evidence]
    if len(rows) < len(pending.ids):
        pending = pending.take(rows)
        scores = {name: values[list(rows)] for name, values in scores.items()}
        columns = [[column[row] for row in rows] for column in columns]
    weights = _compute_weights(tx, pending, scores)
    counts = write_scores(tx, pending, ScoringResults(scores, weights, *columns))
    return +Counter(counts._asdict())


def write_verified_results(
    settings: ScorerSettings, edges: PendingEdges, scores: dict[str, Floats], tx: Transaction
) -> list[int]:
    """Replace the scores that `settings` gave `edges` by `scores`, and return the indices written.

    An edge that has gained text since it was scored is left to the next `score`.
    """
    _check_scorer(tx.state, settings)
    is_scored = ~np.isnan(scores["plausibility"]) & np.isnan(scores.get("support", np.nan))
    rows = np.flatnonzero(is_scored)
    edges = edges.take(rows.tolist())
    scores = {name: values[rows] for name, values in scores.items() if name != "support"}
    written = write_verified_scores(tx, edges, scores, _compute_weights(tx, edges, scores))
    return list(rows[written])


def _compute_weights(tx: Transaction, edges: PendingEdges, scores: dict[str, Floats]) -> Floats:
    """Compute weights by the scheme that `tx` sees, so that a concurrent `reweight` applies."""
    scheme = get_stored_scheme(tx.state) or Scheme("source")
    return scheme.compute_weights(scores, edges.self_loops)
