"""`score --watch`, which keeps scoring edges as they arrive."""

import time
from dataclasses import replace

from lm4kg.scoring.worker import scorer_store, weights
from lm4kg.scoring.worker.job import Job
from lm4kg.scoring.worker.watch import scan_periodically
from lm4kg.workflows.score.all_pending import enqueue_pending
from lm4kg.workflows.score.session import ScoringSession

_POLL_INTERVAL_SECONDS = 1


def watch_graph(session: ScoringSession, job: Job) -> Job:
    """Run `job` until `session` reaches its limit, and return the job as it last ran."""
    database = session.database
    # Workers keep one scale, so this process polls for as long as the scale is provisional.
    while session.remaining_batches != 0:
        scheme = scorer_store.get_stored_scheme(database.read_state())
        if scheme and not scheme.provisional:
            break
        enqueue_pending(database)
        session.drain_queue(job := session.create_job(rescore=False))
        weights.finalize_scoring(database)
        time.sleep(_POLL_INTERVAL_SECONDS)
    with scan_periodically(database):
        session.drain_queue(replace(job, watch=True))
    return job
