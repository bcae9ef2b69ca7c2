"""A graph as training data: its true edges, its false ones, and those that are held back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lm4kg.core.arrays import Floats, Ints, Mask
from lm4kg.core.errors import InputError
from lm4kg.core.subgraph import Subgraph
from lm4kg.core.terms import is_concept_uri
from lm4kg.scoring.methods.trained.relations import describe_relation
from lm4kg.scoring.methods.trained.term_encoder import TermEncoder
from lm4kg.scoring.methods.trained.terms import LANGUAGES, Terms, get_primary_language
from lm4kg.scoring.methods.trained.triples import Triples
from lm4kg.scoring.training.options import GradedEdge
from lm4kg.scoring.training.split import Split

_MAX_EDGES = 1_500_000  # more would take memory, and never be sampled
_MIN_EDGES = 50
_MIN_TRUE_GRADE = 2
_FALSE_SHARE = 0.25  # a lower one would let near misses pass, and a higher one doubt true edges
_GRADE_TARGETS = np.array([0.0, 0.05, 0.85, 1.0])  # grades 1 and 2 are sometimes confused


def select_trainable_edges(graph: Subgraph, rng: np.random.Generator) -> Subgraph:
    """Return the edges of `graph` in the encoder's languages, or a sample drawn with `rng`."""
    is_supported = np.array(
        [is_concept_uri(uri) and get_primary_language(uri) in LANGUAGES for uri in graph.uris]
    )
    rows = np.flatnonzero(is_supported[graph.start] & is_supported[graph.end])
    _require_edges(len(rows))
    is_corrected = np.isfinite(graph.columns["correction"][rows])
    graph = graph.take(rows[is_corrected | (rng.random(len(rows)) < _MAX_EDGES / len(rows))])
    used, ends = np.unique([graph.start, graph.end], return_inverse=True)
    start, end = ends.reshape(2, -1)
    uris = [graph.uris[index] for index in used]
    return Subgraph(uris, graph.relations, start, graph.relation, end, graph.columns)


def _require_edges(edge_count: int) -> None:
    if edge_count < _MIN_EDGES:
        raise InputError(
            f"the graph has {edge_count} edges to train on, and at least {_MIN_EDGES} are needed; "
            "load more, or use the shipped scorer"
        )


@dataclass(frozen=True)
class GradedTriples:
    """Labelled English triples, in positive form."""

    triples: Triples
    grade: Ints
    held_back: Mask

    def take(self, rows: Ints | Mask) -> "GradedTriples":
        """Return the labels at `rows`."""
        return GradedTriples(self.triples.take(rows), self.grade[rows], self.held_back[rows])

    @property
    def true(self) -> Mask:
        """Whether each label counts as true."""
        return self.grade >= _MIN_TRUE_GRADE

    @property
    def target(self) -> Floats:
        """The probability that the networks should give each label."""
        return _GRADE_TARGETS[self.grade]

    def compute_weights(self) -> Floats:
        """Return weights for a calibration, under which a fixed share of the labels is false.

        That holds for lexical relations and for the others, whatever mix was labelled.
        """
        is_lexical = self.triples.map_relations(lambda relation: relation.lexical).astype(int)
        cell = 2 * is_lexical + self.true
        share = np.where(self.true, 1 - _FALSE_SHARE, _FALSE_SHARE)
        weights: Floats = share * np.bincount(is_lexical)[is_lexical] / np.bincount(cell)[cell]
        return weights


@dataclass(frozen=True)
class TrainingGraph:
    """The edges to train on, without those of excluded pairs."""

    edges: Triples
    """The edges as stored, including negations."""
    positives: Triples
    """The same rows, with `NotCapableOf` as `CapableOf`, and one index for each relation."""
    weight: Floats
    """The source weights, as multiples of the typical one."""
    rejected: Mask
    pinned: Mask
    held_back: Mask
    labels: GradedTriples
    split: Split

    @classmethod
    def from_subgraph(
        cls,
        graph: Subgraph,
        split: Split,
        encoder: TermEncoder,
        labels: Sequence[GradedEdge] = (),
        *,
        latin_only: bool = True,
    ) -> Self:
        """Keep the edges of `graph`, and the `labels`, that `split` allows and `encoder` reads."""
        label_uris = (uri for label in labels for uri in (label.start, label.end))
        term_index = {uri: index for index, uri in enumerate(graph.uris)}
        for uri in label_uris:
            term_index.setdefault(uri, len(term_index))
        terms = Terms.from_uris(list(term_index), latin_only=latin_only)
        is_readable = ~encoder.tokenize_terms(terms).errors.astype(bool)

        stored_names = [*graph.relations, *sorted({label.relation for label in labels})]
        relations = [describe_relation(name) for name in stored_names]
        names, positive_index = np.unique([one.name for one in relations], return_inverse=True)
        positive_relations = [describe_relation(str(name)) for name in names]

        def select_allowed(triples: Triples) -> tuple[Mask, Mask, Triples]:
            training, held_back = split.assign_triples(triples)
            kept = (training | held_back) & is_readable[triples.start] & is_readable[triples.end]
            columns = positive_index[triples.relation], triples.start, triples.end
            return kept, held_back, Triples(positive_relations, terms, *columns)

        label_rows = [
            (stored_names.index(relation), term_index[start], term_index[end], grade)
            for relation, start, end, grade in labels
        ]
        relation, start, end, grade = np.array(label_rows, np.int64).reshape(-1, 4).T
        labelled = Triples(relations, terms, relation, start, end)
        kept, held_back, positives = select_allowed(labelled)
        # A true negation makes its positive wrong. A wrong one may be mere nonsense.
        kept &= labelled.english & (~labelled.negated | (grade >= _MIN_TRUE_GRADE))
        grade = np.where(labelled.negated, 1, grade)
        graded = GradedTriples(positives.take(kept), grade[kept], held_back[kept])

        edges = Triples(relations, terms, graph.relation, graph.start, graph.end)
        kept, held_back, positives = select_allowed(edges)
        edges, graph, held_back = edges.take(kept), graph.take(kept), held_back[kept]
        rejected, pinned = graph.columns["correction"] <= 0, graph.columns["correction"] > 0
        held_back &= ~(rejected | pinned)  # corrections are too scarce to hold back
        true = ~rejected & ~edges.negated
        _require_edges(int(true.sum()))
        if not (true & held_back).any() or not (true & ~held_back).any():
            raise InputError("the graph joins too few pairs of terms to hold some back; load more")
        weight = graph.columns["source_weight"].clip(min=1e-6)
        weight /= np.median(weight)
        return cls(edges, positives.take(kept), weight, rejected, pinned, held_back, graded, split)

    @property
    def true(self) -> Mask:
        """The rows of `positives` that the graph asserts."""
        return ~self.edges.negated & ~self.rejected

    @property
    def false(self) -> Mask:
        """The rows of `positives` that the graph or the user denies."""
        return self.edges.negated ^ self.rejected
