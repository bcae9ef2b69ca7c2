"""Measures how well a scorer tells true triples from false ones."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lm4kg.core.arrays import Floats, Mask
from lm4kg.core.edges import Edge
from lm4kg.core.errors import InputError
from lm4kg.core.metrics import compute_auc, compute_calibration_error
from lm4kg.eval.metrics import bootstrap_metric
from lm4kg.scoring.scorer import Scorer

_REVIEW_SHARE = 0.02


def evaluate_plausibility(
    scorer: Scorer, triples: Sequence[tuple[Edge, bool]], *, progress: bool = False
) -> dict[str, Any]:
    """Return the metrics of `scorer` on `triples`, and under `kinds` those for each `kind`."""
    labels = np.array([true for _, true in triples], bool)
    _require_both_labels(labels, "the files need")
    columns = [json.loads(edge.provenance or "{}").get("columns", {}) for edge, _ in triples]
    kinds = np.array([row.get("kind", "") for row in columns])
    rows_by_kind = {kind: kinds == kind for kind in sorted(set(kinds.tolist()) - {""})}
    for kind, rows in rows_by_kind.items():
        _require_both_labels(labels[rows], f"the kind {kind!r} needs")
    is_typical = labels & [row.get("grade", "3") == "3" for row in columns]
    scores = scorer.score_edges([edge for edge, _ in triples], progress=progress)
    headline, is_probability = scorer.method.get_primary_score(scores), "plausibility" in scores
    by_kind = {
        kind: _compute_metrics(labels[rows], is_typical[rows], headline[rows], is_probability)
        for kind, rows in rows_by_kind.items()
    }
    overall = _compute_metrics(labels, is_typical, headline, is_probability)
    return overall | ({"kinds": by_kind} if by_kind else {})


def _require_both_labels(labels: Mask, subject: str) -> None:
    if labels.all() or not labels.any():
        raise InputError(f"{subject} both true triples (1) and false ones (0)")


def _compute_metrics(
    labels: Mask, is_typical: Mask, scores: Floats, is_probability: bool
) -> dict[str, Any]:
    """Compute the metrics, counting a triple that has no score as the least plausible."""
    unscored = np.isnan(scores)
    scores = np.where(unscored, 0 if is_probability else -np.inf, scores)
    lowest = np.argsort(scores, kind="stable")[: math.ceil(_REVIEW_SHARE * len(scores))]

    def get_doubted_share(rows: Mask) -> float | None:
        return float((scores[rows] < 0.5).mean()) if is_probability and rows.any() else None

    auc = bootstrap_metric("auc", lambda rows: compute_auc(labels[rows], scores[rows]), len(labels))
    return auc | {
        "false_in_lowest_2%": float((~labels[lowest]).mean()),
        "true_doubted": get_doubted_share(is_typical),
        "false_doubted": get_doubted_share(~labels),
        "unscored": int(unscored.sum()),
        "calibration_error": compute_calibration_error(labels, scores) if is_probability else None,
    }
