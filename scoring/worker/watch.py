"""The periodic full scan of `score --watch`. Its workers detect only edges with new ids."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from lm4kg.core.errors import DatabaseError
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.scores.queue import read_queue_size
from lm4kg.cypher.sync.change_detection import needs_full_scan, probe_new_edges, scan_graph
from lm4kg.scoring.worker.weights import finalize_scoring

log = logging.getLogger(__name__)

_MIN_PAUSE_SECONDS = 0.5
# Without a proportional pause, a graph under constant writes would be scanned continuously.
_PAUSE_TO_SCAN_RATIO = 3


@contextmanager
def scan_periodically(database: Database) -> Iterator[None]:
    """Scan `database` for changed edges in a background thread, until the context exits."""
    stopped = threading.Event()

    def scan_until_stopped() -> None:
        pause = 0.0
        while not stopped.wait(pause):
            start_time = time.perf_counter()
            try:
                _scan_if_idle(database)
            except DatabaseError as error:  # the workers report a persistent failure
                log.debug("The full scan failed: %s", error)
            elapsed = time.perf_counter() - start_time
            pause = max(_MIN_PAUSE_SECONDS, _PAUSE_TO_SCAN_RATIO * elapsed)

    threading.Thread(target=scan_until_stopped, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _scan_if_idle(database: Database) -> None:
    # A detached graph has no scorer, and must not get a state node again.
    if not database.read_state().scoring.scorer_id:
        return
    probe_new_edges(database)
    if read_queue_size(database.read).edges:
        return
    if needs_full_scan(database):
        scan_graph(database)
    finalize_scoring(database)
