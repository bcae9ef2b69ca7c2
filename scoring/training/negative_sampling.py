"""Hard negatives: corruptions of true edges that resemble the errors in real graphs.

With random negatives alone, a model learns only whether two words are related.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lm4kg.core.arrays import Floats, Ints, Mask
from lm4kg.scoring.methods.trained.triples import Triples
from lm4kg.scoring.training.neighbours import NO_TERM, NeighbourSampler, sample_rows

# These hold between any related terms, so only an unrelated term makes them false.
_GENERIC_RELATIONS = ("RelatedTo", "HasContext", "EtymologicallyRelatedTo")
_TAXONOMIC_RELATIONS = ("IsA", "Synonym", "PartOf", "MannerOf", "InstanceOf")
_LEXICAL_RELATIONS = (*_TAXONOMIC_RELATIONS, "SimilarTo", "Antonym", "DerivedFrom", "FormOf")
_OPPOSITE_RELATIONS = ("Antonym", "DistinctFrom")
_SYNONYMY_RELATIONS = ("Synonym", "SimilarTo", "FormOf", "DerivedFrom")
# These are often still true when reversed.
_EVENT_RELATIONS = (
    "Causes",
    "HasPrerequisite",
    "HasSubevent",
    "HasFirstSubevent",
    "HasLastSubevent",
)

# All senses of a word share one concept. Steps between similar terms tend to keep the sense.
_SIMILARITY_SCALE = 5.0
_ANCESTOR_STEPS = 3


class _Corruption(NamedTuple):
    """One corruption of each edge of a batch, and its sampling weight."""

    start: Ints
    end: Ints
    weight: ArrayLike


class NegativeSampler:
    """Corrupts true triples, using the graph's taxonomy, antonyms and neighbours."""

    def __init__(self, edges: Triples, weight: Floats, cosine: Floats, frequency: Floats) -> None:
        """Index the true `edges`, which include symmetric ones in both directions.

        `weight` and `cosine` have one value per edge, and `frequency` one per term, up to 1.
        """
        self._term_count = len(frequency)
        similarity_weight = weight * np.exp(_SIMILARITY_SCALE * cosine)

        def build_sampler(rows: Mask, weight: Floats, *, reverse: bool = False) -> NeighbourSampler:
            origin, target = (edges.end, edges.start) if reverse else (edges.start, edges.end)
            return NeighbourSampler(self._term_count, origin[rows], target[rows], weight[rows])

        is_a, opposite = edges.has_relation("IsA"), edges.has_relation(*_OPPOSITE_RELATIONS)
        synonym = edges.has_relation("Synonym")
        other_meaning = ~edges.has_relation(*_SYNONYMY_RELATIONS)
        self.parents = build_sampler(is_a, similarity_weight)
        self._children = build_sampler(
            is_a, similarity_weight * frequency[edges.start] ** 2, reverse=True
        )
        self._opposites = build_sampler(opposite, weight * frequency[edges.end])
        self._synonyms = build_sampler(synonym, similarity_weight * frequency[edges.end])
        origin = np.append(edges.start[other_meaning], edges.end[other_meaning])
        target = np.append(edges.end[other_meaning], edges.start[other_meaning])
        related_weight = np.tile(weight[other_meaning], 2) * frequency[target]
        self._related = NeighbourSampler(self._term_count, origin, target, related_weight)
        self._opposite_pairs = edges.take(opposite)
        self._opposite_weight = (weight * frequency[edges.start] * frequency[edges.end])[opposite]

        self._edge_keys = np.unique(self._make_edge_keys(edges.relation, edges.start, edges.end))
        self._linked_pairs = np.unique(self._make_pair_keys(edges))
        self._synonym_pairs = np.unique(self._make_pair_keys(edges.take(synonym)))

    def sample_negatives(self, positives: Triples, rng: np.random.Generator) -> Triples:
        """Return one corruption of each of `positives` drawn with `rng`, except known facts."""
        corruptions = list(self._generate_corruptions(positives, rng))
        start = np.array([k.start for k in corruptions])
        end = np.array([k.end for k in corruptions])
        weights = np.array(
            [np.broadcast_to(corruption.weight, len(positives)) for corruption in corruptions]
        )  # [kind, triple]
        cumulative = (weights * (start != NO_TERM) * (end != NO_TERM)).cumsum(0)
        chosen = (
            (cumulative <= rng.random(len(positives)) * cumulative[-1]).sum(0),
            np.arange(len(positives)),
        )
        negatives = positives.with_columns(positives.relation, start[chosen], end[chosen])
        return negatives.take(~self._is_known_fact(negatives))

    def _generate_corruptions(
        self, positives: Triples, rng: np.random.Generator
    ) -> Iterator[_Corruption]:
        start, end = positives.start, positives.end
        specific = ~positives.has_relation(*_GENERIC_RELATIONS)
        taxonomic = positives.has_relation(*_TAXONOMIC_RELATIONS)
        lexical = positives.has_relation(*_LEXICAL_RELATIONS)
        opposite = positives.has_relation(*_OPPOSITE_RELATIONS)

        # An end of another edge of the same relation, and so of the right type; or of any edge.
        peer = np.empty(len(positives), np.int64)
        peer[np.argsort(positives.relation)] = np.lexsort(
            (rng.random(len(positives)), positives.relation)
        )
        yield _Corruption(start, end[peer], 1.0)
        yield _Corruption(start[peer], end, 0.7)
        yield _Corruption(start, rng.permutation(end), 0.7)
        yield _Corruption(rng.permutation(start), end, 0.7)

        # animal IsA dog
        directed = ~positives.symmetric & ~positives.has_relation(*_EVENT_RELATIONS)
        yield _Corruption(end, start, directed * np.where(taxonomic, 1.2, 0.4))

        # dog IsA cat; dog IsA reptile
        yield _Corruption(start, self._sample_siblings(start, rng), 1.5 * taxonomic)
        yield _Corruption(start, self._sample_siblings(end, rng), 0.4 * specific)

        # dog IsA leash: a neighbour by another relation
        yield _Corruption(
            start,
            self._related.sample_neighbours(start, rng),
            specific * np.where(lexical, 1.0, 0.4),
        )
        yield _Corruption(self._related.sample_neighbours(end, rng), end, specific * 0.45)

        # Another edge's two terms, under this relation; wheel IsA car
        other = positives.take(rng.permutation(len(positives)))
        differs = (other.relation != positives.relation) & ~other.has_relation(*_GENERIC_RELATIONS)
        yield _Corruption(other.start, other.end, 0.6 * specific * differs)
        if len(parts := positives.take(positives.has_relation("PartOf", "AtLocation"))):
            parts = parts.take(rng.integers(len(parts), size=len(positives)))
            yield _Corruption(parts.start, parts.end, 0.4 * positives.has_relation("IsA"))

        # ice HasProperty hot; hot Synonym cold; big Antonym large
        yield _Corruption(
            start, self._opposites.sample_neighbours(end, rng), 1.0 * specific * ~opposite
        )
        yield _Corruption(
            self._opposites.sample_neighbours(start, rng), end, 0.4 * specific * ~opposite
        )
        yield _Corruption(start, self._synonyms.sample_neighbours(start, rng), 2.0 * opposite)
        if len(self._opposite_pairs):
            pairs = self._opposite_pairs.take(
                sample_rows(self._opposite_weight, len(positives), rng)
            )
            weights = 2.0 * positives.has_relation(
                "Synonym", "SimilarTo"
            ) + 0.3 * positives.has_relation("IsA", "HasProperty")
            yield _Corruption(pairs.start, pairs.end, weights)

    def _sample_siblings(self, term: Ints, rng: np.random.Generator) -> Ints:
        return self._children.sample_neighbours(self.parents.sample_neighbours(term, rng), rng)

    def _is_known_fact(self, triples: Triples) -> Mask:
        pairs, is_a = self._make_pair_keys(triples), triples.has_relation("IsA")
        known = _is_in_sorted(
            self._make_edge_keys(triples.relation, triples.start, triples.end), self._edge_keys
        )
        known |= triples.has_relation(*_GENERIC_RELATIONS) & _is_in_sorted(
            pairs, self._linked_pairs
        )
        known |= is_a & _is_in_sorted(pairs, self._synonym_pairs)
        if is_a.any():
            ancestors = self.parents.matrix[triples.start[is_a]]
            for _ in range(_ANCESTOR_STEPS - 1):
                ancestors = ancestors + ancestors @ self.parents.matrix
            known[is_a] |= ancestors[np.arange(is_a.sum()), triples.end[is_a]] > 0
        return known

    def _make_edge_keys(self, relation: Ints | int, start: Ints, end: Ints) -> Ints:
        return (relation * self._term_count + start) * self._term_count + end

    def _make_pair_keys(self, triples: Triples) -> Ints:
        ends = triples.start, triples.end
        return self._make_edge_keys(0, np.minimum(*ends), np.maximum(*ends))


def _is_in_sorted(keys: Ints, table: Ints) -> Mask:
    """Return `np.isin(keys, table)` for a sorted `table`, without sorting it again."""
    return np.searchsorted(table, keys, "right") > np.searchsorted(table, keys)
