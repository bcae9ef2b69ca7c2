"""The routes for lookups, status and health."""

import time
from contextlib import suppress
from functools import lru_cache, partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.encoders import jsonable_encoder

from lm4kg.core.errors import DatabaseError
from lm4kg.core.terms import DEFAULT_LANGUAGE
from lm4kg.cypher.retrieval import lookups
from lm4kg.cypher.retrieval.suggestions import complete_prefix, remove_offensive
from lm4kg.cypher.retrieval.term_resolution import TermMatch, match_term, resolve_language
from lm4kg.graph import Graph
from lm4kg.neighbourhood import Neighbourhood
from lm4kg.review.edge_explanation import Explanation
from lm4kg.status import Status
from lm4kg.web.batching import Batcher
from lm4kg.web.concurrency import HUB_DEGREE_THRESHOLD, ConcurrencyLimiter, RequestScheduler
from lm4kg.web.parameters import MAX_LIST_LENGTH, Limit, MinPlausibility, SmallLimit, Term, TermItem
from lm4kg.web.responses import create_response

_MAX_TERM_COUNT = 25
_STATUS_TTL_SECONDS = 3  # After an external edit, the status of a small graph is a full scan.


def create_lookup_router(
    graph: Graph, scheduler: RequestScheduler, offensive_default: bool
) -> APIRouter:
    """Return the lookup router for `graph`; `scheduler` limits its expensive requests.

    `offensive_default` is the default of each route's parameter `offensive`.
    """
    router, read = APIRouter(tags=["lm4kg"]), graph.database.read
    batcher = Batcher(partial(lookups.find_strongest, read))
    model_limiter = ConcurrencyLimiter(1)

    async def resolve_term(text: str, language: str) -> TermMatch:
        return await run_in_threadpool(match_term, read, text, language)

    @router.get("/strongest", response_model=list[lookups.Neighbour], name="strongest")
    async def get_strongest(
        request: Request,
        term: Annotated[list[TermItem], Query(min_length=1, max_length=_MAX_TERM_COUNT)],
        limit: Limit = 10,
        relation: Annotated[list[str] | None, Query(max_length=MAX_LIST_LENGTH)] = None,
        direction: Literal["out", "in"] | None = None,
        language: str = DEFAULT_LANGUAGE,
        to: str | None = None,
        source: bool = False,
        min_plausibility: MinPlausibility = None,
        offensive: bool = offensive_default,
    ) -> Response:
        """Return the distinct neighbours of a term, or those that several terms have in common."""
        query = lookups.NeighbourQuery(
            limit,
            language,
            to,
            lookups.parse_relations(relation),
            direction,
            source,
            min_plausibility=min_plausibility,
            offensive=offensive,
        )
        # The batched query skips hubs. If it fails or gives no rows, query this term alone.
        if query.can_guess_parameters(term):
            with suppress(DatabaseError):
                parameters = query.guess_parameters(term[0], HUB_DEGREE_THRESHOLD)
                if rows := await batcher.submit_item(parameters):
                    return create_response(rows)
        matches = [await resolve_term(text, language) for text in term]
        terms = [match.concept.term for match in matches]
        neighbours = await scheduler.run_request(
            request, terms, partial(query.find_neighbours_of_matches, read, *matches)
        )
        return create_response(list(neighbours), remarks=neighbours.remarks)

    @router.get("/complete", name="complete")
    def complete_term(
        prefix: Term,
        limit: SmallLimit = 10,
        language: str = DEFAULT_LANGUAGE,
        offensive: bool = offensive_default,
    ) -> list[str]:
        """Return the terms that start with a prefix, in descending order of degree."""
        suggestions = complete_prefix(read, prefix, 2 * limit, resolve_language(read, language))
        shown = suggestions if offensive else remove_offensive(graph.database, suggestions)
        return [suggestion.term for suggestion in shown[:limit]]

    @router.get("/neighbourhood", response_model=Neighbourhood, name="neighbourhood")
    async def get_neighbourhood(
        request: Request,
        term: Term,
        limit: SmallLimit = 20,
        language: str = DEFAULT_LANGUAGE,
        min_plausibility: MinPlausibility = None,
        offensive: bool = offensive_default,
    ) -> Response:
        """Return a term, its strongest neighbours, and the edges among them."""
        centre, remarks = await resolve_term(term, language)
        handler = partial(
            graph.neighbourhood,
            centre.term,
            limit=limit,
            language=centre.language,
            min_plausibility=min_plausibility,
            offensive=offensive,
        )
        return create_response(
            await scheduler.run_request(request, [centre.term], handler), remarks=remarks
        )

    @router.get("/explain", response_model=list[Explanation], name="explain")
    async def explain_edges(
        request: Request, one: Term, other: Term, language: str = DEFAULT_LANGUAGE
    ) -> Response:
        """Return each edge between two terms, with its sentence. The first call loads the model."""
        remarks = [r for text in (one, other) for r in (await resolve_term(text, language)).remarks]
        handler = partial(graph.explain, one, other, language=language)
        return create_response(
            jsonable_encoder(await model_limiter.run_request(request, handler)), remarks=remarks
        )

    get_cached_status = lru_cache(maxsize=1)(lambda _time_bucket: graph.status())

    @router.get("/status", name="status")
    def get_status() -> Status:
        """Return the edge counts and the progress of scoring."""
        return get_cached_status(time.monotonic() // _STATUS_TTL_SECONDS)

    @router.get("/health", name="health")
    def check_health() -> dict[str, str]:
        """Return 200 if Neo4j responds, and 503 otherwise."""
        try:
            graph.database.read_state()
        except DatabaseError as error:
            if (local := graph.database.local) and not local.find_process():
                raise DatabaseError("Neo4j is stopped; start it with `lm4kg db start`") from error
            if local:
                raise DatabaseError("Neo4j is starting or stopping; wait a moment") from error
            raise
        return {"status": "ok"}

    return router
