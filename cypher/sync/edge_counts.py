"""The number of edges at each stage, in a time that does not depend on the size of the graph."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.ids import probe_ids
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.state import EdgeCounts, GraphState
from lm4kg.cypher.connection.transactions import Read, Transaction

SMALL_GRAPH_SIZE = 250_000
"""Up to this many edges or concepts, a full scan takes a fraction of a second."""
_MAX_RECOUNTED_EDGES = 2_000_000

_COUNT_BY_STAGE = """MATCH (start:<Concept>)-[edge<types>]->(end:<Concept>) {filter}
    RETURN <stage> AS stage, count(*) AS edges"""


class StoreTotals(NamedTuple):
    """The counts that Neo4j itself maintains."""

    concepts: int
    relationships: int
    """All in the database, between concepts or not."""
    edges: int
    """An upper bound on the number of edges between concepts."""


class StatusCounts(NamedTuple):
    """The number of concepts, and of edges at each stage."""

    concepts: int
    scored: int = 0
    pending: int = 0
    skipped: int = 0
    failed: int = 0
    left_alone: int = 0
    exact: bool = True


def read_totals(read: Read) -> StoreTotals:
    """Return the counts of Neo4j's count store, queried through `read`."""
    return StoreTotals(**read(load_query("sync/read_totals"))[0])


def count_edges(database: Database, state: GraphState) -> StatusCounts:
    """Return the counts in `state`. A small graph that was changed since is scanned instead."""
    totals = read_totals(database.read)
    if not (counts := state.sync.counts or (None if state.scoring.scorer_id else EdgeCounts())):
        return count_edges_by_scan(database, state)
    pending = totals.edges - sum(counts)
    exact = pending >= 0 and not database.has_changed_since(state, state.sync.scanned_at)
    if not exact and totals.edges <= SMALL_GRAPH_SIZE:
        return count_edges_by_scan(database, state)
    # If there are fewer edges than were counted, assume that scored ones were deleted.
    scored = max(0, counts.scored + min(0, pending))
    unscored = counts.skipped, counts.failed, counts.left_alone
    return StatusCounts(totals.concepts, scored, max(0, pending), *unscored, exact)


def count_edges_for_status(database: Database, state: GraphState) -> StatusCounts:
    """Return `count_edges` of `database` and `state`, but check an estimate of no pending edge.

    Neo4j's total does not change if another client deletes as many edges as it creates.
    """
    counts = count_edges(database, state)
    if counts.exact or counts.pending:
        return counts
    if read_totals(database.read).edges <= _MAX_RECOUNTED_EDGES:
        return count_edges_by_scan(database, state)
    pending = sum(len(row["pending"]) for row in probe_ids(database, state)[0])
    return counts._replace(scored=max(0, counts.scored - pending), pending=pending)


def count_edges_by_scan(database: Database, state: GraphState) -> StatusCounts:
    """Count the edges of `database` for the scorer in `state` by reading every one."""
    rows = database.read(_COUNT_BY_STAGE.format(filter=""), **state.get_parameters())
    concept_count = read_totals(database.read).concepts
    return StatusCounts(concept_count, **{row["stage"]: row["edges"] for row in rows})


@contextmanager
def track_counts(tx: Transaction, ids: Sequence[int]) -> Iterator[None]:
    """Update the stored counts across a write that deletes or rescores the edges `ids`."""

    def count_stages() -> EdgeCounts:
        query = _COUNT_BY_STAGE.format(filter="WHERE id(edge) IN $ids")
        rows = tx.fetch_all(query, ids=ids) if ids else []
        return EdgeCounts(**{r["stage"]: r["edges"] for r in rows if r["stage"] != "pending"})

    before = count_stages()
    yield
    tx.save_state(tx.state.add_counts(map(operator.sub, count_stages(), before)))
