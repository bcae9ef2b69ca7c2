"""Scorer selection, without a model or a database."""

from dataclasses import replace

import pytest

from lm4kg.core.errors import InputError, ModelError
from lm4kg.scoring.methods import METHODS
from lm4kg.scoring.resolution import GraphScorers, resolve_draft
from lm4kg.scoring.schemes import Scheme
from lm4kg.scoring.settings import ScorerOverrides, ScorerSettings
from lm4kg.scoring.verbalization.templates import read_builtin_templates

STORED_SETTINGS = ScorerSettings(
    "association", "bert", {"IsA": "{start} {end}"}, "abc", grammar="off"
)
SCORED_GRAPH = GraphScorers({"association": STORED_SETTINGS}, "association")


def test_new_graph_gets_the_first_method():
    assert resolve_draft(GraphScorers(), ScorerOverrides()) == ScorerSettings(next(iter(METHODS)))


def test_plain_masked_model_selects_association():
    settings = resolve_draft(GraphScorers(), ScorerOverrides(model="bert"))
    assert settings == ScorerSettings("association", "bert")


def test_scheme_selects_its_method():
    assert resolve_draft(GraphScorers(), ScorerOverrides(), Scheme("light")).method == "perplexity"
    with pytest.raises(InputError, match="goes with --method perplexity"):
        resolve_draft(GraphScorers(), ScorerOverrides("association"), Scheme("mod"))


@pytest.mark.parametrize(
    "overrides",
    [
        ScorerOverrides(),
        ScorerOverrides("association", "bert", grammar="off"),
        ScorerOverrides(templates=read_builtin_templates() | STORED_SETTINGS.templates),
    ],
)
@pytest.mark.parametrize("scheme", [None, Scheme("source"), Scheme("association")])
def test_scored_graph_keeps_its_scorer(overrides, scheme):
    assert resolve_draft(SCORED_GRAPH, overrides, scheme, has_scores=True) is None


@pytest.mark.parametrize(
    "overrides",
    [
        ScorerOverrides(model="roberta"),
        ScorerOverrides("perplexity"),
        ScorerOverrides(grammar="rules"),
    ],
)
def test_changing_the_scorer_of_a_scored_graph_requires_rescore(overrides):
    with pytest.raises(ModelError, match="--rescore"):
        resolve_draft(SCORED_GRAPH, overrides, has_scores=True)
    settings = resolve_draft(SCORED_GRAPH, overrides)
    assert not overrides.find_differences(settings)
    assert settings == resolve_draft(SCORED_GRAPH, overrides, rescore=True, has_scores=True)


def test_unspecified_settings_are_inherited_except_another_models_revision():
    assert resolve_draft(SCORED_GRAPH, ScorerOverrides("perplexity")) == replace(
        STORED_SETTINGS, method="perplexity"
    )
    assert resolve_draft(SCORED_GRAPH, ScorerOverrides(model="x")) == replace(
        STORED_SETTINGS, model="x", revision=None
    )


def test_rescore_starts_a_new_round_unless_interrupted():
    assert resolve_draft(SCORED_GRAPH, ScorerOverrides(), rescore=True).round == 1
    assert (
        resolve_draft(replace(SCORED_GRAPH, rescoring=True), ScorerOverrides(), rescore=True)
        is None
    )


def test_unknown_methods_and_unsuitable_models_are_rejected():
    with pytest.raises(InputError, match=r"method must be one of .*, got 'best'"):
        resolve_draft(SCORED_GRAPH, ScorerOverrides("best"))
    with pytest.raises(InputError, match="cannot take that --model"):
        resolve_draft(SCORED_GRAPH, ScorerOverrides("perplexity", "own.safetensors"))


def test_retrained_weight_file_counts_as_another_model():
    stored_settings = ScorerSettings("trained", "own.safetensors", weight_file="old")
    graph = GraphScorers({"trained": stored_settings}, "trained")
    assert (
        resolve_draft(
            graph, ScorerOverrides(model=stored_settings.model, weight_file="old"), has_scores=True
        )
        is None
    )
    with pytest.raises(ModelError, match="another weight file"):
        resolve_draft(
            graph, ScorerOverrides(model=stored_settings.model, weight_file="new"), has_scores=True
        )
    assert resolve_draft(graph, ScorerOverrides(model="bert")) == ScorerSettings(
        "association", "bert"
    )
