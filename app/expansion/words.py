"""Normalization, word splitting and stemming of queries and documents."""

import re
import unicodedata
from functools import lru_cache

from lm4kg.core.errors import InputError
from lm4kg.core.terms import WORD_BREAK
from lm4kg.core.words import FUNCTION_WORDS, stem_word

MAX_QUERY_LENGTH = 10_000
WORD_PATTERN = re.compile(r"[^\W_]+")
"""Matches a token of a search engine's standard analyzer."""

_PUNCTUATION = ".,;:!?\"'()[]{}\u2018\u201c\u201d-"


def normalize_text(text: str) -> str:
    """Return `text` in NFC, case-folded, with ASCII apostrophes."""
    text = text.encode(errors="replace").decode()  # A shell may pass bytes that are not UTF-8.
    return unicodedata.normalize("NFC", text).casefold().replace("\u2019", "'")


def split_words(query: str) -> list[str]:
    """Split `query` into words that are normalized like loaded terms; `C++` keeps its symbols."""
    if len(query) > MAX_QUERY_LENGTH:
        raise InputError(
            f"query must have at most {MAX_QUERY_LENGTH:,} characters, got {len(query):,}"
        )
    text = re.sub(r"(?<=[^\W\d])[,;/](?=[^\W\d])", " ", normalize_text(query))
    return [word for token in WORD_BREAK.split(text) if (word := token.strip(_PUNCTUATION))]


def stem_term(term: str) -> str:
    """Return `term` with each word stemmed: a key for the spellings that an engine conflates."""
    return " ".join(map(stem_word, WORD_PATTERN.findall(term)))


@lru_cache(maxsize=2000)
def get_content_stems(term: str) -> frozenset[str]:
    """Return the stems of the words of `term` that are not function words."""
    return frozenset(stem_word(word) for word in term.split() if word not in FUNCTION_WORDS)
