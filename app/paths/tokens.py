"""Tokenization with character offsets, and the token spans that can name a concept."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import regex

from lm4kg.core.words import FUNCTION_WORDS
from lm4kg.expansion.words import normalize_text

MAX_PHRASE_TOKENS = 5

# In scripts without spaces each character is a token. `C++` and `C#` keep their symbols.
_UNSPACED_SCRIPT = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc]"
_WORD_PATTERN = regex.compile(
    rf"{_UNSPACED_SCRIPT}|[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED_SCRIPT}]+(?:(?:\+\+|#)(?!\w))?",
    regex.VERSION1,
)
_SPACE_PATTERN = regex.compile(r"[^\S\r\n]*(\r?\n)?[^\S\r\n]*|[-_\u2010\u2011]")
_SEPARATORS = {"": "", "'": "'", "\u2019": "'", ".": ".", "&": "&", "/": "/", " & ": " & "}
_MAX_ABBREVIATION_LENGTH = 3

_CONTRACTION_SUFFIXES = frozenset({"s", "t", "d", "m", "ll", "re", "ve"})
_ENGLISH_FUNCTION_WORDS = FUNCTION_WORDS | frozenset(
    """
    across almost along already although always amongst anybody anyone anything anywhere around away
    behind beneath beside besides beyond despite even ever every everybody everyone everything
    everywhere except hence herself himself however inside instead least less likely many maybe
    myself near never next nobody none nothing often ones ought ourselves per perhaps probably quite
    rather really several since somebody someone something sometimes somewhere themselves therefore
    throughout thus toward towards typically unless usually whatever whenever whereas wherever
    whichever whoever yet yours yourself yourselves
    """.split()  # noqa: SIM905
)
# Function words that may end a phrase, as in `give up`.
_PARTICLES = frozenset({"up", "down", "out", "off", "away"})
_NON_ENGLISH_FUNCTION_WORD_COUNT = 50


class Token(NamedTuple):
    """A word and its character offsets in a text."""

    start: int
    end: int
    word: str
    """The case-folded word."""
    separator: str | None
    """The string that joins it to the previous token in a term; None if no term can span both."""
    is_content: bool
    """False for a function word, a single letter or a part of a contraction."""


def tokenize_text(text: str, language: str) -> list[Token]:
    """Split `text` into tokens, marking the function words of `language`."""
    function_words = _get_function_words(language)
    tokens: list[Token] = []
    for match in _WORD_PATTERN.finditer(text):
        start, end = match.span()
        word, is_content = _normalize_word(match[0])
        separator = _get_separator(text, tokens[-1], start) if tokens else None
        if separator == "'" and word in _CONTRACTION_SUFFIXES and language == "en":
            is_content = False
            if word == "t":  # The `won` of `won't` is not a content word either.
                tokens[-1] = tokens[-1]._replace(is_content=False)
        tokens.append(Token(start, end, word, separator, is_content and word not in function_words))
    return tokens


def find_token_spans(text: str, tokens: list[Token]) -> Iterator[tuple[int, int, bool]]:
    """Yield `(start, stop, proper_name_only)` for each span of `tokens` that can be a term.

    A span that starts or ends with a function word can only be a proper name, and only if it is
    capitalized in `text`: `The Who`, `US`.
    """
    for first, first_token in enumerate(tokens):
        is_capitalized = text[first_token.start].isupper()
        if not first_token.is_content and not is_capitalized:
            continue
        for last in range(first, min(first + MAX_PHRASE_TOKENS, len(tokens))):
            token = tokens[last]
            if last > first and token.separator is None:
                break
            is_letter = len(token.word) == 1 and token.word != "i"
            is_upper = text[token.start : token.end].isupper()
            # The exceptions allow `give up` and `vitamin C`.
            is_valid_end = token.is_content or token.word in _PARTICLES or (is_letter and is_upper)
            if first_token.is_content and is_valid_end:
                yield first, last + 1, False
            elif is_capitalized and (text[token.start].isupper() if last > first else is_upper):
                yield first, last + 1, True


@lru_cache(maxsize=100_000)
def _normalize_word(surface_form: str) -> tuple[str, bool]:
    """Return `surface_form` case-folded, and False if it is a single cased letter."""
    word = normalize_text(surface_form)
    return word, len(word) > 1 or not (surface_form.islower() or surface_form.isupper())


def _get_separator(text: str, previous: Token, start: int) -> str | None:
    gap = text[previous.end : start]
    if gap == " ":
        return " "
    if gap in _SEPARATORS:
        return _SEPARATORS[gap]
    is_abbreviation = (
        len(previous.word) <= _MAX_ABBREVIATION_LENGTH and text[previous.start].isupper()
    )
    return " " if _SPACE_PATTERN.fullmatch(gap) or (gap == ". " and is_abbreviation) else None


@cache
def _get_function_words(language: str) -> frozenset[str]:
    """Return the function words of `language`; for non-English, its most frequent words."""
    if language == "en":
        return _ENGLISH_FUNCTION_WORDS
    from wordfreq import available_languages, top_n_list

    if language not in available_languages():
        return frozenset()
    return frozenset(top_n_list(language, _NON_ENGLISH_FUNCTION_WORD_COUNT))
