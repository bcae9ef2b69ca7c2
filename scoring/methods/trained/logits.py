"""How the networks' logits combine into a plausibility.

    logit = scale * (statement + pair_weight * pair + 3 affirmed) + bias

A network that does not read a triple contributes 0. The scale and bias are fitted on held-back
examples. A verifier's logit, and then the structure network's, are each blended in linearly.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

ENGLISH_PAIR, ENGLISH_STATEMENT, NON_ENGLISH = range(3)

AFFIRMED_WEIGHT = 3.0
# Nonsense is false too, so a false statement does not make its negation a certain edge.
_MAX_NEGATION_LOGIT = math.log(0.75 / 0.25)
# The pair network is overconfident on rare words, so alone it gives no less than this.
_MIN_PAIR_LOGIT = -3.0
_PRIOR_LOGIT = math.log(0.75 / 0.25)  # a softened logit is moved halfway to this


@dataclass(frozen=True)
class Blend:
    """A further model's logits, which are NaN where it has none, and their fitted weights."""

    logits: Tensor
    weights: Tensor
    """The weight of the logits so far, the weight of these, and a bias."""

    def apply(self, logits: Tensor) -> Tensor:
        """Return `logits` blended with this model's."""
        own_weight, other_weight, bias = self.weights.to(logits.device)
        blended = own_weight * logits + other_weight * self.logits.nan_to_num() + bias
        return torch.where(self.logits.isnan(), logits, blended)


@dataclass(frozen=True)
class ComponentLogits:
    """Each network's logits for the positive form of each triple."""

    group: Tensor
    """The row of the calibration that applies."""
    pair: Tensor
    pair_weight: Tensor
    statement: Tensor
    affirmed: Tensor
    negated: Tensor
    softened: Tensor
    verifier: Blend | None = None
    structure: Blend | None = None

    def combine(self, calibration: Tensor) -> Tensor:
        """Return the logit that each triple is true, under the table `calibration`."""
        scale, bias = calibration[self.group].T
        total = self.statement + self.pair_weight * self.pair + AFFIRMED_WEIGHT * self.affirmed
        logits = scale * total + bias
        bounded = _MIN_PAIR_LOGIT * torch.tanh(logits / _MIN_PAIR_LOGIT)
        logits = torch.where((self.group != ENGLISH_STATEMENT) & (logits < 0), bounded, logits)
        for blend in filter(None, (self.verifier, self.structure)):
            logits = blend.apply(logits)
        logits = torch.where(self.negated, -logits, logits)
        logits = torch.where(self.softened, (logits + _PRIOR_LOGIT) / 2, logits)
        return torch.where(self.negated, logits.clamp(max=_MAX_NEGATION_LOGIT), logits)
