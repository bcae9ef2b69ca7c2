"""Linking, paths and subgraphs. The search itself is checked in test_path_search.py."""

import csv
import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import torch
from fastapi.testclient import TestClient
from support.commands import invoke_cli, invoke_cli_json

from lm4kg.core.errors import InputError
from lm4kg.cypher.retrieval.term_resolution import UnknownTermError
from lm4kg.web.server import create_app

EDGES = """\
IsA,dog,pet,4
IsA,cat,pet,4
RelatedTo,dog,pet,1
RelatedTo,dog,cat,1
Antonym,dog,cat,9
CapableOf,cat,chase mouse,2
Desires,mouse,cheese,3
RelatedTo,cat,mouse,5
Desires,child,ice cream,2
MadeOf,ice cream,cream,2
RelatedTo,ice,cream,1
RelatedTo,cheese,cream,2
UsedFor,book,read book,1
UsedFor,saw,cut,1
RelatedTo,see,eye,1
RelatedTo,eat,can,1
RelatedTo,the,us,1
RelatedTo,win,won,1
IsA,c++,language,1
AtLocation,arch,st louis,1
Synonym,/c/fr/chien,dog,9
Synonym,/c/fr/chien,cheese,9
RelatedTo,/c/fr/chien,/c/fr/café,1
RelatedTo,/c/fr/le,/c/fr/café,1
RelatedTo,/c/zh/冰淇淋,/c/zh/孩子,1
"""


@pytest.fixture
def pet_graph(build_graph, write_file):
    def populate(graph):
        graph.load(write_file(EDGES))

    return build_graph(populate)


def link_terms(graph, text, **options):
    mentions = graph.link(text, **options)
    assert all(text[mention.start : mention.end] == mention.text for mention in mentions)
    return [(mention.text, mention.term) for mention in mentions]


def format_paths(paths):
    return [" ".join(path.terms) for path in paths]


def test_link_finds_phrases_and_inflected_forms(pet_graph):
    assert link_terms(pet_graph, "The children ate Ice-Creams, and can see us.") == [
        ("children", "child"),
        ("ate", "eat"),
        ("Ice-Creams", "ice cream"),
        ("see", "see"),
    ]
    assert link_terms(pet_graph, "🐶 dog\u2019s cats chased the mice") == [
        ("dog", "dog"),
        ("cats", "cat"),
        ("chased the mice", "chase mouse"),
    ]
    assert link_terms(pet_graph, "I won't use a saw") == [("saw", "saw")]
    assert link_terms(pet_graph, "C++ in St. Louis") == [("C++", "c++"), ("St. Louis", "st louis")]
    assert [term for _, term in link_terms(pet_graph, "ice, cream")] == ["ice", "cream"]
    assert [t for _, t in link_terms(pet_graph, "ice cream", nested=True)] == [
        "ice cream",
        "ice",
        "cream",
    ]
    assert (
        pet_graph.link("") == pet_graph.link("\x00 _ \ud800") == pet_graph.link("/c/en/dog") == []
    )
    assert link_terms(pet_graph, "Le cafe\u0301 du chien", language="FR") == [
        ("cafe\u0301", "café"),
        ("chien", "chien"),
    ]
    assert [term for _, term in link_terms(pet_graph, "孩子吃冰淇淋", language="zh")] == [
        "孩子",
        "冰淇淋",
    ]


def test_link_preserves_the_stored_spelling_of_names(pet_graph):
    pet_graph.cypher(
        "UNWIND ['Tim Cook', 'The Who', 'US', 'iPhone', 'Apple Inc.'] AS term "
        "CREATE (:Concept {term: term, language: 'en'})"
    )
    text = "Tim Cook's iPhones, of Apple Inc. in the US, play The Who for us"
    assert [term for _, term in link_terms(pet_graph, text)] == [
        "Tim Cook",
        "iPhone",
        "Apple Inc.",
        "US",
        "The Who",
    ]


def test_low_degree_match_does_not_hide_a_high_degree_concept(graph, write_file):
    hub_edges = "".join(
        f"RelatedTo,{word},thing {n}\n" for word in ("dog", "see") for n in range(30)
    )
    graph.load(write_file(hub_edges + "FormOf,dogs,dog\nRelatedTo,big dog,bark\nUsedFor,saw,cut\n"))
    assert [term for _, term in link_terms(graph, "I saw dogs")] == ["see", "dog"]
    assert [term for _, term in link_terms(graph, "a saw, a big dog")] == ["saw", "big dog", "dog"]


