"""Fitting of the query expansion coefficients, and cross-validated choice of its settings."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import expit

from lm4kg.core.arrays import Floats, Mask
from lm4kg.core.errors import InputError

Features = Mapping[str, float]

SEARCH_SUBSTITUTES = Path(__file__).with_name("search_substitutes.tsv")
"""Model-labelled: words of search queries, and which graph terms are useful expansions."""

_FOLDS = 5
_PENALTY = 1.0
_CLASSIFIER_PENALTY = 0.3
_TARGET_COVERAGE = 0.82  # before the offensive-term filter, which lowers it by a few points


class LabelledTerm(NamedTuple):
    """A candidate's features for both ranking stages, and its label."""

    by_graph: Features
    in_query: Features
    accepted: bool


@dataclass(frozen=True)
class ExpansionExample:
    """A word in one query, with its labelled candidates."""

    stem: str
    terms: Sequence[LabelledTerm]
    sets_threshold: bool
    """Whether the example counts toward the coverage that sets the threshold."""


class RankerFit(NamedTuple):
    """The coefficients of both ranking stages, and the acceptance threshold."""

    by_graph: dict[str, float]
    in_query: dict[str, float]
    threshold: float


def fit_logistic_regression(
    features: ArrayLike, labels: Mask, penalty: float, *, balanced: bool = False
) -> Floats:
    """Return the coefficients that predict `labels` from `features` under an L2 `penalty`.

    The last feature must be the constant 1, and is not penalized. `balanced` gives both classes the
    same total weight.
    """
    inputs = np.asarray(features, np.float64)
    weights = np.ones(len(labels))
    if balanced:
        weights = np.where(labels, 0.5 / labels.mean(), 0.5 / (1 - labels.mean()))
    penalties = np.append(np.full(inputs.shape[1] - 1, penalty), 0)

    def compute_loss(coefficients: Floats) -> tuple[float, Floats]:
        log_odds = inputs @ coefficients
        losses = np.logaddexp(0, log_odds) - labels * log_odds
        gradient = inputs.T @ (weights * (expit(log_odds) - labels)) + penalties * coefficients
        return float(weights @ losses + penalties @ coefficients**2 / 2), gradient

    return np.asarray(
        minimize(compute_loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x
    )


def fit_named_coefficients(
    examples: Sequence[tuple[Features, bool]], penalty: float = _PENALTY
) -> dict[str, float]:
    """Fit `examples` under an L2 `penalty`, and return each coefficient to two decimals.

    All examples must have the same features, including `intercept`.
    """
    if not examples:
        raise InputError("the graph has no candidates for these words; load ConceptNet first")
    names = sorted(examples[0][0], key=lambda name: name == "intercept")
    features = [[example[name] for name in names] for example, _ in examples]
    labels = np.array([label for _, label in examples])
    values = fit_logistic_regression(features, labels, penalty).round(2) + 0.0  # no -0.0
    return dict(zip(names, values.tolist(), strict=True))


def fit_ranker(examples: Sequence[ExpansionExample], shortlist_size: int) -> RankerFit:
    """Fit both ranking stages and the threshold to `examples`.

    The second stage is fitted on the first stage's top `shortlist_size` candidates. The threshold
    leaves at least one candidate for about four words in five.
    """
    by_graph = fit_named_coefficients([(t.by_graph, t.accepted) for e in examples for t in e.terms])
    shortlists = [
        sorted(example.terms, key=lambda term: -_compute_log_odds(by_graph, term.by_graph))[
            :shortlist_size
        ]
        for example in examples
    ]
    in_query = fit_named_coefficients(
        [(t.in_query, t.accepted) for terms in shortlists for t in terms]
    )
    best = [
        max((expit(_compute_log_odds(in_query, term.in_query)) for term in terms), default=0)
        for example, terms in zip(examples, shortlists, strict=True)
        if example.sets_threshold
    ]
    return RankerFit(
        by_graph, in_query, round(float(np.quantile(best or [0], 1 - _TARGET_COVERAGE)), 2)
    )


def _compute_log_odds(coefficients: Features, features: Features) -> float:
    return sum(value * features[name] for name, value in coefficients.items())


def fit_held_out_rankers(
    stems: Sequence[str], examples: Sequence[ExpansionExample], shortlist_size: int
) -> list[RankerFit]:
    """Return, for each of `stems`, a ranker fitted to the `examples` outside that stem's fold.

    There are five folds. `shortlist_size` is passed to `fit_ranker`.
    """

    def get_fold(stem: str) -> int:
        return crc32(stem.encode()) % _FOLDS

    fits = {
        fold: fit_ranker(
            [example for example in examples if get_fold(example.stem) != fold], shortlist_size
        )
        for fold in set(map(get_fold, stems))
    }
    return [fits[get_fold(stem)] for stem in stems]


def fit_classifier(
    vectors: ArrayLike,
    labels: Sequence[str],
    positive_labels: Collection[str],
    ignored_labels: Collection[str],
) -> NDArray[np.float32]:
    """Return the weights and then the intercept of a linear classifier of `vectors`.

    A row is positive if its entry in `labels` is in `positive_labels`, ignored if it is in
    `ignored_labels`, and negative otherwise.
    """
    features = np.pad(np.asarray(vectors), ((0, 0), (0, 1)), constant_values=1)
    used, targets = ~np.isin(labels, list(ignored_labels)), np.isin(labels, list(positive_labels))
    fitted = fit_logistic_regression(
        features[used], targets[used], _CLASSIFIER_PENALTY, balanced=True
    )
    return fitted.astype(np.float32)


def select_best_setting[Setting](
    scores: Mapping[Setting, Mapping[str, float]], held_out: str = ""
) -> Setting:
    """Return the setting with the highest geometric mean of `scores`, which are by collection.

    The collection named `held_out` is excluded from the mean.
    """

    def multiply_scores(setting: Setting) -> float:
        values = [value for name, value in scores[setting].items() if name != held_out]
        return float(np.prod(values))

    return max(scores, key=multiply_scores)
