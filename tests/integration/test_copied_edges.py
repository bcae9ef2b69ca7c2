"""A score or a correction applies only to the edge, or the two nodes, that it was made for."""

import pytest
from support.entity_graphs import add_facts
from support.graphs import read_edge_properties, read_weights
from support.inputs import make_edge_csv

import lm4kg
from lm4kg.cypher.sync import edge_counts

COPY = "SET new = properties(old) DELETE old"
# Each pattern replaces `cat IsA pet`, and is followed by the edge that results.
REPLACEMENTS = [
    ("(pet)-[new:IsA]->(cat)", ("IsA", "pet", "cat")),
    ("(cat)-[new:HasA]->(pet)", ("HasA", "cat", "pet")),
    ("(cat)-[new:IsA]->(god)", ("IsA", "cat", "god")),
]
EDGES = "IsA,cat,pet\nIsA,dog,pet\nIsA,dog,god\n"


def replace_cat_edge(graph, pattern):
    graph.cypher(
        "MATCH (cat {term: 'cat'})-[old:IsA]->(pet {term: 'pet'}), (god {term: 'god'}) "
        f"CREATE {pattern} {COPY}"
    )


def read_rejected_types(graph):
    query = "MATCH ()-[edge]->() WHERE edge.lm_weight = 0 RETURN type(edge) AS type"
    return {row["type"] for row in graph.cypher(query)}


@pytest.mark.parametrize("is_attached", [False, True])
@pytest.mark.parametrize(("pattern", "triple"), REPLACEMENTS)
def test_copy_is_scored_again(graph, write_file, tiny_model_path, is_attached, pattern, triple):
    if is_attached:
        graph.cypher(
            "CREATE (:Thing {term: 'cat'})-[:IsA]->(:Thing {term: 'pet'})"
            "<-[:IsA]-(:Thing {term: 'dog'})-[:IsA]->(:Thing {term: 'god'})"
        )
        graph.attach(label="Thing", name="term", weight="lm_weight")
    else:
        graph.load(write_file(EDGES))
    graph.score(model=tiny_model_path, precision="float32")
    replace_cat_edge(graph, pattern)
    assert (graph.status().scored, graph.status().pending) == (2, 1)
    assert (graph.score(precision="float32").scored, graph.score().scored) == (1, 0)
    [rating] = lm4kg.rate([triple], model=tiny_model_path, precision="float32")
    [stored] = graph.explain(*triple[1:])
    assert stored.scores == pytest.approx(rating.scores, rel=1e-3)
    if is_attached:
        graph.detach()


def test_copy_is_found_by_around_and_is_exported_without_scores(
    graph, write_file, tiny_model_path, tmp_path
):
    graph.load(write_file(EDGES))
    graph.score(model=tiny_model_path)
    replace_cat_edge(graph, "(cat)-[new:IsA]->(god)")
    assert graph.score(around="cat").scored == 1
    graph.cypher(f"MATCH (a {{term: 'cat'}})-[old]->(b) CREATE (b)-[new:IsA]->(a) {COPY}")
    graph.export(path := tmp_path / "graph.csv")
    graph.cypher("MATCH (n) DETACH DELETE n")
    graph.load(path)
    assert (graph.status().pending, read_weights(graph)["IsA", "god", "cat"]) == (1, 1)


def test_copy_of_a_skipped_edge_is_scored(graph, write_file, tiny_model_path):
    graph.load(write_file(EDGES + "IsA,cat,/c/fr/animal\n"))
    assert graph.score(model=tiny_model_path).skipped == 1
    graph.cypher(
        "MATCH (cat)-[old]->({language: 'fr'}), (god {term: 'god'}) "
        f"CREATE (cat)-[new:IsA]->(god) {COPY}"
    )
    assert graph.score().scored == 1
    assert "skipped" not in read_edge_properties(graph)["IsA", "cat", "god"]


@pytest.mark.parametrize("is_scored", [False, True])
@pytest.mark.parametrize(("relation", "expected"), [(None, [0, 0, None]), ("IsA", [None] * 3)])
def test_copy_keeps_a_rejection_only_within_its_scope(
    graph, write_file, tiny_model_path, is_scored, relation, expected
):
    for (pattern, triple), correction in zip(REPLACEMENTS, expected, strict=True):
        graph.cypher("MATCH (n) DETACH DELETE n")
        graph.load(write_file(EDGES))
        if is_scored:
            graph.score(model=tiny_model_path)
        graph.reject("cat", "pet", relation=relation)
        replace_cat_edge(graph, pattern)
        graph.score(model=tiny_model_path)
        edge = read_edge_properties(graph)[triple]
        assert (edge.get("correction"), edge["weight"] == 0) == (correction, correction == 0)


