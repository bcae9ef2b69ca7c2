"""Parsed queries, their expansions, and the graph reads that connect the two."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from lm4kg.cypher.retrieval.expansion import Entry
from lm4kg.expansion.spans import Span
from lm4kg.expansion.substitutes import Candidate
from lm4kg.expansion.words import stem_term

_MAX_LISTED_TERM_WORDS = 8


class ThesaurusProtocol(Protocol):
    """The graph reads that expansion needs; `GraphThesaurus` implements them."""

    @property
    def language(self) -> str:
        """The language of all terms."""

    def read_entries(self, terms: Collection[str]) -> dict[str, Entry]:
        """Return the degree and the neighbours of each of `terms` that the graph has."""

    def find_excluded(
        self, terms: Collection[str], typed: Collection[str], *, marked: bool
    ) -> set[str]:
        """Return the antonyms and rejected neighbours of `typed`, and any offensive `terms`."""

    def find_siblings(self, pairs: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
        """Return the `pairs` of terms that share a parent, and are not synonyms or nested kinds."""

    def read_terms_with_synonyms(self) -> list[str]:
        """Return the terms that have a synonym edge."""


@dataclass(frozen=True)
class Expansion:
    """A term to add to a query."""

    term: str
    boost: float
    """The weight of the term; a word of the original query has 1."""
    source: str
    """The query word or phrase that the term substitutes for, or else the whole query."""
    edge: dict[str, str] | None = None
    """The `start`, `relation` and `end` of the supporting edge, for a term from the graph."""
    kind: Literal["substitute", "compound", "correction", "related", "typed"] = "substitute"
    """A `related` term is for the whole query. A `typed` term is a query word, whose weight rises
    by `boost`. The other kinds can replace `source`."""


@dataclass(frozen=True)
class ParsedQuery:
    """A query with its expandable spans and their candidates."""

    text: str
    words: list[str]
    """The words after typo correction."""
    original_words: list[str]
    spans: list[Span]
    candidates: list[list[Candidate]]
    """One list per element of `spans`."""
    protected: set[int]
    """The indices of the words that are in `never_expand`."""
    negated: dict[int, int]
    """The result of `find_negated_words`."""


def find_listed_words(keys: frozenset[str], words: Sequence[str]) -> set[int]:
    """Return the indices of the `words` that are part of a term whose stemmed form is in `keys`."""
    if not keys:
        return set()
    word_keys = list(map(stem_term, words))
    return {
        index
        for start in range(len(words))
        for end in range(start + 1, min(start + _MAX_LISTED_TERM_WORDS, len(words)) + 1)
        if " ".join(filter(None, word_keys[start:end])) in keys
        for index in range(start, end)
    }
