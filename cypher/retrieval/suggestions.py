"""Terms for a text that is still being typed. The work is bounded, whatever the graph's size."""

import re
import unicodedata
from collections import defaultdict
from functools import cache
from itertools import islice
from typing import NamedTuple

from lm4kg.core import spellings
from lm4kg.core.terms import DEFAULT_LANGUAGE, format_uri
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.transactions import Read
from lm4kg.cypher.retrieval.term_resolution import read_degrees
from lm4kg.cypher.scores.offensive_filter import get_filter

_START_OF_URI = re.compile(r"\s*/c/([^/]+)/([^/]*)")
_WORD_BREAKS = " -_'\N{RIGHT SINGLE QUOTATION MARK}"
_LIGATURES = {"œ": "oe", "æ": "ae"}
_MAX_PREFIX_LENGTH = 200
_LAST_ACCENTED_LETTER = 0x2000
_MAX_WHOLE_MATCHES = 3
_COMMON_WORD_COUNT, _MAX_LIKELY_WORDS = 20_000, 400


class Suggestion(NamedTuple):
    """A term that completes or corrects a text, with its degree."""

    term: str
    language: str
    edges: int
    whole: bool
    """Whether the text is all of the term, but for case, accents and punctuation."""


def complete_prefix(
    read: Read, prefix: str, limit: int, language: str | None = None
) -> list[Suggestion]:
    """Return `limit` terms that start with `prefix`, by descending degree, in `language` or any.

    `creme-b` finds `crème brûlée`, and `oeuf` finds `œuf`. Terms that have the punctuation of
    `prefix`, as `c++` does, come before those that lack it.
    Only the first few thousand in the index are read, so the common English words that begin so
    are tried too: they are the likeliest to be well connected. A whole match is never crowded out.
    """
    if len(prefix) > _MAX_PREFIX_LENGTH:
        return []
    if uri := _START_OF_URI.fullmatch(prefix):
        language, prefix = uri.groups()
    text = " ".join(unicodedata.normalize("NFC", prefix).split())
    text += " " * bool(text and prefix[-1].isspace())
    common = (word for word in _load_common_words() if word.startswith(text.lower()))
    options = {"likely": list(islice(common, _MAX_LIKELY_WORDS)), "language": language}
    with_ligatures = text
    for ligature, letters in _LIGATURES.items():
        with_ligatures = re.sub(letters, ligature, with_ligatures, flags=re.IGNORECASE)

    def find_suggestions(keep_punctuation: bool) -> list[Suggestion]:
        query, found = load_query("retrieval/complete_prefix"), []
        for spelling in {text, with_ligatures}:
            choices = [
                _get_alternatives(c, keep_punctuation or not n) for n, c in enumerate(spelling)
            ]
            found += read(query, characters=choices, limit=limit, **options)[0]["terms"]
        ranked = _sort_by_degree(list(map(Suggestion._make, found)))
        kept = [suggestion for suggestion in ranked if suggestion.whole][:_MAX_WHOLE_MATCHES]
        return _sort_by_degree(_drop_repeats(kept + ranked)[:limit])

    has_punctuation = any(not c.isalnum() and c not in _WORD_BREAKS for c in text[1:])
    with_punctuation = find_suggestions(True) if has_punctuation else []
    return _drop_repeats(with_punctuation + find_suggestions(False))[:limit]


def suggest_corrections(read: Read, text: str, limit: int) -> list[Suggestion]:
    """Return `limit` terms that are one typo away from `text`, by descending degree."""
    rows = read_degrees(read, spellings.list_typo_variants(text.strip().lower()))
    return [Suggestion(row["term"], row["language"], row["degree"], False) for row in rows[:limit]]


def remove_offensive(database: Database, suggestions: list[Suggestion]) -> list[Suggestion]:
    """Return the `suggestions` that are not slurs or obscenities in `database`."""
    is_offensive = get_filter(database.read, database.read_state()).is_offensive_term
    return [s for s in suggestions if not is_offensive(format_uri(s.term, s.language))]


def list_languages(database: Database) -> list[str]:
    """Return the language codes of the concepts in `database`, with one index seek for each."""
    if database.attachment:
        return [database.attachment.language]
    query = """MATCH (concept:<LoadedConcept>) WHERE $after < concept.uri < '/c0'
        RETURN split(concept.uri, '/')[2] AS code ORDER BY concept.uri LIMIT 1"""
    codes, after = [], "/c/"
    while rows := database.read(query, after=after):
        codes.append(rows[0]["code"])
        after = f"/c/{codes[-1]}0"  # `0` is the character after `/`
    return codes


def _drop_repeats(suggestions: list[Suggestion]) -> list[Suggestion]:
    first: dict[tuple[str, str], Suggestion] = {}
    for suggestion in suggestions:
        first.setdefault((suggestion.term, suggestion.language), suggestion)
    return list(first.values())


def _sort_by_degree(suggestions: list[Suggestion]) -> list[Suggestion]:
    return sorted(suggestions, key=lambda item: (-item.edges, item.term, item.language))


@cache
def _load_common_words() -> list[str]:
    from wordfreq import top_n_list

    return top_n_list(DEFAULT_LANGUAGE, _COMMON_WORD_COUNT)


def _get_alternatives(character: str, keep_punctuation: bool) -> list[str]:
    """Return the strings that a term may have in place of `character`, itself first."""
    if character in _WORD_BREAKS:
        others = list(_WORD_BREAKS)
    elif character.isalnum():
        variants = _group_letters_by_base().get(_get_base_letter(character), ())
        # `load` stores terms case-folded, which turns `İ` into two characters.
        others = [character.casefold(), *variants, *map(str.casefold, variants)]
        others += [_LIGATURES.get(character.lower(), character)]
    else:  # ConceptNet drops punctuation: `St. Louis` is `st louis`
        others = [] if keep_punctuation else ["", " "]
    return list(dict.fromkeys([character, *others]))


def _get_base_letter(letter: str) -> str:
    """Return one key for `e`, `E` and `é`. Unlike decompositions, Unicode names cover `ø` too."""
    name = unicodedata.name(letter, letter)
    return name.replace("CAPITAL", "SMALL").replace("DOTLESS ", "").partition(" WITH ")[0]


@cache
def _group_letters_by_base() -> dict[str, list[str]]:
    letters = defaultdict(list)
    for letter in filter(str.isalpha, map(chr, range(_LAST_ACCENTED_LETTER))):
        letters[_get_base_letter(letter)].append(letter)
    return {base: sorted(group, key=str.isupper) for base, group in letters.items()}
