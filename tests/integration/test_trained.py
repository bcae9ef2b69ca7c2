"""The trained method and its training, on tiny encoders with random weights."""

import itertools
import json
import string
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from support.commands import invoke_cli_json
from support.graphs import read_edge_properties
from support.inputs import make_dump_line
from support.models import save_tiny_model
from support.weight_files import write_random_weights

import lm4kg
from lm4kg.core.edges import Edge, Edges
from lm4kg.core.errors import InputError, ModelError
from lm4kg.core.subgraph import Subgraph
from lm4kg.core.terms import make_concept_uri
from lm4kg.scoring.encoders.model_cache import release_models
from lm4kg.scoring.methods.trained import DEFAULT_MODEL
from lm4kg.scoring.methods.trained.config import ModelConfig
from lm4kg.scoring.methods.trained.networks import Networks
from lm4kg.scoring.methods.trained.term_encoder import TermEncoder
from lm4kg.scoring.resolution import GraphScorers, create_settings, resolve_draft
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides, ScorerSettings
from lm4kg.scoring.training.checkpoints import CheckpointDirectory
from lm4kg.scoring.training.examples import ExampleSampler
from lm4kg.scoring.training.graph import TrainingGraph
from lm4kg.scoring.training.options import GradedEdge, TrainingOptions
from lm4kg.scoring.training.split import Split
from lm4kg.scoring.training.trainer import train

# Every "dog xy" is a pet, and every "word xy" a language.
NAMES = ["".join(pair) for pair in itertools.product(string.ascii_lowercase[:12], repeat=2)]
TRIPLES = [
    *(("IsA", f"dog {name}", "pet") for name in NAMES),
    *(("IsA", f"word {name}", "language") for name in NAMES),
    *(("CapableOf", f"dog {name}", "can") for name in NAMES[:40]),
    *(("RelatedTo", f"dog {name}", "cat") for name in NAMES[:40]),
    *(("NotCapableOf", f"word {name}", "can") for name in NAMES[:20]),
    ("IsA", "pet", "animal"),
]
CSV = "relation,start,end\n" + "".join(f"{','.join(triple)}\n" for triple in TRIPLES)
SHARES = {f"dog {name}": {"cat": 0.5} for name in NAMES[:40]}


def make_edge(relation, start, end):
    return Edge(relation, make_concept_uri(start), make_concept_uri(end))


SUBGRAPH = Subgraph.from_edges(Edges.from_rows([make_edge(*triple) for triple in TRIPLES]))


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    encoder = save_tiny_model(tmp_path_factory.mktemp("encoder"))
    return TrainingOptions(
        from_scratch=True,
        term_encoder=encoder,
        statement_encoder=encoder,
        associations=SHARES,
        word_vectors=True,
        structure=False,
        epochs=20,
    )


@pytest.fixture(scope="module")
def trained(options, tmp_path_factory):
    """Returns the weight file's path and the training report."""
    directory = tmp_path_factory.mktemp("trained")
    path = directory / "tiny.safetensors"
    return path, train(SUBGRAPH, options, path, CheckpointDirectory(directory / "checkpoints"))


@pytest.fixture
def model(trained):
    return str(trained[0])


def rate(model, *triples):
    return lm4kg.rate(triples, model=model)


def test_it_learns_the_graphs_pattern_and_reports_on_held_back_edges(trained, model):
    true, false, backwards = rate(
        model, ("IsA", "dog zz", "pet"), ("IsA", "dog zz", "language"), ("IsA", "pet", "dog zz")
    )
    assert true.score > 0.5 > max(false.score, backwards.score)
    assert backwards.scores["reverse_plausibility"] == pytest.approx(true.score, abs=0.01)
    assert true.scores["reverse_plausibility"] is None
    _, report = trained
    assert report.edges + report.held_back == len(TRIPLES)
    assert report.auc > 0.8
    assert report.plausibility_held_back > 0.5 > report.plausibility_near_misses


def test_strength_follows_the_associations(model):
    answered, other = rate(model, ("RelatedTo", "dog aa", "cat"), ("IsA", "dog aa", "pet"))
    assert answered.scores["strength_from_start"] > other.scores["strength_from_start"]


def test_a_negation_is_as_plausible_as_its_positive_is_not(model):
    positive, negation = rate(model, ("CapableOf", "word", "can"), ("NotCapableOf", "word", "can"))
    assert negation.score == pytest.approx(min(1 - positive.score, 0.75))
    assert negation.sentence == "A word cannot can."


