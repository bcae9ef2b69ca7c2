"""The queries of query expansion."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from lm4kg.core.offensive_lexicon import USAGE_LABELS
from lm4kg.core.terms import DEFAULT_LANGUAGE, make_concept_uri
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.transactions import Read, Row
from lm4kg.cypher.retrieval.lookups import check_plausibility

_NEIGHBOURS_PER_TERM = 16


class Link(NamedTuple):
    """An edge between a term and its neighbour."""

    start: str
    relation: str
    end: str
    stands_in: bool
    """Whether its relation lets the neighbour substitute for the term."""
    derived: bool
    weight: float
    plausibility: float | None
    pinned: bool
    is_curated: bool = False
    """Whether it is a synonym with the dataset of `CURATED_PROVENANCE`."""


class LinkedTerm(NamedTuple):
    """A neighbour of a term, with the edges between the two."""

    term: str
    degree: int
    links: list[Link]


class Entry(NamedTuple):
    """A concept's degree, and the neighbours that may substitute for it."""

    degree: int
    neighbours: list[LinkedTerm]

    def has_stated_synonym(self) -> bool:
        """Return whether an edge to a neighbour is pinned or curated."""
        links = (link for neighbour in self.neighbours for link in neighbour.links)
        return any(link.pinned or link.is_curated for link in links)


@dataclass(frozen=True)
class GraphThesaurus:
    """The graph in one language, with one choice of edges and weights."""

    read: Read
    language: str = DEFAULT_LANGUAGE
    source: bool = False
    context: bool = False
    min_plausibility: float | None = None

    def read_entries(self, terms: Collection[str]) -> dict[str, Entry]:
        """Return the entry of each of `terms` that the graph has, in one round trip."""
        minimum = check_plausibility(self.min_plausibility)
        options = {"source": self.source, "context": self.context, "min_plausibility": minimum}
        terms = _filter_storable(terms)
        rows = self._query_terms("find_substitutes", terms, limit=_NEIGHBOURS_PER_TERM, **options)
        return {row["term"]: _parse_entry(**row) for row in rows}

    def find_excluded(
        self, terms: Collection[str], typed: Collection[str], *, marked: bool
    ) -> set[str]:
        """Return those `terms` that are opposites or rejected neighbours of the `typed` terms.

        With `marked`, terms that the graph marks as offensive are returned too.
        """
        typed, terms = _filter_storable(typed), _filter_storable(terms)
        marks = USAGE_LABELS if marked else ()
        rows = self._query_terms("find_excluded", typed + terms, typed=len(typed), marks=marks)
        return set(rows[0]["terms"])

    def find_siblings(self, pairs: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
        """Return the `pairs` of terms that share a parent, and are not synonyms or nested kinds."""
        terms = [term for pair in pairs if len(_filter_storable(pair)) == 2 for term in pair]
        rows = self._query_terms("find_siblings", terms) if terms else []
        return {(row["one"], row["other"]) for row in rows}

    def read_terms_with_synonyms(self) -> list[str]:
        """Return the terms that have a `Synonym`, `FormOf` or `SimilarTo` edge, in lower case."""
        query = """MATCH (concept:<Concept>)
            WHERE <language(concept)> = $language AND concept.<term> IS :: STRING NOT NULL
              AND EXISTS { (concept)-[:Synonym|FormOf|SimilarTo]-() }
            RETURN toLower(concept.<term>) AS term"""
        return [row["term"] for row in self.read(query, language=self.language)]

    def _query_terms(self, name: str, terms: list[str], **options: Any) -> list[Row]:
        options["uris"] = [make_concept_uri(term, self.language) for term in terms]
        query = load_query(f"retrieval/{name}")
        return self.read(query, terms=terms, language=self.language, **options)


def _filter_storable(terms: Collection[str]) -> list[str]:
    return [term for term in terms if term.isprintable() and term.strip(" _")]


def _parse_entry(term: str, degree: int, neighbours: list[list[Any]]) -> Entry:
    entry = Entry(degree, [])
    for other, other_degree, edges in neighbours:
        links = [
            Link(term, relation, other, *rest) if outgoing else Link(other, relation, term, *rest)
            for relation, outgoing, *rest in edges
        ]
        entry.neighbours.append(LinkedTerm(other, other_degree, links))
    return entry
