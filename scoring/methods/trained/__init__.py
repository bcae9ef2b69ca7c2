"""The trained method: encoders that are fine-tuned to tell true edges from wrong ones."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from lm4kg.core.arrays import Floats
from lm4kg.core.files import require_files
from lm4kg.scoring import weight_files
from lm4kg.scoring.methods.protocol import ScoringModel
from lm4kg.scoring.methods.trained.config import ModelConfig
from lm4kg.scoring.settings import DATA, DeviceConfig, ScorerOverrides, ScorerSettings

# Both are the same weight file. The larger also runs the verifier whose head that file holds.
SHIPPED_MODELS = DEFAULT_MODEL, LARGE_MODEL = "lm4kg-small", "lm4kg-large"
SUFFIX = ".safetensors"


def is_weight_file(model: str) -> bool:
    """Return whether `model` names weights of the trained method, and not a masked model."""
    return model in SHIPPED_MODELS or model.endswith(SUFFIX)


def get_weights_path(model: str | None) -> Path:
    """Return the file for `model`, which is a shipped model's name or a path."""
    model = model or DEFAULT_MODEL
    path = DATA / f"{DEFAULT_MODEL}{SUFFIX}" if model in SHIPPED_MODELS else Path(model)
    require_files(path)
    return path


class Trained:
    """The `Method` for a weight file."""

    name = "trained"
    scores: tuple[str, ...] = (
        "plausibility",
        "strength_from_start",
        "strength_from_end",
        "reverse_plausibility",
    )
    scheme = "association"

    def accepts_overrides(self, overrides: ScorerOverrides) -> bool:
        """Return whether `overrides` names a weight file and no option of a masked model."""
        masked_options = (
            overrides.revision,
            overrides.grammar,
            overrides.masking,
            overrides.templates,
        )
        return is_weight_file(overrides.model or DEFAULT_MODEL) and not any(masked_options)

    def complete_settings(self, settings: ScorerSettings, hardware: DeviceConfig) -> ScorerSettings:
        """Cache the weights that `settings` names, and record their digest."""
        path = get_weights_path(settings.model)
        ModelConfig.read(path)  # refuse another program's file before a graph adopts it
        digest = weight_files.add_to_cache(path.read_bytes())
        model = settings.model or DEFAULT_MODEL
        return replace(
            settings, model=model, weight_file=digest, abstains=True, verifies=model == LARGE_MODEL
        )

    def is_outdated(self, settings: ScorerSettings) -> bool:
        """Return whether this release ships other weights under the model name of `settings`."""
        if settings.model not in SHIPPED_MODELS:
            return False
        shipped_digest = weight_files.compute_digest(get_weights_path(None).read_bytes())
        return settings.weight_file != shipped_digest

    def load_model(self, settings: ScorerSettings, hardware: DeviceConfig) -> ScoringModel[Any]:
        """Load the cached weights of `settings` on the device that `hardware` selects."""
        from lm4kg.scoring.methods.trained.abstention import AbstainingModel
        from lm4kg.scoring.methods.trained.model import TrainedModel, load_triple_scorer

        path = weight_files.get_cached_path(str(settings.weight_file))
        scorer = load_triple_scorer(path, hardware)
        if not settings.abstains:  # an older graph's scores must stay comparable
            return TrainedModel(scorer, settings)
        return AbstainingModel(scorer, settings)

    def get_primary_score(self, scores: Mapping[str, Floats]) -> Floats:
        """Return the plausibility from `scores`."""
        return scores["plausibility"]
