"""The review list, with the likely mistake of each edge."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypedDict

import orjson

from lm4kg.core.errors import InputError
from lm4kg.core.terms import DEFAULT_LANGUAGE
from lm4kg.core.timestamps import Time, format_timestamp, parse_time
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.retrieval.edge_details import Concept
from lm4kg.cypher.retrieval.lookups import MAX_LIMIT, parse_relations, resolve_relations
from lm4kg.cypher.retrieval.review import (
    DoubtedRow,
    ReviewFilter,
    read_doubted_edges,
)
from lm4kg.cypher.retrieval.term_resolution import find_term
from lm4kg.review.sheets import DoubtedEdge, encode_statement

PLAUSIBILITY_THRESHOLD = 0.5

# Two terms with fewer edges than this often share no neighbour, although they are related.
_MIN_DEGREE = 5
_SOURCE_HEADINGS = ("source", "dataset", "origin", "sources", "provenance")


class ReviewOptions(TypedDict, total=False):
    """The filters of a review. The default is every edge with a plausibility under 0.5."""

    since: Time | None
    until: Time | None
    relations: Sequence[str]
    term: str | None
    language: str
    source: str | None
    below: float


@dataclass(frozen=True)
class Review:
    """One page of the doubted edges, least plausible first."""

    edges: list[DoubtedEdge]
    total: int
    """The number of doubted edges that pass the filters, on all pages."""
    offset: int
    remarks: list[str] = field(default_factory=list)


def parse_filter(database: Database, options: ReviewOptions) -> ReviewFilter:
    """Validate `options`, and resolve their term and relations in `database`."""
    if unknown := options.keys() - ReviewOptions.__optional_keys__:
        raise InputError(f"a review has no option {min(unknown)!r}")
    if not 0 < (below := options.get("below", PLAUSIBILITY_THRESHOLD)) <= 1:
        raise InputError(f"below must be above 0 and at most 1, got {below}")
    since, until = (
        parse_time(name, value) if value else None
        for name, value in (("since", options.get("since")), ("until", options.get("until")))
    )
    concept = None
    if term := options.get("term"):
        found = find_term(database.read, term, options.get("language", DEFAULT_LANGUAGE))
        concept = Concept.of(found.term, found.language)
    relations = resolve_relations(database.read, parse_relations(options.get("relations")))
    return ReviewFilter(below, concept, relations, since, until, options.get("source") or None)


def read_review(database: Database, conditions: ReviewFilter, offset: int, limit: int) -> Review:
    """Return `limit` of the edges of `database` that meet `conditions`, from `offset` on."""
    for name, value, minimum in ("offset", offset, 0), ("limit", limit, 1):
        if not minimum <= value <= MAX_LIMIT:
            raise InputError(f"{name} must be between {minimum} and {MAX_LIMIT}, got {value}")
    rows, total = read_doubted_edges(database.read, conditions, offset, limit)
    return Review(list(map(_describe_edge, rows)), total, offset)


def _describe_edge(row: DoubtedRow) -> DoubtedEdge:
    return DoubtedEdge(
        plausibility=row.plausibility,
        start=row.start.term,
        relation=row.statement.relation,
        end=row.end.term,
        likely_mistake=_infer_mistake(row),
        added=None if row.added_at is None else format_timestamp(row.added_at),
        source=_get_source(row.provenance),
        start_language=row.start.language,
        end_language=row.end.language,
        id=encode_statement(row.statement),
        evidence=row.evidence,
    )


def _infer_mistake(row: DoubtedRow) -> str | None:
    if row.plausibility >= PLAUSIBILITY_THRESHOLD:
        return None
    if row.statement.start == row.statement.end:
        return "self-loop"
    if row.evidence:
        return "not in the text"
    if (row.reverse_plausibility or 0) > PLAUSIBILITY_THRESHOLD:
        return "reversed"
    if row.has_plausible_edge or row.common_neighbours:
        return "wrong relation"
    return "unrelated" if row.min_degree >= _MIN_DEGREE else None


def _get_source(provenance: object) -> str | None:
    """Return the dataset or the source column in `provenance`, or the user's own text."""
    with suppress(orjson.JSONDecodeError, AttributeError, TypeError):
        fields = orjson.loads(str(provenance))
        cells = {name.lower(): cell for name, cell in fields.get("columns", {}).items()}
        sources = [*map(cells.get, _SOURCE_HEADINGS), fields.get("dataset")]
        return next((str(source) for source in sources if source), None)
    return None if provenance is None else str(provenance)
