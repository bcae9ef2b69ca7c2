"""Fitting of the plausibility heads, one per relation category."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from lm4kg.core.arrays import Floats
from lm4kg.core.edges import Edge
from lm4kg.core.terms import CONCEPTNET_RELATIONS
from lm4kg.scoring.methods.association.heads import (
    RELATION_CATEGORIES,
    build_plausibility_features,
    categorize_relation,
    standardize_features,
)
from lm4kg.scoring.methods.association.masked_lm import MaskedLmFeatures

FOLD_COUNT = 5
_RIDGE_PENALTY = 1.0
_MAX_EXAMPLES_BY_RELATION = {"RelatedTo": 700, "Synonym": 250, "Desires": 400, "NotDesires": 400}
_DEFAULT_MAX_EXAMPLES = 120


class PlausibilityExample(NamedTuple):
    """An edge with its label and cross-validation fold."""

    edge: Edge
    label: bool
    fold: int


def build_examples(
    labelled: Sequence[tuple[Edge, bool]], graph: Sequence[Edge]
) -> list[PlausibilityExample]:
    """Return the `labelled` triples, followed by examples of the categories that they lack.

    Facts are trained on `labelled` alone. Lexical relations are trained on edges of `graph` against
    corrupted edges. Negations are trained on those of `graph`, and on facts with their relation
    negated and their label inverted. Edges between a labelled pair of terms are excluded.
    """
    rng = random.Random(0)
    # The files list corrupted triples in the order of their originals, so each pair shares a fold.
    counters = {True: count(), False: count()}
    examples = [
        PlausibilityExample(edge, label, next(counters[label]) % FOLD_COUNT)
        for edge, label in labelled
    ]
    facts = examples.copy()
    pairs = {frozenset(edge[1:3]) for edge, _ in labelled}
    by_relation = defaultdict(list)
    for edge in graph:
        if edge.start != edge.end and frozenset(edge[1:3]) not in pairs:
            by_relation[edge.relation].append(edge)
    for relation, edges in sorted(by_relation.items()):
        max_count = _MAX_EXAMPLES_BY_RELATION.get(relation, _DEFAULT_MAX_EXAMPLES)
        sampled = [
            PlausibilityExample(edge, True, index % FOLD_COUNT)
            for index, edge in enumerate(rng.sample(edges, min(max_count, len(edges))))
        ]
        if relation == "Desires":  # nearly all of the graph's negations are NotDesires
            facts += sampled
        if categorize_relation(relation) != "fact":
            examples += sampled
        if categorize_relation(relation) == "lexical":
            examples += [
                PlausibilityExample(example.edge._replace(end=other.edge.end), False, example.fold)
                for example, other in zip(
                    sampled, sampled[FOLD_COUNT:] + sampled[:FOLD_COUNT], strict=True
                )
                if example.edge.end != other.edge.end
            ]
    return examples + [
        PlausibilityExample(edge._replace(relation=negation), not label, fold)
        for edge, label, fold in facts
        if (negation := f"Not{edge.relation}") in CONCEPTNET_RELATIONS
    ]


def fit_plausibility(
    lm_features: MaskedLmFeatures, examples: Sequence[PlausibilityExample], *, probe: bool
) -> tuple[dict[str, Any], Floats]:
    """Return the heads fitted to `examples`, and each example's out-of-fold log odds.

    `lm_features` has one row per example. With `probe`, the heads also use its hidden states.
    """
    features, states = build_plausibility_features(lm_features), lm_features.states.cpu().numpy()
    categories = np.array([categorize_relation(example.edge.relation) for example in examples])
    labels, folds = np.array([e.label for e in examples]), np.array([e.fold for e in examples])
    heads, log_odds = {}, np.zeros(len(examples))
    for category in RELATION_CATEGORIES:
        rows = categories == category
        hidden = states[rows].astype(float) if probe else None
        heads[category], log_odds[rows] = _fit_head(
            features[rows], hidden, labels[rows], folds[rows]
        )
    return heads, log_odds


def _fit_head(
    features: Floats, states: Floats | None, labels: NDArray[np.bool_], folds: NDArray[np.int64]
) -> tuple[dict[str, Any], Floats]:
    """Fit dual ridge regression to `labels`, then Platt-scale its out-of-fold predictions."""
    head: dict[str, Any] = {"mean": features.mean(0), "deviation": features.std(0)}
    design_matrix = standardize_features(features, head)
    if states is not None:
        # Scale the hidden states so that their total variance equals that of one other feature.
        mean, scale = states.mean(0), states.std(0) * np.sqrt(states.shape[1])
        design_matrix = np.hstack([design_matrix, (states - mean) / scale])
    kernel, target = design_matrix @ design_matrix.T, labels - labels.mean()

    def solve_dual(rows: NDArray[np.bool_]) -> Floats:
        regularised = kernel[rows][:, rows] + _RIDGE_PENALTY * np.eye(int(rows.sum()))
        return np.asarray(np.linalg.solve(regularised, target[rows]), float)

    held_out = np.zeros(len(labels))
    for fold in range(FOLD_COUNT):
        held_out[folds == fold] = kernel[folds == fold][:, folds != fold] @ solve_dual(
            folds != fold
        )
    sign = np.where(labels, -1, 1)

    def compute_log_loss(parameters: Floats) -> float:
        return float(np.logaddexp(0, sign * (parameters[0] * held_out + parameters[1])).mean())

    slope, bias = minimize(compute_log_loss, np.array([1.0, 0.0])).x
    weights = slope * design_matrix.T @ solve_dual(folds >= 0)
    head |= {"weights": weights[: features.shape[1]], "bias": bias}
    if states is not None:
        head["probe"] = weights[features.shape[1] :] / scale
        head["bias"] -= head["probe"] @ mean
    return head, slope * held_out + bias
