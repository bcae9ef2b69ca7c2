"""The association method: how much each term raises the other's masked-LM probability."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lm4kg.core.arrays import Floats
from lm4kg.scoring.methods.masked import MaskedMethod
from lm4kg.scoring.methods.protocol import ScoringModel
from lm4kg.scoring.settings import DeviceConfig, ScorerSettings


class Association(MaskedMethod):
    """Scores plausibility and both directed strengths from masked-LM features."""

    name = "association"
    scores: tuple[str, ...] = ("plausibility", "strength_from_start", "strength_from_end")
    scheme = "association"

    def complete_settings(self, settings: ScorerSettings, hardware: DeviceConfig) -> ScorerSettings:
        """Complete `settings` for `hardware`, and add the model's fitted coefficients."""
        from lm4kg.scoring.methods.association.heads import read_coefficients

        settings = super().complete_settings(settings, hardware)
        return replace(settings, coefficients=read_coefficients(settings.model))

    def load_model(self, settings: ScorerSettings, hardware: DeviceConfig) -> ScoringModel[Any]:
        """Load the model of `settings` onto the device in `hardware`."""
        from lm4kg.scoring.methods.association.model import AssociationModel

        return AssociationModel(settings, hardware)

    def get_primary_score(self, scores: Mapping[str, Floats]) -> Floats:
        """Return the plausibility column of `scores`."""
        return scores["plausibility"]
