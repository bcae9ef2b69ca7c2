"""The settings that determine an edge's scores, as stored with the graph. Needs no torch."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from lm4kg.core.errors import InputError

DATA = Path(__file__).with_name("data")
TERM_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
STATEMENT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ENTAILMENT_ENCODER = "cross-encoder/nli-deberta-v3-xsmall"


def _compute_short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


@dataclass(frozen=True)
class ScorerOverrides:
    """The scorer options that a user gave. None means the stored value, or else the default."""

    method: str | None = None
    model: str | None = None
    revision: str | None = None
    grammar: str | None = None
    masking: str | None = None
    templates: Mapping[str, str] | None = None
    weight_file: str | None = None
    """The digest of `model` if it is a file, so that a retrained file counts as a new model."""

    def __post_init__(self) -> None:
        """Raise InputError if `masking` is invalid."""
        if self.masking not in (None, "word", "piece"):
            raise InputError(f"masking must be word or piece, got {self.masking!r}")

    def find_differences(self, settings: "ScorerSettings") -> dict[str, Any]:
        """Return the given options whose values differ from those in `settings`."""
        return {
            name: value
            for name, value in vars(self).items()
            if value is not None and value != getattr(settings, name)
        }


@dataclass(frozen=True)
class ScorerSettings:
    """The complete configuration of a scorer. Graphs store the field names."""

    method: str
    model: str = ""
    """Empty until `Method.complete_settings` has filled in the default."""
    templates: Mapping[str, str] = field(default_factory=dict, repr=False)
    revision: str | None = None
    grammar: str = "rules"
    """`rules`, `off`, or the name of a sequence-to-sequence correction model."""
    masking: str = "word"
    typical_weight: float = 1.0
    """The source graph's median weight, by which each edge's source weight is divided."""
    round: int = 0
    """Incremented to give the same settings a new id, which makes every edge pending again."""
    coefficients: Mapping[str, Any] | None = field(default=None, repr=False)
    weight_file: str | None = None
    """The SHA-256 digest of a weight file. The graph stores a copy; see `weight_files`."""
    wording: int = 1
    """The version of the rules that verbalize a relation without a template."""
    abstains: bool = False
    """Whether an unknown relation or name gets a neutral plausibility."""
    verifies: bool = False
    """Whether the weight file's verifier also reads every English edge."""

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Parse the stored JSON `text`, keeping the id that it had when stored."""
        settings = cls(**json.loads(text))
        # Edges store this id, so it must not change when fields are added.
        vars(settings)["id"] = _compute_short_digest(text)
        return settings

    def to_json(self) -> str:
        """Return the canonical JSON from which `id` is computed."""
        fields = asdict(self)
        if self.wording == 1:  # omit the default, so that older scorers keep their ids
            del fields["wording"]
        for flag in ("abstains", "verifies"):
            if not fields[flag]:
                del fields[flag]
        return json.dumps(fields, sort_keys=True)

    @cached_property
    def id(self) -> str:
        """A short digest of the settings."""
        return _compute_short_digest(self.to_json())


@dataclass(frozen=True)
class DeviceConfig:
    """The device and precision of a model, which affect scores only through rounding."""

    device: str | None = None
    precision: str = "auto"
    remote_gpus: bool = False
    """Whether remote GPUs will do the scoring, so that the default model should suit a GPU."""
