"""The base of the methods that score sentences with a masked language model."""

from dataclasses import replace

from lm4kg.scoring.methods.trained import is_weight_file
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides, ScorerSettings
from lm4kg.scoring.verbalization.templates import read_builtin_templates


class MaskedMethod:
    """The part of the `Method` protocol that all masked-LM methods share."""

    def accepts_overrides(self, overrides: ScorerOverrides) -> bool:
        """Return whether the model in `overrides` is a Hub name or directory, not a weight file."""
        return not is_weight_file(overrides.model or "")

    def is_outdated(self, settings: ScorerSettings) -> bool:
        """Return False for any `settings`, because no masked language model is bundled."""
        return False

    def complete_settings(self, settings: ScorerSettings, hardware: DeviceConfig) -> ScorerSettings:
        """Return `settings` with the default model for `hardware`, its revision and templates."""
        from lm4kg.scoring.encoders.checkpoints import resolve_revision
        from lm4kg.scoring.encoders.devices import resolve_device

        on_gpu = hardware.remote_gpus or resolve_device(hardware.device).type != "cpu"
        size = "large" if on_gpu else "base"
        model = settings.model or f"google-bert/bert-{size}-uncased"
        return replace(
            settings,
            model=model,
            revision=resolve_revision(model, settings.revision),
            templates=read_builtin_templates() | dict(settings.templates),
            wording=2,
        )
