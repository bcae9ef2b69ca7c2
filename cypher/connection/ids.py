"""Neo4j's ids. Every other module treats an id as an opaque 64-bit key.

The record store formats (aligned, standard, high limit) number nodes and edges densely, in order
of creation, and reuse freed ids. There, seeking a range of ids is the fastest way to page through
the graph and to find new edges. The block format's ids are sparse, about 2^60, and unordered, so
this module does arithmetic on ids only if `Database.has_dense_ids`.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import batched, islice
from operator import itemgetter
from typing import Literal

import numpy as np

from lm4kg.core.arrays import Ints, Mask
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.query_loader import fill_query
from lm4kg.cypher.connection.state import GraphState
from lm4kg.cypher.connection.transactions import Row

PAGE_SIZE = 10_000
# Seeking an unused id costs far less than returning a used one as a row.
_MAX_SEEKS_PER_USED_ID = 20
_IDS_PER_BLOCK = 4096
_MAX_OPEN_BLOCKS = 50
_IDS_PER_PROBE = 50_000
_MAX_PROBED_EDGES = 500_000


class IdSet:
    """A set of ids that takes eight bytes for each, however sparse they are."""

    def __init__(self) -> None:
        """Create an empty set."""
        self._sorted_runs: list[Ints] = []

    def update(self, ids: Collection[int]) -> None:
        """Add `ids`. Runs of similar length are merged, so there are logarithmically many."""
        run = np.fromiter(ids, np.int64)
        while self._sorted_runs and len(self._sorted_runs[-1]) <= 2 * len(run):
            run = np.concatenate([self._sorted_runs.pop(), run])
        if len(run):
            self._sorted_runs.append(np.sort(run))

    def contains(self, ids: Sequence[int]) -> Mask:
        """Return, for each of `ids`, whether it is in the set."""
        keys, found = np.array(ids, np.int64), np.zeros(len(ids), bool)
        for run in self._sorted_runs:
            found |= run.take(run.searchsorted(keys), mode="clip") == keys
        return found


def iter_id_pages(
    database: Database, kind: Literal["concept", "edge"], size: int = PAGE_SIZE
) -> Iterator[list[int]]:
    """Yield pages of at most `size` ids that cover every entity of `kind`.

    Dense ids are yielded as whole ranges, which may include ids that are unused or of another kind.
    """
    pattern = "(entity:<Concept>)" if kind == "concept" else "()-[entity<types>]->()"
    match = f"MATCH {pattern} WITH id(entity) AS id"
    if database.has_dense_ids:
        [ids] = database.read(f"{match} RETURN count(*) AS count, min(id) AS min, max(id) AS max")
        if ids["count"] and ids["max"] - ids["min"] < _MAX_SEEKS_PER_USED_ID * ids["count"]:
            yield from map(list, batched(range(ids["min"], ids["max"] + 1), size))
            return
    yield from database.stream_column(f"{match} RETURN id", size)


def get_block_expression(database: Database) -> str:
    """Return the Cypher expression for the block that holds `id`; null if ids are sparse."""
    return f"id / {_IDS_PER_BLOCK}" if database.has_dense_ids else "null"


def probe_ids(database: Database, state: GraphState) -> tuple[list[Row], list[Row]]:
    """Read the ids that Neo4j assigns next: the gaps in open blocks, and those from `next_id` on.

    Returns all rows of `probe_ids.cypher`, and those from `state.sync.next_id` on. With sparse ids
    there are none, and only a full scan finds new edges.
    """
    if not database.has_dense_ids:
        return [], []
    query = fill_query("connection/probe_ids", block=get_block_expression(database))

    def probe_range(first: int, end: int) -> list[Row]:
        rows = database.read(query, ids=list(range(first, end)), **state.get_parameters())
        return sorted(rows, key=itemgetter("block"))

    all_rows, new_rows, next_id = [], [], state.sync.next_id
    if state.sync.open_blocks and database.has_changed_since(state, state.sync.scanned_at):
        for first in (block * _IDS_PER_BLOCK for block in state.sync.open_blocks):
            all_rows += probe_range(first, min(first + _IDS_PER_BLOCK, next_id))
    while sum(len(row["pending"]) for row in all_rows) < _MAX_PROBED_EDGES:
        if not (rows := probe_range(next_id, next_id + _IDS_PER_PROBE)):
            break
        all_rows += rows
        new_rows += rows
        next_id = rows[-1]["last"] + 1
    return all_rows, new_rows


def advance_probe(state: GraphState, rows: Sequence[Row]) -> GraphState:
    """Return `state` with `next_id` past the edges in `rows`, and the gaps among them recorded.

    Deletions leave gaps, and so does the offline importer. Neo4j fills the lowest first.
    """
    first = end = state.sync.next_id
    edge_counts = Counter[int]()
    for row in rows:
        if row["block"] is not None:
            edge_counts[row["block"]] += row["edges"]
            end = max(end, row["last"] + 1)
    with_gaps = (
        n
        for n in range(first // _IDS_PER_BLOCK, -(-end // _IDS_PER_BLOCK))
        if edge_counts[n] < min((n + 1) * _IDS_PER_BLOCK, end) - max(n * _IDS_PER_BLOCK, first)
    )
    open_blocks = sorted({*state.sync.open_blocks, *islice(with_gaps, _MAX_OPEN_BLOCKS)})
    return state.replace_sync(next_id=end, open_blocks=tuple(open_blocks[:_MAX_OPEN_BLOCKS]))
