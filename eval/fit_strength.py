"""Fitting of the strength network to free-association responses."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from lm4kg.core.arrays import Floats
from lm4kg.core.terms import get_term
from lm4kg.eval.fit_plausibility import FOLD_COUNT
from lm4kg.eval.metrics import compute_ndcg
from lm4kg.scoring.methods.association.heads import (
    build_strength_features,
    compute_share_log_odds,
    standardize_features,
)
from lm4kg.scoring.methods.association.masked_lm import MaskedLmFeatures

_HIDDEN_UNITS = 12
_WEIGHT_DECAY = 4e-3
_MIN_EDGES_PER_RELATION = 60


def fit_strength(
    lm_features: MaskedLmFeatures,
    log_odds: Floats,
    shares: Mapping[str, Mapping[str, float]],
    cues: Sequence[str],
) -> tuple[dict[str, Any], Floats]:
    """Return the strength network's coefficients, and each cue's out-of-fold nDCG@10.

    Args:
        lm_features: The language model's outputs for the edges of `cues`.
        log_odds: The plausibility of those edges, as log odds.
        shares: For each cue, the share of people who gave each response.
        cues: The cues to fit on.
    """
    counts = Counter(lm_features.edges.relation)
    relations = sorted(name for name, n in counts.items() if n >= _MIN_EDGES_PER_RELATION)
    starts, ends = (
        [get_term(uri) for uri in side] for side in (lm_features.edges.start, lm_features.edges.end)
    )
    cue_index = {cue: index for index, cue in enumerate(cues)}
    directed = list(zip(starts + ends, ends + starts, strict=True))
    used = np.array([cue in cue_index for cue, _ in directed])
    pairs: dict[tuple[str, str], int] = {}
    pair = torch.tensor([pairs.setdefault(p, len(pairs)) for p in directed if p[0] in cue_index])
    cue_of_pair = torch.tensor([cue_index[cue] for cue, _ in pairs])
    gain = torch.tensor([shares[cue].get(other, 0.0) for cue, other in pairs])

    raw = np.concatenate(build_strength_features(lm_features, log_odds, relations, 1.0))[used]
    is_indicator = np.isin(raw, (0, 1)).all(0)
    fit = {
        "relations": relations,
        "mean": raw.mean(0),
        "deviation": np.where(is_indicator, 1, raw.std(0)),
    }
    features = torch.tensor(standardize_features(raw, fit), dtype=torch.float32)
    plausibility = torch.tensor(np.tile(log_odds, 2)[used], dtype=torch.float32).sigmoid()

    def pool_strengths(network: Mapping[str, torch.Tensor]) -> torch.Tensor:
        strength = plausibility * compute_share_log_odds(features, network).sigmoid()
        return torch.full_like(gain, 1e-12).index_add(0, pair, strength)

    def train_network(training_mask: torch.Tensor) -> dict[str, torch.Tensor]:
        network = _initialize_network(features.shape[1])
        optimizer = torch.optim.LBFGS(network.values(), max_iter=100, line_search_fn="strong_wolfe")

        def compute_loss() -> torch.Tensor:
            # Cross-entropy over a cue's neighbours fits the order; a Poisson term fits the scale.
            optimizer.zero_grad()
            strength = pool_strengths(network)
            cue_total = torch.zeros(len(cues)).index_add(0, cue_of_pair, strength)[cue_of_pair]
            pair_loss = strength - gain * (strength.log() + (strength / cue_total).log())
            penalty = sum(
                network[name].square().sum() for name in ("hidden", "output", "hidden_bias")
            )
            penalty = penalty + network["linear"].square().sum() / 20
            total: torch.Tensor = (
                pair_loss[training_mask].sum() / gain[training_mask].sum() + _WEIGHT_DECAY * penalty
            )
            total.backward()
            return total

        optimizer.step(compute_loss)
        return {name: values.detach() for name, values in network.items()}

    held_out = torch.zeros_like(gain)
    for fold in range(FOLD_COUNT):
        fold_mask = cue_of_pair % FOLD_COUNT == fold
        held_out[fold_mask] = pool_strengths(train_network(~fold_mask))[fold_mask]
    cue_masks = [cue_of_pair == index for index in range(len(cues))]
    ndcg_per_cue = np.array(
        [compute_ndcg(gain[rows].numpy(), held_out[rows].numpy()) for rows in cue_masks]
    )
    network = {name: values.numpy() for name, values in train_network(cue_of_pair >= 0).items()}
    return fit | {"network": network}, ndcg_per_cue


def _initialize_network(feature_count: int) -> dict[str, torch.Tensor]:
    generator = torch.Generator().manual_seed(0)
    network = {
        "linear": torch.zeros(feature_count),
        "bias": torch.tensor(-6.0),
        "hidden": torch.randn(feature_count, _HIDDEN_UNITS, generator=generator) / 10,
        "hidden_bias": torch.zeros(_HIDDEN_UNITS),
        "output": torch.randn(_HIDDEN_UNITS, generator=generator) / 10,
    }
    return {name: values.requires_grad_() for name, values in network.items()}
