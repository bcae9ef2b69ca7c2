"""Metrics for binary classification."""

import numpy as np
from scipy.stats import rankdata

from lm4kg.core.arrays import Floats, Mask

_BIN_COUNT = 10


def compute_auc(labels: Mask, scores: Floats) -> float:
    """Return the area under the ROC curve of `scores`, or NaN if all `labels` are equal."""
    positive_count, negative_count = int(labels.sum()), int((~labels).sum())
    if not (positive_count and negative_count):
        return float("nan")
    return float(
        (rankdata(scores)[labels].sum() - positive_count * (positive_count + 1) / 2)
        / (positive_count * negative_count)
    )


def compute_calibration_error(labels: Mask, probabilities: Floats) -> float:
    """Return the expected calibration error of `probabilities` against `labels`, over ten bins.

    The two classes are weighted equally, as they are when plausibility is calibrated.
    """
    bins = np.minimum(probabilities * _BIN_COUNT, _BIN_COUNT - 1).astype(int)
    bin_errors = np.bincount(bins, compute_balanced_weights(labels) * (labels - probabilities))
    return float(np.abs(bin_errors).sum() / len(labels))


def compute_balanced_weights(labels: Mask) -> Floats:
    """Return sample weights with mean 1 that give both classes of `labels` equal total weight."""
    weights: Floats = 0.5 / np.where(labels, labels.mean(), 1 - labels.mean())
    return weights
