"""Subgraph export to NumPy arrays, GraphML, CSV, TSV and JSON lines."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from html import escape
from pathlib import Path

import numpy as np
import orjson
from tqdm import tqdm

from lm4kg.core.errors import InputError
from lm4kg.core.files import (
    open_atomic_binary,
    open_atomic_text,
    require_writable,
    strip_compression_suffix,
)
from lm4kg.paths.finder import Pairs, PathFinder, parse_pairs
from lm4kg.paths.results import EDGE_COLUMNS, NODE_TYPES, TextSubgraph, convert_to_floats

_FORMULA_PREFIX = re.compile(r"[=+\-@\t\r]")
_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_GRAPHML_HEADER = """\
<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="label" for="node" attr.name="label" attr.type="string"/>
<key id="pair" for="node" attr.name="pair" attr.type="int"/>
<key id="type" for="node" attr.name="type" attr.type="string"/>
<key id="score" for="node" attr.name="score" attr.type="double"/>
<key id="relation" for="edge" attr.name="relation" attr.type="string"/>
<key id="weight" for="edge" attr.name="weight" attr.type="double"/>
<key id="plausibility" for="edge" attr.name="plausibility" attr.type="double"/>
<graph edgedefault="directed">
"""

SubgraphWriter = Callable[[Path, Iterable[TextSubgraph]], None]


@dataclass
class SubgraphReport:
    """Totals over the exported subgraphs."""

    subgraphs: int
    nodes: int = 0
    edges: int = 0
    unlinked: int = 0
    """The number of pairs in which a text contributed no concept."""


def write_subgraphs(
    path: Path, finder: PathFinder, source: Pairs, max_nodes: int, hops: int, progress: bool
) -> SubgraphReport:
    """Write one subgraph per pair of `source` to `path`, in order, including empty ones."""
    name = path.name if ".npz" in path.name.lower() else strip_compression_suffix(path)
    if not (write := _WRITERS.get(Path(name).suffix.lower())):
        raise InputError(f"file must end in one of {', '.join(_WRITERS)}, got {path}")
    if not (pairs := parse_pairs(source)):
        raise InputError("pairs is empty; give at least one text or pair of texts")
    require_writable(path, inputs=[Path(source)] if isinstance(source, str | Path) else [])
    if len(pairs) == 1:
        finder = replace(finder, strict=True)
    report = SubgraphReport(len(pairs))

    def generate_subgraphs() -> Iterator[TextSubgraph]:
        graphs = tqdm(
            finder.find_subgraphs(pairs, max_nodes, hops),
            total=len(pairs),
            unit=" pairs",
            disable=not progress or len(pairs) == 1,
        )
        for (_, end), graph in zip(pairs, graphs, strict=True):
            report.nodes += len(graph.terms)
            report.edges += len(graph.edge_type)
            node_types = graph.node_type
            report.unlinked += 0 not in node_types or (end is not None and 1 not in node_types)
            yield graph

    write(path, generate_subgraphs())
    return report


def serialize_subgraphs(subgraphs: TextSubgraph | list[TextSubgraph]) -> bytes:
    """Serialize `subgraphs` as JSON."""
    return orjson.dumps(subgraphs, option=orjson.OPT_SERIALIZE_NUMPY)


def _write_npz(path: Path, subgraphs: Iterable[TextSubgraph]) -> None:
    """Write `subgraphs` concatenated; `node_ptr` and `edge_ptr` hold the offset of each."""
    graphs = list(subgraphs)
    terms = [term for graph in graphs for term in graph.terms]
    vocabulary = {term: index for index, term in enumerate(dict.fromkeys(terms))}
    array_names = (
        "node_type",
        "node_score",
        "edge_index",
        "edge_type",
        "edge_weight",
        "edge_plausibility",
    )
    with open_atomic_binary(path) as file:
        np.savez(
            file,
            allow_pickle=False,
            terms=np.array(list(vocabulary), str),
            relations=np.array(graphs[0].relations, str),
            node_term=np.fromiter(map(vocabulary.__getitem__, terms), np.int64),
            node_ptr=np.cumsum([0, *(len(graph.terms) for graph in graphs)]),
            edge_ptr=np.cumsum([0, *(len(graph.edge_type) for graph in graphs)]),
            **{name: np.hstack([getattr(graph, name) for graph in graphs]) for name in array_names},
        )


def _write_json_lines(path: Path, subgraphs: Iterable[TextSubgraph]) -> None:
    with open_atomic_binary(path) as file:
        file.writelines(serialize_subgraphs(graph) + b"\n" for graph in subgraphs)


def _write_table(delimiter: str, path: Path, subgraphs: Iterable[TextSubgraph]) -> None:
    with open_atomic_text(path) as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        writer.writerow(["pair", *EDGE_COLUMNS])
        for pair_index, graph in enumerate(subgraphs):
            edges = _escape_labels(graph, _escape_formula).edges()
            writer.writerows((pair_index, *edge) for edge in edges)


def _escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{text}" if _FORMULA_PREFIX.match(text) else text


def _write_graphml(path: Path, subgraphs: Iterable[TextSubgraph]) -> None:
    """Write the disjoint union of `subgraphs`, because most readers load only the first graph."""
    with open_atomic_text(path) as file:
        file.write(_GRAPHML_HEADER)
        for pair_index, graph in enumerate(subgraphs):
            file.writelines(_format_elements(pair_index, _escape_labels(graph, _escape_xml)))
        file.write("</graph>\n</graphml>\n")


def _format_elements(pair_index: int, graph: TextSubgraph) -> Iterator[str]:
    scores = convert_to_floats(graph.node_score)
    nodes = zip(graph.terms, graph.node_type.tolist(), scores, strict=True)
    for node, (term, node_type, score) in enumerate(nodes):
        data = _format_data(label=term, pair=pair_index, type=NODE_TYPES[node_type], score=score)
        yield f'<node id="{pair_index}:{node}">{data}</node>\n'
    for (start, end), edge in zip(graph.edge_index.T.tolist(), graph.edges(), strict=True):
        _, relation, _, weight, plausibility = edge
        data = _format_data(relation=relation, weight=weight, plausibility=plausibility)
        yield f'<edge source="{pair_index}:{start}" target="{pair_index}:{end}">{data}</edge>\n'


def _format_data(**values: object) -> str:
    return "".join(
        [f'<data key="{key}">{value}</data>' for key, value in values.items() if value is not None]
    )


def _escape_xml(text: str) -> str:
    return escape(_INVALID_XML_CHARACTER.sub("\ufffd", text), quote=False)


def _escape_labels(graph: TextSubgraph, escape_text: Callable[[str], str]) -> TextSubgraph:
    return replace(
        graph,
        terms=list(map(escape_text, graph.terms)),
        relations=list(map(escape_text, graph.relations)),
    )


_WRITERS: dict[str, SubgraphWriter] = {
    ".npz": _write_npz,
    ".graphml": _write_graphml,
    ".csv": partial(_write_table, ","),
    ".tsv": partial(_write_table, "\t"),
    ".jsonl": _write_json_lines,
}
