"""Negative examples for the structure network.

Some edges are hidden. They are the positive examples, and the negatives are built from their terms.
Visible degrees are then distributed alike in both, and do not leak the label.
"""

from dataclasses import dataclass

import numpy as np

from lm4kg.core.arrays import Floats, Ints, Mask
from lm4kg.scoring.methods.trained.triples import Triples
from lm4kg.scoring.training.negative_sampling import NegativeSampler
from lm4kg.scoring.training.neighbours import NO_TERM, NeighbourSampler

# The distribution of a graph's real errors is unknown, and a missing type would be learned as true
# from the graph itself. Every simple type therefore gets some probability.
_CORRUPTION_PROBABILITIES = {
    "hard negative": 0.2,
    "reversed": 0.15,
    "any term": 0.15,
    "frequent term": 0.2,  # a term of the same role, weighted by frequency
    "uniform term": 0.3,  # a term of the same role, drawn uniformly
}
_END_CORRUPTION_PROBABILITY = 0.65
# The probability that the true edge stays visible, as when two sources disagree.
_ORIGINAL_VISIBLE_PROBABILITY = 0.35


@dataclass(frozen=True)
class CorruptedTriples:
    """Negative examples, and the edges that stay visible beside them."""

    negatives: Triples
    visible: Mask
    """Mask of the graph's edges from which the examples' features may be computed."""


def corrupt_triples(
    edges: Triples, hidden: Ints, negative_sampler: NegativeSampler, rng: np.random.Generator
) -> CorruptedTriples:
    """Return about one negative for each of the rows `hidden` of the true `edges`.

    `negative_sampler` supplies the hard negatives, and `rng` all random choices.
    """
    visible = np.ones(len(edges), bool)
    visible[hidden] = False
    kind = rng.choice(
        list(_CORRUPTION_PROBABILITIES), len(hidden), p=list(_CORRUPTION_PROBABILITIES.values())
    )
    at_end, keep_original = rng.random((2, len(hidden))) < [
        [_END_CORRUPTION_PROBABILITY],
        [_ORIGINAL_VISIBLE_PROBABILITY],
    ]

    def sample_peers(weights: Floats) -> Ints:
        """Draw an edge of the same relation for each hidden edge by `weights`, or else itself."""
        rows, size = np.flatnonzero(weights), max(len(edges), len(edges.relations))
        by_relation = NeighbourSampler(size, edges.relation[rows], rows, weights[rows])
        peer = by_relation.sample_neighbours(edges.relation[hidden], rng)
        return np.where(peer == NO_TERM, hidden, peer)

    source = edges.take(np.where(keep_original, sample_peers(visible * 1.0), hidden))
    # The donor edge supplies the wrong term, and is hidden too.
    uniform_peers = [
        sample_peers(1 / _count_role_occurrences(edges, side)) for side in (edges.end, edges.start)
    ]
    donor = np.select(
        [kind == "uniform term", kind == "frequent term"],
        [np.where(at_end, *uniform_peers), sample_peers(~visible * 1.0)],
        rng.permutation(hidden),
    )
    visible[donor] = False
    swapped = edges.with_columns(
        source.relation,
        np.where(at_end, source.start, edges.start[donor]),
        np.where(at_end, edges.end[donor], source.end),
    )
    is_hard, is_reversed = kind == "hard negative", kind == "reversed"
    negatives = swapped.take(~is_hard & ~is_reversed).concatenate(
        source.take(is_reversed).swap_ends()
    )
    if is_hard.any():
        negatives = negatives.concatenate(
            negative_sampler.sample_negatives(source.take(is_hard), rng)
        )
    return CorruptedTriples(negatives, visible)


def _count_role_occurrences(edges: Triples, term: Ints) -> Ints:
    """Return, for each of `edges`, the number of edges with its relation and its `term`."""
    keys = term * len(edges.relations) + edges.relation
    _, inverse, count = np.unique(keys, return_inverse=True, return_counts=True)
    return count[inverse]
