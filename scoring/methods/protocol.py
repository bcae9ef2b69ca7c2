"""The protocols that a scoring method implements.

`Method` describes the method and imports no torch, so that `status` and the lookups can use it.
`ScoringModel` does the computation, and is loaded only to score or explain edges.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from lm4kg.core.arrays import Floats
from lm4kg.core.edges import Edges
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides, ScorerSettings


@dataclass(frozen=True)
class PreparedEdges[Inputs]:
    """A batch of edges, converted to model inputs."""

    sentence: Sequence[str | None]
    """Each edge's input sentence, or None if the model does not read whole sentences."""
    failure: Sequence[str | None]
    """Why the model cannot score each edge, or None where it can."""
    inputs: Inputs | None
    """The model inputs of the scorable edges, in order, or None if there are none."""


class WordProbability(NamedTuple):
    """A word of a sentence, and its probability when masked."""

    word: str
    probability: float


@dataclass(frozen=True)
class ScoreDetails:
    """The explanation of one edge's scores."""

    words: Sequence[WordProbability] = ()
    """The probability of each word of the sentence, given the other words."""
    factors: Mapping[str, float] = field(default_factory=dict)
    """Other inputs to the scores, keyed by a label for display."""


class ScoringModel[Inputs](Protocol):
    """A loaded model that scores edges."""

    def get_skip_reasons(self, edges: Edges) -> Sequence[str | None]:
        """Return why the method does not apply to each of `edges`, or None where it does."""

    def prepare_batch(self, edges: Edges) -> PreparedEdges[Inputs]:
        """Convert `edges` to model inputs. This runs concurrently with `score_batch`."""

    def score_batch(self, inputs: Inputs) -> Floats:
        """Return the scores of `inputs`, of shape [score, edge], ordered as `Method.scores`."""

    def explain_edges(self, edges: Edges) -> list[ScoreDetails]:
        """Return the details of each of `edges`, which must all be scorable."""


class Method(Protocol):
    """The description of a scoring method, and the factory of its model."""

    name: str
    scores: tuple[str, ...]
    """The edge properties that the method writes. Only the first is never NaN on a scored edge."""
    scheme: str
    """The name of the default scheme that converts its scores to weights."""

    def accepts_overrides(self, overrides: ScorerOverrides) -> bool:
        """Return whether the method supports the model and options in `overrides`."""

    def complete_settings(self, settings: ScorerSettings, hardware: DeviceConfig) -> ScorerSettings:
        """Return `settings` with the defaults for `hardware`, the revision and coefficients."""

    def is_outdated(self, settings: ScorerSettings) -> bool:
        """Return whether this release bundles other weights under the model name in `settings`."""

    def load_model(self, settings: ScorerSettings, hardware: DeviceConfig) -> ScoringModel[Any]:
        """Load the model of `settings` on `hardware`. Every command calls this, so cache it."""

    def get_primary_score(self, scores: Mapping[str, Floats]) -> Floats:
        """Return one number per edge from `scores`; higher is better."""
