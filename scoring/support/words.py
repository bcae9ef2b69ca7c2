"""The words of names and passages, normalized so that different spellings compare equal."""

import re
import unicodedata

from lm4kg.core.words import stem_word

_WORD = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?|[^\W\d_]+")
_ORDINAL_SUFFIX = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
_ISO_MONTH = re.compile(r"(?<=\b\d{4}-)(?:0[1-9]|1[0-2])(?=-\d\d)")
_DOTTED_INITIALS = re.compile(r"\b(?:[^\W\d_]\.){2,}")
_COMBINING_MARK = re.compile(r"[\u0300-\u036f]")
_MONTHS = "january february march april may june july august september october november december"
# Fewer than `FUNCTION_WORDS`, which has parts of names such as "US" and "May".
_IGNORED_WORDS = frozenset(
    {"a", "an", "and", "as", "at", "by", "for", "has", "in", "is", "of", "on", "s", "the", "to"}
)


def extract_words(text: str) -> list[str]:
    """Return the stems of the words of `text`, without accents, case or function words.

    `29,000.0` gives `29000`, `U.S.` gives `us`, and `1998-07-21` the words of `July 21st, 1998`.
    """
    if not text.isascii():
        text = _COMBINING_MARK.sub("", unicodedata.normalize("NFKD", text))
    text = _DOTTED_INITIALS.sub(lambda match: match[0].replace(".", "") + " ", text.casefold())
    text = _ISO_MONTH.sub(lambda match: _MONTHS.split()[int(match[0]) - 1], text)
    words = _WORD.findall(_ORDINAL_SUFFIX.sub("", text))
    return list(map(_normalize_word, [w for w in words if w not in _IGNORED_WORDS] or words))


def _normalize_word(word: str) -> str:
    if not word[0].isdigit():
        return stem_word(word)
    number = word.replace(",", "")
    return (number.rstrip("0").rstrip(".") if "." in number else number).lstrip("0") or "0"
