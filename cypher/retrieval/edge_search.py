"""Finding edges by the criteria of ConceptNet's API."""

from collections.abc import Mapping

from lm4kg.core.edges import Edge
from lm4kg.core.terms import SYMMETRIC_RELATIONS, get_term, is_concept_uri
from lm4kg.cypher.connection.query_loader import fill_query
from lm4kg.cypher.connection.schema_mapping import quote_name
from lm4kg.cypher.connection.transactions import Read
from lm4kg.cypher.retrieval.lookups import check_plausibility

MAX_RANKED_EDGES = 2_000_000
"""The number of edges whose weights one request may read before it risks the server's timeout."""
RANKING_WINDOW = 2000
UNDIRECTED_FEATURES = SYMMETRIC_RELATIONS - {"LocatedNear"}
"""The relations that ConceptNet's API groups without regard to direction."""

_SPARE_CANDIDATE_COUNT = 2000
_ENDS = ("start", "end", "node", "other")


def get_criteria_terms(criteria: Mapping[str, str]) -> list[str]:
    """Return the terms in `criteria`, whose edges `search_edges` reads."""
    uris = (criteria.get(name, "") for name in _ENDS)
    return list(dict.fromkeys(get_term(uri) for uri in uris if is_concept_uri(uri)))


def search_edges(
    read: Read,
    criteria: Mapping[str, str],
    offset: int,
    limit: int,
    *,
    grouped: bool = False,
    directional: bool = True,
    min_plausibility: float | None = None,
    offensive: bool = False,
) -> list[list[Edge]]:
    """Return `limit` edges from `offset` on that meet `criteria`, by descending weight.

    The result is one list, or with `grouped` one for each relation and direction. If `criteria`
    name concepts, a scored edge's weight is computed from its strength from the first of them,
    unless `directional` is false. If they name none, edges are ranked by their stored weight;
    only within windows of `RANKING_WINDOW`, if the relation has over `MAX_RANKED_EDGES` edges.
    """
    prefixes = {name: uri.rstrip("/") + "/" for name, uri in criteria.items()}
    relation = prefixes["rel"].removeprefix("/r/") if "rel" in prefixes else None
    sources = [prefixes[name][:-1] for name in ("source", "dataset") if name in prefixes]
    filters: dict[str, object] = {"sources": sources, "offensive": offensive, "relation": relation}
    filters["min_plausibility"] = check_plausibility(min_plausibility)

    def read_groups(query: str, **parameters: object) -> list[list[Edge]]:
        rows = read(query, **{end: prefixes.get(end, "") for end in _ENDS}, **filters, **parameters)
        groups = ([Edge(r, a[:-1], b[:-1], *rest) for r, a, b, *rest in g["edges"]] for g in rows)
        return list(filter(None, groups)) or ([] if grouped else [[]])

    if terms := get_criteria_terms(criteria):
        other = """<seek(other, $terms[1..2])>MATCH (other:<Concept> {<term>: $terms[1]})
            WITH one, other, maximum, exponent"""
        return read_groups(
            fill_query("retrieval/search_by_terms", bind_other=other if terms[1:] else ""),
            terms=terms,
            first=next(prefixes[end] for end in _ENDS if is_concept_uri(criteria.get(end, ""))),
            grouped=grouped,
            directional=directional,
            symmetric=list(UNDIRECTED_FEATURES),
            offset=offset,
            limit=limit,
        )
    types = "<types>"
    if relation:
        [row] = read("RETURN <relation_names> AS names, <has_relation_types> AS are_types")
        if not (names := sorted(n for n in row["names"] if f"{n}/".startswith(relation))):
            return [[]]
        if row["are_types"]:
            types = ":" + "|".join(map(quote_name, names))
    [row] = read(f"MATCH ()-[edge{types}]->() RETURN count(*) AS count")
    window = RANKING_WINDOW if row["count"] > MAX_RANKED_EDGES else MAX_RANKED_EDGES
    if row["count"] <= MAX_RANKED_EDGES:
        # The criteria cost far more than a weight to read, so try the heaviest edges first.
        candidate_count = 2 * (offset + limit) + _SPARE_CANDIDATE_COUNT
        query = fill_query("retrieval/search_heaviest", types=types)
        [heaviest] = read_groups(query, candidates=candidate_count, offset=offset, limit=limit)
        if len(heaviest) == limit or candidate_count >= row["count"]:
            return [heaviest]
    query = fill_query("retrieval/search_in_window", types=types)
    edges: list[Edge] = []
    for skipped in range(offset - offset % window, offset + limit, window):
        page = {"offset": max(0, offset - skipped), "limit": limit - len(edges)}
        edges += read_groups(query, skipped=skipped, window=window, **page)[0]
    return [edges]
