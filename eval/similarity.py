"""Spearman's correlation between cosine similarities and human ratings of word pairs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr
from scipy.stats import rankdata

from lm4kg.core.arrays import Floats
from lm4kg.eval.metrics import compute_interval, draw_bootstrap_samples
from lm4kg.loaders.datasets.word_pairs import RatedPair
from lm4kg.vectors.table import Vectors, normalize_key, normalize_rows

PairSets = Mapping[str, Sequence[RatedPair]]


def compute_spearman(first: Floats, second: Floats) -> Floats:
    """Return Spearman's correlation of `first` and `second` along the last axis.

    The result is 0 where either is constant.
    """
    a, b = (rankdata(x, axis=-1) - (x.shape[-1] + 1) / 2 for x in (first, second))
    norm = np.sqrt((a * a).sum(-1) * (b * b).sum(-1))
    return np.asarray((a * b).sum(-1) / np.where(norm > 0, norm, 1))


def compute_fisher_p(first: float, second: float, count: int) -> float:
    """Return the two-sided p-value of Fisher's z for the correlations `first` and `second`.

    As in the paper, this assumes two independent samples of size `count`. A paired test would have
    more power.
    """
    low, high = np.arctanh(np.clip(sorted([first, second]), -0.999999, 0.999999))
    return float(2 * ndtr((low - high) / math.sqrt(2 / (count - 3))))


@dataclass(frozen=True)
class SimilarityScores:
    """The cosine similarities of one vector table on sets of rated word pairs."""

    ratings: Mapping[str, Floats]
    cosines: Mapping[str, Floats]
    coverage: Mapping[str, float]
    """The fraction of each set's pairs that have a vector for both words."""

    @classmethod
    def from_vectors(cls, vectors: Vectors, sets: PairSets) -> Self:
        """Compute the cosine of every pair in `sets` from `vectors`."""
        ratings, cosines, coverage = {}, {}, {}
        for name, pairs in sets.items():
            sides = [[normalize_key(pair.words[side]) for pair in pairs] for side in (0, 1)]
            first, second = (
                normalize_rows(np.array([vectors.estimate_vector(key) for key in keys]))
                for keys in sides
            )
            cosines[name] = (first * second).sum(1, dtype=np.float64).round(6)
            ratings[name] = np.array([pair.rating for pair in pairs])
            coverage[name] = float(
                np.all([vectors.find_rows(keys) >= 0 for keys in sides], 0).mean()
            )
        return cls(ratings, cosines, coverage)

    @cached_property
    def spearman(self) -> dict[str, float]:
        """The correlation on each set, and their `mean`."""
        by_set = {
            name: float(compute_spearman(c, self.ratings[name])) for name, c in self.cosines.items()
        }
        return by_set | {"mean": float(np.mean(list(by_set.values())))}

    @cached_property
    def _resampled(self) -> dict[str, Floats]:
        by_set = {}
        for seed, (name, cosines) in enumerate(self.cosines.items()):
            samples = draw_bootstrap_samples(len(cosines), seed)
            by_set[name] = compute_spearman(cosines[samples], self.ratings[name][samples])
        return by_set | {"mean": np.mean(list(by_set.values()), 0)}

    def compare_with(self, baseline: "SimilarityScores") -> dict[str, dict[str, float]]:
        """Return the gain over `baseline` per set and on their mean, with paired 95% intervals."""
        gains = {}
        for name, correlation in self.spearman.items():
            baseline_correlation = baseline.spearman[name]
            gains[name] = {
                "baseline": baseline_correlation,
                "gain": correlation - baseline_correlation,
            }
            gains[name] |= compute_interval(self._resampled[name] - baseline._resampled[name])
            if name in self.ratings:
                gains[name]["fisher_p"] = compute_fisher_p(
                    correlation, baseline_correlation, len(self.ratings[name])
                )
        return gains
