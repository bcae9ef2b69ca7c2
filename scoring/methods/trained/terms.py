"""The features of a term that need no encoder: language, frequency and spelling."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import repeat
from typing import Self

import numpy as np
import regex
import wordfreq
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq, Postfix, Prefix
from rapidfuzz.process import cpdist

from lm4kg.core.arrays import Ints, Mask
from lm4kg.core.terms import ENGLISH_PREFIX, fold_case, get_language, get_term
from lm4kg.scoring.encoders.tokens import TokenBatch

# From the term encoder's model card, with ConceptNet's codes for Norwegian and Serbo-Croatian.
_LANGUAGES = """
    ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms
    my nb nl no pl pt ro ru sh sk sl sq sr sv th tr uk ur vi zh
"""
LANGUAGES = frozenset(_LANGUAGES.split())
_WORD_LIST_LANGUAGES = {"no": "nb", "hr": "sh", "sr": "sh"}
# A single Greek letter is common in English terms.
_OTHER_SCRIPT = regex.compile(
    r"[^\P{Letter}\p{Latin}\p{Greek}\p{Common}]|\p{Greek}{2}|\p{Emoji_Presentation}"
)

# Frequencies are on the Zipf scale, where 3 is rare and 6 is very common.
_TYPICAL_FREQUENCY, _FREQUENCY_DEVIATION = 3.5, 1.5
_UNLISTED_ENGLISH_FREQUENCY = 0.5
_UNLISTED_OTHER_FREQUENCY = 2.5  # the other languages' word lists stop at 3
_TYPICAL_TOKEN_COUNT = 4

MAX_TERM_TOKENS = 64
TERM_FEATURE_COUNT = 3
SPELLING_FEATURE_COUNT = 4


def get_primary_language(uri: str) -> str:
    """Return the primary language subtag of `uri`, such as `pt` for `pt-BR`."""
    return get_language(uri).partition("-")[0].lower()


def get_primary_languages(uris: Sequence[str]) -> list[str]:
    """Return the primary language of each of `uris`, with a fast path for all-English input."""
    if "\n".join(["", *uris]).count(f"\n{ENGLISH_PREFIX}") == len(
        uris
    ):  # no URI holds a line break
        return ["en"] * len(uris)
    return list(map(get_primary_language, uris))


@cache
def _load_word_list(language: str) -> Mapping[str, float]:
    language = _WORD_LIST_LANGUAGES.get(language, language)
    size = "large" if language == "en" else "small"
    is_listed = language in wordfreq.available_languages(size)
    return wordfreq.get_frequency_dict(language, size) if is_listed else {}


def _get_frequency(text: str, language: str) -> float:
    """Return the Zipf frequency of the rarest word in `text`."""
    if not (shares := _load_word_list(language)):
        return _TYPICAL_FREQUENCY
    if share := shares.get(text) or min(map(shares.get, text.split(), repeat(0.0)), default=0.0):
        return math.log10(share) + 9
    return _UNLISTED_ENGLISH_FREQUENCY if language == "en" else _UNLISTED_OTHER_FREQUENCY


def find_token_errors(tokens: TokenBatch, unknown_id: int | None) -> NDArray[np.object_]:
    """Return why an encoder cannot read each row of `tokens`, or None where it can."""
    errors = np.full(len(tokens.length), None)
    is_unknown = tokens.length <= 2  # only the opening and closing tokens
    is_unknown[tokens.row[tokens.ids == unknown_id]] = True
    errors[is_unknown] = "the model's tokenizer cannot spell a term"
    is_too_long = tokens.length >= MAX_TERM_TOKENS
    errors[is_too_long] = f"a term is longer than the model's {MAX_TERM_TOKENS} tokens"
    return errors


@dataclass(frozen=True)
class Terms:
    """A table of terms, which `Triples` refer to by index."""

    text: NDArray[np.object_]
    """The terms in lower case, as the networks were trained on them."""
    english: Mask
    frequency: NDArray[np.float32]
    """The standardized log frequency of each term's rarest word."""

    @classmethod
    def from_uris(cls, uris: Sequence[str], *, latin_only: bool) -> Self:
        """Build the table for `uris`. With `latin_only`, other scripts are not English."""
        text, languages = list(map(fold_case, map(get_term, uris))), get_primary_languages(uris)
        frequency = np.array(list(map(_get_frequency, text, languages)))
        english = np.array([language == "en" for language in languages])
        if latin_only:
            english &= [term.isascii() or not _OTHER_SCRIPT.search(term) for term in text]
        standardized = (frequency - _TYPICAL_FREQUENCY) / _FREQUENCY_DEVIATION
        return cls(np.array(text, object), english, standardized.astype(np.float32))

    def __len__(self) -> int:
        return len(self.text)

    def take(self, rows: Ints | slice) -> "Terms":
        """Return the terms at `rows`."""
        return Terms(self.text[rows], self.english[rows], self.frequency[rows])

    def compute_features(self, indices: Ints, tokens: TokenBatch) -> NDArray[np.float32]:
        """Return [term, feature] for `indices`: frequency, whether a phrase, and token count."""
        is_phrase = [" " in term for term in self.text[indices]]
        log_length = np.log(tokens.length / _TYPICAL_TOKEN_COUNT)
        return np.column_stack([self.frequency[indices], is_phrase, log_length]).astype(np.float32)

    @cached_property
    def _character_count(self) -> Ints:
        return np.fromiter(map(len, self.text), np.int64).clip(min=1)

    def compare_spelling(self, start: Ints, end: Ints) -> NDArray[np.float32]:
        """Return [pair, feature] for the terms at the indices `start` and `end`.

        The features are the longest common subsequence as a share of each term, and the similarity
        of their prefixes and suffixes. Vectors do not show that `walker` derives from `walk`.
        """
        starts, ends = self.text[start].tolist(), self.text[end].tolist()
        common_length = cpdist(starts, ends, scorer=LCSseq.similarity)
        return np.column_stack(
            [
                common_length / self._character_count[start],
                common_length / self._character_count[end],
                cpdist(starts, ends, scorer=Prefix.normalized_similarity),
                cpdist(starts, ends, scorer=Postfix.normalized_similarity),
            ]
        ).astype(np.float32)
