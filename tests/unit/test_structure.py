"""Judging an edge by the other edges of its graph."""

import random

import numpy as np
import pytest
from support.models import save_tiny_model

import lm4kg
from lm4kg.core.edges import Edge, Edges
from lm4kg.core.metrics import compute_auc
from lm4kg.core.subgraph import Subgraph
from lm4kg.core.terms import make_concept_uri
from lm4kg.scoring.methods.trained.known_graph import EdgeIndices, KnownGraph
from lm4kg.scoring.resolution import create_settings
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides, ScorerSettings
from lm4kg.scoring.training.checkpoints import CheckpointDirectory
from lm4kg.scoring.training.options import TrainingOptions
from lm4kg.scoring.training.trainer import train


def test_an_edge_in_the_graph_has_the_features_that_it_would_have_if_new():
    rng = np.random.default_rng(0)
    rows = np.unique(rng.integers([3, 150, 150], size=(900, 3)), axis=0)
    edges = EdgeIndices(*rows[rows[:, 1] < rows[:, 2]].T)
    vectors, symmetric = rng.normal(size=(150, 8)).astype(np.float32), np.array([0, 0, 1], bool)

    def features(graph, edge, **options):
        return graph.compute_features(edge, vectors[edge.start], vectors[edge.end], **options)

    whole = KnownGraph(edges, vectors, symmetric)
    for row in range(0, len(edges), 7):
        edge = edges.take([row])
        rest = KnownGraph(edges.take(np.arange(len(edges)) != row), vectors, symmetric)
        # How often two roles go together does count the other end, which moves it a little.
        assert features(whole, edge) == pytest.approx(features(rest, edge), abs=0.1)


def made_up_company():
    """Names that say nothing. Each team works on one project, and sits in one office."""
    rng = random.Random(0)
    names = iter({"".join(rng.choices("abcdefghijklmnop", k=5)): 0 for _ in range(400)})
    teams = [(next(names), next(names), [next(names) for _ in range(20)]) for _ in range(12)]
    true = [
        triple
        for project, office, staff in teams
        for person in staff
        for triple in [("WORKS_ON", person, project), ("SITS_IN", person, office)]
    ]
    wrong = []
    for project, office, staff in teams[:4]:
        wrong += [("WORKS_ON", project, staff[0]), ("WORKS_ON", staff[1], office)]
    return teams, true, wrong


TEAMS, TRUE, WRONG = made_up_company()


def read_edge_properties(triples):
    return [Edge(relation, *map(make_concept_uri, ends)) for relation, *ends in triples]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("structure")
    encoder = save_tiny_model(tmp_path_factory.mktemp("encoder"))
    options = TrainingOptions(
        from_scratch=True,
        structure=True,
        term_encoder=encoder,
        statement_encoder=encoder,
        associations={person: {project: 0.5} for project, _, staff in TEAMS for person in staff},
    )
    graph = Subgraph.from_edges(Edges.from_rows(read_edge_properties(TRUE + WRONG)))
    train(graph, options, folder / "mine.safetensors", CheckpointDirectory(folder))
    return str(folder / "mine.safetensors")


def scores(model, triples):
    return np.array([rating.score for rating in lm4kg.rate(triples, model=model)])


def test_wrong_edges_that_were_trained_on_are_found(model):
    labels = np.arange(len(TRUE + WRONG)) < len(TRUE)
    assert compute_auc(labels, scores(model, TRUE + WRONG)) > 0.95


def test_a_new_reversed_edge_is_plausible_the_other_way_round(model):
    project, _, staff = TEAMS[-1]
    [rating] = lm4kg.rate([("WORKS_ON", project, staff[0])], model=model)
    assert rating.score < 0.5 < rating.scores["reverse_plausibility"]


def test_a_new_person_is_judged_by_what_is_known_of_the_other_end(model):
    project, office, _ = TEAMS[0]
    right, wrong = scores(model, [("WORKS_ON", "Nemo", project), ("WORKS_ON", "Nemo", office)])
    assert right > 0.3 > wrong  # which project is Nemo's, nothing tells; but it is no office


def test_capitals_and_the_spelling_of_a_relation_change_no_score(model):
    project, _, staff = TEAMS[0]
    scorer = Scorer(create_settings(ScorerOverrides(model=model), DeviceConfig()), DeviceConfig())
    spellings = [
        Edge("WORKS_ON", f"/c/en/{staff[5]}", f"/c/en/{project}"),
        Edge("worksOn", f"/c/en/{staff[5].title()}", f"/c/en/{project.upper()}"),
    ]
    plain, other = scorer.score_edges(spellings)["plausibility"]
    assert plain == pytest.approx(other, abs=0.01)


def test_rate_shows_a_files_names_as_they_are_spelt(model, write_file):
    [rating] = lm4kg.rate(write_file("relation,start,end\nWORKS_AT,Tim Cook,Apple\n"), model=model)
    assert rating.sentence == "Tim Cook works at Apple."


def test_the_graph_has_no_say_on_a_relation_that_it_lacks(model):
    scorer = Scorer(create_settings(ScorerOverrides(model=model), DeviceConfig()), DeviceConfig())
    triples = [(relation, *TRUE[0][1:]) for relation in ("WORKS_ON", "LIKES", "RelatedTo")]
    _, details = scorer.explain_edges(Edges.from_rows(read_edge_properties(triples)))
    assert ["from the rest of the graph" in one.factors for one in details] == [True, False, False]
    assert np.isfinite(scores(model, triples)).all()


def test_stored_settings_keep_their_wording_and_their_id():
    before = ScorerSettings("perplexity", "bert")
    assert "wording" not in before.to_json()
    assert ScorerSettings.from_json(before.to_json()).wording == 1
    assert ScorerSettings("perplexity", "bert", wording=2).id != before.id
