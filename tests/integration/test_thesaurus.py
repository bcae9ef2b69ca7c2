"""Thesauri and graphs with node tables, from `load` to expansions and synonym files."""

import pytest
from support.commands import invoke_cli
from support.graphs import read_weights
from support.layouts import LAYOUT_DIRECTORY, read_statements

import lm4kg


def test_load_takes_a_node_table(graph):
    edges, nodes = (
        LAYOUT_DIRECTORY / name for name in ("hetionet_edges.sif", "hetionet_nodes.tsv")
    )
    invoke_cli("load", edges, "--nodes", nodes)
    assert ("Treats", "examplol", "migraine") in read_weights(graph)
    assert graph.load(edges, nodes=nodes).added == 0


def test_a_thesaurus_gives_a_synonym_file_that_loads_again(graph, tmp_path):
    graph.load(LAYOUT_DIRECTORY / "skos_alt_labels.ttl")
    invoke_cli("export", "synonyms", path := tmp_path / "rules.txt")
    triples = {tuple(statement.split()[:3]) for statement in read_statements(path)[0]}
    assert ("couch", "Synonym", "sofa") in triples
    assert {term for start, _, end in triples for term in (start, end)} <= {
        "sofa",
        "couch",
        "settee",
    }


def test_a_stated_synonym_is_exported_however_rare_unless_it_is_rejected(
    graph, write_file, tmp_path
):
    rules = "dendrochronology, tree ring dating\npictography => picture writing\nrug => mat\n"
    graph.load(write_file(rules, "synonyms.txt"))
    graph.reject("rug", "mat")
    invoke_cli("export", "synonyms", path := tmp_path / "rules.txt")
    assert read_statements(path)[0] == [
        "dendrochronology Synonym tree ring dating 0.8",
        "pictography Synonym picture writing 0.8",
        "picture writing Synonym pictography 0.8",
        "tree ring dating Synonym dendrochronology 0.667",
    ]


def test_a_stated_synonym_does_not_bypass_the_offensive_filter(graph, write_file):
    graph.load(write_file("cook => chef, pig\n", "synonyms.txt"))
    assert [expansion.term for expansion in graph.expand("cook")] == ["chef"]
    assert "pig" in [expansion.term for expansion in graph.expand("cook", offensive=True)]


def test_broader_and_subclass_of_are_expanded_as_is_a(graph, write_file):
    def expand_with(relation):
        graph.cypher("MATCH (:Concept)-[edge]->() DELETE edge")
        graph.load(write_file(f"start,relation,end\nsofa,{relation},couch\n"))
        return [(term.term, term.boost) for term in graph.expand("sofa")]

    expected = expand_with("IsA")
    assert [term for term, _ in expected] == ["couch"]
    assert expand_with("Broader") == expand_with("SubClassOf") == expected


@pytest.mark.parametrize("method", ["perplexity", None])
def test_broader_and_subclass_of_are_scored_as_is_a(tiny_model_path, method):
    triples = [(relation, "dog", "animal") for relation in ("IsA", "Broader", "SubClassOf")]
    options = {"method": method, "model": tiny_model_path} if method else {}
    expected, *ratings = lm4kg.rate(triples, **options)
    for rating in ratings:
        assert rating.sentence == expected.sentence
        assert rating.score == pytest.approx(expected.score, rel=1e-3)
