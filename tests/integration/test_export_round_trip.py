"""Arbitrary edges survive a load, an export and a second load."""

import csv
import io

from hypothesis import given
from support.graphs import read_edge_properties
from support.strategies import EDGES, make_settings


@make_settings(25)
@given(rows=EDGES)
def test_load_export_load_gives_the_same_graph(graph, write_file, tmp_path, rows):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
        [("relation", "start", "end", "weight"), *rows]
    )
    graphs, path = [], write_file(text.getvalue())
    for _ in range(2):
        graph.cypher("MATCH (n) DETACH DELETE n")
        graph.load(path)
        graphs.append(
            {e: (p["weight"], p.get("start_sense")) for e, p in read_edge_properties(graph).items()}
        )
        graph.export(path := tmp_path / "exported.csv")
    assert graphs[0] == graphs[1] != {}
    cells = [cell for line in path.read_text().split("\n") for cell in line.split("\t")]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
