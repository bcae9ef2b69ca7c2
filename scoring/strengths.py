"""The strengths of edges whose plausibility is rescaled, or comes from their text."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from lm4kg.core.arrays import Floats, Ints
from lm4kg.core.association import STRENGTHS
from lm4kg.scoring.schemes import Scheme

if TYPE_CHECKING:
    from torch import Tensor


def compute_strength_factor[Values: (Floats, "Tensor")](plausibility: Values) -> Values:
    """Return the factor by which `plausibility` scales a strength.

    Below 0.5 it falls with the cube, so that no source weight saves a wrong edge.
    """
    return plausibility * (2 * plausibility).clip(max=1) ** 2


def replace_plausibility(
    scores: Mapping[str, Floats], rows: Ints, plausibility: Floats, source_weight: Floats
) -> None:
    """Set the `plausibility` of the `rows` of `scores` in place, and scale their strengths to it.

    A model finds names that it does not know unrelated. So at a plausibility of 0.5, a strength is
    at least the scheme's typical one times `source_weight`, a multiple of the graph's median.
    A row that has no scores yet gets exactly that.
    """
    floor = 2 * Scheme.typical_strength * source_weight.clip(0.05, 50)
    factor = compute_strength_factor(plausibility)
    previous = scores["plausibility"][rows].clip(min=1e-9)
    for name in STRENGTHS:
        scores[name][rows] = factor * np.fmax(scores[name][rows] / previous, floor).clip(max=1)
    scores["plausibility"][rows] = plausibility
    if "reverse_plausibility" in scores:
        scores["reverse_plausibility"][rows] = np.nan