def test_a_symmetric_edge_scores_the_same_either_way(model):
    there, back = rate(model, ("Synonym", "cat", "pet"), ("Synonym", "pet", "cat"))
    assert there.score == pytest.approx(back.score)
    assert there.scores["strength_from_start"] == pytest.approx(back.scores["strength_from_end"])
    assert there.scores["strength_from_start"] != there.scores["strength_from_end"]


def test_a_score_depends_on_no_other_edge(model):
    scorer = Scorer(create_settings(ScorerOverrides(model=model), DeviceConfig()), DeviceConfig())
    edges = [make_edge(*triple) for triple in TRIPLES]
    together = scorer.score_edges(edges)
    for row in (0, 200, 300, 340, 380):
        for name, [alone] in scorer.score_edges([edges[row]]).items():
            assert alone == pytest.approx(together[name][row], rel=0.02, nan_ok=True)


def test_what_cannot_be_scored_is_given_a_reason(model):
    ratings = rate(
        model,
        ("IsA", "/c/fr/chien", "pet"),
        ("LivesWith", "[MASK]", "pet"),
        ("IsA", "/c/la/canis", "pet"),
        ("IsA", "dog " * 350, "pet"),
        ("IsA", "☃", "pet"),
    )
    assert [rating.score is not None for rating in ratings] == [True, True, False, False, False]
    assert ratings[1].sentence == "[MASK] lives with a pet."
    for rating, word in zip(ratings[2:], ("language", "longer", "spell"), strict=True):
        assert word in rating.reason


def test_explain_gives_only_the_factors_that_count(model):
    scorer = Scorer(create_settings(ScorerOverrides(model=model), DeviceConfig()), DeviceConfig())
    edges = [make_edge("IsA", start, "pet") for start in ("dog", "/c/fr/chien")]
    _, details = scorer.explain_edges(Edges.from_rows(edges))
    assert [list(one.factors) for one in details] == [
        [
            "from the two terms",
            "from the whole statement",
            "from what people deny",
            "cosine of the terms",
        ],
        ["from the two terms", "cosine of the terms"],
    ]


def test_another_method_does_not_inherit_the_shipped_model():
    draft = resolve_draft(
        GraphScorers({"trained": ScorerSettings("trained", DEFAULT_MODEL)}, "trained"),
        ScorerOverrides("association"),
        rescore=True,
    )
    assert (draft.method, draft.model) == ("association", "")


def test_a_file_that_is_no_scorer_is_refused(trained, tmp_path):
    foreign, cut = tmp_path / "foreign.safetensors", tmp_path / "cut.safetensors"
    save_file({"weight": torch.zeros(1)}, foreign)
    cut.write_bytes(trained[0].read_bytes()[:-100])
    for path in (foreign, cut):
        with pytest.raises(ModelError, match="lm4kg train"):
            rate(str(path), ("IsA", "dog", "pet"))


def test_an_interrupted_run_goes_on_to_the_same_weights(trained, options, tmp_path):
    class Interrupted(CheckpointDirectory):
        def write(self, name, value):
            super().write(name, value)
            if name.startswith("strength"):  # after the first of its rounds
                raise KeyboardInterrupt

    out = tmp_path / "again.safetensors"
    with pytest.raises(KeyboardInterrupt):
        train(SUBGRAPH, options, out, Interrupted(tmp_path))
    assert not out.exists()
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("pairs-*")}
    assert train(SUBGRAPH, options, out, CheckpointDirectory(tmp_path)) == trained[1]
    assert out.read_bytes() == trained[0].read_bytes()
    assert [path.stat().st_mtime_ns for path in finished] == list(finished.values()) != []


@pytest.fixture
def training_graph(trained):
    split = Split([("animal", f"dog {name}") for name in NAMES[:70]], True, len(SUBGRAPH))
    encoder = TermEncoder(Networks.read(trained[0]), torch.device("cpu"))
    return TrainingGraph.from_subgraph(SUBGRAPH, split, encoder)


def is_reserved(start, end):
    return zlib.crc32("\t".join(sorted((start, end))).encode()) % 5 == 0


