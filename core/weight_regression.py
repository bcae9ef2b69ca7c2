"""Regression of the weights of scored edges on their source weights."""

import math
import operator
from typing import NamedTuple

import numpy as np

from lm4kg.core.arrays import Floats

# With few edges, or a constant source weight, the slope stays near this prior.
_PRIOR_SLOPE = 0.25
_PRIOR_STRENGTH = 5.0
# The minimum is positive, so that unscored edges keep their relative order.
_SLOPE_RANGE = (0.05, 1.0)


class WeightRegression(NamedTuple):
    """Running sums for the least-squares fit of `weight = factor * source_weight ** slope`.

    `x` is the logarithm of a source weight, and `y` that of a weight.
    """

    edges: float = 0.0
    x: float = 0.0
    y: float = 0.0
    xx: float = 0.0
    xy: float = 0.0

    @classmethod
    def from_weights(cls, source_weights: Floats, weights: Floats) -> "WeightRegression":
        """Return the sums over the edges whose `source_weights` and `weights` are both positive."""
        is_positive = (source_weights > 0) & (weights > 0)
        x, y = np.log(source_weights[is_positive]), np.log(weights[is_positive])
        sums = (len(x), x.sum(), y.sum(), (x * x).sum(), (x * y).sum())
        return cls(*map(float, sums))

    def merge(self, other: "WeightRegression") -> "WeightRegression":
        """Return the sums over the edges of both this regression and `other`."""
        return WeightRegression(*map(operator.add, self, other))

    @property
    def slope(self) -> float:
        """The fitted exponent, regularized toward the prior and clipped."""
        covariance = self.xy - self.x * self.y / self.edges
        variance = self.xx - self.x * self.x / self.edges
        slope = (covariance + _PRIOR_STRENGTH * _PRIOR_SLOPE) / (variance + _PRIOR_STRENGTH)
        return float(np.clip(slope, *_SLOPE_RANGE))

    @property
    def factor(self) -> float:
        """The fitted weight of an edge whose source weight is 1."""
        return math.exp((self.y - self.slope * self.x) / self.edges)
