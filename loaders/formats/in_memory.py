"""Readers for data frames and NetworkX graphs, duck-typed so that neither library is imported."""

from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

from lm4kg.loaders.columns.headers import is_end_heading
from lm4kg.loaders.rows import SourceTable, create_record_table, enumerate_rows, format_cell


@runtime_checkable
class DataFrame(Protocol):
    """The part of `pandas.DataFrame` that identifies it."""

    def itertuples(self, *args: Any, **options: Any) -> Any:
        """Iterate over the rows, with pandas' `args` and `options`."""


@runtime_checkable
class NetworkGraph(Protocol):
    """The part of `networkx.Graph` that identifies it."""

    def is_multigraph(self) -> bool:
        """Return whether the graph allows parallel edges."""


def read_frame_table(frame: Any) -> SourceTable:
    """Return the data frame `frame` as a table. A named index becomes a column."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    values = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return SourceTable(
        "the data frame", enumerate_rows(values), list(map(format_cell, frame.columns))
    )


def read_network_table(graph: Any) -> SourceTable:
    """Return the edges of `graph` as a table of `start`, `end` and the edge attributes."""
    if graph.is_multigraph():
        edges = [
            (start, end, {"type": key} | data if isinstance(key, str) else data)
            for start, end, key, data in graph.edges(keys=True, data=True)
        ]
    else:
        edges = list(graph.edges(data=True))
    records = [
        {"start": _format_id(start), "end": _format_id(end)}
        | {f"edge {key}" if is_end_heading(str(key)) else key: value for key, value in data.items()}
        for start, end, data in edges
    ]
    nodes = [{**data, "id": _format_id(node)} for node, data in graph.nodes(data=True)]
    table = create_record_table("the graph", records, "edge")
    return replace(table, nodes=create_record_table("the graph", nodes, "node"))


def _format_id(node: Any) -> Any:
    return str(node) if isinstance(node, tuple) else node
