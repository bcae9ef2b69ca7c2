"""Reading the values that are stored on edges, for review. No model is needed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from lm4kg.core.errors import InputError
from lm4kg.core.terms import DEFAULT_LANGUAGE
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.schema_mapping import PREFIX
from lm4kg.cypher.connection.state import SCORER_SUFFIX, SUPPORT, UNVERIFIED, GraphState
from lm4kg.cypher.connection.transactions import Read, Row
from lm4kg.cypher.retrieval.term_resolution import StoredTerm, normalize_term

EdgeState = Literal[
    "rejected", "pinned", "accepted", "failed", "skipped", "left alone", "pending", "scored"
]

_MAX_FOLLOWED_EDGES = 5000


@dataclass(frozen=True)
class Concept:
    """A concept as a user refers to it."""

    term: str
    language: str
    key: str
    """A text that resolves to this concept and no other: the term if that does, else a URI."""

    @classmethod
    def of(cls, term: object, language: str) -> "Concept":
        """Return the concept for the stored `term` in `language`."""
        text = str(term)
        with suppress(InputError):
            if normalize_term(text, DEFAULT_LANGUAGE) == (text, language):
                return cls(text, language, text)
        return cls(text, language, f"/c/{language}/{text.replace('/', '%2F').replace(' ', '_')}")


@dataclass(frozen=True)
class EdgeDetails:
    """An edge's ends, state, weights and scores."""

    start: Concept
    relation: str
    end: Concept
    state: EdgeState
    message: str | None
    """Why the scorer skipped or failed it."""
    weight: float
    source_weight: float
    pair_correction: bool
    """Whether it is pinned or rejected together with all edges between its two ends."""
    adopted: bool
    """False for an edge that was created in plain Cypher, until lm4kg registers it."""
    scores: dict[str, float]
    evidence: str | None
    """The excerpt of its text that supports it best."""


class StoredEdge(NamedTuple):
    """An edge by its id and the URIs of its ends, which include their senses."""

    id: int
    relation: str
    start: str
    end: str
    source_weight: float
    weight: float
    correction: float | None
    scores: dict[str, float]
    left_alone: bool
    """Whether it holds conflicting values of the user's, so that lm4kg does not write to it."""
    evidence: str | None


def read_stored_edges(database: Database, one: StoredTerm, other: StoredTerm) -> list[StoredEdge]:
    """Return the edges between `one` and `other` in either direction, heaviest first."""
    state, query = database.read_state(), load_query("retrieval/read_stored_edges")
    names = [
        name
        for name in state.scoring.score_properties
        if name in (SUPPORT, UNVERIFIED)
        or not (name.endswith(SCORER_SUFFIX) or name.startswith(PREFIX))
    ]
    ends, keys = {"one": one._asdict(), "other": other._asdict()}, state.build_removal_map(names)
    rows = database.read(query, scores=list(keys), **ends, **state.get_parameters())
    for row in rows:
        scores = () if row["left_alone"] else zip(names, row["scores"], strict=True)
        row["scores"] = {name.removeprefix(PREFIX): s for name, s in scores if s is not None}
    return [StoredEdge(**row) for row in rows]


def read_details_between(
    read: Read, state: GraphState, concept: Concept, others: Sequence[Concept]
) -> list[EdgeDetails]:
    """Return the edges between `concept` and `others` in either direction, heaviest first."""
    query, parameters = load_query("retrieval/read_details_between"), state.get_parameters()
    [row] = read(query, **vars(concept), others=list(map(vars, others)), **parameters)
    return _parse_details(row["edges"])


def read_details_by_state(
    read: Read, state: GraphState, concept: Concept, limit: int, offensive: bool
) -> list[tuple[EdgeState, int, list[EdgeDetails]]]:
    """Return each state of the edges of `concept`, its count, and up to `limit` unscored edges.

    Those include offensive edges only if `offensive`.
    """
    query = load_query("retrieval/read_details_by_state")
    rows = read(query, **vars(concept), limit=limit, offensive=offensive, **state.get_parameters())
    rows.sort(key=lambda row: get_args(EdgeState).index(row["state"]))
    return [(row["state"], row["count"], _parse_details(row["edges"])) for row in rows]


def find_linked_pairs(
    read: Read, concepts: Sequence[Concept], min_plausibility: float | None, offensive: bool
) -> list[tuple[int, int]]:
    """Return the index pairs of `concepts` that an edge joins, unless it starts at a large hub."""
    limits = {"min_plausibility": min_plausibility, "max_edges": _MAX_FOLLOWED_EDGES}
    query = load_query("retrieval/find_linked_pairs")
    [row] = read(query, concepts=list(map(vars, concepts)), offensive=offensive, **limits)
    return sorted({(min(pair), max(pair)) for pair in row["pairs"]})


def _parse_details(rows: list[Row]) -> list[EdgeDetails]:
    for row in rows:
        row["start"], row["end"] = Concept.of(*row["start"]), Concept.of(*row["end"])
        row["scores"] = {name: v for name, v in (row["scores"] or {}).items() if v is not None}
    return [EdgeDetails(**row) for row in rows]
