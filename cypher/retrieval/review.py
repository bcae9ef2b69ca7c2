"""The review list: the edges that the model doubts, and that have no verdict or correction."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.query_loader import fill_query
from lm4kg.cypher.connection.transactions import Read
from lm4kg.cypher.retrieval.edge_details import Concept
from lm4kg.cypher.scores.corrections import Statement

_MAX_COMPARED_NEIGHBOURS = 200


class ReviewFilter(NamedTuple):
    """The conditions on a listed edge. None, or no relations, means any."""

    below: float
    """The exclusive upper bound on plausibility; 1 selects every edge that has one."""
    concept: Concept | None
    relations: Sequence[str]
    since: int | None
    until: int | None
    source: str | None
    """A value in the provenance, whole segments of a URI there, or the value of a property."""
    offensive: bool = True
    """Whether to include the edges that are flagged as offensive."""


class DoubtedRow(NamedTuple):
    """A doubted edge, with the graph's evidence on what is wrong with it."""

    statement: Statement
    start: Concept
    end: Concept
    plausibility: float
    reverse_plausibility: float | None
    evidence: str | None
    added_at: int | None
    provenance: Any
    min_degree: int
    """The lower of the degrees of its ends."""
    has_plausible_edge: bool
    """Whether a plausible edge joins the same two concepts."""
    common_neighbours: int


def read_doubted_edges(
    read: Read, conditions: ReviewFilter, offset: int, limit: int
) -> tuple[list[DoubtedRow], int]:
    """Return `limit` of the edges that meet `conditions`, from `offset` on, and their total.

    Without a concept in `conditions`, this is a full scan.
    """
    doubted, parameters = _build_filter(conditions)
    query = fill_query("retrieval/read_doubted", doubted=doubted)
    page = {"offset": offset, "limit": limit, "max_neighbours": _MAX_COMPARED_NEIGHBOURS}
    rows = read(query, **page, **parameters)[0]["edges"]
    for row in rows:
        row["statement"] = Statement(*row["statement"])
        row["start"], row["end"] = Concept.of(*row["start"]), Concept.of(*row["end"])
    total = offset + len(rows)
    if len(rows) == limit or (offset and not rows):
        total = read(f"{doubted} RETURN count(*) AS total", **parameters)[0]["total"]
    return [DoubtedRow(**row) for row in rows], total


def find_unverified_edges(database: Database, conditions: ReviewFilter, limit: int) -> list[int]:
    """Return the ids of the `limit` least plausible unverified edges that meet `conditions`."""
    doubted, parameters = _build_filter(conditions)
    query = fill_query("retrieval/find_unverified", doubted=doubted)
    parameters |= database.read_state().get_parameters()
    return list(database.read(query, limit=limit, **parameters)[0]["ids"])


def _build_filter(conditions: ReviewFilter) -> tuple[str, dict[str, Any]]:
    """Return the Cypher that matches the edges that meet `conditions`, and its parameters."""
    parameters = conditions._asdict() | {"source_pattern": _build_pattern(conditions.source or "")}
    edges = "MATCH (:<Concept>)-[edge<types>]->(:<Concept>)"
    if concept := parameters.pop("concept"):
        edges, parameters = "<edges_of_concept> WITH DISTINCT edge", parameters | vars(concept)
    return fill_query("retrieval/filter_doubted", edges=edges), parameters


def read_relation_names(database: Database) -> list[str]:
    """Return the relations that lm4kg scores in `database`."""
    [row] = database.read("RETURN <relation_names> AS names, <has_relation_types> AS are_types")
    if row["are_types"] and database.attachment and database.attachment.relations:
        return list(database.attachment.relations)
    return list(row["names"])


def _build_pattern(source: str) -> str:
    """Return a regular expression for JSON text that has `source` between quotes or slashes."""
    encoded = json.dumps(source.strip("/"), ensure_ascii=False)[1:-1]
    return f'(?isu).*["/]{re.escape(encoded)}["/](?!:).*'
