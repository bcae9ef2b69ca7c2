"""Structural features of an edge, computed from the other edges of a graph. Needs no torch.

Every feature is leave-one-out: an edge that is in the graph gets the features that it would get if
it were new, so a wrong edge does not support itself.

A *role* is one end of one relation: the start of WORKS_AT is a role, and its end is another.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from lm4kg.core.arrays import Floats, Ints, Mask, concatenate_ranges

Embeddings = NDArray[np.float32]

_Columns = list[NDArray[np.generic]]

FEATURE_COUNT = 2 * (9 + 8 + 2) + 7  # per end, and per pair
_MAX_NEIGHBOURS_COMPARED = 200


@dataclass(frozen=True)
class EdgeIndices:
    """Edges as indices. A term that is not in the graph has the index after the last term."""

    relation: Ints
    start: Ints
    end: Ints

    def __len__(self) -> int:
        """Return the number of edges."""
        return len(self.relation)

    def take(self, rows: Ints | Mask | slice) -> "EdgeIndices":
        """Return the edges at `rows`."""
        return EdgeIndices(self.relation[rows], self.start[rows], self.end[rows])

    def swap_ends(self) -> "EdgeIndices":
        """Return the edges with start and end exchanged."""
        return EdgeIndices(self.relation, self.end, self.start)


def find_indices(table: Ints, keys: Ints) -> Ints:
    """Return the index of each of `keys` in the sorted `table`, or `len(table)` if missing."""
    first = np.searchsorted(table, keys)
    return np.where(np.searchsorted(table, keys, "right") > first, first, len(table))


class KnownGraph:
    """The counts and neighbourhood sums of a graph, from which edge features are computed."""

    def __init__(self, edges: EdgeIndices, vectors: Embeddings, symmetric: Mask) -> None:
        """Index `edges`, with a row of `vectors` per term and a `symmetric` flag per relation."""
        self._symmetric = symmetric
        self._vectors = np.vstack([vectors, np.zeros_like(vectors[:1])])
        self._term_count, self._role_count = terms, roles = len(self._vectors), 2 * len(symmetric)

        # Each edge has two entries, one from each end: (term, role, other term).
        self._entries = np.unique(
            self._make_entry_keys(
                np.append(edges.start, edges.end),
                np.concatenate(self._get_roles(edges)),
                np.append(edges.end, edges.start),
            )
        )
        term_and_role, other = np.divmod(self._entries, terms)
        term, role = np.divmod(term_and_role, roles)
        self._degree = np.bincount(term, minlength=terms)
        self._role_size = np.bincount(role, minlength=roles)
        distinct = EdgeIndices(role // 2, term, other).take(role % 2 == 0)
        self._relation_size = self._role_size.reshape(-1, 2).sum(1) // 2
        self._reciprocal_count = np.bincount(
            distinct.relation, self._has_reverse(distinct), len(symmetric)
        )

        # A slot is a (term, role) pair. The last slot is empty, and represents all missing pairs.
        self._slots, slot, size = np.unique(term_and_role, return_inverse=True, return_counts=True)
        self._slot_size: Ints = np.append(size, 0)
        self._slot_members = _build_indicator_matrix(slot, other, (len(self._slot_size), terms))
        slot_term, slot_role = np.divmod(self._slots, roles)
        self._term_roles = _build_indicator_matrix(slot_term, slot_role, (terms, roles))
        self._role_term_count = np.bincount(slot_role, minlength=roles)
        self._role_singleton_count = np.bincount(slot_role[size == 1], minlength=roles)
        self._role_sums: Embeddings = self._term_roles.T @ self._vectors
        self._role_cooccurrence = (self._term_roles.T @ self._term_roles).tocsr()

        # The pairs of connected terms, regardless of relation.
        self._pairs, edges_between = np.unique(term * terms + other, return_counts=True)
        self._edges_between = np.append(edges_between, 0)
        self._neighbours = _build_indicator_matrix(*np.divmod(self._pairs, terms), (terms, terms))
        self._neighbour_count = count = np.diff(self._neighbours.indptr)
        self._neighbour_sums: Embeddings = self._neighbours @ self._vectors
        # For each term, the sum over its neighbours of the mean vector of their other neighbours.
        self._neighbour_weight = weight = np.where(count > 1, 1 / (count - 1).clip(1), 0).astype(
            np.float32
        )
        self._two_step_sums: Embeddings = self._neighbours @ (
            weight[:, None] * self._neighbour_sums
        )
        self._two_step_sums -= (self._neighbours @ weight)[:, None] * self._vectors

    def has_relation(self, relation: Ints) -> Mask:
        """Return whether the graph has an edge of each `relation`."""
        known: Mask = self._relation_size[relation] > 0
        return known

    def has_edges(self, edges: EdgeIndices) -> Mask:
        """Return whether the graph contains each of `edges`."""
        keys = self._make_entry_keys(edges.start, 2 * edges.relation, edges.end)
        return find_indices(self._entries, keys) < len(self._entries)

    def compute_features(
        self,
        edges: EdgeIndices,
        start: Embeddings,
        end: Embeddings,
        *,
        exclude_reverse: bool = False,
    ) -> Embeddings:
        """Return the features of `edges`, whose ends have the vectors `start` and `end`.

        The shape is [edge, feature]. With `exclude_reverse`, each edge is scored as a replacement
        for its reverse, which is also left out.
        """
        present = self.has_edges(edges).astype(np.int64)
        has_reverse = self._has_reverse(edges).astype(np.int64)
        reverse_excluded = has_reverse * exclude_reverse
        between = self._edges_between[
            find_indices(self._pairs, edges.start * self._term_count + edges.end)
        ]
        connected = (between > 0).astype(np.int64)
        first, second = (
            _End(
                term,
                role,
                vector,
                self._count_edges(term, role) - present,
                present,
                reverse_excluded,
                connected,
            )
            for term, role, vector in zip(
                (edges.start, edges.end), self._get_roles(edges), (start, end), strict=True
            )
        )
        size = self._relation_size[edges.relation] - present
        reciprocal_count = self._reciprocal_count[edges.relation] - 2 * present * has_reverse
        shared, adamic_adar = self._count_shared_neighbours(edges)
        columns = [
            *self._compute_count_features(first, second),
            *self._compute_similarity_features(first, second),
            *self._compute_role_lift_features(first, second),
            *self._compute_count_features(second, first),
            *self._compute_similarity_features(second, first),
            *self._compute_role_lift_features(second, first),
            np.log1p(size),
            reciprocal_count / (size + 1),
            _compute_cosine(start, end),
            has_reverse - reverse_excluded,
            np.log1p(between - present - reverse_excluded),
            np.log1p(shared),
            np.log1p(adamic_adar),
        ]
        return np.column_stack(columns).astype(np.float32)

    def _compute_count_features(self, this: "_End", other: "_End") -> _Columns:
        """Return the degrees of `this` end, and how they compare with others in its role."""
        degree = self._degree[this.term] - this.present - this.reverse_excluded
        role_size = (
            self._role_size[this.role] - _sum_in_role(this, other, this.present, other.present)
        ).clip(1)
        term_count = self._count_role_terms(this, other)
        # Without this edge, a term with two edges in the role becomes a singleton, and a term with
        # one leaves the role.
        change = [end.present * (end.role_degree == 1) - end.leaves_role for end in (this, other)]
        singleton_count = self._role_singleton_count[this.role] + _sum_in_role(this, other, *change)
        return [
            this.term == self._term_count - 1,
            degree == 0,
            np.log1p(degree),
            this.role_degree == 0,
            np.log1p(this.role_degree),
            np.log1p(self._count_in_other_role(this, other)),
            np.log(role_size / term_count),
            singleton_count / role_size,
            np.log((this.role_degree + 0.5) * term_count / role_size),
        ]

    def _compute_similarity_features(self, this: "_End", other: "_End") -> _Columns:
        """Return cosines of `this` end and its neighbours with terms in comparable positions."""
        stored, other_stored = self._vectors[this.term], self._vectors[other.term]

        def sum_others_in(role: Ints) -> Embeddings:
            this_part = (self._count_edges(this.term, role) > 0)[:, None] * stored
            other_part = ((role == other.role) & (other.leaves_role > 0))[:, None] * other_stored
            others: Embeddings = self._role_sums[role] - this_part - other_part
            return others

        role_sum = sum_others_in(this.role)
        role_mean = (role_sum / self._count_role_terms(this, other)[:, None]).astype(np.float32)
        # Peers have the same relation to the other end: for an employee, the firm's other staff.
        slots, slot = np.unique(self._find_slots(other.term, other.role), return_inverse=True)
        peers = (self._slot_members[slots] @ self._vectors)[slot] - this.present[:, None] * stored
        connected = this.connected[:, None]
        around_other = self._neighbour_sums[other.term] - connected * stored
        around_this = self._neighbour_sums[this.term] - connected * other_stored
        this_two_step_part = connected * self._neighbour_weight[this.term, None] * around_this
        around_peers = self._two_step_sums[other.term] - this_two_step_part
        return [
            _compute_cosine(this.vector, role_sum),
            _compute_cosine(this.vector, sum_others_in(other.role)),
            _compute_cosine(this.vector, peers),
            _compute_cosine(
                this.vector - role_mean, peers - other.role_degree[:, None] * role_mean
            ),
            _compute_cosine(this.vector, around_other),
            _compute_cosine(this.vector, around_peers),
            _compute_cosine(around_this, around_peers),
            _compute_cosine(around_this, around_other),
        ]

    def _compute_role_lift_features(self, this: "_End", other: "_End") -> _Columns:
        """Return the mean and minimum log lift of `this` end's role with its other roles."""
        row, role = _get_row_entries(self._term_roles, this.term)
        only_by_reverse = self._count_in_other_role(this, other) == 0
        kept = (role != this.role[row]) & ~((role == other.role[row]) & only_by_reverse[row])
        row, role = row[kept], role[kept]
        mean, minimum = np.zeros((2, len(this.term)))
        if len(row):
            has_role = this.role_degree + this.present > 0
            both = self._role_cooccurrence[role, this.role[row]] - has_role[row]
            prior = self._count_role_terms(this, other)[row] / self._term_count
            log_lift = np.log((both + prior) / self._role_term_count[role] / prior)
            mean = np.bincount(row, log_lift, len(mean)) / np.bincount(row, None, len(mean)).clip(1)
            np.minimum.at(minimum, row, log_lift)
        return [mean, minimum]

    def _count_role_terms(self, this: "_End", other: "_End") -> Ints:
        """Return the number of terms in the role of `this` end without this edge, at least 1."""
        leaving = _sum_in_role(this, other, this.leaves_role, other.leaves_role)
        return (self._role_term_count[this.role] - leaving).clip(1)

    def _count_in_other_role(self, this: "_End", other: "_End") -> Ints:
        count = self._count_edges(this.term, other.role) - this.reverse_excluded
        return np.where(this.role == other.role, this.role_degree, count)

    def _has_reverse(self, edges: EdgeIndices) -> Mask:
        return self.has_edges(edges.swap_ends()) & ~self._symmetric[edges.relation]

    def _count_edges(self, term: Ints, role: Ints) -> Ints:
        return self._slot_size[self._find_slots(term, role)]

    def _count_shared_neighbours(self, edges: EdgeIndices) -> tuple[Ints, Floats]:
        """Return the number of common neighbours of `edges`, and their Adamic-Adar index."""
        count = self._neighbour_count
        smaller_first = count[edges.start] <= count[edges.end]
        smaller = np.where(smaller_first, edges.start, edges.end)
        larger = np.where(smaller_first, edges.end, edges.start)
        row, neighbour = _get_row_entries(self._neighbours, smaller, _MAX_NEIGHBOURS_COMPARED)
        shared = find_indices(self._pairs, larger[row] * self._term_count + neighbour) < len(
            self._pairs
        )
        row, rarity = row[shared], 1 / np.log1p(count[neighbour[shared]])
        return np.bincount(row, minlength=len(edges)), np.bincount(row, rarity, len(edges))

    def _get_roles(self, edges: EdgeIndices) -> tuple[Ints, Ints]:
        """Return the start and end roles of `edges`, which are equal for a symmetric relation."""
        return 2 * edges.relation, 2 * edges.relation + ~self._symmetric[edges.relation]

    def _find_slots(self, term: Ints, role: Ints) -> Ints:
        return find_indices(self._slots, term * self._role_count + role)

    def _make_entry_keys(self, term: Ints, role: Ints, other: Ints) -> Ints:
        return (term * self._role_count + role) * self._term_count + other


