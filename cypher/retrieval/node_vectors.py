"""Vectors on the concepts, under a vector index."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from lm4kg.core.arrays import Floats
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.transactions import Transaction
from lm4kg.cypher.retrieval.paging import iter_concept_pages

_BATCH_SIZE = 2000


def store_vectors(
    database: Database, dimensions: int, get_vectors: Callable[[list[str]], NDArray[np.float32]]
) -> int:
    """Give each concept its vector of `dimensions` from `get_vectors`; count the nonzero ones."""

    def write_page(tx: Transaction, ids: list[int], uris: list[str]) -> int:
        rows = [row.tolist() if row.any() else None for row in get_vectors(uris)]
        query = load_query("retrieval/set_vectors")
        return int(tx.fetch_one(query, id=ids, uri=uris, vector=rows)["stored"])

    create_index = database.render_query(load_query("retrieval/create_vector_index"))
    database.run("DROP INDEX lm4kg_vector IF EXISTS")  # an index is built faster afterwards
    pages = iter_concept_pages(database, size=_BATCH_SIZE)
    count = sum(database.write(write_page, ids, uris) for ids, uris in pages)
    database.run(create_index, dimensions=dimensions)
    database.run("CALL db.awaitIndex('lm4kg_vector', 86400)")
    return count


def has_vectors(database: Database) -> bool:
    """Return whether `database` has the vector index."""
    return bool(database.read("SHOW INDEXES YIELD name WHERE name = 'lm4kg_vector'"))


def read_vectors(database: Database, uris: list[str]) -> dict[str, Floats]:
    """Return the vector of each of `uris` that has one."""
    query = """MATCH (n:<LoadedConcept>) WHERE n.uri IN $uris AND n.lm4kg_vector IS NOT NULL
        RETURN n.uri AS uri, n.lm4kg_vector AS vector"""
    return {row["uri"]: np.array(row["vector"]) for row in database.read(query, uris=uris)}


def find_nearest(database: Database, vector: Floats, prefix: str, limit: int) -> dict[str, float]:
    """Return the cosines to `vector` of the `limit` nearest URIs under the path `prefix`."""
    options = {"vector": vector.tolist(), "prefix": prefix.rstrip("/") + "/", "limit": limit}
    top = "RETURN node.uri AS uri, 2 * score - 1 AS cosine ORDER BY cosine DESC, uri LIMIT $limit"
    query = "<vector_search($vector, $candidates)> WHERE node.uri + '/' STARTS WITH $prefix"
    rows = database.read(f"{query} {top}", candidates=2000 if prefix else 200, **options)
    # The index cannot filter, so a language with few terms may have none among its candidates.
    if prefix and len(rows) < limit:
        query = """MATCH (node:<LoadedConcept>)
            WHERE node.uri STARTS WITH $prefix AND node.lm4kg_vector IS NOT NULL
            WITH node, vector.similarity.cosine(node.lm4kg_vector, $vector) AS score"""
        rows = database.read(f"{query} {top}", **options)
    return {row["uri"]: row["cosine"] for row in rows}
