"""Ranking a term's neighbours."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import Any, Self

from lm4kg.core.errors import InputError
from lm4kg.core.spellings import rank_similar_terms
from lm4kg.core.terms import CONCEPTNET_RELATIONS, DEFAULT_LANGUAGE, normalize_relation
from lm4kg.core.words import get_lemma_keys
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.transactions import Read, Row
from lm4kg.cypher.retrieval.term_resolution import (
    StoredTerm,
    TermMatch,
    match_term,
    normalize_term,
    resolve_language,
)

MAX_LIMIT = 2**31 - 1

_MAX_RELATIONS_SHOWN = 12
# The driver decodes one record that holds ten rows faster than ten records.
_STRONGEST = f"""CALL () {{ {load_query("queries/strongest")} }}
    RETURN collect([asked, lemmas, term, relation, weight, source_weight, outgoing, language,
      scored, plausibility, pinned, of]) AS neighbours"""


def check_plausibility(minimum: float | None) -> float | None:
    """Return `minimum`, or raise InputError if it is not a plausibility."""
    if minimum is not None and not 0 <= minimum <= 1:
        raise InputError(f"min_plausibility must be between 0 and 1, got {minimum}")
    return minimum


@dataclass(frozen=True)
class Neighbour:
    """One result of `strongest`."""

    term: str
    relation: str
    """The relation of the heaviest edge between the two terms."""
    weight: float
    """Pooled over all edges between the two terms, in the direction from the queried one."""
    source_weight: float
    outgoing: bool
    """Whether the heaviest edge starts at the queried term."""
    language: str
    scored: bool
    """False if the model has scored no edge between the two terms."""
    plausibility: float | None
    """The plausibility of the heaviest edge."""
    pinned: bool
    of: str
    """The term that it is a neighbour of, which may be the base form of the queried text.

    For several queried terms, those that it is a neighbour of, separated by commas.
    """


class Neighbours(list[Neighbour]):
    """A list of neighbours, with `remarks` if it is for another term or is empty for a reason."""

    def __init__(self, neighbours: Iterable[Neighbour] = (), remarks: Iterable[str] = ()) -> None:
        """Store `neighbours` and `remarks`."""
        super().__init__(neighbours)
        self.remarks = list(remarks)


@dataclass(frozen=True)
class NeighbourQuery:
    """The arguments of `strongest.cypher`, other than the term."""

    limit: int
    language: str = DEFAULT_LANGUAGE
    to: str | None = None
    relations: tuple[str, ...] = ()
    direction: str | None = None
    source: bool = False
    context: bool = False
    min_plausibility: float | None = None
    offensive: bool = False
    forms: bool = False
    """Whether to keep every inflected form. `FormOf` in `relations` implies this."""

    def __post_init__(self) -> None:
        """Raise InputError for a `limit`, `direction` or `min_plausibility` out of range."""
        if not 0 < self.limit <= MAX_LIMIT:
            raise InputError(f"the limit must be between 1 and {MAX_LIMIT}, got {self.limit}")
        if self.direction not in (None, "out", "in"):
            raise InputError(f"direction must be 'out' or 'in', got {self.direction!r}")
        check_plausibility(self.min_plausibility)

    def get_parameters(self, term: str, language: str, max_edges: int | None = None) -> Row:
        """Return the request for the stored `term` in `language`, for `find_strongest`.

        A term with over `max_edges` edges gets no neighbours.
        """
        return {
            "term": term,
            "language": language,
            "to": None if self.to == "any" else self.to or language,
            "relation": self.relations or None,
            "direction": self.direction,
            "min_plausibility": self.min_plausibility,
            "source": self.source,
            "context": self.context,
            "offensive": self.offensive,
            "forms": self.forms or "FormOf" in map(normalize_relation, self.relations),
            "limit": self.limit,
            "most_edges": max_edges,
        }

    def can_guess_parameters(self, texts: Sequence[str]) -> bool:
        """Return whether a wrong `guess_parameters` for `texts` would give an empty result."""
        return len(texts) == 1 and len(self.relations) < 2

    def guess_parameters(self, text: str, max_edges: int | None = None) -> Row:
        """Return `get_parameters` for `text`, assuming that the graph stores its normal form."""
        term, language = normalize_term(text, self.language)
        text = text.strip()  # in an attached graph, `Apple` and `apple` may be two nodes
        return self.get_parameters(text if text.lower() == term else term, language, max_edges)

    def find_neighbours(self, read: Read, *texts: str) -> Neighbours:
        """Return the neighbours of one of `texts`, or those that several have in common.

        One term that is stored as it is typed takes one call of `read`.
        """
        if not texts:
            raise InputError("term must be one term or more, got none")
        if self.can_guess_parameters(texts):
            [neighbours] = find_strongest(read, [self.guess_parameters(texts[0])])
            if neighbours:
                return Neighbours(neighbours)
        return self.find_neighbours_of_matches(
            read, *(match_term(read, text, self.language) for text in texts)
        )

    def find_neighbours_of_matches(self, read: Read, *matches: TermMatch) -> Neighbours:
        """Return the result of `find_neighbours` for `matches`, queried through `read`."""
        query = self.resolve_options(read)
        concepts = list(dict.fromkeys(match.concept for match in matches))
        remarks = [remark for match in matches for remark in match.remarks]
        if len(concepts) > 1:
            return Neighbours(_find_common_neighbours(read, query, concepts), remarks)
        [(term, language, _)] = concepts

        def find_neighbours(**changes: Any) -> list[Neighbour]:
            parameters = replace(query, **changes).get_parameters(term, language)
            return find_strongest(read, [parameters])[0]

        if neighbours := find_neighbours():
            return Neighbours(neighbours, remarks)
        if not query.offensive and find_neighbours(offensive=True):
            remarks.append(f"{term!r} has only offensive neighbours; `--offensive` shows them")
        elif query.to != "any" and (others := find_neighbours(to="any")):
            hint = f"try `--to {others[0].language}` or `--to any`"
            remarks.append(f"{term!r} has neighbours, but none in {query.to or language}; {hint}")
        return Neighbours([], remarks)

    def resolve_options(self, read: Read) -> Self:
        """Return a copy with `to` and `relations` spelt as the graph behind `read` stores them."""
        to = self.to and ("any" if self.to.lower() == "any" else resolve_language(read, self.to))
        return replace(self, to=to, relations=resolve_relations(read, self.relations))


def parse_relations(names: str | Iterable[str] | None) -> tuple[str, ...]:
    """Return the relations in `names`, each of which may list several, separated by commas."""
    texts = [names] if isinstance(names, str) else names or ()
    parts = (part for text in texts for part in text.split(",") if part.strip())
    return tuple(dict.fromkeys(map(normalize_relation, parts)))


def resolve_relations(read: Read, requested: tuple[str, ...]) -> tuple[str, ...]:
    """Return the stored names of `requested`. One of ConceptNet's own is valid in any graph."""
    if not requested:
        return ()
    stored = sorted(read("RETURN <relation_names> AS names")[0]["names"])
    names_by_key = defaultdict(list)
    for name in stored:
        names_by_key[normalize_relation(name).lower()].append(name)
    resolved = []
    for name in requested:
        matches = names_by_key[normalize_relation(name).lower()]
        resolved += matches or [name]
        if not matches and name not in CONCEPTNET_RELATIONS:
            similar = rank_similar_terms(name, dict.fromkeys(stored, 0))
            similar = similar or [other for other in stored if name.lower() in other.lower()]
            shown = ", ".join((similar or stored)[:_MAX_RELATIONS_SHOWN])
            hint = f"the nearest: {shown}" if similar else f"it has {shown}"
            raise InputError(f"the graph has no relation {name!r}; {hint}")
    return tuple(resolved)


