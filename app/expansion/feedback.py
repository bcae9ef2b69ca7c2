"""Pseudo-relevance feedback: expansion terms from the top-ranked documents of a query."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from lm4kg.core.words import FUNCTION_WORDS, stem_word

# Tuned jointly on four collections, with their own queries and with documents as queries.
_TERM_COUNT, _LONG_QUERY_TERM_COUNT = 20, 30
_DAMPING_EXPONENT = 0.75  # Applies to the relative term frequency and the reciprocal rank.
_TOTAL_BOOST = 9.6
# A list of titles says less than one of abstracts, so shorter documents get a lower total.
_FULL_DOCUMENT_LENGTH, _MIN_TOTAL_FRACTION = 25, 0.15
_MIN_ZIPF, _MAX_ZIPF = 1, 7  # Zipf scale: log10 of the occurrences per billion words.

_SHORT_QUERY_LENGTH = 6

_WORD_PATTERN = re.compile(r"[^\W\d_]{2,40}")


def compute_length_factor(query_words: Sequence[str]) -> float:
    """Return the factor that keeps feedback boosts proportional to the number of `query_words`."""
    return max(1, len(query_words) / _SHORT_QUERY_LENGTH)


def compute_feedback_boosts(
    query_words: Sequence[str], documents: Sequence[str]
) -> dict[str, float]:
    """Return the highest-scoring words of `documents`, with their boosts.

    The score of a word rises with its frequency in `documents` and its rarity in English. Each
    document is weighted by its rank and by the number of `query_words` that it contains.
    """
    from wordfreq import get_frequency_dict

    frequencies, query_stems = get_frequency_dict("en"), set(map(stem_word, query_words))
    stem_weights: dict[str, float] = defaultdict(float)
    spellings: dict[str, set[str]] = defaultdict(set)
    word_count = 0
    for rank, document in enumerate(documents, 1):
        words = [
            word
            for word in _WORD_PATTERN.findall(document.casefold())
            if word not in FUNCTION_WORDS
        ]
        word_count += len(words)
        counts = Counter(map(stem_word, words))
        for word in words:
            spellings[stem_word(word)].add(word)
        overlap = len(query_stems & counts.keys())
        for stem, count in counts.items():
            stem_weights[stem] += overlap * (count / len(words) / rank) ** _DAMPING_EXPONENT
    scores = {}
    for stem, stem_spellings in spellings.items():
        word = max(sorted(stem_spellings), key=lambda word: frequencies.get(word, 0))
        zipf = math.log10(frequencies.get(word, 1e-9)) + 9
        if (score := stem_weights[stem] * (_MAX_ZIPF - max(zipf, _MIN_ZIPF))) > 0:
            scores[word] = score
    term_count = _TERM_COUNT if len(query_words) <= _TERM_COUNT else _LONG_QUERY_TERM_COUNT
    top_words = sorted(scores, key=lambda word: (-scores[word], word))[:term_count]
    total = sum(scores[word] for word in top_words)
    relative_length = word_count / max(len(documents), 1) / _FULL_DOCUMENT_LENGTH
    fraction = min(max(relative_length**2, _MIN_TOTAL_FRACTION), 1)
    return {word: fraction * _TOTAL_BOOST * scores[word] / total for word in top_words}
