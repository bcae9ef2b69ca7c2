"""Keeping `lm4kg_offensive` current on the edges that no worker is about to score."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, compress

from lm4kg.core.offensive_edges import OffensiveEdgeFilter
from lm4kg.core.terms import split_sense
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.ids import PAGE_SIZE, iter_id_pages
from lm4kg.cypher.connection.query_loader import fill_query
from lm4kg.cypher.connection.transactions import Read, Transaction
from lm4kg.cypher.scores.offensive_filter import read_filter

_CONCEPTS_PER_PAGE = 500


def update_offensive_flags(database: Database, uris: Iterable[str] = ()) -> None:
    """Flag the offensive edges of the concepts `uris`, which have gained edges, in `database`.

    If the lexicon or the graph's usage labels have changed since the last call, the whole graph is
    checked instead. That reads every concept, but only the edges of the sensitive ones.
    """
    database.ensure_schema()
    state, edge_filter = database.read_state(), read_filter(database.read)
    is_current = state.sync.flagged_with == edge_filter.digest
    if is_current:
        concepts = _find_concepts(database, filter(edge_filter.is_sensitive, uris))
    else:
        concepts = list(_scan_concepts(database, edge_filter))

    def find_outdated(read: Read, match: str, ids: Sequence[int]) -> dict[int, bool]:
        query = fill_query("sync/read_offensive_flags", match=match)
        [row] = read(query, ids=ids, reserved=state.reserved_properties)
        return {
            id: not old for id, old, *edge in row["edges"] if edge_filter.is_offensive(*edge) != old
        }

    def write_flags(tx: Transaction, ids: Sequence[int]) -> None:
        # Decide again under the lock, because Neo4j reuses the id of a deleted edge.
        flags = find_outdated(
            tx.fetch_all, "MATCH ()-[edge<types>]->() WHERE id(edge) IN $ids", ids
        )
        query = """UNWIND $flags AS flag MATCH ()-[edge]->() WHERE id(edge) = flag[0]
            SET edge.lm4kg_offensive = CASE WHEN flag[1] THEN true END"""
        tx.fetch_all(query, flags=list(flags.items()))

    outdated: set[int] = set()
    for ids in batched(concepts, _CONCEPTS_PER_PAGE):
        match = "MATCH (concept)-[edge<types>]-() WHERE id(concept) IN $ids"
        outdated.update(find_outdated(database.read, match, ids))
    if state.sync.flagged_with and not is_current:  # a concept may no longer be sensitive
        match = "MATCH ()-[edge<types>]->() WHERE edge.lm4kg_offensive"
        outdated.update(find_outdated(database.read, match, []))
    for ids in batched(sorted(outdated), PAGE_SIZE):
        database.write_in_batches(write_flags, ids, idempotent=True)
    if not is_current:
        database.update_state(lambda state: state.replace_sync(flagged_with=edge_filter.digest))


def _find_concepts(database: Database, uris: Iterable[str]) -> list[int]:
    keys = {split_sense(uri)[0] for uri in uris}
    rows = database.read("<concepts_by_uri>", uris=list(keys)) if keys else []
    return [
        id for row in rows for uri, id in zip(row["uri"], row["id"], strict=True) if uri in keys
    ]


def _scan_concepts(database: Database, edge_filter: OffensiveEdgeFilter) -> Iterator[int]:
    query = """MATCH (concept:<Concept>) WHERE id(concept) IN $ids
        RETURN collect(id(concept)) AS ids, collect(coalesce(<uri(concept)>, '')) AS uris"""
    for ids in iter_id_pages(database, "concept"):
        [row] = database.read(query, ids=ids)
        yield from compress(row["ids"], map(edge_filter.is_sensitive, row["uris"]))
