"""The `score` command: resolve the scorer, and run the workers in the requested mode."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lm4kg.cypher.connection.state import EdgeCounts
from lm4kg.cypher.ingest.attach import suggest_attach_command
from lm4kg.cypher.sync.offensive_flags import update_offensive_flags
from lm4kg.workflows.score.all_pending import score_all_pending
from lm4kg.workflows.score.selected import score_around, score_failed
from lm4kg.workflows.score.session import ScoringSession
from lm4kg.workflows.score.watch import watch_graph

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScoreReport:
    """What one run did."""

    scored: int
    skipped: int
    failed: int
    left_alone: int
    """The graph's edges that hold values of the user's where lm4kg's would go."""
    seconds: float
    method: str | None
    model: str | None


def score_graph(
    session: ScoringSession,
    *,
    around: Sequence[str] = (),
    retry_failed: bool = False,
    watch: bool = False,
    rescore: bool = False,
) -> ScoreReport:
    """Score the edges `around` some terms, the failed ones if `retry_failed`, or else all pending.

    With `watch`, keep scoring new edges. With `rescore`, `session` may replace the graph's scorer.
    """
    start_time = time.perf_counter()
    session = replace(session, database=(database := session.database.fork()))
    if advice := suggest_attach_command(database):
        log.warning("%s", advice)
        if not watch:
            return ScoreReport(0, 0, 0, 0, time.perf_counter() - start_time, None, None)
    job = session.create_job(rescore=rescore)
    update_offensive_flags(database)
    if around:
        score_around(session, job, around)
    if retry_failed:
        score_failed(session, job)
    if watch:
        job = watch_graph(session, job)
    elif not (around or retry_failed):
        score_all_pending(session, job)
    if left_alone := (database.read_state().sync.counts or EdgeCounts()).left_alone:
        log.warning("Left %d edges alone; `lm4kg cypher left_alone` says why", left_alone)
    scored, skipped, failed = (session.counts[name] for name in ("scored", "skipped", "failed"))
    seconds, scorer = time.perf_counter() - start_time, job.scorer
    return ScoreReport(scored, skipped, failed, left_alone, seconds, scorer.method, scorer.model)
