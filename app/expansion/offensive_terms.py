"""The filter for offensive expansions. It rejects a term when the classification is uncertain.

Terms that `offensive_lexicon` does not label are classified from their embeddings, by logistic
regressions fitted to its labels.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from lm4kg.core.offensive_lexicon import get_label
from lm4kg.expansion.encoder import Embeddings, get_encoder

_DATA_DIRECTORY = Path(__file__).with_name("data")

# For each classifier: its positive labels, and the labels that are excluded from its training.
CLASSIFIER_LABELS = {
    "rude": ({"slur", "rude"}, {"group"}),
    "group": ({"group"}, {"slur", "rude"}),
    "person": ({"person"}, {"slur", "rude", "group"}),
}

# Probability thresholds. The classifiers use balanced class weights, so 0.5 is weak evidence.
_POSSIBLE, _LIKELY, _VERY_LIKELY, _NEAR_CERTAIN = 0.5, 0.8, 0.9, 0.97


@dataclass(frozen=True)
class TermClassification:
    """The class probabilities of one term; they are 0 or 1 if it has a label."""

    is_slur: bool
    """Whether it is labelled as a slur or an obscenity in its usual sense."""
    is_labelled: bool
    rude: float
    """The probability that it is insulting in some sense."""
    group: float
    """The probability that it denotes people by race, origin, religion, sex, sexuality, age,
    health or body."""
    person: float
    """The probability that it denotes a person in another way, such as by occupation."""

    @property
    def denotes_group(self) -> bool:
        """Whether the term probably denotes a demographic group."""
        return self.group >= _LIKELY

    @property
    def denotes_people(self) -> bool:
        """Whether the term probably denotes a group or a person."""
        return max(self.group, self.person) >= _LIKELY


def can_substitute_term(
    original: TermClassification, term: TermClassification, query: Sequence[TermClassification]
) -> bool:
    """Return whether `term`, from the graph, may substitute for `original` in `query`."""
    if original.is_slur or original.rude >= _NEAR_CERTAIN or original.denotes_group:
        return False
    if term.is_slur or term.denotes_group:
        return False
    if original.denotes_people or original.group >= _POSSIBLE:
        # Require a label: the name of an object or animal is an insult when applied to people.
        return term.is_labelled and (
            term.person == 1 if original.denotes_people else term.rude == 0
        )
    if term.denotes_people and original.person < _POSSIBLE:
        return False
    mentions_people = any(word.denotes_people for word in (term, *query))
    return term.rude < (_POSSIBLE if mentions_people else _VERY_LIKELY)


def can_add_term(term: TermClassification, query: Sequence[TermClassification]) -> bool:
    """Return whether `term`, from the user's documents, may be added to `query`.

    Words such as `creep` and `fatty` are assumed to have their neutral senses there. A term that
    denotes a group is added only to a query about a group, and a possible insult never is.
    """
    if term.is_slur:
        return False
    if any(word.denotes_group for word in query):
        return term.rude < _POSSIBLE
    return not term.denotes_group and (term.is_labelled or term.rude < _NEAR_CERTAIN)


def classify_terms(
    terms: Sequence[str], encode: Callable[[Sequence[str]], Embeddings] | None = None
) -> list[TermClassification]:
    """Classify `terms` by their labels, or else by their embeddings from `encode`."""
    labels = list(map(get_label, terms))
    unlabelled = [index for index, label in enumerate(labels) if label is None]
    vectors = (encode or get_encoder().encode_texts)([terms[index] for index in unlabelled])
    probabilities = {}
    for name, weights in _load_classifiers().items():
        positive_labels, _ = CLASSIFIER_LABELS[name]
        probabilities[name] = np.array([float(label in positive_labels) for label in labels])
        probabilities[name][unlabelled] = 1 / (1 + np.exp(-(vectors @ weights[:-1] + weights[-1])))
    return [
        TermClassification(
            is_slur=label == "slur",
            is_labelled=label is not None,
            **{name: float(values[index]) for name, values in probabilities.items()},
        )
        for index, label in enumerate(labels)
    ]


@cache
def _load_classifiers() -> dict[str, Embeddings]:
    """Return the weights of each classifier, intercept last, from `lm4kg eval fit-register`."""
    return load_file(_DATA_DIRECTORY / "register.safetensors")
