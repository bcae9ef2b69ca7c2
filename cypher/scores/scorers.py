"""The settings and weight files of a graph's scorers."""

import json

from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.state import GraphState
from lm4kg.cypher.connection.transactions import Read, Transaction
from lm4kg.cypher.scores import blobs


def read_all_settings(database: Database) -> dict[str, str]:
    """Return the settings, as JSON, of every scorer that `database` has had, by scorer id."""
    rows = database.read("MATCH (n:Lm4kgScorer) RETURN n.id AS id, n.settings AS settings")
    return {row["id"]: row["settings"] for row in rows}


def read_settings(database: Database, state: GraphState) -> dict[str, str]:
    """Return the settings, as JSON, of each method's scorer in `state`."""
    settings = read_all_settings(database)
    return {method: settings[id] for method, id in state.scoring.scorers.items()}


def save_settings(tx: Transaction, id: str, settings: str) -> None:
    """Store `settings`, which is JSON, for the scorer `id`."""
    parsed = json.loads(settings)
    summary = {name: parsed.get(name) for name in ("method", "model", "revision", "grammar")}
    query = "MERGE (scorer:Lm4kgScorer {id: $id}) SET scorer += $properties"
    tx.fetch_all(query, id=id, properties=summary | {"settings": settings})


def has_scores(read: Read, state: GraphState, *, sample: bool = True) -> bool:
    """Return whether the scorer in `state` has scored an edge; the sample's count if `sample`."""
    query = """MATCH ()-[edge<types>]->() WHERE edge[$scorer_property] = $scorer
        AND ($sample OR edge.lm4kg_sample IS NULL) RETURN true LIMIT 1"""
    return bool(state.scoring.scorer_id and read(query, sample=sample, **state.get_parameters()))


def has_weight_file(database: Database, digest: str) -> bool:
    """Return whether `database` stores the weight file whose SHA-256 is `digest`."""
    return f"weights/{digest}" in blobs.read_digests(database.read)


def read_weight_file(database: Database, digest: str) -> bytes:
    """Return the weight file whose SHA-256 is `digest`, or no bytes if it is not stored."""
    stored = blobs.read_digests(database.read).get(name := f"weights/{digest}")
    return blobs.read_blob(database.read, name, stored) if stored else b""


def save_weight_file(database: Database, digest: str, content: bytes) -> None:
    """Store `content` as the weight file whose SHA-256 is `digest`."""
    blobs.replace_blobs(database, {f"weights/{digest}": content}, seen={})