def find_strongest(read: Read, requests: Sequence[Row]) -> list[list[Neighbour]]:
    """Return the neighbours for each of `requests`, which `NeighbourQuery.get_parameters` makes.

    Requests that differ only in their term share one query.
    """
    keys = [(tuple((request | {"term": None}).items()), request["term"]) for request in requests]
    terms_by_options = defaultdict(list)
    for options, term in dict.fromkeys(keys):
        terms_by_options[options].append(term)
    results = {
        options: _read_neighbours(read, dict(options), terms)
        for options, terms in terms_by_options.items()
    }
    return [results[options].get(term, []) for options, term in keys]


def _read_neighbours(read: Read, options: Row, terms: list[str]) -> dict[str, list[Neighbour]]:
    """Return the neighbours of `terms`. More rows are read to replace redundant forms."""
    limit, results = options["limit"], {}
    spare_count = 0 if options["forms"] else 2 + limit // 10
    while terms:
        row_limit = min(limit + spare_count, MAX_LIMIT)
        [result] = read(_STRONGEST, **options | {"term": terms, "limit": row_limit})
        rows_by_term = defaultdict(list)
        for term, lemmas, *fields in result["neighbours"]:
            rows_by_term[term].append((Neighbour(*fields), lemmas))
        terms, spare_count = [], 4 * row_limit
        for term, rows in rows_by_term.items():
            kept = [row[0] for row in rows] if options["forms"] else _remove_forms(rows, options)
            results[term] = kept[:limit]
            if len(kept) < limit and len(rows) == row_limit:
                terms.append(term)
    return results


