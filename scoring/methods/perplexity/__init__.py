"""The REWEIGHT paper's method: the masked-LM perplexity of an edge's sentence."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lm4kg.core.arrays import Floats
from lm4kg.scoring.methods.masked import MaskedMethod
from lm4kg.scoring.methods.protocol import ScoringModel
from lm4kg.scoring.settings import DeviceConfig, ScorerSettings


class Perplexity(MaskedMethod):
    """Scores each edge by the pseudo-perplexity of its sentence."""

    name = "perplexity"
    scores: tuple[str, ...] = ("perplexity",)
    scheme = "mod"

    def load_model(self, settings: ScorerSettings, hardware: DeviceConfig) -> ScoringModel[Any]:
        """Load the model of `settings` onto the device in `hardware`."""
        from lm4kg.scoring.methods.perplexity.model import PerplexityModel

        return PerplexityModel(settings, hardware)

    def get_primary_score(self, scores: Mapping[str, Floats]) -> Floats:
        """Return the negative log of the perplexity column of `scores`."""
        return -np.log(scores["perplexity"])