def test_unscored_copy_inherits_a_rejection_and_a_manual_weight_is_copied(
    graph, write_file, tiny_model_path
):
    graph.load(write_file(EDGES + "HasA,cat,god\n"))
    graph.reject("cat", "god")
    replace_cat_edge(graph, "(cat)-[new:IsA]->(god)")
    graph.cypher("MATCH ({term: 'dog'})-[edge]->({term: 'pet'}) SET edge.weight = 7")
    graph.score(model=tiny_model_path)
    graph.cypher(f"MATCH (a)-[old {{weight: 7}}]->(b) CREATE (b)-[new:HasA]->(a) {COPY}")
    graph.score()
    weights = read_weights(graph)
    assert (weights["IsA", "cat", "god"], weights["HasA", "pet", "dog"]) == (0, 7)


def test_rejection_stays_when_another_edge_of_a_node_is_reversed(attached_graph, tiny_model_path):
    graph = attached_graph
    add_facts(graph, [["Apple", "LOCATED_IN", "Banana"]])
    graph.score(model=tiny_model_path)
    graph.reject("Apple", "Banana")
    graph.cypher(f"MATCH (a)-[old:WORKS_AT]->(b) CREATE (b)-[new:WORKS_AT]->(a) {COPY}")
    assert graph.score().scored == 1
    add_facts(graph, [["Tim Cook", "EATS", "Banana"], ["Apple", "BASED_IN", "Banana"]])
    graph.score()
    assert read_rejected_types(graph) == {"LOCATED_IN", "BASED_IN"}


@pytest.mark.parametrize("renamed", ["ORBITS", "MELTS"])
def test_rejection_stays_with_one_of_two_nodes_with_equal_names(
    attached_graph, tiny_model_path, renamed
):
    graph = attached_graph
    add_facts(graph, [["Mercury", "ORBITS", "planet"]])
    graph.cypher("MATCH (b {name: 'tree'}) CREATE (:__Entity__ {name: 'Mercury'})-[:MELTS]->(b)")
    graph.score(model=tiny_model_path)
    graph.reject("Mercury", "planet")
    graph.cypher(f"MATCH (node)-[:{renamed}]->() SET node.name = 'Hg'")
    assert graph.score().scored == 1
    graph.cypher(
        "MATCH (one)-[:ORBITS]->(planet), (other)-[:MELTS]->() "
        "CREATE (one)-[:FROM_REJECTED]->(planet), (other)-[:FROM_OTHER]->(planet)"
    )
    graph.score()
    assert read_rejected_types(graph) == {"ORBITS", "FROM_REJECTED"}
    assert graph.unpin("Hg" if renamed == "ORBITS" else "Mercury", "planet") == 2
    assert read_rejected_types(graph) == set()


def test_rejection_applies_to_recreated_nodes_and_not_to_reused_ids(
    attached_graph, tiny_model_path
):
    graph = attached_graph
    graph.reject("Google", "YouTube")
    graph.cypher("MATCH (node:__Entity__) DETACH DELETE node")
    add_facts(graph, [["dog", "CHASES", "cat"]])
    # Neo4j decides when to reuse an id, so give the stored correction those of the new nodes.
    graph.cypher(
        "MATCH (correction:Lm4kgCorrection), (dog)-[:CHASES]->(cat) "
        "WITH correction, [id(dog) + '/c/en/Google', id(cat) + '/c/en/YouTube'] AS keys "
        "UNWIND keys AS key WITH correction, min(key) AS start, max(key) AS end "
        "SET correction.start = start, correction.end = end"
    )
    graph.score(model=tiny_model_path)
    add_facts(graph, [["YouTube", "OWNED_BY", "Google"]])
    graph.score()
    assert read_rejected_types(graph) == {"OWNED_BY"}


@pytest.mark.parametrize("max_recounted_edges", [0, 1000])
def test_large_graph_status_counts_edges_that_replace_deleted_ones(
    graph, write_file, tiny_model_path, monkeypatch, max_recounted_edges
):
    monkeypatch.setattr(edge_counts, "SMALL_GRAPH_SIZE", 0)
    monkeypatch.setattr(edge_counts, "_MAX_RECOUNTED_EDGES", max_recounted_edges)
    graph.load(write_file(make_edge_csv(300)))
    graph.score(model=tiny_model_path)
    graph.cypher("MATCH (a)-[old]->(b) WITH * LIMIT 202 CREATE (b)-[:PartOf]->(a) DELETE old")
    status = graph.status()
    if max_recounted_edges:
        assert (status.scored, status.pending, status.exact) == (98, 202, True)
    else:  # the id probe misses an edge whose id was freed by an earlier test
        assert (status.edges, status.exact) == (300, False)
        assert status.pending > 0 and "lm4kg score" in status.advice
    assert graph.score().scored == 202
