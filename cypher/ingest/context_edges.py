"""Context edges: derived from word vectors, never scored, and removable."""

from collections.abc import Sequence

from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.query_loader import fill_query
from lm4kg.cypher.connection.state import EdgeCounts
from lm4kg.cypher.connection.transactions import Transaction
from lm4kg.cypher.ingest.concepts import ensure_concepts
from lm4kg.cypher.sync.canonicalization import canonicalize_concepts
from lm4kg.cypher.sync.edge_counts import track_counts

_DELETE_BATCH_SIZE = 50_000


def add_context(
    database: Database, words: Sequence[tuple[str, Sequence[tuple[str, float]]]]
) -> int:
    """Link each URI in `words` to its neighbours, the first by `Context0`, and count the edges."""
    uris = list({uri for word, near in words for uri in (word, *(other for other, _ in near))})
    edge_count = sum(len(near) for _, near in words)

    def create_edges(tx: Transaction) -> None:
        ids, new_uris = ensure_concepts(tx, uris)
        query = "MATCH (n:<LoadedConcept>) WHERE id(n) IN $ids SET n.lm4kg_derived = true"
        tx.fetch_all(query, ids=[ids[uri] for uri in new_uris])
        for rank in range(max(len(near) for _, near in words)):
            ranked = ((word, *near[rank]) for word, near in words if rank < len(near))
            edges = [(ids[start], ids[end], cosine) for start, end, cosine in ranked]
            tx.fetch_all(fill_query("ingest/create_context", type=f"Context{rank}"), edges=edges)
        tx.save_state(tx.state.add_counts(EdgeCounts(skipped=edge_count)))

    canonicalize_concepts(database, checkpoint=True)
    database.write(create_edges)
    return edge_count


def remove_context(database: Database) -> int:
    """Delete the context edges in `database` and the concepts created for them; count the edges."""

    def delete_edges(tx: Transaction, ids: list[int]) -> int:
        query = "MATCH ()-[edge]->() WHERE id(edge) IN $ids AND <is_derived> DELETE edge"
        with track_counts(tx, ids):
            return int(tx.fetch_one(f"{query} RETURN count(*) AS count", ids=ids)["count"])

    query = "MATCH ()-[edge]->() WHERE <is_derived> RETURN id(edge)"
    pages = database.stream_column(query, _DELETE_BATCH_SIZE)
    count = sum(database.write(delete_edges, ids) for ids in pages)
    query = """MATCH (n:<LoadedConcept>) WHERE n.lm4kg_derived REMOVE n.lm4kg_derived
        WITH n WHERE NOT EXISTS { (n)--() } DELETE n"""
    database.write(Transaction.fetch_all, query)
    return count
