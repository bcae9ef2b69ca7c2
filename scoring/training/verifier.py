"""Fits the verifier's head, and its blend with the other networks, to graded labels."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import tqdm

from lm4kg.core.arrays import Ints, iter_slices
from lm4kg.core.errors import InputError
from lm4kg.core.metrics import compute_balanced_weights
from lm4kg.scoring.encoders.checkpoints import resolve_revision
from lm4kg.scoring.methods.trained.logits import Blend
from lm4kg.scoring.methods.trained.triple_scorer import TripleScorer
from lm4kg.scoring.methods.trained.triples import Triples
from lm4kg.scoring.methods.trained.verifier import Verifier, VerifierHead
from lm4kg.scoring.training.graph import GradedTriples
from lm4kg.scoring.training.optimization import TrainingRun
from lm4kg.scoring.training.plausibility import fit_logistic_parameters, minimize_loss

_MAX_LABELS = 12_000  # a CPU core reads fewer than ten a second
_BATCH_SIZE = 500
_WEIGHT_PENALTY, _BIAS_PENALTY = 300.0, 2.0


def fit_verifier(
    scorer: TripleScorer,
    model: str,
    labels: GradedTriples,
    compute_logits: Callable[[Triples], Tensor],
    run: TrainingRun,
) -> None:
    """Give `scorer` a head for `model`, to blend with the calibrated `compute_logits`."""
    if labels.held_back.all() or not labels.held_back.any():
        raise InputError(f"{len(labels.grade)} labels are too few to hold some back; give more")
    revision = resolve_revision(model, None)
    verifier = Verifier(model, revision, run.device)

    def compute_states(name: str, triples: Triples) -> Tensor:
        slices = list(iter_slices(len(triples), _BATCH_SIZE))
        states = [
            run.checkpoints.get_or_compute(
                f"verifier-{name}-{rows.start}-{run.key}",
                partial(verifier.compute_states, triples.take(rows)),
            ).to(run.device)
            for rows in tqdm(slices, f"Reading {name} labels", disable=not run.progress)
        ]
        return torch.cat(states)

    # The other networks have memorized their training labels, so the blend needs the others.
    held_back, training = labels.take(labels.held_back), labels.take(~labels.held_back)
    training = training.take(_order_labels(training, run.seed_stage("verifier"))[:_MAX_LABELS])
    held_back_states = compute_states("held-back", held_back.triples)
    head = _fit_head(scorer, compute_states("training", training.triples), training)
    own_logits = head(held_back_states, scorer.pairs.index_relations(held_back.triples)).detach()
    blend, logits = Blend(own_logits, head.blend), compute_logits(held_back.triples)
    fit_logistic_parameters(
        head.blend, lambda: blend.apply(logits), held_back.true, held_back.compute_weights()
    )
    scorer.networks.set_verifier(head, model, revision)


def _order_labels(labels: GradedTriples, rng: np.random.Generator) -> Ints:
    """Return the rows of `labels` in a random order that has true and false ones equally often."""
    return np.argsort(
        rng.exponential(size=len(labels.grade)) / compute_balanced_weights(labels.true)
    )


def _fit_head(scorer: TripleScorer, states: Tensor, labels: GradedTriples) -> VerifierHead:
    relation_count = len(scorer.networks.config.relations)
    head = VerifierHead(states.shape[1], relation_count).to(states.device)
    # The buffers are rounded as the file will hold them.
    head.centre.copy_(states.mean(0).half())
    head.deviation.copy_(states.std(0).clamp(min=1e-4).half())
    relation, target = (
        scorer.pairs.index_relations(labels.triples),
        states.new_tensor(labels.target),
    )

    def compute_loss() -> Tensor:
        error = binary_cross_entropy_with_logits(head(states, relation), target, reduction="sum")
        penalty = _WEIGHT_PENALTY * head.weight.square().sum()
        return (error + penalty + _BIAS_PENALTY * head.relation_bias.square().sum()) / len(target)

    minimize_loss([head.weight, head.relation_bias], compute_loss)
    return head
