"""Readers for JSON and JSON lines: edge lists, node-link documents and ConceptNet API responses."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson

from lm4kg.core.errors import InputError
from lm4kg.core.terms import is_concept_uri
from lm4kg.loaders.columns.headers import is_end_heading
from lm4kg.loaders.rows import SourceTable, create_record_table, enumerate_rows, format_cell

_Record = dict[str, Any]

_EDGE_LIST_KEYS = (
    "edges",
    "links",
    "relationships",
    "relations",
    "triples",
    "triplets",
    "bindings",
)
_WRAPPER_KEYS = ("data", "attributes", "properties", "metadata")
_NAME_KEYS = ("term", "name", "label", "text", "value", "@id", "id")
_NODE_LIST_KEYS = ("nodes", "entities", "vertices")


def parse_json(path: Path, lines: Iterable[str]) -> Any:
    """Parse `lines` of the file at `path` as one JSON document, or else as a list of JSON lines."""
    lines = list(lines)
    try:
        return orjson.loads("".join(lines))
    except orjson.JSONDecodeError as error:
        line_number, cause = error.lineno, error.msg
    documents = []
    for document_number, line in enumerate(lines, 1):
        try:
            if not line.isspace():
                documents.append(orjson.loads(line))
        except orjson.JSONDecodeError as error:
            if documents:
                line_number, cause = document_number, error.msg
            raise InputError(f"{path}, line {line_number}: not valid JSON ({cause})") from error
    return documents


def is_json_ld(document: Any) -> bool:
    """Return whether the parsed `document` is JSON-LD other than a ConceptNet API response."""
    first = document[0] if isinstance(document, list) and document else document
    return (
        isinstance(first, dict)
        and not first.keys().isdisjoint(("@context", "@graph", "@id"))
        and first.keys().isdisjoint(("edges", "rel"))  # ConceptNet's API
    )


def read_json_tables(path: Path, document: Any) -> list[SourceTable]:
    """Return the edges in `document`, parsed from the file at `path`, with their node lists.

    The result is one table, unless the file has several graphs that reuse node ids.
    """
    if isinstance(document, dict) and document.keys() >= {"columns", "data"}:  # pandas' "split"
        rows, headings = document["data"], document["columns"]
        if isinstance(headings, list) and _is_list_of(list, rows):
            return [SourceTable(str(path), enumerate_rows(rows), list(map(format_cell, headings)))]
    graphs = _find_graphs(path, document)
    if len(graphs) > 1:
        nodes = [node for graph_nodes, _ in graphs for node in graph_nodes]
        ids = {format_cell(node.get("id")) for node in nodes}
        if len(ids) < len(nodes):
            return [
                _create_graph_table(path, *graph, f"graph {number}, record")
                for number, graph in enumerate(graphs, 1)
            ]
        graphs = [(nodes, [edge for _, edges in graphs for edge in edges])]
    return [_create_graph_table(path, *graphs[0], "record")]


def read_json_nodes(path: Path, document: Any) -> SourceTable:
    """Return the nodes in `document`, parsed from `path`: a list of objects, or a map from ids."""
    nodes = (isinstance(document, dict) and _find_node_list(document)) or _list_nodes(document)
    return create_record_table(str(path), nodes, "node")


def _create_graph_table(path: Path, nodes: list[_Record], edges: Any, row_unit: str) -> SourceTable:
    if _is_list_of(list, edges):
        table = SourceTable(str(path), enumerate_rows(edges), row_unit=row_unit)
    elif _is_list_of(dict, edges):
        table = create_record_table(str(path), list(map(_flatten_record, edges)), row_unit)
    else:
        raise InputError(f"{path} is JSON, but not a list of objects or of lists, one an edge")
    return replace(table, nodes=create_record_table(str(path), nodes, "node") if nodes else None)


def _is_list_of(item_type: type, values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, item_type) for value in values)


def _find_graphs(path: Path, document: Any) -> list[tuple[list[_Record], Any]]:
    """Return the nodes and the edges of each graph or page in `document`."""
    if isinstance(document, dict) and len(document) == 1 and not _find_edge_lists(document):
        [value] = document.values()
        document = value if isinstance(value, list) else document
    if _is_list_of(dict, document) and any(map(_find_edge_lists, document[:1])):
        return [graph for item in document for graph in _find_graphs(path, item)]
    return [_split_nodes_and_edges(path, document)]


def _split_nodes_and_edges(path: Path, document: Any) -> tuple[list[_Record], Any]:
    if isinstance(document, list):
        if not _is_list_of(dict, document):
            return [], document
        # APOC and Cytoscape put nodes and edges in one list.
        nodes = _list_nodes(list(filter(_is_node, document)))
        return nodes, [item for item in document if not _is_node(item)]
    if not isinstance(document, dict) or not document:
        return [], [] if document == {} else document
    if edge_lists := _find_edge_lists(document):
        if len(edge_lists) > 1:
            raise InputError(f"{path} is JSON with several lists of edges; keep one in a file")
        return edge_lists[0]
    values = list(document.values())
    if (
        len(values) > 1
        and _is_list_of(dict, values)
        and len({tuple(value) for value in values}) == 1
    ):
        if all(key.isdigit() for key in document):  # pandas' "index"
            return [], values
        values = [list(value.values()) for value in values]  # pandas' "columns"
    if _is_list_of(list, values) and len(set(map(len, values))) == 1:
        return [], [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if isinstance(document.get("data"), list):
        return [], document["data"]
    if any(map(is_end_heading, document)):  # JSON lines, of one line
        return [], [document]
    raise InputError(f"{path} is JSON with no list of edges; put one under the key `edges`")


def _find_edge_lists(document: Mapping[str, Any]) -> list[tuple[list[Any], list[Any]]]:
    """Return each list of edges in `document`, at any depth, paired with its sibling nodes."""
    edge_lists = []
    for key, value in document.items():
        if key in _EDGE_LIST_KEYS and (_is_list_of(dict, value) or _is_list_of(list, value)):
            edge_lists.append((_find_node_list(document), value))
        elif isinstance(value, dict):
            edge_lists += _find_edge_lists(value)
    return edge_lists


def _is_node(item: Mapping[str, Any]) -> bool:
    data = item.get("data")
    is_cytoscape_node = isinstance(data, dict) and data.keys().isdisjoint(("source", "target"))
    return (item.get("type") == "node" and "id" in item) or (
        is_cytoscape_node and item.keys() <= {"data", "group", "position", "classes"}
    )


def _find_node_list(document: Mapping[str, Any]) -> list[_Record]:
    return _list_nodes(next((document[key] for key in _NODE_LIST_KEYS if key in document), None))


def _list_nodes(nodes: Any) -> list[_Record]:
    """Return a flat record for each of `nodes`: objects or names, in a list or a map from ids."""

    def create_record(node: Any) -> _Record:
        return _flatten_record(node) if isinstance(node, dict) else {"name": node}

    if isinstance(nodes, dict):
        return [create_record(node) | {"id": node_id} for node_id, node in nodes.items()]
    return list(map(create_record, nodes)) if isinstance(nodes, list) else []


def _flatten_record(record: Mapping[str, Any]) -> dict[str, Any]:
    return dict(_iterate_fields(record))


def _iterate_fields(record: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if not isinstance(value, dict):
            yield key, value
        elif key in _WRAPPER_KEYS:
            yield from (field for field in _iterate_fields(value) if field[0] not in record)
        elif is_concept_uri(uri := str(value.get("@id"))) or uri.startswith("/r/"):
            yield key, uri
        else:
            inner = _flatten_record(value)
            yield key, next((inner[name] for name in _NAME_KEYS if name in inner), value)
