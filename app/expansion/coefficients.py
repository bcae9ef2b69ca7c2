"""The fitted coefficients of query expansion, as printed by `lm4kg eval fit-expansion`."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Ranker:
    """Logistic regression coefficients for the features in `substitutes.py`, by feature name."""

    by_graph: Mapping[str, float]
    """The model that uses graph features only."""
    in_query: Mapping[str, float]
    """The model that also uses the context features."""
    threshold: float
    """The minimum acceptance probability of a returned term."""


@dataclass(frozen=True)
class Nearness:
    """The coefficients that turn the words of a query's nearest documents into boosts."""

    slope: float
    """The boost of a new term, per unit of its share times its similarity to the query."""
    threshold: float
    """The minimum boost of a new term."""
    typed_slope: float
    """The weight that a query word gains if all of the documents have it."""


RANKER = Ranker(
    by_graph={
        "synonym": 0.67,
        "similar": 0.67,
        "related_to_term": 0.93,
        "related_to_word": 0.73,
        "relative_weight": 0.96,
        "scored": -0.94,
        "plausibility": 1.73,
        "phrase": -0.95,
        "broader": -0.23,
        "word_degree": 0.1,
        "term_degree": -0.03,
        "choices": -0.68,
        "by_lemma": 0.35,
        "intercept": -2.29,
    },
    in_query={
        "synonym": 0.61,
        "similar": 0.6,
        "related_to_term": 0.75,
        "related_to_word": 0.59,
        "relative_weight": 0.52,
        "scored": -0.17,
        "plausibility": 0.4,
        "phrase": -1.33,
        "broader": -0.16,
        "word_degree": -0.07,
        "term_degree": -0.16,
        "choices": -0.78,
        "by_lemma": 0.25,
        "fit": 5.02,
        "cohesion": 2.08,
        "alone": 0.03,
        "keywords": -1.27,
        "other_part_of_speech": -0.96,
        "shared_parts_of_speech": 0.37,
        "same_opening": -0.99,
        "not_in_dictionary": -0.35,
        "intercept": -1.41,
    },
    threshold=0.22,
)

NEARNESS = Nearness(slope=2.0, threshold=0.25, typed_slope=1.0)
