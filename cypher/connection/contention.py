"""Making lm4kg's writes lose their deadlocks with those of other clients.

`SET` locks an edge at once, and may lock its nodes at the commit. Creating an edge locks its nodes
and edges beside it. So no order of locking is safe, and Cypher cannot try a lock without waiting.
Neo4j ends a deadlock by rolling back the transaction that holds fewer locks. While another client
writes, lm4kg therefore uses very small transactions, which lose to its batches and are retried.
"""

import math
import time
from collections.abc import Sequence

ACTIVE_SECONDS = 60
"""How long after its last commit another client is assumed to be writing."""

_RESAMPLE_SECONDS = 5
_MIN_OBSERVATION_SECONDS = 0.5
_MAX_SINGLE_ITEM_BATCHES = 250
_MAX_BATCH_SIZE = 16


class WriterMonitor:
    """Infers from samples of the commit count whether another client is writing."""

    def __init__(self, commits: int | None, token_count: int) -> None:
        """Start from a first sample; see `add_sample` for `commits` and `token_count`."""
        self.token_count, self._commits = token_count, commits
        self._start_time, self._last_commit_time = time.monotonic(), -math.inf

    @property
    def is_active(self) -> bool:
        """Whether another client has committed in the last `ACTIVE_SECONDS`."""
        return time.monotonic() - self._last_commit_time < ACTIVE_SECONDS

    @property
    def needs_sample(self) -> bool:
        """False for a few seconds after an external commit, when a sample would change nothing."""
        return time.monotonic() - self._last_commit_time >= _RESAMPLE_SECONDS

    def add_sample(self, commits: int | None, token_count: int) -> None:
        """Record the number of external `commits`, which is None if the server does not tell.

        Neo4j commits a new property name or relationship type on its own, also for another process
        of lm4kg's. So growth of `token_count`, the number of those names, is subtracted.
        """
        if commits is not None and self._commits is not None:
            if commits - self._commits > max(0, token_count - self.token_count):
                self._last_commit_time = time.monotonic()
            commits = max(commits, self._commits)  # a member of a cluster may lag
        self.ignore_commits(commits, token_count)

    def ignore_commits(self, commits: int | None, token_count: int) -> None:
        """Record `commits` and `token_count` after lm4kg itself created tokens or indexes."""
        self._commits, self.token_count = commits, token_count

    def wait_before_write(self, item_count: int) -> None:
        """Give other clients time to be noticed, if a command starts with a large `item_count`."""
        if item_count > _MAX_SINGLE_ITEM_BATCHES:
            time.sleep(max(0, self._start_time + _MIN_OBSERVATION_SECONDS - time.monotonic()))


def split_items[Item](items: Sequence[Item]) -> list[Sequence[Item]]:
    """Split `items` into batches of one, or of a few if there are many.

    A batch takes items that are far apart, as a client's small transaction locks adjacent ones.
    """
    count = max(min(len(items), _MAX_SINGLE_ITEM_BATCHES), math.ceil(len(items) / _MAX_BATCH_SIZE))
    return [items[index::count] for index in range(count)]
