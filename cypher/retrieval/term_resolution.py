"""Resolving a user's text to a concept. Every query here is an index seek, never a scan."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from lm4kg.core import spellings
from lm4kg.core.errors import InputError
from lm4kg.core.languages import normalize_language
from lm4kg.core.offensive_lexicon import is_slur
from lm4kg.core.terms import (
    DEFAULT_LANGUAGE,
    get_language,
    get_term,
    is_concept_uri,
    make_concept_uri,
    split_sense,
)
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.transactions import Read, Row

_MAX_HINTS = 5

log = logging.getLogger(__name__)


class UnknownTermError(InputError):
    """The graph has no such concept."""


class StoredTerm(NamedTuple):
    """A concept, with its term as it is stored."""

    term: str
    language: str
    uri: str


class TermMatch(NamedTuple):
    """The concept that a text resolves to."""

    concept: StoredTerm
    remarks: list[str]
    """A notice if the concept's term is not the one in the text."""


def normalize_term(text: str, language: str) -> tuple[str, str]:
    """Return the term and language that `text`, a word in `language` or a URI, is loaded as."""
    uri = make_concept_uri(text, language.replace("_", "-"))
    return get_term(uri), get_language(uri)


def resolve_language(read: Read, language: str) -> str:
    """Return `language` if the graph has terms in it, or else its ConceptNet code."""
    query = "<concepts_in_language> RETURN true LIMIT 1"
    is_stored = language == DEFAULT_LANGUAGE or read(query, language=language)
    return language if is_stored else normalize_language(language)


def find_equivalent_term(read: Read, text: str, language: str) -> StoredTerm | None:
    """Return the concept in `language` that differs from `text` only in case and punctuation."""
    term, term_language = normalize_term(text, language)
    if found := _find_first(read, [text, term], term_language):
        return found
    words, language = _parse_text(read, text, language)
    variants = spellings.list_equivalent_spellings(words, language)
    return _find_first(read, [term, words, *variants], language)


def find_exact_term(read: Read, text: str, language: str) -> StoredTerm:
    """Return `find_equivalent_term` of `text` in `language`, or raise UnknownTermError."""
    if found := find_equivalent_term(read, text, language):
        return found
    raise _build_unknown_error(read, text, language)


def match_term(read: Read, text: str, language: str) -> TermMatch:
    """Return `find_match` of `text` in `language`, or raise UnknownTermError."""
    if match := find_match(read, text, language):
        return match
    raise _build_unknown_error(read, text, language)


def find_match(read: Read, text: str, language: str) -> TermMatch | None:
    """Return the concept for `text` in `language`, or else for its base form without articles."""
    if found := find_equivalent_term(read, text, language):
        return TermMatch(found, [])
    words, stored = _parse_text(read, text, language)
    if found := _find_first(read, spellings.list_related_terms(words, stored), stored):
        return TermMatch(found, [f"The graph has no term {text!r}; this is for {found.term!r}"])
    return None


def find_term(read: Read, text: str, language: str) -> StoredTerm:
    """Return the concept that `match_term` finds for `text` in `language`, and log its remarks."""
    concept, remarks = match_term(read, text, language)
    log_remarks(remarks)
    return concept


def log_remarks(remarks: Sequence[str]) -> None:
    """Log `remarks` as warnings, which Python prints on standard error by default."""
    for remark in remarks:
        log.warning("%s", remark)


def read_degrees(read: Read, terms: Sequence[str]) -> list[Row]:
    """Return `term`, `language` and `degree` of the concepts for `terms`, by descending degree."""
    query = """<seek(concept, $terms)>MATCH (concept:<Concept>) WHERE concept.<term> IN $terms
        <return_degrees>"""
    return read(f"{query} ORDER BY degree DESC, language", terms=terms)


def sum_degrees(read: Read, terms: Sequence[str]) -> int:
    """Return the summed degree of `terms` across languages, without reading an edge."""
    return sum(row["degree"] for row in read_degrees(read, terms))


def _find_first(read: Read, texts: Sequence[str], language: str) -> StoredTerm | None:
    uris = [split_sense(make_concept_uri(text, language))[0] for text in texts]
    rows = read(load_query("retrieval/find_terms"), terms=texts, uris=uris, language=language)
    return StoredTerm(rows[0]["term"], language, rows[0]["uri"]) if rows else None


def _parse_text(read: Read, text: str, language: str) -> tuple[str, str]:
    term, language = normalize_term(text, language)
    return term if is_concept_uri(text.strip()) else text, resolve_language(read, language)


def _build_unknown_error(read: Read, text: str, language: str) -> UnknownTermError:
    """Return an error that names the terms nearest to `text`, and other languages that have it."""
    words, language = _parse_text(read, text, language)
    term = normalize_term(words, language)[0]
    same = [term, *spellings.list_equivalent_spellings(words, language)]
    related = spellings.list_related_terms(words, language)
    rows = read_degrees(read, [*same, *related, *spellings.list_typo_variants(term)])
    languages = list(dict.fromkeys(str(row["language"]) for row in rows if row["term"] in same))
    query = "<similar_concepts> WHERE concept.<term> IS :: STRING NOT NULL <return_degrees>"
    rows += read(query, uri=make_concept_uri(term, language))
    degrees = {row["term"]: row["degree"] for row in rows if row["language"] == language}
    nearest = [*filter(degrees.__contains__, related), *spellings.rank_similar_terms(term, degrees)]

    hints = []
    if languages:
        codes = ", ".join(languages[:_MAX_HINTS])
        hints.append(f"it has one in {codes}: try `--language {languages[0]}`")
    nearest = list(dict.fromkeys(nearest))
    if nearest := [t for t in nearest if language != "en" or not is_slur(t)][:_MAX_HINTS]:
        hints.append(f"the nearest: {', '.join(map(repr, nearest))}")
    scope = f" in {language}" if languages or language != DEFAULT_LANGUAGE else ""
    remedy = "; ".join(hints) or "check the spelling, or load it"
    return UnknownTermError(f"the graph has no term {text!r}{scope}; {remedy}")
