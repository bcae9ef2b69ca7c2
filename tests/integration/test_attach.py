"""Attaching to a user's own nodes, in the schemas of three graph-building libraries."""

import pytest
from fastapi.testclient import TestClient
from support.commands import invoke_cli, invoke_cli_json
from support.entity_graphs import FACTS, LIBRARIES, add_facts

from lm4kg.core.errors import InputError
from lm4kg.cypher.retrieval.builtin_queries import load_builtin_queries
from lm4kg.web.server import create_app


def read_nodes_and_edges(graph):
    nodes = "MATCH (n) RETURN id(n) AS id, labels(n), properties(n) ORDER BY id"
    edges = "MATCH (a)-[r]->(b) RETURN id(r) AS id, id(a), id(b), r ORDER BY id"
    return graph.cypher(nodes), graph.cypher(edges)


def read_user_nodes(graph):
    return [
        row for row in read_nodes_and_edges(graph)[0] if not row["labels(n)"][0].startswith("Lm4kg")
    ]


def read_edge(graph, relation):
    return graph.cypher(f"MATCH ()-[r:{relation}]->() RETURN properties(r) AS p")[0]["p"]


@pytest.mark.parametrize("library", LIBRARIES)
def test_detach_restores_the_original_graph(graph, tiny_model_path, library, caplog):
    name = LIBRARIES[library][0]
    add_facts(graph, FACTS, library)
    original = read_nodes_and_edges(graph)
    command = f"lm4kg attach --label __Entity__ --name {name} --weight lm_weight"
    assert command in graph.status().advice
    assert graph.score(model=tiny_model_path).scored == 0
    assert command in caplog.text
    assert read_nodes_and_edges(graph) == original

    report = invoke_cli_json(*command.split()[1:])
    assert (report["nodes"], report["edges"]) == (9, 6)
    assert "Google acquired YouTube." in report["sentences"]
    assert (graph.status().pending, graph.status().advice) == (6, None)
    assert graph.score(model=tiny_model_path).scored == 6
    assert read_user_nodes(graph) == original[0]
    written = read_edge(graph, "MAKES")
    assert (written["weight"], written["plausibility"]) == (3, "mine")
    user_properties = {"lm_weight", "weight", "plausibility"}
    assert all(key.startswith("lm4kg_") for key in written.keys() - user_properties)
    assert 0 < written["lm4kg_plausibility"] < 1

    graph.reject("google", "youtube")
    add_facts(graph, [["Apple", "BASED_IN", "tree"], ["Google", "OWNS", "YouTube"]], library)
    assert (graph.score().scored, read_edge(graph, "MAKES")) == (2, written)
    assert read_edge(graph, "OWNS")["lm_weight"] == 0
    graph.cypher("MATCH ()-[r:BASED_IN|OWNS]->() DELETE r")

    assert invoke_cli_json("detach") == {"edges": 6, "corrections": 1}
    assert read_nodes_and_edges(graph) == original
    assert graph.cypher("SHOW INDEXES YIELD name WHERE name STARTS WITH 'lm4kg'") == []


def test_lookups_resolve_the_users_node_names(attached_graph, tiny_model_path, tmp_path):
    attached_graph.score(model=tiny_model_path)

    def get_neighbour_terms(term):
        return {neighbour.term for neighbour in attached_graph.strongest(term)}

    assert get_neighbour_terms("Apple") == {"Tim Cook", "iPhone", "Google"}
    assert get_neighbour_terms("apple") == {"tree"}
    assert get_neighbour_terms("tim cook") == get_neighbour_terms("IPHONE") == {"Apple"}
    assert (get_neighbour_terms("ac/dc"), get_neighbour_terms("hard rock")) == (
        {"hard_rock"},
        {"AC/DC"},
    )
    assert (
        attached_graph.strongest("tim cook")[0].weight
        > 0
        < attached_graph.strongest("tree")[0].plausibility
    )
    for query_term in "tim cok", '"', "\\", "2020", "a AND (":
        with pytest.raises(InputError, match="Tim Cook" if "cok" in query_term else "no term"):
            attached_graph.strongest(query_term)
    [explained] = attached_graph.explain("tim cook", "Apple")
    assert (explained.start, explained.weight) == (
        "Tim Cook",
        read_edge(attached_graph, "WORKS_AT")["lm_weight"],
    )
    assert (
        explained.scores["plausibility"]
        == read_edge(attached_graph, "WORKS_AT")["lm4kg_plausibility"]
    )

    attached_graph.pin("Apple", "iphone", weight=70)
    assert (
        attached_graph.strongest("Apple")[0].term,
        read_edge(attached_graph, "MAKES")["lm_weight"],
    ) == (
        "iPhone",
        70,
    )
    attached_graph.unpin("Apple", "iphone")
    assert attached_graph.reweight("source") == 6
    assert read_edge(attached_graph, "MAKES")["lm_weight"] == 1

    for query in load_builtin_queries().keys() - {"nearest"}:
        attached_graph.cypher(query)
    assert len(attached_graph.cypher("least_plausible")) == 6
    query_text = invoke_cli("cypher", "largest_changes", "--show")
    assert "`lm_weight`" in query_text and attached_graph.cypher(query_text, limit=1) == []
    assert (
        attached_graph.export(tmp_path / "out.csv")
        == attached_graph.export_triples(tmp_path / "t")
        == 6
    )
    with TestClient(create_app(attached_graph), base_url="http://localhost") as client:
        assert client.get("/strongest?term=tim cook").json()[0]["term"] == "Apple"
        assert len(client.get("/neighbourhood?term=Apple").json()["edges"]) == 3
        assert client.get("/r/MAKES").json()["edges"][0]["end"]["label"] == "iPhone"


