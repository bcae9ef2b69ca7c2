import json
import sqlite3
from contextlib import closing

import pytest
from fastapi.testclient import TestClient
from support.commands import invoke_cli
from support.graphs import read_edge_properties

from lm4kg.core.errors import InputError
from lm4kg.web.server import create_app

EDGES = """relation,start,end,weight
RelatedTo,jew,banks,9\nRelatedTo,jew,synagogue,2\nRelatedTo,banks,money,3\nIsA,synagogue,building,1
RelatedTo,chicken,cock,9\nRelatedTo,chicken,egg,2\nRelatedTo,chicken,zorgle,1\nIsA,coconut,fruit,1
"""
FLAGGED = {("RelatedTo", "jew", "banks"), ("RelatedTo", "chicken", "cock")}


@pytest.fixture
def loaded_graph(build_graph, write_file):
    def load_edges(graph):
        graph.cypher("DROP INDEX lm4kg_vector IF EXISTS")  # it outlives another test's nodes
        graph.load(write_file(EDGES))

    return build_graph(load_edges)


def read_flagged_edges(graph):
    edges = read_edge_properties(graph).items()
    return {edge for edge, properties in edges if properties.get("lm4kg_offensive")}


def get_terms(neighbours):
    return [neighbour.term for neighbour in neighbours]


def test_lookups_and_paths_omit_offensive_edges(loaded_graph, tmp_path):
    graph = loaded_graph
    assert read_flagged_edges(graph) == FLAGGED
    assert get_terms(graph.strongest("jew", limit=1)) == ["synagogue"]
    assert get_terms(graph.strongest("banks")) == ["money"]
    assert get_terms(graph.strongest("jew", offensive=True)) == ["banks", "synagogue"]
    assert "--offensive" in graph.strongest("cock").remarks[0]
    assert len(graph.neighbourhood(["jew", "banks"]).edges) == 2
    assert graph.paths("jew", "money") == graph.cypher("paths", term="jew", other="money") == []
    assert "banks" in invoke_cli("paths", "jew", "money", "--offensive")
    assert graph.explain_weight("jew", "banks").weight == 9
    assert graph.export(tmp_path / "graph.csv") == 8


@pytest.mark.parametrize(
    ("path", "term"),
    [
        ("/strongest?term=jew", "banks"),
        ("/neighbourhood?term=jew", "banks"),
        ("/paths?start=jew&end=money", "banks"),
        ("/complete?prefix=coc", "cock"),
        ("/c/en/jew?limit=5", "banks"),
        ("/c/en/jew?grouped=true", "banks"),
        ("/query?rel=/r/RelatedTo", "cock"),
        ("/related/c/en/jew?limit=5", "banks"),
        ("/explorer/ranking?term=chicken", "cock"),
        ("/explorer/states?term=chicken", "cock"),
        ("/explorer/suggestions?text=coc", "cock"),
    ],
)
def test_routes_omit_offensive_edges_by_default(loaded_graph, path, term):
    def has_term(path, **options):
        response = TestClient(create_app(loaded_graph, loopback=False, **options)).get(path)
        assert response.status_code == 200
        return term in response.text

    assert (has_term(path), has_term(path, offensive=True)) == (False, True)
    assert path.startswith("/explorer") or has_term(f"{path}&offensive=true")


def test_next_page_link_keeps_the_offensive_parameter(loaded_graph):
    client = TestClient(create_app(loaded_graph, loopback=False))
    next_page = client.get("/c/en/chicken?offensive=true&limit=1").json()["view"]["nextPage"]
    assert client.get(next_page).json()["edges"][0]["end"]["label"] == "egg"


def test_flags_follow_usage_labels_and_cypher_edits(loaded_graph, write_file, tiny_model_path):
    graph = loaded_graph
    graph.load(write_file("HasContext,zorgle,ethnic slur\nRelatedTo,women,kitchen\n"))
    assert get_terms(graph.strongest("chicken")) == ["egg"]
    assert get_terms(graph.strongest("kitchen")) == []
    graph.reject("zorgle", "ethnic slur")
    graph.score(model=tiny_model_path)
    assert set(get_terms(graph.strongest("chicken"))) == {"egg", "zorgle"}
    graph.cypher("MATCH (c:Concept {term: 'cock'}) SET c.term = 'rooster'")
    graph.cypher(
        "MATCH (c:Concept {term: 'jew'}), (m:Concept {term: 'money'}) CREATE (c)-[:HasA]->(m)"
    )
    graph.score()
    expected = {("RelatedTo", "jew", "banks"), ("RelatedTo", "women", "kitchen")}
    expected.add(("HasA", "jew", "money"))
    assert read_flagged_edges(graph) == expected

    # A graph that was scored without flags gets them, and no edge is scored again.
    graph.cypher("MATCH (s:Lm4kgState), ()-[e]->() REMOVE s.flagged_with, e.lm4kg_offensive")
    assert graph.score().scored == 0
    assert read_flagged_edges(graph) == expected


def test_export_neighbours_writes_the_result_of_strongest(loaded_graph, write_file, tmp_path):
    graph, path = loaded_graph, tmp_path / "out.jsonl"
    report = graph.export_neighbours(path, top=4)
    lines = list(map(json.loads, path.read_text().splitlines()))
    assert [line["term"] for line in lines] == ["chicken", "banks", "jew", "synagogue"]
    assert (report.terms, report.neighbours) == (4, 6)
    for line in lines:
        expected = [(row.term, row.weight) for row in graph.strongest(line["term"])]
        assert [(row["term"], row["weight"]) for row in line["neighbours"]] == expected

    terms = write_file("\ufeffChickens\r\n\r\ncock\r\nxyzzy\r\n", "terms.txt")
    path = tmp_path / "out.sqlite"
    printed = invoke_cli("export", "neighbours", path, "--terms", terms, "--json")
    assert json.loads(printed)["missing"] == ["cock", "xyzzy"]
    with closing(sqlite3.connect(path)) as connection:
        rows = connection.execute("SELECT term, rank, neighbour FROM neighbours").fetchall()
    assert rows == [("Chickens", 1, "egg"), ("Chickens", 2, "zorgle")]
    with pytest.raises(InputError, match=r"must end in \.jsonl"):
        graph.export_neighbours(tmp_path / "out.csv")
