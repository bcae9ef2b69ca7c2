"""Candidate spellings for a query text: equivalent terms, related terms and typo variants."""

import re
import string
import unicodedata
from collections.abc import Iterable, Mapping

from lm4kg.core.normal_form import ARTICLES, strip_articles, tokenize_like_conceptnet
from lm4kg.core.words import strip_suffixes

# Punctuation that is part of a name, as in `C#`, `.NET`, `-5` and `anti-`.
_SIGNIFICANT_PUNCTUATION = re.compile(r"[#%@*]|(?<!\S)[-.]\w|\w-(?!\S)")
_REGULAR_SUFFIXES = ("s", "es", "ed", "ing")
_MAX_EDITED_LENGTH = 40  # a text has about 54 edits a character, and each is looked up
_MIN_SIMILARITY = 0.6


def list_equivalent_spellings(text: str, language: str) -> list[str]:
    """Return spellings of `text` in `language` that differ only in case and punctuation.

    `St. Louis` gives `st louis`.
    """
    return [
        " ".join(words)
        for words in _list_tokenizations(text, language)
        if not _drops_symbol(text, words)
    ]


def list_related_terms(text: str, language: str) -> list[str]:
    """Return forms of `text` in `language` without symbols, articles or inflection, closest first.

    A final article is kept, so `vitamin A` does not give `vitamin` as it does in ConceptNet.
    """
    tokenizations = _list_tokenizations(text, language)
    tokenizations += [
        strip_articles(words, language) for words in tokenizations if words[-1] not in ARTICLES
    ]
    if language == "en":
        tokenizations += [base for words in tokenizations for base in _lemmatize_phrase(words)]
    return list(dict.fromkeys(map(" ".join, tokenizations)))


def list_typo_variants(term: str) -> list[str]:
    """Return the variants of `term` at edit distance 1, with one word removed, or unaccented."""
    if len(term) > _MAX_EDITED_LENGTH:
        return []
    letters = set(string.ascii_lowercase + " '" + term)
    variants = {_strip_accents(term)}
    for head, tail in ((term[:i], term[i:]) for i in range(len(term) + 1)):
        variants |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        variants |= {head + letter + rest for letter in letters for rest in (tail, tail[1:])}
    words = term.split()
    variants |= {" ".join(words[:i] + words[i + 1 :]) for i in range(len(words))}
    return sorted(variants - {""})


def rank_similar_terms(term: str, degrees: Mapping[str, int]) -> list[str]:
    """Return the keys of `degrees` that resemble `term`, by edit distance and then by degree."""
    from rapidfuzz.distance import OSA

    unaccented = _strip_accents(term)
    ranked = sorted(
        (OSA.distance(unaccented, _strip_accents(candidate)), -degree, candidate)
        for candidate, degree in degrees.items()
        if OSA.normalized_similarity(unaccented, _strip_accents(candidate)) >= _MIN_SIMILARITY
    )
    return [candidate for *_, candidate in ranked]


def _list_tokenizations(text: str, language: str) -> list[list[str]]:
    """Return ConceptNet's tokenization of `text`, followed by those of its spelling variants."""
    with_ascii_apostrophes = text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    # Outside Turkish and Azerbaijani, this letter's lower case keeps the dot as a second character.
    normalized = (
        with_ascii_apostrophes
        if language in ("tr", "az")
        else with_ascii_apostrophes.replace("İ", "I")
    )
    texts = [text, with_ascii_apostrophes, normalized]
    if language == "en":
        texts.append(normalized.replace("&", " and "))
    return [
        words
        for variant in dict.fromkeys(texts)
        if (words := tokenize_like_conceptnet(variant, language))
    ]


def _drops_symbol(text: str, words: Iterable[str]) -> bool:
    """Return whether `words` lack a symbol of `text`, as `c` does of `C++`."""
    dropped = set(text).difference(*words)
    return bool(_SIGNIFICANT_PUNCTUATION.search(text)) or any(
        unicodedata.category(c)[0] == "S" for c in dropped
    )


def _lemmatize_phrase(words: list[str]) -> list[list[str]]:
    """Return `words` with the last (`ice creams`) or the first (`eating lunch`) lemmatized."""
    return [[*words[:-1], base] for base in _list_lemmas(words[-1])] + [
        [base, *words[1:]] for base in _list_lemmas(words[0])
    ]


def _list_lemmas(word: str) -> list[str]:
    """Return the dictionary's lemmas of `word`, or else its stems by suffix rules.

    The dictionary comes first, so that `news` is not a form of `new`.
    """
    from lemminflect import getAllLemmas

    if word.endswith("'s"):
        return [word.removesuffix("'s")]
    lemmas = [lemma for group in getAllLemmas(word).values() for lemma in group]
    return lemmas or sorted(strip_suffixes(word, _REGULAR_SUFFIXES), key=len, reverse=True)


def _strip_accents(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return unicodedata.normalize(
        "NFC", "".join(c for c in decomposed if not unicodedata.combining(c))
    )
