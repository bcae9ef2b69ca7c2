"""Named byte strings, stored on nodes so that backups and other machines have them."""

import hashlib
from collections.abc import Mapping

from lm4kg.core.errors import DatabaseError
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.transactions import Read, Transaction

_BYTES_PER_NODE = 4_000_000


class BlobChangedError(DatabaseError):
    """Another command replaced a blob while this one was using it."""

    def __init__(self, name: str) -> None:
        """Describe the change to the blob `name`."""
        super().__init__(f"another command changed the {name} meanwhile; run this one again")


def read_digests(read: Read) -> dict[str, str]:
    """Return the SHA-256 of each blob by its name, queried through `read`."""
    rows = read("MATCH (blob:Lm4kgBlob) RETURN DISTINCT blob.name AS name, blob.digest AS digest")
    return {row["name"]: row["digest"] for row in rows}


def read_blob(read: Read, name: str, digest: str) -> bytes:
    """Return the blob `name`. Raises BlobChangedError if its SHA-256 is no longer `digest`."""
    query = """MATCH (blob:Lm4kgBlob {name: $name, digest: $digest})
        RETURN blob.parts AS parts, blob.content AS content ORDER BY blob.part"""
    rows = read(query, name=name, digest=digest)
    if not rows or any(row["parts"] != len(rows) or row["content"] is None for row in rows):
        raise BlobChangedError(name)
    return b"".join(row["content"] for row in rows)


def replace_blobs(database: Database, blobs: Mapping[str, bytes], seen: Mapping[str, str]) -> None:
    """Write `blobs` atomically if the stored digests still equal `seen`. Empty ones are deleted."""

    def write_blobs(tx: Transaction) -> None:
        stored = read_digests(tx.fetch_all)
        for name, data in blobs.items():
            if stored.get(name) == (digest := hashlib.sha256(data).hexdigest()):
                continue
            if stored.get(name) != seen.get(name):
                raise BlobChangedError(name)
            tx.fetch_all("MATCH (blob:Lm4kgBlob {name: $name}) DELETE blob", name=name)
            offsets = range(0, len(data), _BYTES_PER_NODE)
            for part, offset in enumerate(offsets):
                blob = {"name": name, "digest": digest, "part": part, "parts": len(offsets)}
                blob["content"] = data[offset : offset + _BYTES_PER_NODE]
                tx.fetch_all("CREATE (:Lm4kgBlob $blob)", blob=blob)

    database.write(write_blobs)
