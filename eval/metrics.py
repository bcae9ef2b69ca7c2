"""The nDCG metric, and bootstrap confidence intervals."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lm4kg.core.arrays import Floats

_BOOTSTRAP_SAMPLE_COUNT = 1000


def compute_ndcg(gains: Floats, scores: Floats, depth: int = 10) -> float:
    """Return the nDCG at `depth` of `gains` ranked by `scores`, averaged over tie orders."""
    discount = np.zeros(len(gains))
    discount[:depth] = 1 / np.log2(np.arange(2, 2 + min(depth, len(gains))))
    _, tie_group, group_sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    ranked = np.repeat(np.bincount(tie_group, gains) / group_sizes, group_sizes)
    return float(ranked @ discount / (np.sort(gains)[::-1] @ discount))


def draw_bootstrap_samples(count: int, seed: int = 0) -> NDArray[np.int64]:
    """Return bootstrap samples of `count` indices, one per row.

    The same `seed` gives every system the same samples, so comparisons are paired.
    """
    return np.random.default_rng(seed).integers(count, size=(_BOOTSTRAP_SAMPLE_COUNT, count))


def compute_interval(resampled: ArrayLike) -> dict[str, float]:
    """Return the 95% percentile interval of the `resampled` values, as `low` and `high`."""
    low, high = np.nanpercentile(np.asarray(resampled), [2.5, 97.5])
    return {"low": float(low), "high": float(high)}


def bootstrap_metric(
    name: str, metric: Callable[[NDArray[np.int64]], float], count: int
) -> dict[str, float]:
    """Return `metric` over all `count` items under the key `name`, with its 95% interval."""
    bounds = compute_interval([metric(sample) for sample in draw_bootstrap_samples(count)])
    return {name: metric(np.arange(count)), **bounds, "count": count}


def bootstrap_mean(name: str, values: Floats) -> dict[str, float]:
    """Return the mean of `values` under the key `name`, with its 95% bootstrap interval."""
    return bootstrap_metric(name, lambda sample: float(values[sample].mean()), len(values))
