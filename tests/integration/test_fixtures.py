"""The checks and the isolation that conftest.py provides to other tests."""

import pytest
from support.edge_counts import assert_status_matches_edges
from support.graphs import clear_graph, read_weights
from support.inputs import make_edge_csv

from lm4kg.cypher.sync import edge_counts


def test_count_check_detects_wrong_stored_counts(graph, write_file, tiny_model_path):
    graph.load(write_file(make_edge_csv(5)))
    graph.score(model=tiny_model_path)
    graph.score()  # a new server's first run also commits property keys, which look like edits
    assert_status_matches_edges(graph, timeout=0)
    # Counting the commit as lm4kg's own keeps `status` from scanning the edges again.
    graph.cypher(
        "MATCH (s:Lm4kgState) SET s.own_writes = s.own_writes + 1, s.census = [4] + s.census[1..]"
    )
    with pytest.raises(AssertionError, match="scored"):
        assert_status_matches_edges(graph, timeout=0)
    clear_graph(graph)


def test_count_check_detects_a_wrong_scan_of_a_small_graph(graph, monkeypatch):
    graph.cypher("CREATE (:Concept {term: 'dog'})-[:IsA]->(:Concept {term: 'pet'})")
    with monkeypatch.context() as patch:
        patch.setattr(edge_counts, "count_edges_by_scan", lambda *_: edge_counts.StatusCounts(2))
        with pytest.raises(AssertionError, match="pending"):
            assert_status_matches_edges(graph, timeout=0)


def test_build_graph_rebuilds_only_after_a_write(build_graph, write_file):
    builds = []

    def populate(graph):
        builds.append(graph.load(write_file("IsA,dog,pet,2\n")))

    build_graph(populate).strongest("dog")
    build_graph(populate).reject("dog", "pet")
    assert len(builds) == 1
    assert read_weights(build_graph(populate)) == {("IsA", "dog", "pet"): 2}
    assert len(builds) == 2
