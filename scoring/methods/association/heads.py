"""The fitted heads that map masked-LM features to plausibility and two strengths.

Plausibility is a logistic model of the log-probabilities and hidden states, and uses no graph
structure. A strength is the plausibility times a small network's estimate of the share of people
who respond with one term when cued with the other. `python -m lm4kg.eval.fit` fits the
coefficients.
"""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from scipy.special import expit

from lm4kg.core.arrays import Floats
from lm4kg.core.terms import SYMMETRIC_RELATIONS, get_conceptnet_spelling, is_negation
from lm4kg.scoring.methods.association.masked_lm import MaskedLmFeatures
from lm4kg.scoring.settings import DATA, ScorerSettings

Coefficients = Mapping[str, Any]

RELATION_CATEGORIES = ("fact", "lexical", "negative")
_LEXICAL = SYMMETRIC_RELATIONS - {"LocatedNear"} | {
    *("DerivedFrom", "EtymologicallyDerivedFrom", "FormOf", "HasContext", "MannerOf", "Entails")
}

# Standardized features are clipped, or a 300-word term would dominate all others.
_MAX_Z_SCORE = 4.0


def get_coefficients_filename(model: str) -> str:
    """Return the name of the JSON file with the coefficients of `model`."""
    return f"{model.rpartition('/')[2]}.json"


def read_coefficients(model: str) -> Coefficients:
    """Return the coefficients fitted for `model`, over defaults that need no hidden states."""
    general: dict[str, Any] = json.loads((DATA / "any-model.json").read_text())
    if (path := DATA / get_coefficients_filename(model)).is_file():
        fitted: dict[str, Any] = json.loads(path.read_text())
        if model in (fitted.get("model"), path.stem):  # not another publisher's model of that name
            return general | fitted
    return general


@lru_cache(maxsize=4096)
def categorize_relation(relation: str) -> str:
    """Return the category of `relation`, which selects its plausibility head.

    A masked language model nearly ignores "not", so a negation needs a head of its own: features
    that support a fact count against its negation.
    """
    if is_negation(relation):
        return "negative"
    return "lexical" if get_conceptnet_spelling(relation) in _LEXICAL else "fact"


def build_plausibility_features(lm_features: MaskedLmFeatures) -> Floats:
    """Return the plausibility heads' inputs from `lm_features`, of shape [edge, feature]."""
    conditional = lm_features.conditional
    prior = lm_features.prior
    token_counts = lm_features.term_features[::-1, :, 2]
    gain_per_token = (conditional - prior) / token_counts
    return np.vstack([*conditional, *prior, *gain_per_token, token_counts]).T


def build_strength_features(
    lm_features: MaskedLmFeatures, log_odds: Floats, relations: Sequence[str], typical_weight: float
) -> Floats:
    """Return the strength network's inputs, of shape [direction, edge, feature].

    Args:
        lm_features: The language model's outputs.
        log_odds: Each edge's plausibility, as log odds.
        relations: The relations that have an indicator feature.
        typical_weight: The divisor of the source weights.
    """
    names, relation = np.unique(lm_features.edges.relation, return_inverse=True)
    names = np.array([get_conceptnet_spelling(name) for name in names])
    is_relation = (names[:, None] == np.array(relations))[relation]
    symmetric = np.isin(names, list(SYMMETRIC_RELATIONS))[relation, None]
    log_source_weight = np.log(
        np.clip(np.array(lm_features.edges.source_weight) / typical_weight, 0.05, 50)
    )
    return np.stack(
        [
            np.column_stack(
                [
                    *lm_features.conditional[:, direction],
                    *lm_features.prior[:, direction],
                    *lm_features.conditional[:, 1 - direction],
                    *lm_features.prior[:, 1 - direction],
                    lm_features.term_features[direction],
                    lm_features.term_features[1 - direction],
                    log_odds,
                    log_source_weight,
                    is_relation & (symmetric | (direction == 0)),
                    is_relation & ~symmetric & (direction == 1),
                ]
            )
            for direction in (0, 1)
        ]
    )


def standardize_features(features: Floats, fit: Coefficients) -> Floats:
    """Return the clipped z-scores of `features`, with the mean and deviation in `fit`."""
    scaled: Floats = (features - np.array(fit["mean"])) / np.array(fit["deviation"])
    return scaled.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)


def compute_plausibility_log_odds(lm_features: MaskedLmFeatures, heads: Coefficients) -> Floats:
    """Return each edge's log odds from `lm_features`, using its category's entry in `heads`."""
    features = build_plausibility_features(lm_features)
    categories = np.array(
        [categorize_relation(relation) for relation in lm_features.edges.relation]
    )
    log_odds = np.zeros(len(categories))
    for category, head in heads.items():
        head_log_odds = (
            standardize_features(features, head) @ np.array(head["weights"]) + head["bias"]
        )
        if "probe" in head:
            probe = lm_features.states.new_tensor(head["probe"])
            head_log_odds += (lm_features.states @ probe).cpu().numpy()
        log_odds[categories == category] = head_log_odds[categories == category]
    return log_odds


def compute_share_log_odds(
    features: torch.Tensor, network: Mapping[str, torch.Tensor]
) -> torch.Tensor:
    """Apply `network`, a linear model plus one hidden layer, to `features`.

    This is written in torch because the fit differentiates through it.
    """
    hidden = torch.tanh(features @ network["hidden"] + network["hidden_bias"])
    return features @ network["linear"] + hidden @ network["output"] + network["bias"]


def compute_scores(lm_features: MaskedLmFeatures, settings: ScorerSettings) -> Floats:
    """Return rows of plausibility, strength from the start, and strength from the end.

    The coefficients in `settings` are applied to `lm_features`.
    """
    coefficients = settings.coefficients or {}
    log_odds = compute_plausibility_log_odds(lm_features, coefficients["plausibility"])
    fit = coefficients["strength"]
    features = build_strength_features(
        lm_features, log_odds, fit["relations"], settings.typical_weight
    )
    network = {name: torch.tensor(v, dtype=torch.float64) for name, v in fit["network"].items()}
    share = (
        compute_share_log_odds(torch.from_numpy(standardize_features(features, fit)), network)
        .sigmoid()
        .numpy()
    )
    plausibility = expit(log_odds)
    return np.vstack(
        [plausibility, plausibility * np.where(lm_features.swapped, share[::-1], share)]
    )
