"""The work queue: batch nodes that list pending edges, and the leases that workers hold on them.

A lease only saves work. What keeps an edge from being scored twice is that a score is written to
a pending edge alone.
"""

import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import batched, chain
from typing import NamedTuple

from lm4kg.core.errors import DatabaseError
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.state import EdgeCounts, GraphState
from lm4kg.cypher.connection.transactions import Read, Row, Transaction
from lm4kg.cypher.scores.corrections import register_edges
from lm4kg.cypher.scores.passages import has_passages
from lm4kg.cypher.scores.scores import PendingEdges, find_edge_ids, read_pending

BATCH_SIZE = 250
LEASE_SECONDS = 10
_MAX_BATCHES_WITH_PASSAGES = 8  # a lease holds the passages of all its edges in memory

_MATCH_BATCHES = "MATCH (batch:Lm4kgBatch) WHERE ($job IS NULL OR batch.job = $job)"
_MATCH_LEASED = "MATCH (batch:Lm4kgBatch) WHERE id(batch) IN $ids AND batch.worker = $worker"
_MATCH_FAILED = """MATCH ()-[edge<types>]->()
    WHERE edge.lm4kg_unscored_by IS NOT NULL AND edge.<failure> IS NOT NULL"""


class QueueSize(NamedTuple):
    """The number of queued edges, and of batches that no worker holds."""

    edges: int
    free_batches: int


@dataclass(frozen=True)
class Lease:
    """The ids of the batches that a worker has claimed, and their pending edges."""

    batches: list[int]
    pending: PendingEdges


def enqueue_edges(tx: Transaction, ids: Sequence[int], job: str | None = None) -> None:
    """Add the edges `ids` to the queue, in batches that belong to `job`."""
    query = "UNWIND $batches AS ids CREATE (:Lm4kgBatch {edges: ids, deadline: 0, job: $job})"
    tx.fetch_all(query, batches=list(batched(ids, BATCH_SIZE)), job=job)


def enqueue_around(database: Database, terms: Sequence[str]) -> str:
    """Queue the pending edges of `terms` in `database` as a new job, and return its name."""
    ids = database.write(partial(find_edge_ids, pending=True), terms)
    return _enqueue_job(database, register_edges, ids)


def enqueue_failed(database: Database) -> str:
    """Make the failed edges of `database` pending, queue them as a new job, and return its name."""

    def clear_failures(tx: Transaction, ids: Sequence[int]) -> list[int]:
        query = f"""{_MATCH_FAILED} AND id(edge) IN $ids
            REMOVE edge.lm4kg_unscored_by, edge.<failure> RETURN collect(id(edge)) AS ids"""
        cleared: list[int] = tx.fetch_one(query, ids=ids)["ids"]
        tx.save_state(tx.state.add_counts(EdgeCounts(failed=-len(cleared))))
        return cleared

    [row] = database.read(f"{_MATCH_FAILED} RETURN collect(id(edge)) AS ids")
    return _enqueue_job(database, clear_failures, row["ids"])


def _enqueue_job(
    database: Database, prepare: Callable[[Transaction, Sequence[int]], list[int]], ids: list[int]
) -> str:
    """Queue those of the edges `ids` that `prepare` returns as a new job, and return its name."""
    job = secrets.token_hex(8)
    database.write_in_batches(lambda tx, batch: enqueue_edges(tx, prepare(tx, batch), job), ids)
    return job


def read_queued_ids(tx: Transaction) -> set[int]:
    """Return the ids of the queued edges that belong to no job, as `tx` sees them."""
    query = "MATCH (batch:Lm4kgBatch) WHERE batch.job IS NULL RETURN collect(batch.edges) AS edges"
    return set(chain.from_iterable(tx.fetch_one(query)["edges"]))


def read_queue_size(read: Read, job: str | None = None) -> QueueSize:
    """Return the size of the whole queue, or of the part that belongs to `job`."""
    query = f"""{_MATCH_BATCHES} RETURN sum(size(batch.edges)) AS edges,
        count(CASE WHEN batch.deadline < timestamp() THEN 1 END) AS free_batches"""
    return QueueSize(**read(query, job=job)[0])


class Queue:
    """One worker's view of the queue."""

    def __init__(self, database: Database, *, job: str | None = None) -> None:
        """View all batches in `database`, or only those of `job`."""
        self._database, self._job = database, job
        self._worker = secrets.token_hex(8)
        self._held: set[int] = set()

    def claim_lease(self, batch_count: int) -> Lease | None:
        """Lease up to `batch_count` free batches. Returns None if there is none."""
        query = f"""{_MATCH_BATCHES} AND batch.deadline < timestamp() WITH batch LIMIT $count
            SET batch.worker = $worker, batch.deadline = timestamp() + {LEASE_SECONDS * 1000}
            RETURN collect(id(batch)) AS ids, collect(batch.edges) AS edges"""

        def claim_batches(tx: Transaction) -> tuple[Row, GraphState]:
            limit = _MAX_BATCHES_WITH_PASSAGES if has_passages(tx.state) else batch_count
            count = min(batch_count, limit)
            row = tx.fetch_one(query, job=self._job, count=count, worker=self._worker)
            return row, tx.state

        # Read first, so that an idle worker writes nothing.
        if not (self._held or read_queue_size(self._database.read, self._job).free_batches):
            return None
        claimed, state = self._database.write(claim_batches, idempotent=True)
        if not claimed["ids"]:
            return None
        self._held.update(claimed["ids"])
        edge_ids = list(dict.fromkeys(chain.from_iterable(claimed["edges"])))
        return Lease(claimed["ids"], read_pending(self._database.read, state, edge_ids))

    def finish_lease[T](
        self, lease: Lease, write: Callable[[Transaction, Sequence[int]], T]
    ) -> list[T]:
        """Call `write` with indices of the pending edges of `lease`, until all are written.

        The batches are deleted in the last transaction, which is usually the only one.
        """

        def dequeue_batches(tx: Transaction) -> None:
            # Release the ids before the commit: Neo4j may then give them to new batches.
            self._held.difference_update(lease.batches)
            tx.fetch_all(f"{_MATCH_LEASED} DELETE batch", ids=lease.batches, worker=self._worker)

        rows = range(len(lease.pending.ids))
        return self._database.write_in_batches(write, rows, finish=dequeue_batches, idempotent=True)

    @contextmanager
    def renew_leases(self) -> Iterator[None]:
        """Renew this worker's leases in the background, and release unfinished ones on exit."""
        stop = threading.Event()

        def renew_until_stopped() -> None:
            while not stop.wait(LEASE_SECONDS / 4):
                self._set_deadline(LEASE_SECONDS)

        heartbeat = threading.Thread(target=renew_until_stopped, daemon=True)
        heartbeat.start()
        try:
            yield
        finally:
            stop.set()
            heartbeat.join()
            self._set_deadline(-1)

    def _set_deadline(self, seconds: int) -> None:
        query = f"{_MATCH_LEASED} SET batch.deadline = timestamp() + $seconds * 1000"
        if ids := list(self._held):
            parameters = {"ids": ids, "worker": self._worker, "seconds": seconds}
            with suppress(DatabaseError):  # the lease then expires, which is safe
                self._database.write(lambda tx: tx.fetch_all(query, **parameters), idempotent=True)
