"""Related terms and relatedness: cosines of stored vectors, or else of weighted neighbour lists."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from lm4kg.core.errors import InputError
from lm4kg.core.terms import format_uri, get_language, get_term, is_concept_uri, split_sense
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.transactions import Read
from lm4kg.cypher.retrieval.lookups import NeighbourQuery, find_strongest
from lm4kg.cypher.retrieval.node_vectors import find_nearest, has_vectors, read_vectors
from lm4kg.cypher.scores.offensive_filter import get_filter
from lm4kg.loaders.rows import parse_number
from lm4kg.web.parameters import MAX_LIST_LENGTH

_NEIGHBOURS_PER_VECTOR = 50
_OWN_WEIGHT = 0.5
"""A term's weight in its own vector, relative to the norm of its neighbours' weights."""
_EXPANDED_NEIGHBOUR_COUNT = 20
_SPARE_RESULT_COUNT = 10  # These replace offensive results.

type Weights = Mapping[str, float]
"""A number for each of some concept URIs."""


class _VectorSpace(Protocol):
    def compute_cosine(self, terms: Weights, uri: str) -> float | None:
        """Return the cosine of `uri` to the weighted sum of `terms`; None if either is unknown."""

    def find_nearest(self, terms: Weights, prefix: str, limit: int) -> Weights:
        """Return the `limit` highest cosines to the sum of `terms`, of URIs under `prefix`."""


def find_related_terms(
    database: Database, path: str, uri_filter: str, limit: int, offensive: bool
) -> dict[str, float]:
    """Return the cosines, by URI, of the `limit` concepts nearest to `path`.

    `path` is a concept (`/c/en/tea`) or a weighted list (`/list/en/tea,milk@0.5`). `uri_filter`
    restricts the result to one language (`/c/fr`) or one term (`/c/fr/thé`). Unless `offensive`, a
    concept is omitted if an edge to it would be offensive.
    """
    terms, space = _parse_weighted_terms(path), _select_space(database, offensive)
    uri_filter = uri_filter.removesuffix("/.").rstrip("/")  # ConceptNet's exact-match suffix.
    if is_concept_uri(uri_filter):
        cosine = space.compute_cosine(terms, uri := split_sense(uri_filter)[0])
        cosines: Weights = {} if cosine is None else {uri: cosine}
    else:
        cosines = space.find_nearest(terms, uri_filter, limit + _SPARE_RESULT_COUNT)
    shown = list(cosines)
    if not offensive:
        edge_filter = get_filter(database.read, database.read_state())
        shown = [
            uri
            for uri in shown
            if not any(edge_filter.is_offensive("RelatedTo", term, uri) for term in terms)
        ]
    return {uri: round(cosines[uri], 3) for uri in shown[:limit]}


def compute_relatedness(database: Database, uri: str, other_uri: str, offensive: bool) -> float:
    """Return the cosine between `uri` and `other_uri`, or 0 if either is unknown.

    Without stored vectors, offensive edges contribute only if `offensive`.
    """
    terms, other = _parse_weighted_terms(uri), split_sense(other_uri.rstrip("/"))[0]
    return round(_select_space(database, offensive).compute_cosine(terms, other) or 0.0, 3)


def _select_space(database: Database, offensive: bool) -> _VectorSpace:
    if has_vectors(database):
        return _StoredVectors(database)
    query = NeighbourQuery(_NEIGHBOURS_PER_VECTOR, to="any", offensive=offensive, forms=True)
    return _NeighbourVectors(database.read, query)


@dataclass(frozen=True)
class _StoredVectors:
    """The dense vectors of `retrofit --store`."""

    database: Database

    def compute_cosine(self, terms: Weights, uri: str) -> float | None:
        vector, other = self._combine_vectors(terms), self._combine_vectors({uri: 1})
        return None if vector is None or other is None else float(vector @ other)

    def find_nearest(self, terms: Weights, prefix: str, limit: int) -> Weights:
        vector = self._combine_vectors(terms)
        return {} if vector is None else find_nearest(self.database, vector, prefix, limit)

    def _combine_vectors(self, terms: Weights) -> np.ndarray | None:
        vectors = read_vectors(self.database, list(terms))
        total = np.sum([terms[uri] * vector for uri, vector in vectors.items()], axis=0)
        return total / norm if 0 < (norm := np.linalg.norm(total)) < np.inf else None


@dataclass(frozen=True)
class _NeighbourVectors:
    """Sparse vectors with one dimension per concept: a term itself and its strongest neighbours."""

    read: Read
    query: NeighbourQuery
    _vectors: dict[str, Weights] = field(default_factory=dict)

    def compute_cosine(self, terms: Weights, uri: str) -> float | None:
        self._read_vectors([*terms, uri])
        vector, other = self._combine_vectors(terms), self._vectors[uri]
        return _compute_dot_product(vector, other) if vector and other else None

    def find_nearest(self, terms: Weights, prefix: str, limit: int) -> Weights:
        """Rank by exact cosine the concepts that two steps of spreading activation reach best."""
        vector = self._combine_vectors(terms)
        expanded = {uri: vector[uri] for uri in _select_top(vector, _EXPANDED_NEIGHBOUR_COUNT)}
        spread, path = self._combine_vectors(expanded), prefix + "/"
        reached = (uri for uri in {*vector, *spread} if uri.startswith(path))
        candidates = _select_top({u: vector.get(u, 0) + spread.get(u, 0) for u in reached}, limit)
        # Translations may rank below all that a vector holds.
        if vector and len(candidates) < limit and path.startswith("/c/") and path.count("/") == 3:
            query = replace(self.query, limit=limit, to=get_language(path))
            known = filter(self._vectors.get, terms)
            candidates += [uri for row in _read_neighbours(self.read, query, known) for uri in row]
        self._read_vectors(candidates)
        cosines = {uri: _compute_dot_product(vector, self._vectors[uri]) for uri in candidates}
        return {uri: cosines[uri] for uri in _select_top(cosines, limit)}

    def _combine_vectors(self, terms: Weights) -> Weights:
        self._read_vectors(terms)
        total = defaultdict[str, float](float)
        for term, weight in terms.items():
            for uri, value in self._vectors[term].items():
                total[uri] += weight * value
        return _normalize_vector(total)

    def _read_vectors(self, uris: Iterable[str]) -> None:
        unread = [uri for uri in uris if uri not in self._vectors]
        self._vectors.update({uri: {} for uri in unread})
        unread = list(filter(is_concept_uri, unread))
        for uri, row in zip(unread, _read_neighbours(self.read, self.query, unread), strict=True):
            if weights := _normalize_vector(row):
                self._vectors[uri] = _normalize_vector({**weights, uri: _OWN_WEIGHT})


def _read_neighbours(read: Read, query: NeighbourQuery, uris: Iterable[str]) -> list[Weights]:
    requests = [query.get_parameters(get_term(uri), get_language(uri)) for uri in uris]
    return [
        {format_uri(str(row.term), row.language): row.weight for row in rows}
        for rows in find_strongest(read, requests)
    ]


def _normalize_vector(vector: Weights) -> Weights:
    norm = math.hypot(*vector.values())
    return {uri: value / norm for uri, value in vector.items()} if 0 < norm < math.inf else {}


def _compute_dot_product(vector: Weights, other: Weights) -> float:
    return sum(vector[uri] * other[uri] for uri in vector.keys() & other.keys())


def _select_top(weights: Weights, count: int) -> list[str]:
    """Return the `count` URIs with the highest positive `weights`."""
    positive = (uri for uri, weight in weights.items() if weight > 0)
    return sorted(positive, key=lambda uri: (-weights[uri], uri))[:count]


def _parse_weighted_terms(path: str) -> Weights:
    if not path.startswith("/list/"):
        return {split_sense(path.rstrip("/"))[0]: 1.0}
    language, _, terms = path.removeprefix("/list/").partition("/")
    if (term_count := terms.count(",") + 1) > MAX_LIST_LENGTH:
        raise InputError(f"a list must have at most {MAX_LIST_LENGTH} terms, got {term_count}")
    parts = (term.partition("@") for term in terms.split(","))
    return {
        split_sense(f"/c/{language}/{term}".rstrip("/"))[0]: parse_number(weight or "1")
        for term, _, weight in parts
    }