def test_paths_are_ranked_and_verbalized(pet_graph):
    direct, shared = pet_graph.paths("Dogs", "/c/en/cat")
    assert (direct.terms, direct.relations) == (["dog", "cat"], ["RelatedTo"])
    assert (shared.terms, shared.relations) == (["dog", "pet", "cat"], ["IsA", "IsA"])
    assert shared.text == "A dog is a pet. A cat is a pet."
    assert [(edge.start, edge.weight) for edge in shared.edges] == [("dog", 4), ("cat", 4)]
    assert pet_graph.paths("dog", "cat", negative=True)[0].relations == ["Antonym"]
    assert format_paths(pet_graph.paths("dog", "cat", relations=["is a"])) == ["dog pet cat"]
    assert format_paths(pet_graph.paths("What do the dogs want?", "cheese")) == [
        "dog cat mouse cheese"
    ]
    assert pet_graph.paths("dog", "cheese", hops=2) == pet_graph.paths("dog", "dog") == []
    assert format_paths(pet_graph.paths("can", "eat")) == ["can eat"]
    assert format_paths(pet_graph.paths("/c/fr/chien", "café")) == ["chien café"]


def test_paths_follow_graph_edits(pet_graph):
    def find_paths_by_each_method():
        [batch_paths, *_] = pet_graph.paths_many([("dog", "cat")] * 10)
        assert batch_paths == pet_graph.paths("dog", "cat")
        shipped = pet_graph.cypher("paths", term="Dog", other="cat")
        assert [(row["terms"], row["relations"], row["weight"]) for row in shipped] == [
            (path.terms, path.relations, pytest.approx(path.weight)) for path in batch_paths
        ]
        return format_paths(batch_paths)

    assert find_paths_by_each_method() == ["dog cat", "dog pet cat"]
    pet_graph.reject("dog", "cat")
    assert find_paths_by_each_method() == ["dog pet cat"]
    pet_graph.cypher("MATCH (:Concept {term: 'cat'})-[edge:IsA]->() SET edge.plausibility = 0.4")
    assert find_paths_by_each_method() == []
    pet_graph.pin("cat", "pet")
    assert find_paths_by_each_method() == ["dog pet cat"]
    pet_graph.cypher("MATCH (a {term: 'dog'}), (b {term: 'mouse'}) CREATE (a)-[:Chases]->(b)")
    assert find_paths_by_each_method() == ["dog pet cat", "dog mouse cat"]


def test_link_and_paths_work_on_an_attached_graph(attached_graph):
    assert link_terms(attached_graph, "Does tim cook like Apple's iPhones, or apples?") == [
        ("tim cook", "Tim Cook"),
        ("Apple", "Apple"),
        ("iPhones", "iPhone"),
        ("apples", "apple"),
    ]
    pair = ("Who is Tim Cook?", "youtube")
    [path] = attached_graph.paths(*pair)  # the Chunk node that mentions both is not a concept
    assert path.terms == ["Tim Cook", "Apple", "Google", "YouTube"]
    assert path.text.startswith("Tim Cook works at Apple. Google competes with Apple.")
    assert attached_graph.paths_many([pair] * 10)[0] == [path]
    assert len(attached_graph.subgraph(*pair, hops=3).edge_type) == 3
    [row] = attached_graph.cypher("paths", term="Tim Cook", other="Google")
    assert row["relations"] == ["WORKS_AT", "COMPETES_WITH"]


def test_paths_through_a_hub_are_discounted(graph, write_file):
    hub = "".join(f"IsA,item {n},thing,2\n" for n in range(1000))
    graph.load(
        write_file(hub + "IsA,dog,thing,2\nIsA,cat,thing,2\nIsA,dog,pet,1.5\nIsA,cat,pet,1.5\n")
    )
    assert format_paths(graph.paths("dog", "cat")) == ["dog pet cat", "dog thing cat"]