def test_examples_avoid_excluded_pairs_and_true_edges(training_graph):
    text = training_graph.edges.terms.text
    sampler = ExampleSampler(training_graph, torch.ones(len(text), 8))
    examples = sampler.sample(20_000, np.random.default_rng(0))
    names = examples.triples.map_relations(lambda relation: relation.name)
    rows = list(zip(names, text[examples.triples.start], text[examples.triples.end], strict=True))
    true, false = (set(itertools.compress(rows, m)) for m in (examples.true, ~examples.true))
    pairs = {frozenset(row[1:]) for row in rows}
    assert not any(is_reserved(*pair) for pair in pairs)
    assert not pairs & {frozenset(("animal", f"dog {name}")) for name in NAMES[:70]}
    held_back = training_graph.edges.take(training_graph.held_back)
    assert not pairs & set(
        map(frozenset, zip(text[held_back.start], text[held_back.end], strict=True))
    )
    assert not true & false
    assert any(start.startswith("dog") and end == "animal" for _, start, end in true)
    assert any(start == "pet" and end.startswith("dog") for _, start, end in false)


@pytest.fixture(scope="module")
def labelled_model(options, trained, tmp_path_factory):
    """Returns a weight file with a verifier, whose labels contradict the graph."""
    labels = [GradedEdge(*make_edge("IsA", f"dog {name}", "pet")[:3], 1) for name in NAMES]
    labels += [GradedEdge(*make_edge("IsA", "pet", f"dog {name}")[:3], 3) for name in NAMES]
    directory = tmp_path_factory.mktemp("labelled")
    changes = {"labels": labels * 5, "verifier": options.statement_encoder, "epochs": 10}
    path = directory / "lm4kg-small.safetensors"
    train(SUBGRAPH, replace(options, **changes), path, CheckpointDirectory(directory))
    return path


@pytest.fixture
def shipped_model(labelled_model, monkeypatch):
    """Makes `labelled_model` the shipped weights."""
    monkeypatch.setattr("lm4kg.scoring.methods.trained.DATA", labelled_model.parent)


@pytest.mark.usefixtures("shipped_model")
def test_both_scorers_follow_labels_that_contradict_the_graph():
    triples = ("IsA", "dog zz", "pet"), ("IsA", "pet", "dog zz"), ("IsA", "/c/fr/chien", "pet")
    small, large = (rate(name, *triples) for name in ("lm4kg-small", "lm4kg-large"))
    for labelled_false, labelled_true, _ in (small, large):
        assert labelled_false.score < 0.5 < labelled_true.score
    assert small[0].score != large[0].score
    assert small[2].scores == large[2].scores  # the verifier reads English only


@pytest.mark.usefixtures("shipped_model")
def test_verify_gives_the_least_plausible_edges_the_large_scorers_scores(graph, write_file):
    triples = [("IsA", f"dog {name}", "pet") for name in NAMES[:4]] + [("IsA", "pet", "dog aa")]
    graph.load(write_file("".join(f"{','.join(triple)}\n" for triple in triples)))
    graph.score()
    graph.reject("dog ad", "pet")
    before, status = read_edge_properties(graph), graph.status()
    lowest = sorted(triples[:3], key=lambda triple: before[triple]["plausibility"])

    assert invoke_cli_json("verify", "--limit", 2)["verified"] == 2
    after = read_edge_properties(graph)
    assert {triple for triple in triples if after[triple] != before[triple]} == set(lowest[:2])
    for triple, rating in zip(lowest[:2], rate("lm4kg-large", *lowest[:2]), strict=True):
        assert after[triple]["plausibility"] == pytest.approx(rating.score, rel=0.02)
        assert after[triple]["lm4kg_unverified_plausibility"] == before[triple]["plausibility"]
        assert after[triple]["weight"] != before[triple]["weight"]
    assert graph.status() == status
    assert "unverified_plausibility" in graph.explain(*lowest[0][1:])[-1].scores

    report = graph.verify()
    assert (report.verified, report.doubted, graph.verify().verified) == (2, 1, 0)
    graph.score(rescore=True)
    for triple, properties in read_edge_properties(graph).items():
        assert properties.keys() == before[triple].keys()


@pytest.mark.usefixtures("shipped_model")
def test_verify_names_what_the_graph_lacks(graph, write_file, model):
    graph.load(write_file("IsA,dog aa,pet\n"))
    with pytest.raises(InputError, match="no scores to verify"):
        graph.verify()
    graph.score(model=model)
    with pytest.raises(InputError, match="have no verifier"):
        graph.verify()
    graph.score(model="lm4kg-large", rescore=True)
    with pytest.raises(InputError, match="verifies every edge"):
        graph.verify()
    with pytest.raises(InputError, match="limit must be at least 1, got 0"):
        graph.verify(limit=0)


