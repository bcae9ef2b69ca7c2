"""Weight schemes: pure functions from scores to weights on the source graph's scale."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lm4kg.core.arrays import Floats, Mask
from lm4kg.core.association import STRENGTHS, compute_association_weights
from lm4kg.core.errors import InputError
from lm4kg.core.subgraph import Subgraph

SCORES_BY_SCHEME = {
    "association": STRENGTHS,
    "mod": ("perplexity",),
    "light": ("perplexity",),
    "source": (),
}


@dataclass(frozen=True)
class Scheme:
    """A scheme and its calibration. The graph stores both, so new edges change no old weights."""

    name: str
    median: float = 1.0
    maximum: float = 50.0
    typical_strength: float = 0.003
    """The median strength of a ConceptNet edge, which is given the median weight."""
    border: float = 100.0
    clip: float | None = None
    lowest: float = 1.0
    highest: float = 1e6
    calibrated: bool = False
    """Whether `lowest` and `highest` have been measured on the graph."""
    provisional: bool = False
    """Whether the scale was measured on the sample or an empty graph, and is to be replaced."""

    def __post_init__(self) -> None:
        """Raise InputError if `name`, `border` or `clip` is invalid."""
        if self.name not in SCORES_BY_SCHEME:
            raise InputError(
                f"scheme must be one of {', '.join(SCORES_BY_SCHEME)}, got {self.name!r}"
            )
        if not 1 < self.border < math.inf:
            raise InputError(f"border must be a finite perplexity above 1, got {self.border}")
        if self.clip is not None and not self.border < self.clip < math.inf:
            raise InputError(
                f"clip must be finite and above border ({self.border}), got {self.clip}"
            )

    @property
    def scores(self) -> tuple[str, ...]:
        """The names of the scores that the scheme converts to weights."""
        return SCORES_BY_SCHEME[self.name]

    @property
    def scale(self) -> tuple[float, float, bool]:
        """The fields that describe the source weights' scale."""
        return self.median, self.maximum, self.provisional

    def reset_calibration(self) -> "Scheme":
        """Return a copy with only the user's options, and no measured values."""
        return Scheme(self.name, border=self.border, clip=self.clip)

    @property
    def strength_exponent(self) -> float | None:
        """The exponent that maps the typical strength to the median weight, or None if unused."""
        if self.name != "association":
            return None
        return math.log(self.median / self.maximum) / math.log(self.typical_strength)

    def calibrate_range(self, perplexity: Floats) -> Self:
        """Return a copy calibrated to the range of `perplexity`."""
        if not len(finite := perplexity[np.isfinite(perplexity)]):
            return self
        return replace(
            self, lowest=float(finite.min()), highest=float(finite.max()), calibrated=True
        )

    def compute_weights(
        self, scores: Mapping[str, Floats], self_loops: Mask | bool = False
    ) -> Floats:
        """Return the weight of each edge with `scores`; NaN where it keeps its source weight.

        `self_loops` marks the edges whose ends are one concept.
        """
        if self.name == "source":
            return np.full(len(next(iter(scores.values()))), np.nan)
        if exponent := self.strength_exponent:
            return compute_association_weights(scores, self_loops, self.maximum, exponent)
        perplexity = np.minimum(scores["perplexity"], self.clip or math.inf)
        return (
            self.maximum / perplexity
            if self.name == "light"
            else self._compute_mod_weights(perplexity)
        )

    def compute_graph_weights(self, graph: Subgraph) -> Floats:
        """Return the weights that `reweight` would store for the edges of `graph`."""
        weights = self.compute_weights(graph.columns, graph.start == graph.end)
        correction = graph.columns["correction"]
        weights = np.where(np.isnan(weights), graph.columns["source_weight"], weights)
        return np.where(np.isnan(correction), weights, correction)

    def _compute_mod_weights(self, perplexity: Floats) -> Floats:
        """Apply equations 4 to 7 of Omeliyanenko et al. 2020, made continuous at the border.

        The weight is piecewise linear in log `perplexity`: the maximum at `lowest`, the median at
        `border`, and 0 at `highest`.
        """
        highest = min(self.highest, self.clip or math.inf)
        # A small graph may have had no edge on one side of the border.
        lowest = self.lowest if self.lowest < self.border else 1.0
        highest = highest if highest > self.border else self.clip or self.border**3
        knots = np.log([lowest, self.border, highest])
        return np.interp(np.log(perplexity), knots, [self.maximum, self.median, 0.0])


def compute_source_scale(weights: Floats, counts: Floats) -> tuple[float, float]:
    """Return the median and maximum of the histogram with sorted `weights` and their `counts`.

    If no weight exceeds the median, the maximum is 50 times the median, as in ConceptNet.
    """
    if not len(weights):
        return 1.0, 50.0
    median = float(weights[np.searchsorted(np.cumsum(counts), counts.sum() / 2)])
    return median, float(weights[-1]) if weights[-1] > median else 50 * median
