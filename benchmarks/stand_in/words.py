"""Generation of distinct, word-like terms from fragments of real words."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Strings = Any
"""A pyarrow array of strings."""

_PHRASE_FRACTION = 0.3
_MAX_ATTEMPTS = 8


def concatenate_strings(*columns: Strings | str) -> Strings:
    """Concatenate `columns` element by element."""
    return pc.binary_join_element_wise(*columns, "")


def detect_script(words: Iterable[str]) -> str:
    """Return the most frequent script of the first letters of `words`, such as `LATIN`."""
    names = (unicodedata.name(word[0], "?").split()[0] for word in words)
    return Counter(names).most_common(1)[0][0]


def extract_words(terms: Iterable[str]) -> list[str]:
    """Return the distinct alphabetic words in `terms`, sorted."""
    return sorted({word for term in terms for word in term.split("_") if word.isalpha()})


def build_term_generators(terms: dict[str, list[str]]) -> dict[str, "TermGenerator"]:
    """Return a generator for each language in `terms`.

    Most languages have too few real words, so those with the same script share a generator.
    """
    pooled: dict[str, list[str]] = defaultdict(list)
    scripts = {language: detect_script(words) for language, words in terms.items()}
    for language, words in terms.items():
        pooled[scripts[language]] += words
    by_script = {
        script: TermGenerator(extract_words(words) or words) for script, words in pooled.items()
    }
    return {language: by_script[script] for language, script in scripts.items()}


class TermGenerator:
    """Generates terms by concatenating the head, middle and tail of different words."""

    def __init__(self, words: Sequence[str]) -> None:
        """Split each of `words` into fragments."""
        self._words = pa.array(words)
        self._heads = pa.array([word[: (len(word) + 1) // 2] for word in words])
        self._middles = pa.array([word[1:-1][-2:] for word in words])
        self._tails = pa.array([word[len(word) // 2 :] for word in words])

    def generate_terms(self, count: int, rng: np.random.Generator, excluded: Strings) -> Strings:
        """Return `count` distinct terms that are not in `excluded`, drawn with `rng`.

        Fewer are returned if there are too few fragments.
        """
        terms = pa.array([], pa.string())
        for _ in range(_MAX_ATTEMPTS):
            if len(terms) >= count:
                break
            candidates = self._sample_terms((count - len(terms)) * 5 // 4 + 10, rng)
            candidates = candidates.filter(pc.invert(pc.is_in(candidates, excluded)))
            terms = pc.unique(pa.concat_arrays([terms, candidates]))
        return terms.take(rng.permutation(len(terms))[:count])

    def _sample_terms(self, count: int, rng: np.random.Generator) -> Strings:
        def sample_fragments(fragments: Strings, size: int) -> Strings:
            return fragments.take(rng.integers(len(fragments), size=size))

        phrase_count = int(count * _PHRASE_FRACTION)
        word_count = count - phrase_count
        return pa.concat_arrays(
            [
                concatenate_strings(
                    *(
                        sample_fragments(p, word_count)
                        for p in (self._heads, self._middles, self._tails)
                    )
                ),
                concatenate_strings(
                    sample_fragments(self._words, phrase_count),
                    "_",
                    sample_fragments(self._words, phrase_count),
                ),
            ]
        )
