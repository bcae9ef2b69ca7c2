"""The sample graph, the weight scale, and the ranking of unscored edges."""

import subprocess

import numpy as np
import pytest
from support.commands import LM4KG_COMMAND
from support.graphs import read_edge_properties, read_weights
from support.inputs import make_edge_csv
from support.polling import wait_until

from lm4kg.core.errors import InputError
from lm4kg.core.weight_regression import WeightRegression
from lm4kg.cypher.retrieval.subgraph import read_subgraph
from lm4kg.scoring.worker.scorer_store import get_stored_scheme, read_scorer, resolve_scheme


def read_scale(graph):
    return get_stored_scheme(graph.database.read_state()).scale


def test_sample_edge_that_the_user_loads_or_edits_is_kept(graph, write_file, tiny_model_path):
    graph.run(model=tiny_model_path)
    assert graph.load(write_file("RelatedTo,word,language,3\n")).added == 1
    graph.cypher("MATCH (:Concept {term: 'word'})-[e]->({term: 'letter'}) SET e.note = 'mine'")
    graph.run(write_file("IsA,dog,pet\nRelatedTo,word,god,2\n"), model=tiny_model_path)
    assert {edge[1:]: p["source_weight"] for edge, p in read_edge_properties(graph).items()} == {
        ("word", "language"): 3,
        ("word", "letter"): 1,
        ("dog", "pet"): 1,
        ("word", "god"): 2,
    }
    assert graph.status().scored == 4


@pytest.mark.parametrize("content", [b"\xff\xfe\x00", "IsA,dog,pet\nIsA,dog\n"])
def test_sample_is_kept_if_the_file_is_unreadable(graph, write_file, tiny_model_path, content):
    graph.run(model=tiny_model_path)
    before = read_edge_properties(graph)
    with pytest.raises(InputError):
        graph.run(write_file(content))
    assert read_edge_properties(graph) == before


def test_real_graph_does_not_keep_the_samples_scale(graph, write_file, tiny_model_path):
    graph.run(model=tiny_model_path)
    graph.reject("book", "volcano")
    graph.run(write_file("IsA,dog,pet,20\nIsA,cat,pet,20\nIsA,god,pet,90\n"), model=tiny_model_path)
    assert (read_scale(graph), read_scorer(graph.database).typical_weight) == (
        (20, 90, False),
        20,
    )
    assert read_weights(graph)["AtLocation", "book", "volcano"] == 0


def test_sample_scale_is_kept_until_real_edges_outnumber_it(graph, write_file, tiny_model_path):
    graph.run(model=tiny_model_path)
    before = read_weights(graph)
    graph.load(write_file("IsA,dog,god,30\n"))
    assert (graph.score().scored, read_scale(graph)) == (1, (1, 4, True))
    assert before.items() <= read_weights(graph).items()
    graph.load(write_file(make_edge_csv(400)))
    graph.score()
    assert (read_scale(graph), graph.status().pending) == ((3, 30, False), 0)


def test_watcher_of_an_empty_graph_calibrates_on_the_whole_first_load(
    graph, write_file, tiny_model_path
):
    graph.cypher("CREATE (:Concept {term: 'alone'})")
    with subprocess.Popen(
        [*LM4KG_COMMAND, "score", "--watch", "--model", tiny_model_path]
    ) as watcher:
        try:
            wait_until(lambda: graph.status().model)
            graph.load(write_file(make_edge_csv(40_000) + "IsA,dog,pet,777\n"))
            wait_until(lambda: graph.status().scored)
        finally:
            watcher.kill()
    assert read_scale(graph) == (3, 777, False)


def test_weight_regression_is_a_least_squares_fit():
    source = np.geomspace(0.1, 10, 5000)
    regression = WeightRegression.from_weights(source[:99], 3 * source[:99] ** 0.5)
    regression = regression.merge(
        WeightRegression.from_weights(np.append(source, 1), np.append(3 * source**0.5, np.nan))
    )
    assert (regression.factor, regression.slope) == pytest.approx((3, 0.5), abs=1e-3)
    assert WeightRegression.from_weights(np.ones(2), np.array([2.0, 8])).factor == pytest.approx(4)


@pytest.mark.parametrize("method", ["association", "perplexity"])
def test_unscored_edge_ranks_as_a_typical_scored_edge(graph, write_file, tiny_model_path, method):
    graph.load(write_file("".join(f"IsA,word,dog{n},{1 + n % 4}\n" for n in range(80))))
    graph.score(model=tiny_model_path, method=method)
    median_weight = np.median(list(read_weights(graph).values()))
    graph.load(write_file("IsA,word,/c/fr/mot,2\nIsA,word,\N{SNOWMAN},2\n"))
    graph.score()
    graph.load(write_file("RelatedTo,word,banana,2\nRelatedTo,word,giant,1e9\n"))
    neighbours = {n.term: n for n in graph.strongest("word", limit=100, to="any")}
    assert {t for t, n in neighbours.items() if not n.scored} == {
        "mot",
        "\N{SNOWMAN}",
        "banana",
        "giant",
    }
    assert (
        neighbours["mot"].weight == neighbours["banana"].weight == neighbours["\N{SNOWMAN}"].weight
    )
    assert median_weight / 2 < neighbours["banana"].weight < median_weight * 2
    assert neighbours["banana"].weight < neighbours["giant"].weight <= 4
    assert neighbours["banana"].plausibility is None
    for weight in None, median_weight / 3:
        graph.pin("word", "dog1", weight=weight)
        terms = [n.term for n in graph.strongest("word", limit=100)]
        assert terms.index("dog1") < terms.index("giant")


def test_cypher_and_python_agree_on_weights(graph, write_file, tiny_model_path):
    """Both compute weights: `strongest.cypher` must run alone, and experiments store nothing."""
    graph.load(write_file("RelatedTo,dog,pet,4\nIsA,dog,cat\nIsA,dog,god\nIsA,dog,/c/fr/mot\n"))
    graph.load(write_file("Synonym,dog,dog\n"))
    graph.score(model=tiny_model_path)
    graph.pin("dog", "god", weight=2)
    scheme = resolve_scheme(graph.database, "association")
    stored = read_subgraph(graph.database, scores=scheme.scores)
    assert scheme.compute_graph_weights(stored) == pytest.approx(stored.columns["weight"])
    strength = read_edge_properties(graph)["RelatedTo", "dog", "pet"]["strength_from_end"]
    expected = scheme.maximum * strength**scheme.strength_exponent
    assert graph.strongest("pet")[0].weight == pytest.approx(expected)


def test_min_plausibility_applies_to_every_lookup_and_export(
    graph, write_file, tiny_model_path, tmp_path
):
    graph.load(write_file("".join(f"IsA,word,dog{n}\n" for n in range(9))))
    graph.score(model=tiny_model_path)
    ranked = sorted(
        (p["plausibility"], end) for (_, _, end), p in read_edge_properties(graph).items()
    )
    graph.pin("word", ranked[0][1])
    graph.load(write_file("IsA,word,pending\n"))
    options = {"min_plausibility": ranked[6][0]}
    expected = {term for _, term in [ranked[0], *ranked[6:]]}
    assert {n.term for n in graph.strongest("word", **options)} == expected
    assert {e["end"] for e in graph.neighbourhood("word", **options).edges} == expected
    assert {row["term"] for row in graph.cypher("by_relation", limit=9, **options)} == expected
    assert graph.export(tmp_path / "a.csv", **options) == 4
    assert graph.export_triples(tmp_path / "triples", **options) == 4
    with pytest.raises(InputError, match="between 0 and 1"):
        graph.strongest("word", min_plausibility=50)
