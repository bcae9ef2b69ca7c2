"""The lexical features of an edge and a premise, which the entailment model is weak at."""

from collections.abc import Sequence

from rapidfuzz import fuzz, process

from lm4kg.scoring.support.selection import EdgeWords
from lm4kg.scoring.support.words import extract_words

# What an extractor writes when it has no value, or copies from its schema.
_PLACEHOLDERS = frozenset(
    extract_words(
        "unknown none null n/a na nil unspecified specified not mentioned available given string "
        "number date year value entity thing object subject person people place location country "
        "city state organization organisation company name type event product"
    )
)
_RELATED = frozenset(extract_words("related to"))
_MIN_SIMILARITY = 80


def _compute_match(word: str, premise: Sequence[str]) -> float:
    """Return how well `word` matches a word of `premise`. A number must match exactly."""
    if word in premise:
        return 1.0
    if word[0].isdigit():
        return 0.0
    match = process.extractOne(word, premise, scorer=fuzz.ratio, score_cutoff=_MIN_SIMILARITY)
    return match[1] / 100 if match else 0.0


def compute_lexical_features(words: EdgeWords, premise: str) -> list[float]:
    """Return the features of the edge with `words` against `premise`, each between 0 and 1."""
    premise_words, features, is_named = extract_words(premise), [], True
    for name in words.start, words.end:
        matches = [_compute_match(word, premise_words) for word in sorted(name)] or [0.0]
        is_absent_number = any(word[0].isdigit() and word not in premise_words for word in name)
        is_named = is_named and max(matches) > 0
        features += [
            sum(matches) / len(matches),
            min(matches),
            max(matches),
            is_absent_number,
            name <= _PLACEHOLDERS,
            name <= words.relation,
        ]
    relation_matches = [_compute_match(word, premise_words) for word in words.relation]
    return [
        *features,
        max(relation_matches, default=0.0),
        # `RelatedTo` claims no more than that the text mentions both ends.
        words.relation == _RELATED and is_named,
        words.relation == _RELATED and not is_named,
        words.start == words.end,
        words.start <= words.end,
        words.end <= words.start,
    ]
