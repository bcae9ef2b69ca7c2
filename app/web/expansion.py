"""The query expansion routes."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from lm4kg.core.terms import DEFAULT_LANGUAGE
from lm4kg.expansion.expander import DEFAULT_MIN_BOOST
from lm4kg.expansion.formats import format_query
from lm4kg.expansion.queries import Expansion
from lm4kg.expansion.words import MAX_QUERY_LENGTH
from lm4kg.graph import Graph
from lm4kg.web.parameters import MinPlausibility, Name, SmallLimit
from lm4kg.web.responses import create_response

_MAX_BATCH_SIZE = 100

QueryFormat = Literal["json", "lucene", "elasticsearch", "opensearch"]
Operator = Literal["or", "and"]


class ExpandRequest(BaseModel):
    """A batch of queries to expand."""

    queries: list[Annotated[str, Field(max_length=MAX_QUERY_LENGTH)]] = Field(
        min_length=1, max_length=_MAX_BATCH_SIZE
    )
    feedback: list[Annotated[list[str], Field(max_length=100)]] | None = Field(
        None,
        max_length=_MAX_BATCH_SIZE,
        description="For each query, the texts of its top documents, best first.",
    )
    limit: int = Field(10, ge=1, le=100)
    language: Name = DEFAULT_LANGUAGE
    format: QueryFormat = "json"
    field: Name = "text"
    operator: Operator = "or"
    min_boost: float = Field(DEFAULT_MIN_BOOST, ge=0, le=1)
    min_plausibility: float | None = Field(None, ge=0, le=1)


def create_expansion_router(graph: Graph) -> APIRouter:
    """Return the router for `/expand` on `graph`."""
    router = APIRouter(tags=["lm4kg"])

    @router.get("/expand", response_model=list[Expansion] | str | dict[str, Any], name="expand")
    def expand_query(
        query: Annotated[str, Query(max_length=MAX_QUERY_LENGTH)],
        limit: SmallLimit = 10,
        language: Name = DEFAULT_LANGUAGE,
        format: QueryFormat = "json",
        field: Name = "text",
        operator: Operator = "or",
        min_boost: Annotated[float, Query(ge=0, le=1)] = DEFAULT_MIN_BOOST,
        min_plausibility: MinPlausibility = None,
    ) -> Response:
        """Return the expansion terms of a query, or the expanded query for a search engine."""
        expansions = graph.expand(
            query,
            limit=limit,
            min_boost=min_boost,
            language=language,
            min_plausibility=min_plausibility,
        )
        return create_response(format_query(query, expansions, format, field, operator))

    @router.post("/expand", name="expand_many")
    def expand_queries(request: ExpandRequest) -> Response:
        """Return a result for each of several queries. This request is read-only."""
        queries = request.queries
        options = request.model_dump(include={"limit", "min_boost", "language", "min_plausibility"})
        expansions = graph.expand_many(queries, feedback=request.feedback, **options)
        pairs = zip(queries, expansions, strict=True)
        return create_response(
            [format_query(*pair, request.format, request.field, request.operator) for pair in pairs]
        )

    return router