@dataclass(frozen=True)
class _End:
    """One end of each edge of a batch."""

    term: Ints
    role: Ints
    vector: Embeddings
    role_degree: Ints
    """The number of other edges that the term has in this role."""
    present: Ints
    """1 if the edge is in the graph, and so must be subtracted from every count."""
    reverse_excluded: Ints
    """1 if its reverse is in the graph, and must be subtracted too."""
    connected: Ints
    """1 if any edge joins its two terms."""

    @property
    def leaves_role(self) -> Ints:
        """1 if this edge is the term's only edge in its role."""
        return np.where(self.role_degree == 0, self.present, 0)


def _sum_in_role(this: _End, other: _End, this_value: Ints, other_value: Ints) -> Ints:
    """Return `this_value`, plus `other_value` where both ends have the same role."""
    return this_value + np.where(this.role == other.role, other_value, 0)


def _build_indicator_matrix(
    row: Ints, column: Ints, shape: tuple[int, int]
) -> "csr_array[np.float32]":
    return csr_array((np.ones(len(row), np.float32), (row, column)), shape)


def _get_row_entries(
    matrix: "csr_array[np.float32]", rows: Ints, limit: int | None = None
) -> tuple[Ints, Ints]:
    """Return up to `limit` entries of each of `rows`, as indices into `rows` and columns."""
    first = matrix.indptr[rows].astype(np.int64)
    count = (matrix.indptr[rows + 1] - first).clip(0, limit)
    columns = matrix.indices[concatenate_ranges(first, count)].astype(np.int64)
    return np.repeat(np.arange(len(rows)), count), columns


def _compute_cosine(first: Embeddings, second: Embeddings) -> Embeddings:
    """Return row-wise cosines, or 0 for a near-zero vector, which is only rounding error."""
    norms = [np.linalg.norm(side, axis=1) for side in (first, second)]
    cosine = np.einsum("ij,ij->i", first, second) / (norms[0] * norms[1] + 1e-9)
    return np.where(np.minimum(*norms) > 1e-2, cosine, 0).astype(np.float32)
