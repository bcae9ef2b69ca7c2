"""What the default method must get right with a real model."""

import json
import math

import numpy as np
import pytest
from support.commands import invoke_cli_json, run_cli_json
from support.graphs import read_edge_properties
from support.inputs import make_edge_csv
from support.models import BERT

import lm4kg
from lm4kg.core.association import WEAKER_EXPONENT
from lm4kg.core.metrics import compute_auc, compute_calibration_error
from lm4kg.eval.fit import main as fit
from lm4kg.eval.fit_weight import main as fit_weight
from lm4kg.eval.metrics import compute_ndcg
from lm4kg.loaders.edge_files import SAMPLE


def plausibilities(*triples, model=BERT):
    return [rating.score for rating in lm4kg.rate([t.split() for t in triples], model=model)]


def test_run_puts_language_above_god(graph):
    shown = run_cli_json("run", "--model", BERT)["strongest"]["word"]
    before = {row["term"]: row["weight"] for row in shown["before"]}
    assert before["god"] == before["language"]
    after = [neighbour.term for neighbour in graph.strongest("word", limit=50)]
    assert after.index("language") < after.index("god")
    assert [row["term"] for row in shown["after"]] == after[:10]
    assert len(graph.status().revision) == 40
    suspects = {(row["start"], row["end"]) for row in graph.cypher("least_plausible", limit=25)}
    assert {("book", "volcano"), ("fish", "wallet")} <= suspects


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("IsA dog animal", "IsA dog cat"),
        ("IsA oak tree", "IsA tree oak"),
        ("PartOf wheel car", "PartOf car wheel"),
        ("Antonym hot cold", "Synonym hot cold"),
        ("CapableOf bird fly", "NotCapableOf bird fly"),
        ("NotHasProperty stone sweet", "HasProperty stone sweet"),
        ("IsA oboe instrument", "IsA oboe mammal"),
        ("Synonym /c/fr/chien dog", "Synonym /c/fr/chien cat"),
        ("LivesIn heron marsh", "LivesIn heron spoon"),
    ],
)
def test_the_default_tells_near_misses_from_the_truth(true, false):
    first, second = plausibilities(true, false, model=None)
    assert first > 0.5 > second


def test_a_rare_term_is_a_synonym_of_its_twin():
    twins = ("teacake teacake", "/c/fr/diderot diderot", "/c/fr/astigmatisme astigmatism")
    assert min(plausibilities(*(f"Synonym {pair}" for pair in twins), model=None)) > 0.8


@pytest.mark.slow
def test_true_edges_about_rare_words_stay_plausible():
    rare = plausibilities("IsA anthrax disease", "IsA oboe instrument", "IsA aardvark mammal")
    false = plausibilities("IsA anthrax vehicle", "IsA oboe mammal", "IsA aardvark instrument")
    assert min(rare) > 0.5
    assert all(true > wrong for true, wrong in zip(rare, false, strict=True))


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("NotCapableOf cow fly", "NotCapableOf bird fly"),
        ("NotDesires person pain", "NotDesires person happiness"),
        ("NotHasProperty stone sweet", "NotHasProperty sugar sweet"),
    ],
)
def test_negations_are_judged_as_negations(true, false):
    first, second = plausibilities(true, false)
    assert first > second


@pytest.mark.slow
def test_a_model_with_no_fit_of_its_own_still_works():
    model = "distilbert/distilbert-base-uncased"
    true, false = plausibilities("IsA dog animal", "IsA dog building", model=model)
    assert true > 0.5 > false


def test_a_symmetric_edge_scores_the_same_either_way(tiny_model_path):
    there, back = lm4kg.rate(
        [("Synonym", "cat", "pet"), ("Synonym", "pet", "cat")], model=tiny_model_path
    )
    assert there.score == pytest.approx(back.score)
    assert there.scores["strength_from_start"] == pytest.approx(back.scores["strength_from_end"])
    assert there.scores["strength_from_start"] != there.scores["strength_from_end"]


@pytest.mark.slow
def test_rate_keeps_the_files_order(write_file):
    path = write_file("RelatedTo,word,language\nRelatedTo,word,god\nRelatedTo,word,language\n")
    rows = invoke_cli_json(
        "rate", path, "--method=perplexity", "--precision=float32", "--model", BERT
    )
    assert [row["perplexity"] for row in rows] == pytest.approx([7.441, 11.943, 7.441], rel=1e-3)
    assert rows[0]["score"] > rows[1]["score"]
    assert rows[1]["sentence"] == "a word is related to a god."


def test_measures():
    assert compute_calibration_error(
        np.array([True, False]), np.array([0.8, 0.4])
    ) == pytest.approx(0.3)
    assert compute_auc(np.array([True, True, False, False]), np.array([3, 2, 2, 1.0])) == 0.875
    gains, second = np.array([1.0, 0.0]), 1 / math.log2(3)
    assert compute_ndcg(gains, np.array([0.0, 1.0])) == pytest.approx(second)
    assert compute_ndcg(gains, np.array([1.0, 1.0])) == pytest.approx((1 + second) / 2)


