"""The routes of ConceptNet's public API, served with the new weights."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from lm4kg.core.errors import InputError
from lm4kg.core.normal_form import make_conceptnet_uri
from lm4kg.core.terms import is_concept_uri
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.retrieval.edge_search import get_criteria_terms, search_edges
from lm4kg.cypher.retrieval.term_resolution import resolve_language
from lm4kg.web import linked_data
from lm4kg.web.concurrency import RequestScheduler, limit_concurrency
from lm4kg.web.linked_data import Json
from lm4kg.web.pagination import MAX_OFFSET, Paginator, format_id
from lm4kg.web.parameters import MinPlausibility
from lm4kg.web.related import compute_relatedness, find_related_terms
from lm4kg.web.responses import create_error_body, create_response

_ASSERTION = re.compile(r"/a/\[(/r/.+?)/,(/c/.+?)/,(/c/.+?)/\]")
_CRITERION_BY_PREFIX = {"c": "node", "r": "rel", "d": "dataset", "s": "source"}

Count = Annotated[str, Query(description="An integer. Anything else gives the default.")]


def _parse_count(text: str, *, default: int, maximum: int) -> int:
    """Parse `text` and clamp it to `maximum`. Like ConceptNet, use `default` if it is invalid."""
    try:
        return max(0, min(int(text), maximum))
    except ValueError:
        return default


def create_conceptnet_router(
    database: Database, scheduler: RequestScheduler, offensive_default: bool
) -> APIRouter:
    """Return the ConceptNet router for `database`; `scheduler` limits its expensive requests.

    `offensive_default` is the default of each route's parameter `offensive`.
    """
    router, read = APIRouter(tags=["ConceptNet"]), database.read

    async def handle_request(
        request: Request, criteria: Mapping[str, str], handler: Callable[[], Json]
    ) -> Response:
        return create_response(
            await scheduler.run_request(request, get_criteria_terms(criteria), handler)
        )

    async def get_edges(
        request: Request,
        rest: str,
        offset: Count = "0",
        limit: Count = "20",
        grouped: str = "false",
        min_plausibility: MinPlausibility = None,
        offensive: bool = offensive_default,
    ) -> Response:
        """Return the edges of a concept (strongest from it first), relation, dataset or source."""
        prefix = request.scope["route"].path[1]
        uri, criterion = f"/{prefix}/{rest.strip('/')}".rstrip("/"), _CRITERION_BY_PREFIX[prefix]
        filters = min_plausibility, offensive, offensive_default
        if grouped.lower() != "true":
            start_index = _parse_count(offset, default=0, maximum=MAX_OFFSET)
            page_size = _parse_count(limit, default=20, maximum=1000)
            paginator = Paginator(read, start_index, page_size, *filters)
            return await handle_request(
                request, {criterion: uri}, partial(paginator.look_up_uri, criterion, uri)
            )
        if not is_concept_uri(uri):
            return create_response(
                create_error_body(400, "only a concept, such as /c/en/dog, can be grouped")
            )
        paginator = Paginator(read, 0, _parse_count(limit, default=20, maximum=100), *filters)
        return await handle_request(request, {criterion: uri}, partial(paginator.group_edges, uri))

    for prefix, name in _CRITERION_BY_PREFIX.items():
        router.get(f"/{prefix}/{{rest:path}}", name=name)(get_edges)

    @router.get("/a/{rest:path}", name="assertion")
    async def get_assertion(
        request: Request, rest: str, offensive: bool = offensive_default
    ) -> Response:
        """Return one edge by its `@id`, with its stored weight."""
        uri = f"/a/{rest.strip('/')}"
        not_found = {"@id": uri} | create_error_body(
            404, f"{uri!r} is not an assertion in the graph."
        )
        if not (parts := _ASSERTION.fullmatch(uri)):
            return create_response(not_found)
        criteria = dict(zip(("rel", "start", "end"), parts.groups(), strict=True))

        def find_assertion() -> Json:
            [matches] = search_edges(
                read, criteria, 0, 1000, directional=False, offensive=offensive
            )
            edges = map(linked_data.serialize_edge, matches)
            return next((edge for edge in edges if edge["@id"] == uri), not_found)

        return await handle_request(request, criteria, find_assertion)

    @router.get("/search", include_in_schema=False)
    @router.get("/query", name="query")
    async def query_edges(
        request: Request,
        start: str = "",
        end: str = "",
        node: str = "",
        other: str = "",
        rel: str = "",
        source: str = "",
        dataset: str = "",
        offset: Count = "0",
        limit: Count = "50",
        min_plausibility: MinPlausibility = None,
        offensive: bool = offensive_default,
    ) -> Response:
        """Return the edges that match every criterion, a URI or a URI prefix. Also `/search`."""
        arguments = {"start": start, "end": end, "node": node, "other": other, "rel": rel}
        arguments |= {"source": source, "dataset": dataset}
        # Preserve the parameter order of the request, because `@id` echoes it.
        criteria = {name: arguments[name] for name in request.query_params if arguments.get(name)}
        start_index = _parse_count(offset, default=0, maximum=MAX_OFFSET)
        page_size = _parse_count(limit, default=50, maximum=1000)
        filters = min_plausibility, offensive, offensive_default
        paginator = Paginator(read, start_index, page_size, *filters)
        return await handle_request(request, criteria, partial(paginator.search_page, criteria))

    @router.get("/normalize", include_in_schema=False)
    @router.get("/standardize", include_in_schema=False)
    @router.get("/uri", name="uri")
    def get_uri(language: str = "", text: str = "", term: str = "") -> Response:
        """Return ConceptNet's URI for `text` or `term`. Also `/normalize` and `/standardize`."""
        if not (language and (text or term)):
            raise InputError("give both `language` and `text`")
        return create_response(
            {"@id": make_conceptnet_uri(text or term, resolve_language(read, language))}
        )

    limited = [Depends(limit_concurrency())]

    @router.get("/related/{rest:path}", name="related", dependencies=limited)
    def get_related(
        rest: str, filter: str = "", limit: Count = "50", offensive: bool = offensive_default
    ) -> Response:
        """Return the concepts nearest to `c/en/tea`, or to a sum: `list/en/tea,milk@0.5`."""
        path = f"/{rest}".rstrip("/ ")
        if not re.match("/c/|/list/.+/", path):
            details = f"{path!r} is neither /c/en/tea nor a list such as /list/en/tea,milk"
            return create_response({"@id": path} | create_error_body(404, details))
        cosines = find_related_terms(
            database, path, filter, _parse_count(limit, default=50, maximum=100), offensive
        )
        related = [{"@id": uri, "weight": cosine} for uri, cosine in cosines.items()]
        return create_response({"@id": path, "related": related})

    @router.get("/relatedness", name="relatedness", dependencies=limited)
    def get_relatedness(
        node1: str = "", node2: str = "", offensive: bool = offensive_default
    ) -> Response:
        """Return the cosine between two concepts, or 0 if either is unknown."""
        if not (node1 and node2):
            raise InputError("give both `node1` and `node2`")
        resource_id = format_id("/relatedness", {"node1": node1, "node2": node2})
        return create_response(
            {"@id": resource_id, "value": compute_relatedness(database, node1, node2, offensive)}
        )

    return router
