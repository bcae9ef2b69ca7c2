"""Training time against PyKEEN, on one core: `python -m benchmarks.embedding WN18RR_DIRECTORY`.

lm4kg trains for a fixed number of epochs. PyKEEN then gets a multiple of that time to reach the
same MRR.
"""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer
from pykeen import losses, models
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import CoreTriplesFactory
from torch.nn.functional import normalize

from lm4kg.eval.links import compute_filtered_ranks, index_splits
from lm4kg.loaders.datasets.benchmarks import read_link_splits
from lm4kg.vectors.graph_embeddings.triples import MODEL_NAMES, EmbeddingConfig, IndexedTriples
from lm4kg.workflows.embed import create_trainer

_DIMENSIONS, _VALIDATION_SAMPLE_SIZE = 200, 600
_EVALUATION_INTERVAL_SECONDS = 5
# Negatives per triple, and Adam's learning rate for the translational models and for DistMult.
_SETTINGS = ((4, 0.003, 0.01), (16, 0.003, 0.003))

Score = Callable[[np.ndarray, int, int], torch.Tensor]


def _build_pykeen_model(name: str, factory: CoreTriplesFactory) -> Any:
    if name == "distmult":
        return models.DistMult(
            triples_factory=factory,
            embedding_dim=_DIMENSIONS,
            loss=losses.CrossEntropyLoss(),
            regularizer=None,
            entity_constrainer=None,
            random_seed=0,
        )
    # PyKEEN's TransE, and TransH built like it: its stock TransH stayed below an MRR of .01.
    embedding_options = {"shape": _DIMENSIONS, "initializer": "xavier_uniform_norm"}
    return models.ERModel(
        triples_factory=factory,
        interaction=name,
        interaction_kwargs={"p": 1, "power_norm": False},
        entity_representations_kwargs=embedding_options | {"constrainer": normalize},
        relation_representations_kwargs=[embedding_options | {"constrainer": normalize}]
        * (name == "transh")
        + [embedding_options],
        loss=losses.NSSALoss(margin=6),
        random_seed=0,
    )


def _make_scorer(name: str, model: Any) -> Score:
    """Return the scoring function of `model` as matrix products; PyKEEN's is slow for TransH."""

    @torch.no_grad()
    def score_entities(anchors: np.ndarray, relation: int, direction: int) -> torch.Tensor:
        entities = model.eval().entity_representations[0]()
        *normal, row = (part()[relation] for part in model.relation_representations)
        if name == "distmult":
            return torch.mm(entities[anchors] * row, entities.T)
        if normal:
            entities = entities - (entities @ normal[0])[:, None] * normal[0]
        return -torch.cdist(entities, entities[anchors] + direction * row, p=1).T

    return score_entities


def _train_pykeen(
    name: str, train: IndexedTriples, negative_count: int, learning_rate: float
) -> Iterator[tuple[float, Score]]:
    """Yield the elapsed training seconds and the scoring function at regular intervals."""
    factory = CoreTriplesFactory(
        torch.tensor(train.rows), len(train.entities), len(train.relations)
    )
    model = _build_pykeen_model(name, factory)
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer=torch.optim.Adam(model.get_grad_params(), learning_rate, fused=True),
        negative_sampler_kwargs={"num_negs_per_pos": negative_count},
    )
    elapsed = last_evaluation = 0.0
    for epoch in range(1, 10_000):
        start_time = time.process_time()
        loop.train(factory, epoch, batch_size=2048, continue_training=epoch > 1, use_tqdm=False)
        elapsed += time.process_time() - start_time
        if elapsed - last_evaluation > _EVALUATION_INTERVAL_SECONDS:
            yield (last_evaluation := elapsed), _make_scorer(name, model)


def main(
    directory: Path,
    model: Annotated[list[str] | None, typer.Option(help="By default all three.")] = None,
    epochs: int = 8,
    norm: int = 2,
    timeout_factor: Annotated[
        float, typer.Option(help="PyKEEN's time limit, as a multiple of lm4kg's.")
    ] = 5,
) -> None:
    """Train each `model` on the splits in `directory`, and print the time to reach its MRR."""
    torch.set_num_threads(1)
    splits = index_splits(read_link_splits(directory))
    validation_sample = np.random.default_rng().permutation(splits["valid"].rows)[
        :_VALIDATION_SAMPLE_SIZE
    ]

    def compute_mrr(score: Score) -> float:
        return float(
            (
                1
                / compute_filtered_ranks(
                    score, validation_sample, (s.rows for s in splits.values())
                )
            ).mean()
        )

    for name in model or MODEL_NAMES:
        start_time = time.process_time()
        trainer = create_trainer(
            splits["train"], EmbeddingConfig(name, _DIMENSIONS, epochs, norm=norm), "cpu"
        )
        trainer.train()
        lm4kg_seconds = time.process_time() - start_time
        target_mrr = compute_mrr(trainer.score_entities)
        print(f"{name}: lm4kg {target_mrr:.3f} in {lm4kg_seconds:.0f} s", flush=True)
        for negative_count, *learning_rates in _SETTINGS:
            curve = []
            for elapsed, score in _train_pykeen(
                name, splits["train"], negative_count, learning_rates[name == "distmult"]
            ):
                mrr = compute_mrr(score)
                curve.append(f"{mrr:.3f} in {elapsed:.0f} s")
                if mrr >= target_mrr or elapsed > timeout_factor * lm4kg_seconds:
                    break
            print(f"  PyKEEN, {negative_count} negatives: {', '.join(curve)}", flush=True)


if __name__ == "__main__":
    typer.run(main)
