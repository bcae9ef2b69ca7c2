"""Finding the pending edges that are not in the queue.

Neo4j indexes no missing property, so only a full scan is sure to find them. Where ids are dense,
an id probe finds new edges at once. Neither holds the writer lock while it reads.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import batched

from lm4kg.cypher.connection.database import LONG_TIMEOUT, Database
from lm4kg.cypher.connection.ids import (
    advance_probe,
    get_block_expression,
    iter_id_pages,
    probe_ids,
)
from lm4kg.cypher.connection.query_loader import fill_query, load_query
from lm4kg.cypher.connection.state import EdgeCounts
from lm4kg.cypher.connection.transactions import Row, Transaction
from lm4kg.cypher.scores.corrections import register_edges
from lm4kg.cypher.scores.passages import find_changed_passages, has_passages
from lm4kg.cypher.scores.queue import enqueue_edges, read_queue_size, read_queued_ids
from lm4kg.cypher.scores.scores import clear_results
from lm4kg.cypher.sync.canonicalization import canonicalize_concepts, canonicalize_nodes
from lm4kg.cypher.sync.edge_counts import read_totals

_MAX_QUEUED_PER_SCAN = 5_000_000
_REGISTRATION_BATCH_SIZE = 20_000
_PASSAGE_CHECK_BATCH_SIZE = 5000


def probe_new_edges(database: Database) -> None:
    """If the queue of `database` is empty, fill it from the ids that new edges get."""
    state = database.read_state()
    if read_queue_size(database.read).edges:
        return
    rows, new_rows = probe_ids(database, state)
    if canonicalize_nodes(database, [id for row in rows for id in row["ends"]]):
        rows, new_rows = probe_ids(database, state)  # merging concepts gives their edges new ids
    pending = _register_edited(database, rows)

    def save_results(tx: Transaction) -> None:
        # Another worker may have probed the same ids, or changed the scorer.
        is_same_range = tx.state.sync.next_id == state.sync.next_id
        is_same_scorer = tx.state.scoring.scorer_id == state.scoring.scorer_id
        if is_same_range and is_same_scorer and not read_queue_size(tx.fetch_all).edges:
            enqueue_edges(tx, pending)
            tx.save_state(advance_probe(tx.state, new_rows))

    if pending or new_rows:
        database.write(save_results, idempotent=True)


def needs_full_scan(database: Database) -> bool:
    """Return whether another client may have changed `database` since its last full scan."""
    state = database.read_state()
    return not state.sync.counts or database.has_changed_since(state, state.sync.scanned_at)


def scan_graph(database: Database) -> bool:
    """Read all of `database`: reconcile edits, count the edges, and queue the pending ones.

    Returns False if too many are pending to queue them all at once.
    """
    commits = database.count_external_commits()
    canonicalize_concepts(database, checkpoint=True)
    _reset_changed_passages(database)
    state, totals = database.read_state(), read_totals(database.read)
    query = fill_query("sync/scan_edges", block=get_block_expression(database))
    all_concepts = totals.edges == totals.relationships
    scan = partial(database.read, query, all_concepts=all_concepts, **state.get_parameters())
    # The list of pending edges has to fit in the server's memory.
    may_overflow = totals.edges - sum(state.sync.counts or ()) > _MAX_QUEUED_PER_SCAN
    rows = scan(max_pending=_MAX_QUEUED_PER_SCAN) if may_overflow else []
    if is_complete := sum(row["edges"] for row in rows) < _MAX_QUEUED_PER_SCAN:
        rows = scan(max_pending=None)
    pending = sorted(_register_edited(database, rows))
    if not state.attachment:
        _register_edited(database, database.read(load_query("sync/find_uncorrected_edges")))
    stages = Counter[str]()
    for row in rows:
        stages[row["stage"]] += row["edges"]
    stages["outside"] += totals.edges - stages.total()
    counts = EdgeCounts(*(stages[name] for name in EdgeCounts._fields))

    def save_results(tx: Transaction) -> None:
        queued = read_queued_ids(tx) if pending else set()
        enqueue_edges(tx, [id for id in pending if id not in queued])
        # If workers finished edges during the scan, it is unknown which of those it counted.
        now, then = ((s.sync.counts, s.sync.scan_requests) for s in (tx.state, state))
        if is_complete and now == then:
            reset = tx.state.replace_sync(counts=counts, next_id=0, open_blocks=())
            tx.save_state(advance_probe(reset, rows).replace_sync(scanned_at=commits))

    database.write(save_results, timeout=LONG_TIMEOUT, idempotent=True)
    return is_complete


def reset_stale_edges(database: Database) -> None:
    """Canonicalize the concepts of `database`, and remove the scores made for other inputs."""
    canonicalize_concepts(database)
    state = database.read_state()
    if database.has_changed_since(state, state.sync.scanned_at):
        query = """MATCH (start:<Concept>)-[edge<types>]->(end:<Concept>) WHERE <is_stale>
            RETURN id(edge)"""
        for ids in database.stream_column(query, _REGISTRATION_BATCH_SIZE):
            database.write_in_batches(register_edges, ids, idempotent=True)


def _reset_changed_passages(database: Database) -> None:
    """Make the edges pending whose passages differ from those that they were scored with.

    Cypher has no hash function, so `<is_stale>` cannot test this.
    """
    if has_passages(state := database.read_state()):
        for ids in iter_id_pages(database, "edge", _PASSAGE_CHECK_BATCH_SIZE):
            if changed := find_changed_passages(database.read, state, ids):
                database.write_in_batches(clear_results, changed, idempotent=True)


def _register_edited(database: Database, rows: Sequence[Row]) -> list[int]:
    """Register the `edited` edges of `rows`, and return the ids of the `pending` ones."""
    for ids in batched((id for row in rows for id in row["edited"]), _REGISTRATION_BATCH_SIZE):
        database.write_in_batches(register_edges, ids, idempotent=True)
    return [id for row in rows for id in row["pending"]]
