"""`score` with no mode option, which scores every pending edge and exits."""

import logging

from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.sync import edge_counts
from lm4kg.cypher.sync.change_detection import needs_full_scan, probe_new_edges, scan_graph
from lm4kg.scoring.worker import weights
from lm4kg.scoring.worker.job import Job
from lm4kg.workflows.score.session import ScoringSession

log = logging.getLogger(__name__)


def score_all_pending(session: ScoringSession, job: Job) -> None:
    """Run `job` in `session` on queued and new edges first, as a full scan may take minutes."""
    database = session.database
    if is_large := edge_counts.read_totals(database.read).edges > edge_counts.SMALL_GRAPH_SIZE:
        probe_new_edges(database)
    session.drain_queue(job)
    is_complete = False
    while not is_complete and session.remaining_batches != 0:
        if is_large and needs_full_scan(database):
            log.info("Scored %d edges; checking the older ones for edits", session.counts["scored"])
        is_complete = enqueue_pending(database)
        session.drain_queue(job)
    weights.finalize_scoring(database)


def enqueue_pending(database: Database) -> bool:
    """Queue the pending edges of `database`. Returns False if too many are pending to queue all."""
    is_complete = scan_graph(database) if needs_full_scan(database) else True
    probe_new_edges(database)
    return is_complete