def _remove_forms(rows: list[tuple[Neighbour, list[str] | None]], options: Row) -> list[Neighbour]:
    """Drop the unpinned `rows` that are a form of the queried term or of an earlier neighbour."""
    seen = defaultdict[str, set[str]](set)
    seen[options["language"]].update(_get_form_keys(rows[0][0].of, options["language"]))
    kept = []
    for neighbour, lemmas in rows:
        keys = _get_form_keys(neighbour.term, neighbour.language, lemmas)
        if neighbour.pinned or seen[neighbour.language].isdisjoint(keys):
            seen[neighbour.language].update(keys)
            kept.append(neighbour)
    return kept


def _get_form_keys(term: object, language: str, lemmas: list[str] | None = None) -> Iterable[str]:
    """Return keys that the forms of `term` share; outside English they are its `lemmas`."""
    return get_lemma_keys(str(term)) if language == "en" else [str(term), *(lemmas or ())]


def _find_common_neighbours(
    read: Read, query: NeighbourQuery, concepts: Sequence[StoredTerm]
) -> list[Neighbour]:
    """Rank the neighbours of two or more `concepts` by their number, then by mean weight."""
    unlimited = replace(query, limit=MAX_LIMIT)
    requests = [unlimited.get_parameters(term, language) for term, language, _ in concepts]
    queried = {(c.language, key) for c in concepts for key in _get_form_keys(c.term, c.language)}
    groups: list[dict[str, Neighbour]] = []
    groups_by_key: dict[tuple[str, str], dict[str, Neighbour]] = {}
    for concept, neighbours in zip(concepts, find_strongest(read, requests), strict=True):
        for row in neighbours:
            keys = sorted((row.language, key) for key in _get_form_keys(row.term, row.language))
            if row.weight > 0 and queried.isdisjoint(keys):
                if not (group := next(filter(None, map(groups_by_key.get, keys)), None)):
                    groups.append(group := {})
                group.setdefault(concept.uri, row)
                groups_by_key |= dict.fromkeys(keys, group)
    merged = [
        (len(group), _merge_links(list(group.values()))) for group in groups if len(group) > 1
    ]
    merged.sort(key=lambda item: (-item[0], -item[1].weight, str(item[1].term)))
    return [neighbour for _, neighbour in merged[: query.limit]]


def _merge_links(links: Sequence[Neighbour]) -> Neighbour:
    """Return the heaviest of `links` to one neighbour, with the geometric mean of their weights."""
    return replace(
        max(links, key=lambda link: link.weight),
        weight=geometric_mean(link.weight for link in links),
        source_weight=sum(link.source_weight for link in links),
        scored=all(link.scored for link in links),
        of=", ".join(str(link.of) for link in links),
    )


def read_edges_among(read: Read, terms: Sequence[str], query: NeighbourQuery) -> list[Row]:
    """Return the edges among `terms` that pass the filters of `query`, heaviest first."""
    filters = {"min_plausibility": query.min_plausibility, "offensive": query.offensive}
    template = load_query("retrieval/read_edges_among")
    return read(template, terms=terms, language=query.language, **filters)


def read_edge_weights(read: Read, term: str) -> list[Row]:
    """Return `term`, `weight` and `source_weight` for each edge from `term` to an English term."""
    query = """<edges_of_concept> AND <language(other)> = $language
        RETURN other.<term> AS term, <weight> AS weight, <source_weight> AS source_weight"""
    return read(query, term=term, language=DEFAULT_LANGUAGE)


def read_neighbour_terms(read: Read, terms: Sequence[str]) -> dict[str, set[str]]:
    """Return the English neighbours of each of the English `terms` that has any."""
    query = load_query("retrieval/read_neighbour_terms")
    return {row["term"]: set(row["neighbours"]) for row in read(query, terms=terms)}


def read_terms_by_degree(read: Read, language: str) -> list[str]:
    """Return the terms of `language` in descending order of degree."""
    query = """MATCH (concept:<Concept>)
        WHERE <language(concept)> = $language AND concept.<term> IS :: STRING NOT NULL
        WITH concept.<term> AS term, sum(COUNT { (concept)--() }) AS degree
        ORDER BY degree DESC, term RETURN collect(term) AS terms"""
    return list(read(query, language=language)[0]["terms"])


def find_example_terms(read: Read) -> list[str]:
    """Return the paper's example term, if `read` finds it, and the best-connected English term."""
    return [row["term"] for row in read("<example_concepts> RETURN concept.<term> AS term")]
