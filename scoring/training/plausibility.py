"""Fits plausibility: the whitening, the pair and statement networks, and their calibration."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from lm4kg.core.arrays import Floats, Mask, iter_slices
from lm4kg.core.metrics import compute_balanced_weights
from lm4kg.scoring.encoders.devices import to_device
from lm4kg.scoring.methods.trained.logits import AFFIRMED_WEIGHT
from lm4kg.scoring.methods.trained.networks import Whitening
from lm4kg.scoring.methods.trained.statement_network import AFFIRMED, TRUE
from lm4kg.scoring.methods.trained.triple_scorer import TripleScorer
from lm4kg.scoring.training.examples import Sampler
from lm4kg.scoring.training.optimization import Schedule, TrainingRun

# Even a small graph gets enough steps for its pins and rejections to take effect.
_MIN_STEPS = 40

_PAIR_BATCH_RANGE = (64, 1024)
_MAX_PAIR_EXAMPLES = 4_000_000
_EMBEDDING_RATE = 1e-2
_DROPOUT = 0.1

_STATEMENT_BATCH_RANGE = (32, 128)
_STATEMENT_EXAMPLES_PER_EPOCH = 200_000

_CALIBRATION_PRIOR = 20.0  # how firmly a small graph keeps the calibration that it starts with


class Stage(NamedTuple):
    """The settings of one pass of training over the pair and statement networks."""

    suffix: str
    """The end of the names of its checkpoints and progress bars."""
    encoder_rate: float
    rate: float
    """The peak learning rate of the layers that are not pretrained."""
    steps_per_round: int


FROM_SCRATCH = Stage("", 6e-4, 2e-3, 200)
FINE_TUNING = Stage("", 5e-5, 5e-4, 200)
# Labels are sampled without replacement within a round, so long rounds cover them more evenly.
LABELS = Stage(" on labels", 1.2e-4, 1e-3, 700)


def fit_whitening(whitening: Whitening, vectors: Tensor) -> None:
    """Fit `whitening` to `vectors`, only halfway, as full whitening would amplify noise."""
    centre = vectors.mean(0)
    variance, axes = torch.linalg.eigh(torch.cov((vectors - centre).T))
    matrix = axes * (variance + 0.05 * variance.mean()) ** -0.25
    whitening.centre.copy_(centre.half())  # as the file will hold them
    whitening.matrix.copy_((matrix / ((vectors - centre) @ matrix).std()).half())


def plan_batches(example_count: float, batch_range: tuple[int, int]) -> tuple[int, int]:
    """Return a batch size within `batch_range`, and the steps that `example_count` takes."""
    batch_size = int(np.clip(example_count / 500, *batch_range))
    return batch_size, max(_MIN_STEPS, math.ceil(example_count / batch_size))


def fit_pair_network(
    scorer: TripleScorer,
    sampler: Sampler,
    term_features: Tensor,
    epochs: float,
    run: TrainingRun,
    stage: Stage,
) -> None:
    """Train the pair network of `scorer` on `sampler` for `epochs`."""
    if not sampler.epoch_size:
        return
    network = scorer.networks.pair
    example_count = min(epochs * sampler.epoch_size, _MAX_PAIR_EXAMPLES)
    batch_size, step_count = plan_batches(example_count, _PAIR_BATCH_RANGE)

    def generate_losses(steps: int, rng: np.random.Generator) -> Iterator[Tensor]:
        examples = sampler.sample(steps * batch_size, rng)
        # Drawing a fresh dropout mask would take as long as the step.
        is_kept = torch.rand(4096, term_features.shape[1], device=run.device) > _DROPOUT
        masks = is_kept / (1 - _DROPOUT)
        comparison = scorer.pairs.compare_terms(examples.triples, term_features)
        relation = to_device(scorer.pairs.index_relations(examples.triples), run.device)
        target = to_device(examples.true, run.device).float()
        for rows in iter_slices(len(examples), batch_size):
            start, end = (
                network.encode_terms(
                    side * masks[to_device(rng.integers(len(masks), size=batch_size), run.device)]
                )
                for side in scorer.pairs.gather_ends(examples.triples.take(rows), term_features)
            )
            logits = network(relation[rows], start, end, comparison[rows])
            yield binary_cross_entropy_with_logits(logits, target[rows])

    def get_learning_rate(name: str) -> float:
        return _EMBEDDING_RATE if "table" in name else stage.rate

    schedule = Schedule(step_count, stage.steps_per_round, get_learning_rate, weight_decay=0.1)
    run.optimize(f"pairs{stage.suffix}", network, schedule, generate_losses)


def fit_statement_network(
    scorer: TripleScorer, sampler: Sampler, epochs: float, run: TrainingRun, stage: Stage
) -> None:
    """Train the statement network of `scorer` on `sampler` for `epochs`."""
    if not sampler.epoch_size:
        return
    network = scorer.networks.statement
    example_count = epochs * min(sampler.epoch_size, _STATEMENT_EXAMPLES_PER_EPOCH)
    batch_size, step_count = plan_batches(example_count, _STATEMENT_BATCH_RANGE)

    def generate_losses(steps: int, rng: np.random.Generator) -> Iterator[Tensor]:
        examples = sampler.sample(steps * batch_size, rng)
        tokens = network.tokenize_triples(examples.triples)
        # A graph's own examples do not show what people deny.
        is_deniable = scorer.is_deniable(examples.triples) & (stage is LABELS)
        for batch in np.split(np.arange(len(examples)), steps):
            rows = batch[np.argsort(tokens.length[batch], kind="stable")]
            outputs = network(tokens.take(rows))
            affirmed = outputs[:, AFFIRMED] * to_device(is_deniable[rows], run.device)
            logits = outputs[:, TRUE] + AFFIRMED_WEIGHT * affirmed
            yield binary_cross_entropy_with_logits(logits, logits.new_tensor(examples.true[rows]))

    def get_learning_rate(name: str) -> float:
        return stage.encoder_rate if name.startswith("encoder") else stage.rate

    schedule = Schedule(step_count, stage.steps_per_round, get_learning_rate, weight_decay=0.01)
    run.optimize(f"statements{stage.suffix}", network, schedule, generate_losses)


def fit_logistic_parameters(
    parameters: Tensor,
    compute_logits: Callable[[], Tensor],
    labels: Mask,
    weights: Floats | None = None,
) -> None:
    """Fit `parameters` by logistic regression, with a prior that holds them near their start.

    Without `weights`, the true and the false `labels` count for half each.
    """
    initial = parameters.detach().clone()
    target = initial.new_tensor(labels)
    weight = initial.new_tensor(compute_balanced_weights(labels) if weights is None else weights)

    def compute_loss() -> Tensor:
        error = binary_cross_entropy_with_logits(compute_logits(), target, weight, reduction="sum")
        return (error + _CALIBRATION_PRIOR * (parameters - initial).square().sum()) / len(target)

    minimize_loss([parameters], compute_loss)


def minimize_loss(parameters: list[Tensor], compute_loss: Callable[[], Tensor]) -> None:
    """Fit `parameters` in place to the smooth, convex `compute_loss`, with L-BFGS."""
    optimizer = torch.optim.LBFGS(parameters, max_iter=50, line_search_fn="strong_wolfe")

    def compute_gradient() -> Tensor:
        optimizer.zero_grad()
        loss = compute_loss()
        loss.backward()
        return loss

    optimizer.step(compute_gradient)