def test_invalid_arguments_are_rejected(pet_graph, tmp_path):
    with pytest.raises(UnknownTermError, match="the nearest: 'dog'"):
        pet_graph.paths("dgo", "cat")
    with pytest.raises(UnknownTermError, match="no concept for any word"):
        pet_graph.subgraph("what is this for", "cat")
    assert pet_graph.paths_many([("dgo", "cat"), ("", "cat")]) == [[], []]
    for call, message in [
        (lambda: pet_graph.paths("dog", "cat", hops=4), "hops must be between 1 and 3"),
        (lambda: pet_graph.paths("dog", "cat", limit=0), "limit must be at least 1"),
        (lambda: pet_graph.paths("dog", "cat", relations=["Eats"]), "no Eats edge"),
        (lambda: pet_graph.paths("dog", "cat", min_plausibility=2), "between 0 and 1"),
        (lambda: pet_graph.paths("/c/en/dog", "/c/fr/chien"), "one language"),
        (lambda: pet_graph.paths_many(["dog", "cat"]), "needs two texts"),
        (lambda: pet_graph.subgraph(["dog"], "cat"), "must be one text or two"),
        (lambda: pet_graph.link(["dog"]), "link_many"),
        (lambda: pet_graph.link("dog " * 3000), "at most 10,000"),
        (lambda: pet_graph.export_subgraph(tmp_path / "a.npz.gz", ["dog"]), "file must end in"),
        (lambda: pet_graph.export_subgraph(tmp_path / "a.npz", []), "pairs is empty"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_subgraph_connects_two_texts_or_surrounds_one(pet_graph):
    subgraph = pet_graph.subgraph("A dog and a cat", "cheese")
    assert subgraph.terms == ["dog", "cat", "cheese", "mouse", "pet"]
    assert subgraph.node_type.tolist() == [0, 0, 1, 2, 2]
    assert list(subgraph.edges())[:2] == [
        ("dog", "RelatedTo", "cat", 1, None),
        ("dog", "IsA", "pet", 4, None),
    ]
    assert subgraph.to_networkx().number_of_edges() == len(subgraph.to_pandas()) == 6
    assert pet_graph.subgraph("A dog and a cat", "cheese", nodes=4).terms == subgraph.terms[:4]
    assert len(pet_graph.subgraph("A dog and a cat", "cheese", nodes=2).terms) == 2
    assert pet_graph.subgraph("cheese", hops=1).terms == ["cheese", "mouse", "cream"]
    assert "cat" in pet_graph.subgraph("cheese").terms


def test_tensors_have_the_dtypes_that_pytorch_geometric_needs(pet_graph):
    tensors = pet_graph.subgraph("dog", "cat").to_torch()
    assert tensors["num_nodes"] == len(tensors["node_type"]) == 3
    assert tensors["edge_index"].shape == (2, 4)
    assert tensors["edge_index"].dtype == tensors["edge_type"].dtype == torch.int64
    assert tensors["edge_weight"].dtype == tensors["edge_plausibility"].dtype == torch.float32


def test_pytorch_geometric_batches_and_convolves_subgraphs(pet_graph):
    geometric = pytest.importorskip("torch_geometric", reason="needs torch < 2.16")
    subgraphs = [pet_graph.subgraph("dog", "cat"), pet_graph.subgraph("cat", "cheese")]
    graphs = [geometric.data.Data(**subgraph.to_torch()) for subgraph in subgraphs]
    assert all(graph.validate() for graph in graphs)
    batch = geometric.data.Batch.from_data_list(graphs)
    assert batch.num_nodes == sum(len(subgraph.terms) for subgraph in subgraphs)
    assert batch.edge_index.max() == batch.num_nodes - 1
    convolution = geometric.nn.RGCNConv(1, 8, len(subgraphs[0].relations))
    states = convolution(batch.node_score[:, None], batch.edge_index, batch.edge_type)
    assert states.shape == (batch.num_nodes, 8)
    assert states.isfinite().all()


def test_every_export_format_holds_the_same_subgraphs(pet_graph, write_file, tmp_path):
    pet_graph.load(write_file('IsA,dog,"=a<b&c",1\nIsA,cat,"=a<b&c",1\n'))
    pet_graph.cypher("MATCH ()-[edge:IsA]->() SET edge.plausibility = 0.9")
    pairs = write_file(
        'question,answer\n"A dog, a cat",cheese\nxyzzy,plugh\nchild,cream\n', "qa.csv"
    )
    graphs = pet_graph.subgraph_many(pairs)
    expected = [(n, *edge) for n, graph in enumerate(graphs) for edge in graph.edges()]
    assert (0, "dog", "IsA", "=a<b&c", 1, 0.9) in expected
    for name in "a.npz", "a.graphml", "a.tsv", "a.jsonl":
        report = invoke_cli_json("export", "subgraph", tmp_path / name, "--pairs", pairs)
        assert (report["subgraphs"], report["edges"], report["unlinked"]) == (3, len(expected), 1)

    saved = np.load(tmp_path / "a.npz")
    lines = map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    for n, (graph, line) in enumerate(zip(graphs, lines, strict=True)):
        nodes, edges = (slice(*saved[name][n : n + 2]) for name in ("node_ptr", "edge_ptr"))
        assert saved["terms"][saved["node_term"][nodes]].tolist() == line["terms"] == graph.terms
        assert saved["relations"].tolist() == line["relations"] == graph.relations
        for name in "edge_index", "edge_type", "edge_weight", "edge_plausibility":
            np.testing.assert_equal(saved[name][..., edges], getattr(graph, name))
            np.testing.assert_equal(np.array(line[name], np.float32), getattr(graph, name))

    graphml = nx.read_graphml(tmp_path / "a.graphml")
    label, pair = (nx.get_node_attributes(graphml, name) for name in ("label", "pair"))
    assert expected == [
        (pair[a], label[a], edge["relation"], label[b], edge["weight"], edge.get("plausibility"))
        for a, b, edge in graphml.edges(data=True)
    ]
    _, *rows = csv.reader((tmp_path / "a.tsv").read_text().splitlines(), delimiter="\t")
    assert len(rows) == len(expected) and ["0", "dog", "IsA", "'=a<b&c", "1.0", "0.9"] in rows
    with pytest.raises(InputError, match="also an input"):
        pet_graph.export_subgraph(pairs, pairs)


def test_commands_and_http_routes_return_the_same_results(pet_graph, write_file):
    client = TestClient(create_app(pet_graph), base_url="http://localhost")
    mentions = invoke_cli_json("link", "two mice")
    assert [(mention["term"], mention["start"], mention["end"]) for mention in mentions] == [
        ("mouse", 4, 8)
    ]
    assert client.get("/link", params={"text": "two mice"}).json() == mentions
    batch = invoke_cli_json("link", "--texts", write_file("two mice\nthe\n", "texts.txt"))
    assert (
        client.post("/link", json={"texts": ["two mice", "the"]}).json() == batch == [mentions, []]
    )

    pair = {"start": "dog", "end": "cat"}
    paths = invoke_cli_json("paths", "dog", "cat")
    assert [path["terms"] for path in paths] == [["dog", "cat"], ["dog", "pet", "cat"]]
    assert client.get("/paths", params=pair).json() == paths
    batch = invoke_cli_json("paths", "--pairs", write_file("dog,cat\ndgo,cat\n", "pairs.csv"))
    body = {"pairs": [["dog", "cat"], ["dgo", "cat"]]}
    assert client.post("/paths", json=body).json() == batch == [paths, []]
    assert "dog -IsA-> pet <-IsA- cat" in invoke_cli("paths", "dog", "cat")
    assert invoke_cli("paths", "dog", "cat", "--sentences").endswith(". A cat is a pet.\n")

    between = client.get("/subgraph", params=pair | {"relations": "IsA"}).json()
    assert between["edge_index"] == [[0, 1], [2, 2]]
    body = {"pairs": [["dog", "cat"], "pet"], "relations": ["IsA"]}
    first, single_text = client.post("/subgraph", json=body).json()
    assert first == between and single_text["terms"][0] == "pet"
    assert client.get("/paths", params=pair | {"start": "dgo"}).status_code == 404
    assert client.get("/paths", params=pair | {"hops": 4}).status_code == 422


def test_paths_do_not_import_torch(pet_graph):
    script = "import lm4kg, sys; assert lm4kg.connect().paths('dogs', 'cat'); print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert b"lemminflect" in result.stdout.split() and b"torch" not in result.stdout.split()


def test_neighbourhood_accepts_several_terms(pet_graph):
    neighbourhood = pet_graph.neighbourhood(["Mice", "child", "mouse"], limit=1)
    assert neighbourhood.terms == ["mouse", "child", "cat", "ice cream"]
    assert {edge["end"] for edge in neighbourhood.edges} == {"mouse", "ice cream"}
    with pytest.raises(InputError, match="one term or more"):
        pet_graph.neighbourhood([])
