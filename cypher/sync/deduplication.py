"""Merging two nodes for one concept, and the edges that then become equal.

No merge loses a value: two nodes or edges that conflict on a property are both kept.
"""

from collections.abc import Collection

from lm4kg.core.edges import DEFAULT_WEIGHT
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.schema_mapping import PREFIX, quote_name
from lm4kg.cypher.connection.transactions import Row, Transaction
from lm4kg.cypher.scores.corrections import register_edges, register_edges_between


def merge_duplicate(tx: Transaction, canonical: int, duplicate: int) -> None:
    """Move the labels, properties and edges of node `duplicate` to `canonical`, and delete it."""
    nodes = {"canonical": canonical, "duplicate": duplicate}
    row = tx.fetch_one(load_query("sync/read_duplicate"), **nodes)
    moved = _omit_properties(row["moved"], ("uri", "term", "language"))
    if (uri := row["moved"].get("uri")) and not str(uri).startswith("/c/"):
        moved["uri"] = uri
    if _has_conflict(moved, row["kept"]):
        return
    pairs = [(canonical, canonical if id == duplicate else id) for id in row["neighbours"]]
    # Registered edges have explicit source weights and corrections, which can be compared.
    register_edges_between(tx, pairs)
    register_edges(tx, row["edges"])
    for id in row["edges"]:
        _move_edge(tx, id, tx.fetch_one(load_query("sync/read_moved_edge"), id=id, **nodes))
    labels = ":".join(map(quote_name, row["labels"]))
    query = f"""MATCH (canonical:<LoadedConcept>), (duplicate)
        WHERE id(canonical) = $canonical AND id(duplicate) = $duplicate
        DELETE duplicate SET canonical += $moved, canonical:{labels}"""
    tx.fetch_all(query, moved=moved, **nodes)
    register_edges_between(tx, pairs)


def _move_edge(tx: Transaction, id: int, edge: Row) -> None:
    results = tx.state.scoring.result_properties
    for target_id, properties in edge["parallel"]:
        if merged := _merge_properties(properties, edge["properties"], results):
            query = """MATCH ()-[old]->(), ()-[edge]->() WHERE id(old) = $id AND id(edge) = $target
                DELETE old SET edge = $properties"""
            tx.fetch_all(query, id=id, target=target_id, properties=merged)
            return
    query = f"""MATCH ()-[old]->() WHERE id(old) = $id
        MATCH (start), (end) WHERE id(start) = $start AND id(end) = $end
        WITH start, end, old, properties(old) AS properties DELETE old
        CREATE (start)-[edge:{quote_name(edge["relation"])}]->(end) SET edge = properties"""
    tx.fetch_all(query, id=id, start=edge["start"], end=edge["end"])


def _merge_properties(one: Row, other: Row, results: Collection[str]) -> Row | None:
    """Return the properties of one edge that replaces both; None unless equal and managed."""
    if not all("lm4kg_weight" in e and e["lm4kg_weight"] == e["weight"] for e in (one, other)):
        return None
    if any(one.get(sense) != other.get(sense) for sense in ("start_sense", "end_sense")):
        return None
    # The sample's weights are invented, and an edge with the default weight was given none.
    primary, secondary = sorted(
        (one, other), key=lambda e: ("lm4kg_sample" in e, e["source_weight"] == DEFAULT_WEIGHT)
    )
    moved = _omit_properties(secondary, ("weight", *results))
    if "lm4kg_sample" in secondary:
        moved = _omit_properties(moved, ("source_weight", "provenance"))
    elif moved["source_weight"] == DEFAULT_WEIGHT:
        del moved["source_weight"]
    return None if _has_conflict(moved, primary) else primary | moved


def _omit_properties(properties: Row, names: Collection[str]) -> Row:
    """Return `properties` without `names` and without lm4kg's own."""
    return {n: v for n, v in properties.items() if n not in names and not n.startswith(PREFIX)}


def _has_conflict(one: Row, other: Row) -> bool:
    return any(other.get(name, value) != value for name, value in one.items())
