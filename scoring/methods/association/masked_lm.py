"""The association method's queries to the masked language model, and their results.

Most queries mask one term and so depend only on the other. All edges of a term therefore share
those forward passes.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from lm4kg.core.arrays import Floats, Ints, concatenate_ranges
from lm4kg.core.edges import Edges
from lm4kg.core.terms import SYMMETRIC_RELATIONS, get_conceptnet_spelling, get_term
from lm4kg.scoring.encoders.engine import MaskedLmEngine
from lm4kg.scoring.encoders.tokens import TokenBatch
from lm4kg.scoring.verbalization.grammar import get_zipf_frequency
from lm4kg.scoring.verbalization.sentences import Template
from lm4kg.scoring.verbalization.tokenized import TokenizedSentences

# Relation-free templates that measure only co-occurrence. Each is filled in both orders.
_PAIR_TEMPLATES = ("{start} - {end}.", '" {start} " or " {end} ".')

# Plausibility is most separable at this relative depth; the top layers specialize in token
# prediction.
_PROBE_DEPTH = 0.75


def orient_symmetric_edges(edges: Edges) -> tuple[Edges, NDArray[np.bool_]]:
    """Return `edges` with the ends of symmetric ones sorted, and a mask of those swapped."""
    symmetric = {
        name for name in set(edges.relation) if get_conceptnet_spelling(name) in SYMMETRIC_RELATIONS
    }
    starts, ends = np.array(edges.start, object), np.array(edges.end, object)
    swapped = np.array([name in symmetric for name in edges.relation]) & (starts > ends)
    start, end = np.where(swapped, ends, starts).tolist(), np.where(swapped, starts, ends).tolist()
    return replace(edges, start=start, end=end), swapped


@dataclass(frozen=True)
class MaskedLmQueries:
    """Token rows for the model, in which each target span is predicted twice.

    One prediction has the matching context span visible, and the other has it masked.
    """

    edges: Edges
    swapped: NDArray[np.bool_]
    sentences: TokenizedSentences
    rows: TokenBatch
    target_spans: Ints
    context_spans: Ints
    term_features: Floats
    """Shape [end, edge, feature]: Zipf frequency, whether it is a phrase, and token count."""

    @classmethod
    def from_edges(
        cls,
        edges: Edges,
        swapped: NDArray[np.bool_],
        sentences: TokenizedSentences,
        engine: MaskedLmEngine,
    ) -> Self:
        """Build the queries for `edges` and their `sentences` with the tokenizer of `engine`.

        `swapped` is the mask from `orient_symmetric_edges`.
        """
        term_index: dict[str, int] = {}
        term_ids = np.array(
            [
                [term_index.setdefault(uri, len(term_index)) for uri in side]
                for side in (edges.start, edges.end)
            ]
        )
        terms = list(map(get_term, term_index))
        # The leading space makes a byte-pair tokenizer split the term as it does mid-sentence.
        term_tokens = engine.tokenize_texts([f" {term}" for term in terms])
        term_spans = term_tokens.find_token_spans(np.array([(1, 1 + len(term)) for term in terms]))
        templates = TokenizedSentences.from_sentences(
            [
                Template.parse(f).render_sentence("/c/en/cat", "/c/en/dog", grammar=False)
                for f in _PAIR_TEMPLATES
            ],
            engine,
        )
        pair_rows, pair_contexts, pair_targets = _fill_templates(
            templates, term_tokens, term_spans[term_ids]
        )
        sentence_tokens = sentences.tokens
        rows = TokenBatch(
            np.append(sentence_tokens.ids, pair_rows.ids),
            np.append(sentence_tokens.length, pair_rows.length),
        )
        target_spans = np.concatenate(
            [sentences.end, sentences.start, pair_targets + len(sentence_tokens.ids)]
        )
        context_spans = np.concatenate(
            [sentences.start, sentences.end, pair_contexts + len(sentence_tokens.ids)]
        )
        term_features = np.column_stack(
            [
                list(map(get_zipf_frequency, terms)),
                [" " in term for term in terms],
                np.diff(term_spans),
            ]
        )
        return cls(
            edges, swapped, sentences, rows, target_spans, context_spans, term_features[term_ids]
        )


def _fill_templates(
    templates: TokenizedSentences, terms: TokenBatch, ends: Ints
) -> tuple[TokenBatch, Ints, Ints]:
    """Splice the spans `ends[end, edge]` of `terms` into each of `templates`, in both orders.

    Return the rows and the spans of their first and second terms. No text is tokenized.
    """
    source = np.append(terms.ids, templates.tokens.ids)
    first, length = templates.tokens.first, templates.tokens.length
    boundaries = np.column_stack([first, templates.start, templates.end, first + length]) + len(
        terms.ids
    )
    parts = np.empty((len(boundaries), 2, ends.shape[1], 5, 2), np.int64)
    parts[:, :, :, 0::2] = boundaries.reshape(-1, 1, 1, 3, 2)
    parts[:, :, :, 1], parts[:, :, :, 3] = ends, ends[::-1]
    count = np.diff(parts).reshape(-1, 5)
    stop = np.cumsum(count).reshape(-1, 5)
    rows = TokenBatch(
        source[concatenate_ranges(parts[..., 0].ravel(), count.ravel())], count.sum(1)
    )
    return rows, stop[:, 0:2], stop[:, 2:4]


@dataclass(frozen=True)
class MaskedLmFeatures:
    """The model's outputs for a batch. Direction 0 is start to end, and 1 is end to start."""

    edges: Edges
    swapped: NDArray[np.bool_]
    term_features: Floats
    conditional: Floats
    """Shape [template, direction, edge]: log p(term | other term). Template 0 is the edge's."""
    prior: Floats
    """The same log-probabilities with both terms masked."""
    states: Tensor
    """Shape [edge, feature]: mean hidden states of the sentence, its first token and its terms."""

    @classmethod
    def from_queries(cls, queries: MaskedLmQueries, engine: MaskedLmEngine) -> Self:
        """Run `queries` on `engine`."""
        target_spans = queries.target_spans
        context_spans = queries.context_spans
        sentences = queries.sentences
        masked_spans = np.concatenate(
            [np.stack([target_spans, target_spans], 1), np.stack([target_spans, context_spans], 1)]
        )
        log_probabilities = engine.compute_log_probabilities(
            queries.rows, np.tile(target_spans, (2, 1)), masked_spans
        )
        count = len(queries.edges)
        first, length = sentences.tokens.first, sentences.tokens.length
        sentence_spans = np.column_stack([first, first + length])
        first_token_spans = np.column_stack([first, first + 1])
        spans = np.stack(
            [sentence_spans, first_token_spans, sentences.start, sentences.end], 1
        ).reshape(-1, 2)
        states = engine.compute_mean_states(sentences.tokens, spans, _PROBE_DEPTH).view(count, -1)
        conditional, prior = log_probabilities.reshape(2, -1, 2, count)
        return cls(
            queries.edges, queries.swapped, queries.term_features, conditional, prior, states
        )
