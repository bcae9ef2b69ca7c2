import re

import pytest
from fastapi.testclient import TestClient

from lm4kg.cypher.retrieval.edge_details import Concept
from lm4kg.review.weight_explanation import explain_weight, format_number
from lm4kg.web.server import create_app

EDGES = """relation,start,end,weight
IsA,dog,pet,2\nRelatedTo,pet,dog,1\nIsA,dog,animal,8\nHasA,animal,dog,1\nRelatedTo,dog,cat,1
IsA,dog,cat,1\nHasA,dog,tail,2\nRelatedTo,dog,tail,1\nIsA,dog,god,3\nIsA,dog,word,1\nHasA,dog,word,1
Synonym,/c/fr/chien,dog,2\nRelatedTo,dog,狗,1\nIsA,dog,toy,1\nHasA,dog,bone,1\nHasA,bone,dog,2
"""
EDITS = """
MATCH (dog:Concept {term: 'dog'})-[edge]-(:Concept {term: 'toy'}) SET edge.weight = 0.5
WITH dog MATCH (other:Concept) WHERE other.term IN ['pet', 'cat', 'god']
CREATE (dog)-[:Desires {weight: 2}]->(other)
WITH DISTINCT dog
CREATE (dog)-[:IsA {weight: 900}]->(:Concept {term: 'wolf'}),
  (dog)-[:IsA {weight: 'high'}]->(:Concept {term: 'fox'})
"""


def is_equation_true(equation):
    """Return whether the rounded operands of `equation` give its result."""
    left, right = equation.split(" = ")
    for symbol, operator in {"\N{MULTIPLICATION SIGN}": "*", "÷": "/", "^": "**"}.items():
        left = left.replace(symbol, operator)
    return eval(left) == pytest.approx(float(right), rel=0.02)


def assert_explanations_match_ranking(graph):
    dog, equations = Concept.of("dog", "en"), []
    all_neighbours = graph.strongest("dog", limit=99, to="any", source=True)
    for min_plausibility in None, 0.5:
        ranked = graph.strongest("dog", limit=99, to="any", min_plausibility=min_plausibility)
        weights = {neighbour.term: neighbour.weight for neighbour in ranked}
        for neighbour in all_neighbours:
            explanation = explain_weight(
                graph.database,
                dog,
                Concept.of(neighbour.term, neighbour.language),
                min_plausibility,
            )
            assert explanation.weight == pytest.approx(weights.get(neighbour.term)), explanation
            assert explanation.source_weight == pytest.approx(neighbour.weight)
            last_step_ending = (
                "not among the neighbours"
                if explanation.weight is None
                else format_number(explanation.weight)
            )
            assert explanation.steps[-1].endswith(f" {last_step_ending}.")
            text = " ".join(explanation.parts + explanation.steps)
            equations += re.findall(r"[\d.]+(?:(?: \S |\^)[\d.]+)+ = [\d.]*\d", text)
    assert equations and all(map(is_equation_true, equations)), equations


def test_explanation_matches_strongest_under_every_scheme(graph, write_file, tiny_model_path):
    graph.load(write_file(EDGES))
    assert_explanations_match_ranking(graph)
    graph.score(model=tiny_model_path)
    graph.score(model=tiny_model_path, method="perplexity", rescore=True)
    graph.pin("dog", "cat", weight=3)
    graph.pin("dog", "tail", relation="HasA", weight=0.25)
    graph.reject("dog", "god")
    graph.reject("dog", "word", relation="IsA")
    graph.load(write_file("RelatedTo,dog,animal,4\nIsA,dog,mammal,1\n", "pending.csv"))
    for scheme in "association", "mod", "light", "source":
        graph.reweight(scheme)
        if scheme == "association":
            graph.cypher(EDITS)
        assert_explanations_match_ranking(graph)


def test_numbers_are_formatted_with_three_digits_and_no_exponent():
    numbers = [1.125, 1.2, 0.0000123456, 12345, 0, 50.0]
    assert list(map(format_number, numbers)) == ["1.13", "1.2", "0.0000123", "12300", "0", "50"]


def test_explorer_routes_work_on_an_attached_graph(attached_graph, tiny_model_path, write_file):
    attached_graph.cypher("MATCH (n {name: 'Apple'}), (text:Chunk) CREATE (text)-[:MENTIONS]->(n)")
    attached_graph.score(model=tiny_model_path)
    with TestClient(create_app(attached_graph, loopback=False)) as client:

        def get_json(route, **parameters):
            response = client.get(f"/explorer/{route}", params=parameters)
            assert response.is_success, response.text
            return response.json()

        capitalized, lowercase = get_json("suggestions", text="app")
        assert (capitalized["term"], lowercase["term"]) == ("Apple", "apple")
        assert [neighbour["term"] for neighbour in get_json("ranking", term=lowercase["key"])] == [
            "tree"
        ]
        assert get_json("states", term=capitalized["key"]) == [
            {"state": "scored", "count": 3, "edges": []}
        ]
        for neighbour in get_json("ranking", term=capitalized["key"]):
            explanation = get_json("weight", term=capitalized["key"], neighbour=neighbour["key"])
            assert explanation["weight"] == pytest.approx(neighbour["weight"])
        rows = get_json("review", below=1)["rows"]
        for end in (row[name] for row in rows for name in ("start", "end")):
            assert get_json("concept", term=end["key"])["term"] == end["term"]
        sheet = client.post("/explorer/sheet", json=[[row["edge"], "reject"] for row in rows])
        assert attached_graph.apply_review(write_file(sheet.content)).rejected == 6
        assert get_json("review", below=1)["total"] == 0
        assert get_json("states", term="tim cook")[0]["state"] == "rejected"
        assert get_json("languages") == ["en"]
