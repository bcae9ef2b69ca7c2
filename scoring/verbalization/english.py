"""Verbalization of a single edge for display. Importable without torch."""

import re
from functools import cache

from lm4kg.core.terms import ENGLISH_PREFIX
from lm4kg.scoring.verbalization.grammar import lemmatize_gerund
from lm4kg.scoring.verbalization.sentences import Sentence, Verbalizer
from lm4kg.scoring.verbalization.templates import read_builtin_templates

# The templates of these relations need an infinitive, where ConceptNet often has a gerund such as
# "waking up".
_VERB_START_RELATIONS = frozenset(
    {"HasPrerequisite", "MotivatedByGoal", "HasSubevent", "HasFirstSubevent", "HasLastSubevent"}
)
_VERB_END_RELATIONS = frozenset(
    {"CapableOf", "NotCapableOf", "HasSubevent", "HasFirstSubevent", "HasLastSubevent"}
)


@cache
def _get_verbalizer() -> Verbalizer:
    return Verbalizer(read_builtin_templates(), capitalize=True)


def verbalize(relation: str, start: str, end: str) -> str:
    """Return the edge of `relation` from the URI `start` to the URI `end` as a sentence.

    For example, `verbalize("WORKS_AT", "/c/en/Tim_Cook", "/c/en/Apple")` returns "Tim Cook works at
    Apple."
    """
    return build_sentence(relation, start, end).text


def build_sentence(relation: str, start: str, end: str) -> Sentence:
    """Return the result of `verbalize` for `relation`, `start` and `end`, with its term spans."""
    start = _convert_gerund_to_infinitive(start) if relation in _VERB_START_RELATIONS else start
    end = _convert_gerund_to_infinitive(end) if relation in _VERB_END_RELATIONS else end
    return _get_verbalizer().verbalize_edge(relation, start, end)


def _convert_gerund_to_infinitive(uri: str) -> str:
    return re.sub(
        f"(?<=^{ENGLISH_PREFIX})[a-z]+ing(?![^_/])", lambda word: lemmatize_gerund(word[0]), uri
    )
