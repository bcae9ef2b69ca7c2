"""The association scheme's weight: one number for an edge from its two directional strengths.

    mean = weaker ** 0.45 * stronger ** 0.55
    weight = maximum * (mean ** 0.75) ** strength_exponent

The mean is geometric because a rare term is always strongly associated with its one common
neighbour, and an arithmetic mean would put such edges first for the common term too.

`python -m lm4kg.eval.fit_weight` refits the constants. Graphs store weights computed with them, so
a change after a release needs a migration step.
"""

from collections.abc import Mapping

import numpy as np

from lm4kg.core.arrays import Floats, Mask

STRENGTHS = ("strength_from_start", "strength_from_end")

WEAKER_EXPONENT = 0.45
CALIBRATION_EXPONENT = 0.75
"""Maps the median geometric mean of ConceptNet's edges to the scheme's `typical_strength`."""
# A term is not its own association. The factor is positive because weight 0 means a rejection.
_SELF_LOOP_FACTOR = 1e-4


def compute_mean_strengths(
    scores: Mapping[str, Floats],
    self_loops: Mask | bool,
    weaker_exponent: float = WEAKER_EXPONENT,
) -> Floats:
    """Return the weighted geometric mean of the `STRENGTHS` in `scores`, reduced for `self_loops`.

    The smaller strength has the exponent `weaker_exponent`, and the two exponents sum to 1.
    """
    strengths = [scores[name] for name in STRENGTHS]
    weaker, stronger = np.minimum(*strengths), np.maximum(*strengths)
    mean: Floats = weaker**weaker_exponent * stronger ** (1 - weaker_exponent)
    return np.where(self_loops, _SELF_LOOP_FACTOR * mean, mean)


def compute_association_weights(
    scores: Mapping[str, Floats], self_loops: Mask | bool, maximum: float, strength_exponent: float
) -> Floats:
    """Return weights up to `maximum` for edges with `scores`; NaN where a strength is NaN.

    `self_loops` marks the edges whose ends are one concept. `strength_exponent` is the scheme's.
    """
    exponent = CALIBRATION_EXPONENT * strength_exponent
    return maximum * compute_mean_strengths(scores, self_loops) ** exponent
