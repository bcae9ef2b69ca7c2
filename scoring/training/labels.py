"""Samples graded labels, mixed with a graph's own examples."""

import numpy as np
from torch import Tensor

from lm4kg.scoring.training.examples import Examples, ExampleSampler, TripleFilter
from lm4kg.scoring.training.graph import TrainingGraph

# By the labels, some of a graph's edges are wrong, and some of their corrupted copies are true.
_GENERATED_TARGETS = (0.95, 0.1)
_DENIED_TARGET = 0.05


class LabelSampler:
    """Samples labels and the graph's negations, and beside them generated examples.

    Generated examples cover far more terms. Without them the networks forget the taxonomy and the
    other languages.
    """

    def __init__(
        self,
        graph: TrainingGraph,
        term_features: Tensor,
        select: TripleFilter,
        *,
        label_share: float,
        label_repeats: int,
    ) -> None:
        """Sample the triples of `graph` that `select` accepts, guided by `term_features`.

        Labels are `label_share` of the examples, and an epoch has each `label_repeats` times.
        """
        labels = graph.labels.take(~graph.labels.held_back)
        denied = graph.positives.take(graph.false & ~graph.held_back)
        examples = Examples(labels.triples, labels.target).concatenate(
            Examples(denied, np.full(len(denied), _DENIED_TARGET))
        )
        self._labels = examples.take(select(examples.triples))
        self._generated = ExampleSampler(graph, term_features, select)
        self._label_share = label_share if self._generated.epoch_size else 1
        self.epoch_size = round(label_repeats * len(self._labels) / self._label_share)

    def sample(self, count: int, rng: np.random.Generator) -> Examples:
        """Return `count` examples in random order, drawn with `rng`."""
        rows = np.resize(rng.permutation(len(self._labels)), round(self._label_share * count))
        examples = self._labels.take(rows)
        if len(examples) < count:
            generated = self._generated.sample(count - len(examples), rng)
            targets = np.where(generated.true, *_GENERATED_TARGETS)
            examples = examples.concatenate(Examples(generated.triples, targets))
        return examples.take(rng.permutation(count))