@pytest.mark.slow
def test_eval_plausibility(write_file):
    path = write_file(
        "IsA\tdog\tanimal\t1\nIsA\tdog\tspoon\t0\nHasA\tcar\twheel\t1\nHasA\tcar\tfur\t0\n"
    )
    results = invoke_cli_json("eval", "plausibility", path, "--model", BERT)
    assert results.keys() == {"association", "perplexity"}
    assert results["association"]["auc"] == 1


def test_eval_plausibility_reports_each_kind(write_file):
    rows = "relation,start,end,true,kind\nIsA,oak,tree,1,easy\nIsA,tree,oak,0,easy\n"
    path = write_file(rows + "IsA,/c/la/canis,animal,1,latin\nIsA,dog,cat,0,latin\n")
    kinds = invoke_cli_json("eval", "plausibility", path, "--method", "trained")["trained"]["kinds"]
    found = {kind: (row["auc"], row["unscored"]) for kind, row in kinds.items()}
    assert found == {"easy": (1, 0), "latin": (0, 1)}


def test_eval_ranking_in_memory_agrees_with_the_graph(graph, write_file):
    graph.load(SAMPLE)
    answers = write_file("cue\ttarget\tstrength\nword\tletter\t0.4\ndog\tcat\t0.6\n")
    in_memory = invoke_cli_json("eval", "ranking", answers, "--method", "trained")
    assert graph.status().scored == 0
    stored = invoke_cli_json("eval", "ranking", answers, "--score")
    assert list(stored) == [
        f"{system}{interface}"
        for interface in ("", ", cypher", ", route")
        for system in ("source", "trained")
    ]
    assert stored == {name: pytest.approx(row) for name, row in in_memory.items()}


def test_eval_ranking_measures_each_interface(graph, write_file, tiny_model_path, capsys):
    fillers = "".join(f"IsA,word,dog{n},1\n" for n in range(9))
    graph.load(
        write_file(fillers + "IsA,word,cat,2\nHasA,word,cat,2\nIsA,word,pet,3\nIsA,god,word,1\n")
    )
    graph.score(model=tiny_model_path)
    graph.cypher(
        "MATCH (a)-[edge]->(b) WITH edge, $strengths[a.term + ' ' + b.term] AS strengths "
        "SET edge.strength_from_start = coalesce(strengths[0], 1e-4), "
        "edge.strength_from_end = coalesce(strengths[1], 1e-4)",
        strengths={"word cat": [0.2, 0.01], "word pet": [0.3, 0.3], "god word": [0.9, 0.1]},
    )
    graph.reweight("association")
    answers = write_file("cue\ttarget\tstrength\nword\tcat\t0.5\n", "answers.tsv")
    ranks = {"source": 1, "association": 1, "source, cypher": 2, "association, cypher": 3}
    ranks |= {"source, route": 2, "association, route": 2}
    found = {name: row["ndcg"] for name, row in invoke_cli_json("eval", "ranking", answers).items()}
    assert found == pytest.approx({name: 1 / math.log2(1 + rank) for name, rank in ranks.items()})
    fit_weight(answers)
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    assert [float(row[1]) for row in rows if float(row[0]) == WEAKER_EXPONENT] == [0.5]


def test_eval_ranking_compares_methods_and_changes_nothing(graph, write_file, tiny_model_path):
    graph.load(SAMPLE)
    answers = write_file(
        "cue\ttarget\tstrength\nword\tletter\t0.4\nword\tphrase\t0.1\ndog\tcat\t0.6\n"
    )
    assert invoke_cli_json("eval", "ranking", answers).keys() == {
        "source",
        "source, cypher",
        "source, route",
    }
    graph.score(model=tiny_model_path)
    association = invoke_cli_json("eval", "ranking", answers)["association"]
    graph.score(method="perplexity", rescore=True)
    before = read_edge_properties(graph), graph.database.read_state()
    results = invoke_cli_json("eval", "ranking", answers)
    assert {name.split(",")[0] for name in results} == {"source", "association", "perplexity"}
    assert results["association"] == association
    assert association["count"] == 2
    assert (read_edge_properties(graph), graph.database.read_state()) == before


def test_the_fit_learns_what_its_data_holds(write_file, tiny_model_path, tmp_path, capsys):
    """People always answer `pet`, and a triple is true if it ends in it."""
    triples = "".join(f"IsA,dog{n},{'pet,1' if n < 60 else 'xq zzv,0'}\n" for n in range(120))
    answers = "".join(f"dog{n},pet,0.5\n" for n in range(40))
    graph = "".join(
        row.replace(",cat1,", ",pet,") for row in make_edge_csv(97 * 12).splitlines(True)
    )
    fit(
        tiny_model_path,
        [write_file(triples, "triples.csv")],
        write_file(graph),
        tmp_path,
        write_file(answers, "answers.csv"),
    )
    [report] = json.loads(capsys.readouterr().out).values()
    assert report["labelled"]["auc"] > 0.95
    assert report["ranking"]["ndcg"] > 0.9