def test_load_is_rejected_on_an_attached_graph(attached_graph, write_file):
    before = read_user_nodes(attached_graph), read_nodes_and_edges(attached_graph)[1]
    with pytest.raises(InputError, match="would write to your __Entity__ nodes"):
        attached_graph.load(write_file("IsA,dog,pet\n"))
    assert (read_user_nodes(attached_graph), read_nodes_and_edges(attached_graph)[1]) == before


def test_value_added_later_to_the_weight_property_is_preserved(attached_graph, tiny_model_path):
    attached_graph.cypher("MATCH (a {name: 'tree'}) CREATE (a)-[:NEAR {lm_weight: 9}]->(a)")
    assert (
        attached_graph.score(model=tiny_model_path).left_alone,
        read_edge(attached_graph, "NEAR"),
    ) == (1, {"lm_weight": 9})
    assert attached_graph.cypher("left_alone")[0]["properties"] == ["lm_weight"]
    attached_graph.detach()
    assert read_edge(attached_graph, "NEAR") == {"lm_weight": 9}
    attached_graph.attach(label="__Entity__", name="name", weight="other_weight")


def test_attach_handles_relation_filters_quoted_names_and_later_edits(graph, tiny_model_path):
    graph.cypher(
        "CREATE (a:`My `` Thing` {`the.term`: 'dog'})-[:`IS A` {`edge.weight`: 4}]->"
        "(b:`My `` Thing` {`the.term`: 'pet'}), (a)-[:SAME_AS]->(b), "
        "(b)-[:HAS {`edge.weight`: NaN}]->(a), (a)-[:HAS]->(:`My `` Thing`)"
    )
    original = repr(read_nodes_and_edges(graph))
    names = {"label": "My ` Thing", "name": "the.term", "weight": "w'"}
    report = graph.attach(**names, relations=["IS A", "HAS"], source_weight="edge.weight")
    assert (report.nodes, report.unnamed, report.edges) == (3, 1, 3)
    report = graph.score(model=tiny_model_path)
    assert (report.scored, report.failed, read_edge(graph, "SAME_AS")) == (2, 1, {})
    assert [(n.term, n.source_weight) for n in graph.strongest("dog")] == [("pet", 5)]
    graph.cypher("MATCH ()-[r:`IS A`]->() SET r.`edge.weight` = 6")
    assert (graph.score().scored, graph.strongest("dog")[0].source_weight) == (1, 7)
    graph.cypher("MATCH (n {`the.term`: 'pet'}) SET n.`the.term` = 'cat'")
    assert graph.score().scored == 2
    graph.cypher("MATCH (n {`the.term`: 'cat'}) SET n.`the.term` = 'pet'")
    graph.cypher("MATCH ()-[r:`IS A`]->() SET r.`edge.weight` = 4")
    graph.detach()
    assert sorted(repr(read_nodes_and_edges(graph))) == sorted(original)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"weight": "weight"}, "6 of the edges already have a property 'weight'"),
        ({"weight": "lm4kg_weight"}, "cannot go in"),
        ({"label": "Entity"}, "no node has the label 'Entity'.*__Entity__"),
        ({"name": "id"}, "no __Entity__ node has a property 'id'; there are 'name'"),
        ({"relations": ["makes"]}, "no relationship has the type 'makes'"),
        ({"source_weight": "plausibility"}, "none of the edges has a number"),
        ({"language": "en' OR"}, "language"),
    ],
)
def test_invalid_attach_is_rejected_and_writes_nothing(graph, overrides, message):
    add_facts(graph, FACTS)
    original = read_nodes_and_edges(graph)
    with pytest.raises(InputError, match=message):
        graph.attach(**{"label": "__Entity__", "name": "name", "weight": "lm_weight"} | overrides)
    assert read_nodes_and_edges(graph) == original


def test_attach_is_rejected_when_concepts_exist(graph, write_file):
    add_facts(graph, FACTS)
    graph.load(write_file("IsA,dog,pet\n"))
    with pytest.raises(InputError, match="lm4kg's own concepts"):
        graph.attach(label="__Entity__", name="name", weight="lm_weight")
    with pytest.raises(InputError, match="not attached"):
        graph.detach()
