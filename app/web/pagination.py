"""Pagination and grouping of edges in the format of ConceptNet's API."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

from lm4kg.core.edges import Edge
from lm4kg.core.terms import is_concept_uri
from lm4kg.cypher.connection.transactions import Read
from lm4kg.cypher.retrieval.edge_search import UNDIRECTED_FEATURES, search_edges
from lm4kg.web import linked_data
from lm4kg.web.linked_data import Json
from lm4kg.web.responses import create_error_body

MAX_OFFSET = 100_000
_RESERVED_CHARACTER = re.compile(r"[\x00-\x20%&+#?]")


def format_id(path: str, parameters: Mapping[str, object]) -> str:
    """Return the `@id` for `path` and `parameters`, unencoded because clients parse it."""
    query = "&".join(f"{name}={value}" for name, value in parameters.items())
    return f"{path}?{query}" if query else path


def _format_link(path: str, parameters: Mapping[str, object]) -> str:
    """Return a URL, encoding reserved characters (`c++`) but, like ConceptNet, not `café`."""

    def escape_text(text: object) -> str:
        return _RESERVED_CHARACTER.sub(lambda match: quote(match[0]), str(text))

    return format_id(
        escape_text(path), {name: escape_text(value) for name, value in parameters.items()}
    )


@dataclass(frozen=True)
class Paginator:
    """Reads the page of `limit` edges that starts at `offset`."""

    read: Read
    offset: int
    limit: int
    min_plausibility: float | None
    offensive: bool
    offensive_default: bool
    """The server's default for `offensive`, which a link to another page need not repeat."""

    def search_page(self, criteria: Mapping[str, str]) -> Json:
        """Return the page of the edges that match all `criteria`."""
        edges = self._read_edges(criteria)
        page = self._build_page("/query", dict(sorted(criteria.items())), edges)
        return {"@id": format_id("/query", criteria)} | page

    def look_up_uri(self, criterion: str, uri: str) -> Json:
        """Return the page of the edges whose `criterion` is `uri`."""
        edges = self._read_edges({criterion: uri})
        return (
            {"@id": uri}
            | self._build_page(uri, {}, edges)
            | ({} if edges else self._build_not_found(uri))
        )

    def group_edges(self, uri: str) -> Json:
        """Return the edges of `uri` by relation and direction, by descending page weight."""
        groups = search_edges(
            self.read,
            {"node": uri},
            0,
            self.limit + 1,
            grouped=True,
            min_plausibility=self.min_plausibility,
            offensive=self.offensive,
        )
        groups.sort(key=lambda edges: -sum(edge.weight or 0 for edge in edges))
        features = {"features": [self._build_feature(uri, edges) for edges in groups]}
        return (
            linked_data.serialize_node(uri)
            | features
            | ({} if groups else self._build_not_found(uri))
        )

    def _read_edges(self, criteria: Mapping[str, str]) -> list[Edge]:
        """Read `limit + 1` edges; the extra one shows whether there is a next page."""
        return search_edges(
            self.read,
            criteria,
            self.offset,
            self.limit + 1,
            min_plausibility=self.min_plausibility,
            offensive=self.offensive,
        )[0]

    def _build_not_found(self, uri: str) -> Json:
        may_be_hidden = not (self.offensive or self.offset) and is_concept_uri(uri)
        if may_be_hidden and replace(self, offensive=True)._read_edges({"node": uri}):
            return create_error_body(404, f"{uri!r} has only offensive edges; add offensive=true.")
        is_filtered = self.offset or self.min_plausibility is not None
        return create_error_body(
            404, f"{uri!r} {'has no such edges' if is_filtered else 'is not a node'} in the graph."
        )

    def _build_feature(self, uri: str, edges: Sequence[Edge]) -> Json:
        def is_outgoing(edge: Edge) -> bool:
            return f"{edge.start}/".startswith(f"{uri}/")

        symmetric = edges[0].relation in UNDIRECTED_FEATURES
        side = "node" if symmetric else "start" if is_outgoing(edges[0]) else "end"
        criteria = {"rel": f"/r/{edges[0].relation}", side: uri}
        page = self._build_page("/query", criteria, edges)
        for serialized, edge in zip(page["edges"], edges, strict=False):
            serialized["other"] = serialized["end" if is_outgoing(edge) else "start"]
        feature = {"feature": criteria, "symmetric": symmetric}
        return {"@id": format_id("/query", criteria)} | feature | page

    def _build_page(
        self, path: str, parameters: Mapping[str, object], edges: Sequence[Edge]
    ) -> Json:
        offset, limit = self.offset, self.limit
        page: Json = {"edges": [linked_data.serialize_edge(edge) for edge in edges[:limit]]}
        has_next_page = len(edges) > limit > 0 and offset + limit <= MAX_OFFSET
        if not (has_next_page or offset):
            return page
        if self.min_plausibility is not None:
            parameters = {**parameters, "min_plausibility": self.min_plausibility}
        if self.offensive != self.offensive_default:
            parameters = {**parameters, "offensive": str(self.offensive).lower()}
        offsets = {"@id": offset, "firstPage": 0}
        offsets |= {"previousPage": max(0, offset - limit)} if offset else {}
        offsets |= {"nextPage": offset + limit} if has_next_page else {}
        view = {"@type": "PartialCollectionView", "paginatedProperty": "edges"}
        for name, page_offset in offsets.items():
            view[name] = _format_link(path, {**parameters, "offset": page_offset, "limit": limit})
        if has_next_page:
            view["comment"] = "More edges are at 'nextPage'."
        return page | {"view": view}
