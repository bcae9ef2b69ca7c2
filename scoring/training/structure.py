"""Fitting of the structure network, and of its blend with the encoders' log odds."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from lm4kg.core.arrays import Ints, Mask
from lm4kg.core.terms import SYMMETRIC_RELATIONS
from lm4kg.scoring.methods.trained.known_graph import EdgeIndices, Embeddings, KnownGraph
from lm4kg.scoring.methods.trained.networks import get_vectors
from lm4kg.scoring.methods.trained.structure import (
    Structure,
    StructureNetwork,
    hash_terms,
    project_vectors,
)
from lm4kg.scoring.methods.trained.triple_scorer import TripleScorer
from lm4kg.scoring.methods.trained.triples import Triples
from lm4kg.scoring.training.corruption import corrupt_triples
from lm4kg.scoring.training.examples import Examples
from lm4kg.scoring.training.graph import TrainingGraph
from lm4kg.scoring.training.negative_sampling import NegativeSampler
from lm4kg.scoring.training.optimization import Schedule, TrainingRun
from lm4kg.scoring.training.plausibility import fit_logistic_parameters

_DIMENSIONS = 64
_HIDDEN_EDGE_FRACTION = 0.1  # per round of examples
_POSITIVE_EXAMPLE_COUNT, _MAX_ROUNDS = 40_000, 40
_BLEND_EXAMPLE_COUNT, _MAX_BLEND_ROUNDS = 4000, 4
# This fraction of ends, in positive and negative examples alike, is presented as unknown terms. An
# unknown term is then no evidence for or against an edge.
_UNKNOWN_TERM_FRACTION = 0.1
_LABEL_NOISE = 0.1
_REJECTED_FRACTION, _MAX_REJECTED_REPEATS = 0.25, 4
_EPOCHS, _BATCH_SIZE, _LEARNING_RATE = 6, 256, 5e-3
_MIN_DEVIATION = 0.1  # keeps a nearly constant feature from exploding on a new edge


@dataclass(frozen=True)
class _ExampleBatch:
    examples: Examples
    features: Embeddings


class StructureTrainer:
    """Fits a `Structure` to a training graph."""

    def __init__(
        self,
        scorer: TripleScorer,
        graph: TrainingGraph,
        term_features: Tensor,
        negative_sampler: NegativeSampler,
    ) -> None:
        """Build the unfitted structure of `graph` from its `term_features`.

        `scorer` provides the relation indices, and `negative_sampler` the hard negatives.
        """
        self._scorer, self._split, self._negative_sampler = scorer, graph.split, negative_sampler
        self._edges = graph.positives.take(graph.true)
        self._rejected = graph.positives.take(graph.rejected & ~graph.edges.negated)
        self._held_back = graph.held_back[graph.true]
        keys, first, self._term_index = np.unique(
            hash_terms(self._edges.terms.text.tolist()), return_index=True, return_inverse=True
        )
        whitened = get_vectors(term_features).cpu()[torch.from_numpy(first)]
        centre, axes = _compute_principal_axes(whitened)
        vectors = project_vectors(whitened, centre, axes).astype(
            np.float16
        )  # the precision of the weight file
        self._structure = Structure(
            keys=keys,
            vectors=vectors.astype(np.float32),
            centre=centre,
            axes=axes,
            edges=self._index_triples(self._edges),
            symmetric=np.isin(scorer.networks.config.relations, list(SYMMETRIC_RELATIONS)),
            network=StructureNetwork(),
            blend=torch.tensor([1.0, 0.0, 0.0]),
        )

    def fit_structure(
        self, compute_encoder_logits: Callable[[Triples], Tensor], run: TrainingRun
    ) -> Structure:
        """Fit the network within `run`, then its blend with `compute_encoder_logits`."""
        self._fit_network(run)
        self._fit_blend(compute_encoder_logits, run)
        return self._structure

    def drop_held_back_edges(self) -> Structure:
        """Return the structure without the held-back edges, to evaluate them without leakage."""
        return replace(self._structure, edges=self._structure.edges.take(~self._held_back))

    def _fit_network(self, run: TrainingRun) -> None:
        network, rng = self._structure.network, run.seed_stage("structure examples")
        training_rows = np.flatnonzero(~self._held_back)
        size = min(math.ceil(_HIDDEN_EDGE_FRACTION * len(training_rows)), _POSITIVE_EXAMPLE_COUNT)
        batches = [
            self._sample_examples(
                rng.choice(training_rows, size, replace=False), rng, training=True
            )
            for _ in range(min(math.ceil(_POSITIVE_EXAMPLE_COUNT / size), _MAX_ROUNDS))
        ]
        features = torch.from_numpy(np.concatenate([batch.features for batch in batches]))
        labels = torch.from_numpy(np.concatenate([batch.examples.true for batch in batches]))
        network.mean.copy_(features.mean(0))
        network.deviation.copy_(features.std(0).clamp(min=_MIN_DEVIATION))

        def iter_losses(step_count: int, rng: np.random.Generator) -> Iterator[Tensor]:
            for rows in torch.from_numpy(rng.integers(len(labels), size=(step_count, _BATCH_SIZE))):
                yield _compute_robust_loss(network(features[rows]), labels[rows])

        step_count = math.ceil(_EPOCHS * len(labels) / _BATCH_SIZE)
        schedule = Schedule(step_count, 1000, lambda name: _LEARNING_RATE, weight_decay=0.1)
        run.optimize("structure", network, schedule, iter_losses)
        network.requires_grad_(False)

    def _fit_blend(
        self, compute_encoder_logits: Callable[[Triples], Tensor], run: TrainingRun
    ) -> None:
        """Fit the blend on held-back edges, because the encoders have partly memorized the rest."""
        rng, held_back = run.seed_stage("blend"), np.flatnonzero(self._held_back)
        size = min(len(held_back), _BLEND_EXAMPLE_COUNT)
        batches = [
            self._sample_examples(rng.choice(held_back, size, replace=False), rng, training=False)
            for _ in range(min(math.ceil(_BLEND_EXAMPLE_COUNT / size), _MAX_BLEND_ROUNDS))
        ]
        encoder_logits = torch.cat(
            [compute_encoder_logits(batch.examples.triples).cpu() for batch in batches]
        )
        features = torch.from_numpy(np.concatenate([batch.features for batch in batches]))
        parts = torch.stack(
            [encoder_logits, self._structure.network(features), torch.ones_like(encoder_logits)], 1
        )
        labels = np.concatenate([batch.examples.true for batch in batches])
        blend = self._structure.blend.requires_grad_(True)
        fit_logistic_parameters(blend, lambda: parts @ blend, labels)
        blend.requires_grad_(False)

    def _sample_examples(
        self, hidden: Ints, rng: np.random.Generator, *, training: bool
    ) -> _ExampleBatch:
        structure = self._structure
        corrupted = corrupt_triples(self._edges, hidden, self._negative_sampler, rng)
        for_training, held_back = self._split.assign_triples(corrupted.negatives)
        allowed: Mask = for_training if training else for_training | held_back
        negatives = corrupted.negatives.take(
            allowed & ~structure.graph.has_edges(self._index_triples(corrupted.negatives))
        )
        # A rejected edge may look structurally normal. These examples keep the blend from
        # overriding the encoders on it.
        rejected_count = min(
            round(_REJECTED_FRACTION * len(hidden)), _MAX_REJECTED_REPEATS * len(self._rejected)
        )
        rejected = self._rejected.take(rng.integers(len(self._rejected) or 1, size=rejected_count))
        examples = Examples.from_triples(self._edges.take(hidden), negatives.concatenate(rejected))
        indices = self._index_triples(examples.triples)
        vectors = structure.vectors[indices.start], structure.vectors[indices.end]
        if training:
            is_unknown = rng.random((2, len(indices))) < _UNKNOWN_TERM_FRACTION
            indices = EdgeIndices(
                indices.relation,
                *np.where(is_unknown, len(structure.keys), [indices.start, indices.end]),
            )
        visible = KnownGraph(
            structure.edges.take(corrupted.visible), structure.vectors, structure.symmetric
        )
        return _ExampleBatch(examples, visible.compute_features(indices, *vectors))

    def _index_triples(self, triples: Triples) -> EdgeIndices:
        config = self._scorer.networks.config
        relation = triples.map_relations(lambda relation: config.get_relation_index(relation.name))
        return EdgeIndices(relation, self._term_index[triples.start], self._term_index[triples.end])


def _compute_robust_loss(log_odds: Tensor, labels: Tensor) -> Tensor:
    """Return the cross-entropy of `log_odds` and `labels`, bounded for positive examples.

    Edges of the graph may be wrong. Without the bound, a repeated error would be learned as a
    pattern.
    """
    positive_log_likelihood = torch.log(_LABEL_NOISE + (1 - _LABEL_NOISE) * log_odds.sigmoid())
    return -torch.where(labels, positive_log_likelihood, logsigmoid(-log_odds)).mean()


def _compute_principal_axes(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean of `vectors` and their principal components."""
    sample = vectors[:: max(1, len(vectors) // 50_000)].float()
    _, axes = torch.linalg.eigh(torch.cov(sample.T))
    return sample.mean(0), axes[:, -_DIMENSIONS:]
