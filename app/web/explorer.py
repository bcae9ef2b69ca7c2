"""The internal routes of the explorer's panels. They may change together with the page."""

from collections import defaultdict
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from lm4kg.core.terms import (
    CONCEPTNET_RELATIONS,
    DEFAULT_LANGUAGE,
    SYMMETRIC_RELATIONS,
    get_conceptnet_spelling,
)
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.transactions import Read
from lm4kg.cypher.retrieval import edge_details
from lm4kg.cypher.retrieval.edge_details import Concept, EdgeDetails
from lm4kg.cypher.retrieval.lookups import NeighbourQuery, find_strongest
from lm4kg.cypher.retrieval.review import read_relation_names
from lm4kg.cypher.retrieval.suggestions import (
    complete_prefix,
    list_languages,
    remove_offensive,
    suggest_corrections,
)
from lm4kg.cypher.retrieval.term_resolution import UnknownTermError, match_term
from lm4kg.review.doubted_edges import (
    PLAUSIBILITY_THRESHOLD,
    ReviewOptions,
    parse_filter,
    read_review,
)
from lm4kg.review.sheets import DoubtedEdge, format_text_sheet
from lm4kg.review.weight_explanation import describe_edge_state, explain_weight
from lm4kg.web.concurrency import RequestScheduler
from lm4kg.web.linked_data import Json
from lm4kg.web.parameters import Limit, MinPlausibility, SmallLimit, Term
from lm4kg.web.responses import create_response

TextList = Annotated[list[str], Query(max_length=100)]

_MAX_SPELLING_CANDIDATES = 100


def create_explorer_router(
    database: Database, scheduler: RequestScheduler, offensive: bool
) -> APIRouter:
    """Return the `/explorer` router for `database`; `scheduler` limits its expensive requests.

    Offensive edges and terms are shown only if `offensive`.
    """
    router, read = APIRouter(prefix="/explorer", include_in_schema=False), database.read

    async def resolve_concept(text: str) -> Concept:
        return (await run_in_threadpool(_resolve_concept, read, text))[0]

    @router.get("/suggestions")
    def get_suggestions(text: str = "", limit: SmallLimit = 8) -> Response:
        """Return completions or corrections of `text`; if it is empty, high-degree terms."""
        count = 2 * limit  # The spare ones replace offensive terms.
        found = complete_prefix(read, text, count) or suggest_corrections(read, text, count)
        shown = found if offensive else remove_offensive(database, found)
        return create_response(
            [vars(Concept.of(s.term, s.language)) | {"edges": s.edges} for s in shown[:limit]]
        )

    @router.get("/concept")
    def get_concept(term: Term) -> Response:
        resolved, remarks = _resolve_concept(read, term)
        return create_response(vars(resolved) | {"remarks": remarks})

    @router.get("/languages")
    def get_languages() -> Response:
        return create_response(list_languages(database))

    @router.get("/relations")
    def get_relations() -> Response:
        built_in = frozenset() if database.attachment else CONCEPTNET_RELATIONS
        return create_response(sorted(built_in.union(read_relation_names(database))))

    @router.get("/ranking")
    async def get_ranking(
        request: Request,
        term: Term,
        limit: Limit = 15,
        source: bool = False,
        same_language: bool = False,
        min_plausibility: MinPlausibility = None,
    ) -> Response:
        centre = await resolve_concept(term)
        to = centre.language if same_language else "any"
        query = NeighbourQuery(
            limit, to=to, source=source, min_plausibility=min_plausibility, offensive=offensive
        )
        handler = partial(_read_ranking, database, centre, query)
        return create_response(await scheduler.run_request(request, [centre.term], handler))

    @router.get("/links")
    def get_links(
        term: TextList, language: TextList, min_plausibility: MinPlausibility = None
    ) -> Response:
        """Return the pairs of indices of the given concepts that an edge connects."""
        concepts = list(map(Concept.of, term, language))
        pairs = edge_details.find_linked_pairs(read, concepts, min_plausibility, offensive)
        return create_response(pairs)

    @router.get("/states")
    async def get_edge_states(request: Request, term: Term, limit: SmallLimit = 5) -> Response:
        centre = await resolve_concept(term)
        groups = await scheduler.run_request(
            request,
            [centre.term],
            lambda: edge_details.read_details_by_state(
                read, database.read_state(), centre, limit, offensive
            ),
        )
        return create_response(
            [
                {"state": state, "count": count, "edges": list(map(_serialize_edge, examples))}
                for state, count, examples in groups
            ]
        )

    @router.get("/weight")
    async def get_weight_explanation(
        request: Request, term: Term, neighbour: Term, min_plausibility: MinPlausibility = None
    ) -> Response:
        centre, other = await resolve_concept(term), await resolve_concept(neighbour)
        handler = partial(explain_weight, database, centre, other, min_plausibility)
        return create_response(await scheduler.run_request(request, [centre.term], handler))

    @router.get("/review")
    async def get_review(
        request: Request,
        term: str | None = None,
        since: str | None = None,
        until: str | None = None,
        relation: str = "",
        source: str | None = None,
        below: float = PLAUSIBILITY_THRESHOLD,
        limit: Limit = 15,
    ) -> Response:
        """Return the doubted edges of `term`; without `term`, this is a full scan."""
        centre = await resolve_concept(term) if term else None
        options = ReviewOptions(
            since=since, until=until, relations=relation, source=source, below=below
        )
        handler = partial(_read_review, database, centre, options, limit, offensive)
        terms = [centre.term] if centre else []
        return create_response(await scheduler.run_request(request, terms, handler))

    @router.post("/sheet")
    def format_sheet(rows: Annotated[list[tuple[DoubtedEdge, str]], Body()]) -> Response:
        """Return `rows` of an edge and its verdict as a sheet. This does not use the graph."""
        return Response(format_text_sheet(rows), media_type="text/csv")

    return router


