"""The options and the report of a training run. This module does not import torch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lm4kg.core.errors import InputError
from lm4kg.scoring.settings import STATEMENT_ENCODER, TERM_ENCODER

# For each cue, the share of people who gave each response.
type AssociationShares = Mapping[str, Mapping[str, float]]


class GradedEdge(NamedTuple):
    """An edge between two concept URIs, with a label."""

    relation: str
    start: str
    end: str
    grade: int
    """0 is unrelated, 1 related but wrong, 2 true but weak, and 3 true and typical."""


@dataclass(frozen=True)
class TrainingOptions:
    """What to train, and on which data besides the graph."""

    base: str | None = None
    """The weights to start from. The default is the shipped scorer."""
    from_scratch: bool = False
    term_encoder: str = TERM_ENCODER
    statement_encoder: str = STATEMENT_ENCODER
    labels: Sequence[GradedEdge] = field(default=(), repr=False)
    word_vectors: bool = False
    """Whether to distil the term encoder into static vectors for English terms."""
    verifier: str | None = None
    """An instruction-tuned T5 model, for which a head is fitted on `labels`."""
    associations: AssociationShares = field(default_factory=dict, repr=False)
    """The associations that strength is fitted to."""
    excluded: Sequence[tuple[str, str]] = field(default=(), repr=False)
    """The pairs of terms that no example may join."""
    reserve_fifth: bool = False
    """Whether to also exclude the pairs whose checksum is divisible by five."""
    structure: bool = False
    """Whether to keep the graph in the file, and score an edge by the other edges too."""
    epochs: float = 2.5
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.epochs < math.inf:
            raise InputError(f"epochs must be above 0, got {self.epochs}")
        if self.seed < 0:
            raise InputError(f"seed must be 0 or more, got {self.seed}")
        if self.from_scratch and self.base:
            raise InputError(f"give --base ({self.base}) or --from-scratch, not both")
        if self.from_scratch and not self.associations:
            raise InputError("--from-scratch needs --associations, to fit strength to")
        if self.verifier and not self.labels:
            raise InputError(f"--verifier {self.verifier} needs --labels, to fit its head to")


@dataclass(frozen=True)
class TrainingReport:
    """The quality of a trained scorer, on the graph's held-back edges."""

    edges: int
    """The number of edges that were trained on."""
    held_back: int
    corrections: int
    """The number of pins and rejections among the examples."""
    auc_before: float | None
    """The `auc` of the starting weights, or None from scratch."""
    auc: float
    """The AUC of held-back edges against negative examples made from them."""
    calibration_error: float
    """On those, the mean gap between plausibility and the share that is true, over ten bins."""
    plausibility_seen: float
    plausibility_held_back: float
    """A value far below `plausibility_seen` shows that the model has memorized the graph."""
    plausibility_near_misses: float
