"""Graphs that extraction libraries write, and the check of their edges against source text."""

import re
import shlex

import pytest
from fastapi.testclient import TestClient
from support.commands import invoke_cli, invoke_cli_json
from support.graphs import clear_graph
from support.layouts import LAYOUT_DIRECTORY

from lm4kg.core.errors import InputError
from lm4kg.web.server import create_app


@pytest.fixture
def attach_layout(graph):
    """Return a function that creates a graph, and runs the command that `status` suggests."""

    def attach_layout(name):
        graph.cypher((LAYOUT_DIRECTORY / f"{name}.cypher").read_text())
        command = re.search("`lm4kg (.+)`", graph.status().advice)[1]
        report = invoke_cli_json(*shlex.split(command))
        assert graph.status().attached
        return command, report

    yield attach_layout
    if graph.status().attached:
        graph.detach()


def read_support(graph, key="uuid"):
    query = f"MATCH ()-[e]->() WHERE e.lm4kg_support >= 0 RETURN e.{key} AS key, e.lm4kg_support"
    return {row["key"]: row["e.lm4kg_support"] for row in graph.cypher(query)}


def test_graphiti_edges_are_checked_against_their_episodes(graph, attach_layout):
    command, report = attach_layout("graphiti")
    assert command == (
        "attach --label Entity --name name --weight lm_weight --relation-property name "
        "--exclude-property invalid_at --text-property fact --text-node Episodic.content"
    )
    assert "Mill Bakery produces rye bread." in report["sentences"]
    assert (report["edges"], report["advice"], graph.status().pending) == (3, None, 3)
    assert graph.score().scored == 3
    support = read_support(graph)
    assert min(support["e1"], support["e2"]) > 0.5 > support["e4"]
    assert graph.paths("Mill Bakery", "Birchby") == []
    assert graph.paths("Mill Bakery", "Alderton")[0].relations == ["LOCATED_IN"]
    assert {row.relation for row in graph.strongest("Mill Bakery")} == {"PRODUCES", "LOCATED_IN"}
    with TestClient(create_app(graph), base_url="http://localhost") as client:
        assert len(client.get("/r/LOCATED_IN").json()["edges"]) == 1
    sentence = "Mill Bakery moved from Birchby to Alderton."
    assert f"evidence: {sentence}\n" in invoke_cli("explain", "Mill Bakery", "Alderton")
    [doubted] = graph.review().edges
    assert (doubted.start, doubted.relation) == ("rye bread", "PRODUCES")
    assert "It bakes rye bread." in doubted.evidence

    graph.cypher("MATCH (p:Episodic) SET p.summary = 'not the content'")
    assert graph.score().scored == 0
    graph.cypher("MATCH (p:Episodic) SET p.content = replace(p.content, 'Alderton', 'Coldwell')")
    graph.cypher("MATCH ()-[e {uuid: 'e4'}]->() SET e.invalid_at = datetime()")
    assert graph.score().scored == 2
    assert read_support(graph)["e2"] < 0.5
    assert graph.detach().edges == 3
    query = "MATCH ()-[e]->() UNWIND keys(e) AS key WITH key WHERE key STARTS WITH 'lm' RETURN key"
    assert graph.cypher(query) == []


def test_lightrag_type_is_not_a_relation(graph, attach_layout):
    command, report = attach_layout("lightrag")
    assert "--name entity_id" in command
    assert report["sentences"] == ["Alderton is related to Mill Bakery."]
    assert graph.score().scored == 2
    assert graph.paths("Alderton", "Rye Bread")[0].relations == ["RelatedTo", "RelatedTo"]
    assert min(read_support(graph, "keywords").values()) > 0.5
    graph.cypher("MATCH ()-[e {keywords: 'location'}]->() SET e.description = 'Owls hunt mice.'")
    assert (graph.status().pending, graph.score().scored) == (1, 1)
    assert read_support(graph, "keywords")["location"] < 0.5


def test_paths_start_from_every_node_of_a_name(graph, attach_layout):
    attach_layout("same_name")
    for place in "Alderton", "Birchby":
        assert graph.paths("Mill Bakery", place)[0].terms == ["Mill Bakery", place]
    assert all(graph.paths_many([("Mill Bakery", "Alderton"), ("Birchby", "Mill Bakery")] * 5))


def test_attach_validates_text_options_and_suggests_missing_ones(graph):
    graph.cypher((LAYOUT_DIRECTORY / "graphiti.cypher").read_text())
    options = {"label": "Entity", "name": "name", "weight": "lm_weight"}
    for invalid in {"text_node": "Episodic"}, {"text_node": "Chunk.text"}, {"text_property": "x"}:
        with pytest.raises(InputError, match=r"--text-\w+ must be .*Episodic\.content"):
            graph.attach(**options, **invalid)
    assert "--relation-property name" in graph.attach(**options).advice
    graph.detach()


def test_loaded_texts_accumulate_and_survive_an_export(graph, write_file, tmp_path):
    def load_texts(*texts, **options):
        rows = "".join(f"Lumet,LOCATED_IN,Tarnby,{text}\n" for text in texts)
        graph.load(write_file(f"start,relation,end,text\n{rows}"), **options)
        scored_count = graph.score().scored
        [explanation] = graph.explain("lumet", "tarnby")
        return scored_count, explanation.scores["support"] > 0.5, explanation.evidence

    unrelated, stating = "Lumet makes lamps.", "Lumet is based in Tarnby."
    assert load_texts(unrelated) == (1, False, unrelated)
    assert load_texts(unrelated, "It rained.", stating) == (1, True, stating)
    assert load_texts(unrelated) == (0, True, stating)
    graph.export(tmp_path / "out.csv")
    clear_graph(graph)
    graph.load(tmp_path / "out.csv")
    assert load_texts(stating) == (0, True, stating)
    graph.cypher("MATCH ()-[e]->() SET e.support = 'mine'")
    assert load_texts(unrelated, update=True) == (1, False, unrelated)
    assert graph.cypher("MATCH ()-[e]->() RETURN e.support AS own") == [{"own": "mine"}]
