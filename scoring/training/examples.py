"""Samples positive and negative examples from a graph that has no labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from lm4kg.core.arrays import Floats, Ints, Mask, iter_slices
from lm4kg.scoring.methods.trained.networks import compute_cosines
from lm4kg.scoring.methods.trained.triples import Triples
from lm4kg.scoring.training.graph import TrainingGraph
from lm4kg.scoring.training.negative_sampling import NegativeSampler
from lm4kg.scoring.training.neighbours import NO_TERM, sample_rows

# A relation is sampled by the square root of its size, times this for the most queried ones.
_RELATION_WEIGHTS = {"IsA": 2.5, "PartOf": 2.0, "HasA": 2.0, "HasProperty": 2.0}
_COMMON_DEGREE = 40  # a term with this many edges counts as fully common
_MIN_NON_ENGLISH_COMMONNESS = 0.7
_MAX_WEIGHT = 3.0
# A tiger is a feline, and so an animal: the probability of each further step up from an IsA's end.
_ANCESTOR_PROBABILITIES = (0.5, 0.5, 0.4)
# Shares of the positive examples, and limits on how much more often than others a row is sampled.
_NEGATION_SHARE, _NEGATION_REPEATS = 0.015, 5
_CORRECTION_SHARE, _CORRECTION_REPEATS = 0.1, 20
_HELD_BACK_REPEATS = 4
_COSINE_BATCH_SIZE = 4096


@dataclass(frozen=True)
class Examples:
    """Triples with a target each: whether it is true, or with what probability."""

    triples: Triples
    true: NDArray[Any]

    def __len__(self) -> int:
        return len(self.true)

    def take(self, rows: Ints | Mask | slice) -> "Examples":
        """Return the examples at `rows`."""
        return Examples(self.triples.take(rows), self.true[rows])

    def concatenate(self, other: "Examples") -> "Examples":
        """Return these examples followed by `other`."""
        return Examples(self.triples.concatenate(other.triples), np.append(self.true, other.true))

    @staticmethod
    def from_triples(true: Triples, false: Triples) -> "Examples":
        """Return the triples `true` and then the triples `false`, labelled so."""
        return Examples(true.concatenate(false), np.arange(len(true) + len(false)) < len(true))


type TripleFilter = Callable[[Triples], Mask]


def select_all(triples: Triples) -> Mask:
    """Return a mask that accepts each of `triples`."""
    return np.ones(len(triples), bool)


class Sampler(Protocol):
    """A source of training examples."""

    @property
    def epoch_size(self) -> int:
        """The number of examples in one epoch."""

    def sample(self, count: int, rng: np.random.Generator) -> Examples:
        """Return `count` examples in random order, drawn with `rng`."""


class ExampleSampler:
    """Samples the graph's edges as positive examples, and corrupted copies as negative ones."""

    def __init__(
        self,
        graph: TrainingGraph,
        term_features: Tensor,
        select: TripleFilter = select_all,
    ) -> None:
        """Sample the triples of `graph` that `select` accepts, guided by `term_features`."""
        self._graph, self._select = graph, select
        rows = np.flatnonzero(graph.true)
        mirrored = rows[graph.positives.symmetric[rows]]
        self._edges = edges = graph.positives.take(rows).concatenate(
            graph.positives.take(mirrored).swap_ends()
        )
        rows = np.append(rows, mirrored)
        weight, self._held_back = graph.weight[rows].clip(max=_MAX_WEIGHT), graph.held_back[rows]
        degree = np.bincount(np.append(edges.start, edges.end), minlength=len(edges.terms))
        commonness = np.sqrt(np.minimum(1, (degree + 1) / _COMMON_DEGREE))
        # A graph may hold few edges in another language, but its terms are no rarer for that.
        commonness = np.where(
            edges.terms.english, commonness, np.maximum(commonness, _MIN_NON_ENGLISH_COMMONNESS)
        )
        seen = edges.take(~self._held_back)
        self.negatives = NegativeSampler(
            seen, weight[~self._held_back], _compute_edge_cosines(seen, term_features), commonness
        )
        # The encoders know common terms best, and contributors agree on heavy edges.
        odds = commonness[edges.start] * np.sqrt(commonness[edges.end]) * weight**0.7
        self._odds = balance_relations(edges, odds * select(edges))
        self.edge_count = int((select(graph.positives) & graph.true & ~graph.held_back).sum())
        self.epoch_size = 2 * self.edge_count

    def sample(self, count: int, rng: np.random.Generator) -> Examples:
        """Return `count` training examples in random order, about half of them true."""
        examples = self._sample(count, rng)
        for _ in range(10):  # excluded pairs leave the sample short
            if len(examples) < count:
                examples = examples.concatenate(self._sample(count // 2, rng))
        return examples.take(np.resize(rng.permutation(len(examples)), count))

    def sample_held_back(self, count: int, rng: np.random.Generator) -> Examples:
        """Return up to `count` edges that training never sees, and a negative example of each."""
        count = min(count, _HELD_BACK_REPEATS * int(self._held_back.sum()))
        true = self._edges.take(sample_rows(self._odds * self._held_back, count, rng))
        false = self.negatives.sample_negatives(true, rng)
        training, held_back = self._graph.split.assign_triples(false)
        return Examples.from_triples(true, false.take(training | held_back))

    def _sample(self, count: int, rng: np.random.Generator) -> Examples:
        graph, count = self._graph, count * 2 // 3 + 1
        true = self._edges.take(sample_rows(self._odds * ~self._held_back, count, rng))
        true = self._generalize_ends(true, rng)
        examples = Examples.from_triples(true, self.negatives.sample_negatives(true, rng))
        examples = examples.take(graph.split.assign_triples(examples.triples)[0])
        corrected = graph.pinned | graph.rejected
        for selected, share, repeats in (
            (graph.false & ~corrected & ~graph.held_back, _NEGATION_SHARE, _NEGATION_REPEATS),
            (corrected & (graph.true | graph.false), _CORRECTION_SHARE, _CORRECTION_REPEATS),
        ):
            if len(rows := np.flatnonzero(selected)):
                row_count = count * min(share, repeats * len(rows) / self.edge_count)
                relation = graph.positives.relation[rows]
                odds = np.bincount(relation)[relation] ** -0.5
                rows = rows[sample_rows(odds, int(np.ceil(row_count)), rng)]
                known = Examples(graph.positives.take(rows), graph.true[rows])
                examples = examples.concatenate(known)
        return examples.take(self._select(examples.triples))

    def _generalize_ends(self, triples: Triples, rng: np.random.Generator) -> Triples:
        is_active, end = triples.has_relation("IsA"), triples.end
        for probability in _ANCESTOR_PROBABILITIES:
            parent = self.negatives.parents.sample_neighbours(end, rng)
            is_active &= (rng.random(len(end)) < probability) & (parent != NO_TERM)
            end = np.where(is_active, parent, end)
        return triples.with_columns(triples.relation, triples.start, end)


def balance_relations(edges: Triples, odds: Floats) -> Floats:
    """Scale the sampling `odds` of `edges`, so that large relations do not drown small ones."""
    size = np.bincount(edges.relation, odds > 0)[edges.relation]
    total = np.bincount(edges.relation, odds)[edges.relation]
    weight = edges.map_relations(lambda relation: _RELATION_WEIGHTS.get(relation.name, 1.0))
    balanced: Floats = odds * weight * np.sqrt(size) / total.clip(min=1e-12)
    return balanced


def _compute_edge_cosines(triples: Triples, term_features: Tensor) -> Floats:
    cosines = []
    for batch in map(triples.take, iter_slices(len(triples), _COSINE_BATCH_SIZE)):
        ends = term_features[batch.start], term_features[batch.end]
        cosines.append(compute_cosines(*ends).cpu().numpy())
    return np.concatenate(cosines).astype(np.float64)
