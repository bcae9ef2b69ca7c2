"""Reading the source passages that are linked to the ends of an attached graph's edges."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple

from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.state import GraphState
from lm4kg.cypher.connection.transactions import Read, Row

MAX_TEXT_LENGTH = 50_000
"""The number of characters that are read of a passage, or of an edge's own text."""
_LIMITS = {"max_links": 1000, "max_shared": 32, "max_unshared": 4}
_PASSAGE_BATCH_SIZE = 500


class Passages(NamedTuple):
    """The texts of an edge's passages, and a digest that changes when they do."""

    texts: tuple[str, ...] = ()
    digest: str | None = None


def has_passages(state: GraphState) -> bool:
    """Return whether the graph in `state` was attached with passage nodes."""
    return bool(state.attachment and state.attachment.text_node)


def read_passages(read: Read, state: GraphState, ids: Sequence[int]) -> list[Passages]:
    """Return the passages of each of the edges `ids`. Edges share the string of a passage."""
    if not has_passages(state):
        return [Passages()] * len(ids)
    rows = _find_passages(read, state, ids)
    texts = dict(_iter_texts(read, {id for row in rows for id in row["passages"]}))
    digests = {id: _compute_digest(text) for id, text in texts.items()}
    by_edge = {
        row["id"]: Passages(
            tuple(texts[id] for id in sorted(row["passages"]) if id in texts),
            _combine_digests(map(digests.get, row["passages"])),
        )
        for row in rows
    }
    return [by_edge.get(id, Passages()) for id in ids]


def find_changed_passages(read: Read, state: GraphState, ids: Sequence[int]) -> list[int]:
    """Return those of the edges `ids` that were scored with other passages than they have now."""
    rows = [row for row in _find_passages(read, state, ids) if row["scored"]]
    texts = _iter_texts(read, {id for row in rows for id in row["passages"]})
    digests = {id: _compute_digest(text) for id, text in texts}
    return [
        r["id"] for r in rows if r["digest"] != _combine_digests(map(digests.get, r["passages"]))
    ]


def _find_passages(read: Read, state: GraphState, ids: Sequence[int]) -> list[Row]:
    return read(load_query("scores/find_passages"), ids=ids, **_LIMITS, **state.get_parameters())


def _iter_texts(read: Read, ids: Iterable[int]) -> Iterator[tuple[int, str]]:
    query = """MATCH (passage:<Passage>) WHERE id(passage) IN $ids
        WITH passage, left(toStringOrNull(<passage_text(passage)>), $length) AS text
        WHERE trim(text) <> '' RETURN id(passage) AS id, text"""
    for batch in batched(ids, _PASSAGE_BATCH_SIZE):
        for row in read(query, ids=batch, length=MAX_TEXT_LENGTH):
            yield row["id"], row["text"]


def _compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _combine_digests(digests: Iterable[str | None]) -> str | None:
    joined = "".join(sorted(filter(None, digests)))
    return _compute_digest(joined) if joined else None