def test_english_edges_do_not_load_the_term_encoder(model):
    release_models()
    scorer = Scorer(create_settings(ScorerOverrides(model=model), DeviceConfig()), DeviceConfig())
    scorer.score_edges([make_edge("RelatedTo", "dog", "pet")])
    assert "multilingual" not in vars(scorer.model.scorer.term_encoder)
    scorer.score_edges([make_edge("RelatedTo", "/c/fr/chien", "pet")])
    assert "multilingual" in vars(scorer.model.scorer.term_encoder)


@pytest.mark.slow
def test_a_version_1_file_scores_as_its_release_did(tmp_path):
    frozen = json.loads((Path(__file__).parents[1] / "data/formats/weights-1.json").read_text())
    path = write_random_weights(tmp_path / "1.safetensors", frozen["metadata"], frozen["shapes"])
    triples, expected = zip(*frozen["ratings"], strict=True)
    ratings = lm4kg.rate(triples, model=str(path), precision="float32")
    actual_table = np.array([list(rating.scores.values()) for rating in ratings], float)
    expected_table = np.array([list(scores.values()) for scores in expected], float)
    np.testing.assert_allclose(actual_table, expected_table, rtol=2e-3)


def test_train_takes_a_users_relations_and_corrections(graph, write_file, model, tmp_path):
    graph.load(write_file(CSV + "".join(f"SpokenBy,word {name},god\n" for name in NAMES)))
    graph.load(write_file(make_dump_line("Synonym", "/c/la/canis", "/c/en/dog"), "latin.csv"))
    graph.reject("dog aa", "pet")
    graph.pin("word aa", "can")
    out = tmp_path / "mine.safetensors"
    report = invoke_cli_json("train", "--out", out, "--base", model, "--epochs", 5, "--structure")
    assert report["corrections"] == 2
    assert report["auc"] > report["auc_before"]
    assert "SpokenBy" in ModelConfig.read(out).relations
    assert sorted(path.name for path in tmp_path.glob("mine*")) == [out.name]
    assert load_file(out).keys() > load_file(model).keys()
    [before], [after] = (rate(name, ("IsA", "dog aa", "pet")) for name in (model, str(out)))
    assert after.score < before.score - 0.2

    scored = graph.score(model=str(out))
    assert (graph.status().method, scored.skipped) == ("trained", 1)
    assert read_edge_properties(graph)["SpokenBy", "word ab", "god"]["plausibility"] > 0.5


def test_a_graph_keeps_its_weights_when_newer_ones_ship(
    graph, write_file, trained, tmp_path, monkeypatch
):
    shipped = tmp_path / "lm4kg-small.safetensors"
    shipped.write_bytes(trained[0].read_bytes())
    monkeypatch.setattr("lm4kg.scoring.methods.trained.DATA", tmp_path)
    graph.load(write_file("IsA,dog aa,pet\n"))
    graph.score()
    assert graph.status().upgrade is None
    [old] = rate(None, ("IsA", "dog ab", "pet"))

    tensors = load_file(shipped)
    tensors["calibration"] = -tensors["calibration"]
    save_file(tensors, shipped, ModelConfig.read(trained[0]).to_header())
    monkeypatch.setenv("LM4KG_CACHE", str(tmp_path / "empty cache"))
    graph.load(write_file("IsA,dog ab,pet\n"))
    assert graph.score().scored == 1
    assert read_edge_properties(graph)["IsA", "dog ab", "pet"]["plausibility"] == pytest.approx(
        old.score, abs=0.01
    )
    assert "--rescore" in graph.status().upgrade
    graph.score(rescore=True)
    assert read_edge_properties(graph)["IsA", "dog ab", "pet"]["plausibility"] < 0.5 < old.score
    assert graph.status().upgrade is None


def test_train_says_what_it_lacks(graph, write_file, model, tmp_path):
    graph.load(write_file("IsA,dog,pet\n"))
    with pytest.raises(InputError, match="at least 50"):
        graph.train(tmp_path / "mine.safetensors", base=model)
    with pytest.raises(InputError, match=r"mine\.safetensors"):
        graph.train(tmp_path / "mine.pt")
    with pytest.raises(InputError, match="--associations"):
        graph.train(tmp_path / "mine.safetensors", from_scratch=True)