def _resolve_concept(read: Read, text: str) -> tuple[Concept, list[str]]:
    """Resolve `text` as the commands do, or else in any language and ignoring accents."""
    try:
        match, remarks = match_term(read, text, DEFAULT_LANGUAGE)
    except UnknownTermError:
        text = text.strip()
        full_matches = [
            suggestion
            for suggestion in complete_prefix(read, text, _MAX_SPELLING_CANDIDATES)
            if suggestion.whole
        ]
        if not full_matches:
            raise
        best = max(
            full_matches, key=lambda suggestion: suggestion.term.casefold() == text.casefold()
        )
        remark = f"The graph has no term {text!r}; this is for {best.term!r}"
        is_exact = best.term.casefold() == text.casefold()
        return Concept.of(best.term, best.language), [] if is_exact else [remark]
    return Concept.of(match.term, match.language), remarks


def _read_ranking(database: Database, centre: Concept, query: NeighbourQuery) -> list[Json]:
    """Return the neighbours of `centre`, each with its edges that the model did not weight."""
    parameters = query.get_parameters(centre.term, centre.language)
    [neighbours] = find_strongest(database.read, [parameters])
    others = [Concept.of(neighbour.term, neighbour.language) for neighbour in neighbours]
    edges = edge_details.read_details_between(database.read, database.read_state(), centre, others)
    by_neighbour = defaultdict(list)
    for edge in edges:
        by_neighbour[edge.end if edge.start == centre else edge.start].append(edge)
    return [
        vars(neighbour)
        | vars(other)
        | {"edge_count": len(by_neighbour[other])}
        | {"exceptions": [_serialize_edge(e) for e in by_neighbour[other] if e.state != "scored"]}
        for neighbour, other in zip(neighbours, others, strict=True)
    ]


def _read_review(
    database: Database, centre: Concept | None, options: ReviewOptions, limit: int, offensive: bool
) -> Json:
    """Return the first `limit` doubted edges of `centre` or of all concepts, and their total."""
    conditions = parse_filter(database, options)._replace(concept=centre, offensive=offensive)
    review, rows = read_review(database, conditions, 0, limit), []
    for edge in review.edges:
        start = Concept.of(edge.start, edge.start_language)
        end = Concept.of(edge.end, edge.end_language)
        is_directed = get_conceptnet_spelling(edge.relation) not in SYMMETRIC_RELATIONS
        reversible = is_directed and edge.likely_mistake != "self-loop"
        rows.append({"edge": edge, "start": start, "end": end, "reversible": reversible})
    return {"rows": rows, "total": review.total}


def _serialize_edge(edge: EdgeDetails) -> Json:
    return vars(edge) | {"reason": describe_edge_state(edge)}
