"""Construction of scorers from the workload's models."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from unittest.mock import patch

from benchmarks.gpu.workload import Workload
from lm4kg.scoring.methods.trained import LARGE_MODEL
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides

if TYPE_CHECKING:
    from lm4kg.scoring.scorer import Scorer


def create_scorer(
    workload: Workload, overrides: ScorerOverrides, hardware: DeviceConfig
) -> "Scorer":
    """Return the scorer for `overrides` on `hardware`, with the random models of `workload`."""
    from lm4kg.scoring.resolution import create_settings
    from lm4kg.scoring.scorer import Scorer

    # Use a temporary cache, so that the random weights do not end up in the user's.
    with patch.dict(os.environ, LM4KG_CACHE=str(workload.directory / "cache")):
        settings = create_settings(overrides, hardware)
        verifies = Path(settings.model).stem == LARGE_MODEL
        return Scorer(replace(settings, verifies=verifies), hardware)
