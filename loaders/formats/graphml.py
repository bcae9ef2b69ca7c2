"""A reader for GraphML, through NetworkX."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from lm4kg.core.errors import InputError
from lm4kg.core.extras import require_extra
from lm4kg.loaders.formats.in_memory import read_network_table
from lm4kg.loaders.rows import SourceTable


def read_graphml_table(path: Path, text: str) -> SourceTable:
    """Return the edges in `text`, the GraphML content of `path`, each from source to target."""
    networkx = require_extra("networkx", "networkx", f"{path} is GraphML")
    try:
        root = ElementTree.fromstring(text.lstrip())
        if (graph_count := len(root.findall("{*}graph"))) != 1:
            raise InputError(f"{path} has {graph_count} graphs; keep one in a file")
        # NetworkX reads nested graphs only in yEd's groups, and reorders the ends of an
        # undirected edge.
        for node in root.iterfind(".//{*}node[{*}graph]"):
            node.set("yfiles.foldertype", "group")
        for graph in root.iterfind(".//{*}graph"):
            graph.set("edgedefault", "directed")
        for edge in root.iterfind(".//{*}edge"):
            edge.attrib.pop("directed", None)
            if not (edge.get("source") and edge.get("target")):
                raise InputError(f"{path}: the edge {edge.attrib} lacks a source or a target")
            # NetworkX writes a multigraph's keys, which may be relations, as the edges' ids.
            if re.search(r"\d", edge.get("id", "")):
                del edge.attrib["id"]
        with warnings.catch_warnings(action="ignore"):  # about keys that declare no type
            parsed = networkx.parse_graphml(
                ElementTree.tostring(root, encoding="unicode"), force_multigraph=True
            )
    except (ElementTree.ParseError, networkx.NetworkXError, ValueError, KeyError) as error:
        raise InputError(f"{path} is not valid GraphML: {error}") from error
    for *_, attributes in parsed.edges(data=True):
        attributes.update(parsed.graph.get("edge_default", {}) | attributes)
    return replace(read_network_table(parsed), name=str(path))
