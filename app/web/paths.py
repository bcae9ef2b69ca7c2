"""The read-only routes for concept linking, paths and subgraphs."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from lm4kg.core.terms import DEFAULT_LANGUAGE
from lm4kg.graph import Graph
from lm4kg.paths.export import serialize_subgraphs
from lm4kg.paths.linking import MAX_TEXT_LENGTH, Mention
from lm4kg.paths.results import FoundPath
from lm4kg.paths.search import MAX_HOPS
from lm4kg.web.parameters import MAX_LIST_LENGTH, Name
from lm4kg.web.responses import create_response

_MAX_BATCH_SIZE = 100

Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]


class LinkOptions(BaseModel):
    """The options of concept linking."""

    language: Name = DEFAULT_LANGUAGE
    nested: bool = False


class EdgeOptions(LinkOptions):
    """The options that select the edges of a search."""

    relations: list[Name] = Field([], max_length=MAX_LIST_LENGTH)
    negative: bool = False
    offensive: bool | None = Field(
        None, description="By default true only with `serve --offensive`."
    )
    min_plausibility: float | None = Field(None, ge=0, le=1)


class PathOptions(EdgeOptions):
    """The options of a path search."""

    limit: int = Field(5, ge=1, le=100)
    hops: int = Field(3, ge=1, le=MAX_HOPS)


class SubgraphOptions(EdgeOptions):
    """The options of a subgraph search."""

    nodes: int = Field(200, ge=1, le=1000)
    hops: int = Field(2, ge=1, le=MAX_HOPS)


class LinkQuery(LinkOptions):
    """A text to link."""

    text: Text


class LinkBatch(LinkOptions):
    """A batch of texts to link."""

    texts: list[Text] = Field(min_length=1, max_length=_MAX_BATCH_SIZE)


class PathQuery(PathOptions):
    """A pair of texts to find paths between."""

    start: Text
    end: Text


class PathBatch(PathOptions):
    """A batch of pairs of texts to find paths between."""

    pairs: list[tuple[Text, Text]] = Field(min_length=1, max_length=_MAX_BATCH_SIZE)


class SubgraphQuery(SubgraphOptions):
    """A text or a pair of texts to find a subgraph for."""

    start: Text
    end: Text | None = None


class SubgraphBatch(SubgraphOptions):
    """A batch of texts or pairs of texts to find subgraphs for."""

    pairs: list[tuple[Text, Text | None] | Text] = Field(min_length=1, max_length=_MAX_BATCH_SIZE)


def create_path_router(graph: Graph, offensive_default: bool) -> APIRouter:
    """Return the router for `/link`, `/paths` and `/subgraph` on `graph`.

    `offensive_default` is the default of the option `offensive`.
    """
    router = APIRouter(tags=["lm4kg"])

    def get_arguments(options: EdgeOptions) -> dict[str, Any]:
        offensive = offensive_default if options.offensive is None else options.offensive
        return options.model_dump() | {"offensive": offensive}

    @router.get("/link", response_model=list[Mention], name="link")
    def link_text(query: Annotated[LinkQuery, Query()]) -> Response:
        """Return the concepts of the graph in a text."""
        return create_response(graph.link(**query.model_dump()))

    @router.post("/link", response_model=list[list[Mention]], name="link_many")
    def link_texts(batch: LinkBatch) -> Response:
        return create_response(graph.link_many(**batch.model_dump()))

    @router.get("/paths", response_model=list[FoundPath], name="paths")
    def find_paths(query: Annotated[PathQuery, Query()]) -> Response:
        """Return the best paths from one term or text to another."""
        return create_response(graph.paths(**get_arguments(query)))

    @router.post("/paths", response_model=list[list[FoundPath]], name="paths_many")
    def find_paths_in_batch(batch: PathBatch) -> Response:
        return create_response(graph.paths_many(**get_arguments(batch)))

    @router.get("/subgraph", response_model=dict[str, Any], name="subgraph")
    def find_subgraph(query: Annotated[SubgraphQuery, Query()]) -> Response:
        """Return the best nodes between two texts, or around one, and the edges among them."""
        result = graph.subgraph(**get_arguments(query))
        return Response(serialize_subgraphs(result), media_type="application/json")

    @router.post("/subgraph", response_model=list[dict[str, Any]], name="subgraph_many")
    def find_subgraphs(batch: SubgraphBatch) -> Response:
        result = graph.subgraph_many(**get_arguments(batch))
        return Response(serialize_subgraphs(result), media_type="application/json")

    return router
