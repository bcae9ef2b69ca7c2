"""Training of graph embeddings, without a database."""

import pytest
import torch
from support.inputs import make_club_splits

from lm4kg.core.errors import InputError
from lm4kg.eval.links import evaluate_link_prediction, index_splits
from lm4kg.vectors.graph_embeddings.triples import MODEL_NAMES, EmbeddingConfig
from lm4kg.workflows.embed import create_trainer

FOR_EACH_MODEL = pytest.mark.parametrize("model", MODEL_NAMES)


@FOR_EACH_MODEL
@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.slow
def test_each_model_learns_and_matches_pykeen_metrics(model, norm):
    from pykeen import models, nn
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.triples import CoreTriplesFactory

    splits = index_splits(make_club_splits())
    trainer = create_trainer(splits["train"], EmbeddingConfig(model, 32, 30, norm=norm), "cpu")
    trainer.train()
    metrics = evaluate_link_prediction(trainer, splits, "test")
    assert (metrics["count"], metrics["hits@10"] > 0.9) == (101, True)

    entities, relations = trainer.entities.rows, list(trainer.relations.rows.split(32, 1))
    if model == "transh":  # PyKEEN takes a unit normal first, and a translation within its plane
        normal = torch.nn.functional.normalize(relations[1])
        relations = [normal, relations[0] - (relations[0] * normal).sum(1, keepdim=True) * normal]

    def make_embedding(rows):
        return nn.init.PretrainedInitializer(rows).as_embedding()

    rows = {name: torch.tensor(split.rows) for name, split in splits.items()}
    pykeen_model = models.ERModel(
        triples_factory=CoreTriplesFactory(rows["train"], len(entities), 2),
        interaction=model,
        interaction_kwargs={} if model == "distmult" else {"p": norm, "power_norm": False},
        entity_representations=make_embedding(entities),
        relation_representations=list(map(make_embedding, relations)),
    )
    pykeen_metrics = RankBasedEvaluator().evaluate(
        pykeen_model, rows["test"], 32, additional_filter_triples=[rows["train"], rows["valid"]]
    )
    for metric in "mrr", "hits@1", "hits@3", "hits@10":
        assert metrics[metric] == pytest.approx(pykeen_metrics.get_metric(metric), abs=1e-6)


@FOR_EACH_MODEL
def test_resumed_training_equals_uninterrupted_training(model, tmp_path):
    triples, path = index_splits(make_club_splits())["train"], tmp_path / "checkpoint"
    uninterrupted, interrupted, resumed = (
        create_trainer(triples, EmbeddingConfig(model, 8, 3), "cpu") for _ in range(3)
    )
    uninterrupted.train()
    interrupted.run_epoch()
    interrupted.save_checkpoint(path)
    resumed.train(path)
    assert torch.equal(resumed.entities.rows, uninterrupted.entities.rows)
    with pytest.raises(InputError, match="different settings"):
        create_trainer(triples, EmbeddingConfig(model, 8, 3, seed=1), "cpu").train(path)


def test_training_step_updates_few_rows():
    splits = index_splits(
        {"train": [("a", "r", "b")], "test": [(f"n{n}", "r", "a") for n in range(20_000)]}
    )
    trainer = create_trainer(splits["train"], EmbeddingConfig("distmult", 4, 1), "cpu")
    before = trainer.entities.rows.clone()
    trainer.run_epoch()
    assert 2 <= (trainer.entities.rows != before).any(1).sum() <= 1026
