"""Terms for a whole query: the words that its nearest documents share."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lm4kg.core.words import FUNCTION_WORDS
from lm4kg.expansion.coefficients import Nearness
from lm4kg.expansion.encoder import get_encoder
from lm4kg.expansion.vocabulary import Vocabulary
from lm4kg.expansion.words import get_content_stems, stem_term

_NEIGHBOUR_COUNT = 30
_TEMPERATURE = 0.05  # Of the softmax that turns the scores of documents into weights.
_MIN_SHARE = 0.05
_MIN_DOCUMENT_COUNT = 3  # A word of fewer neighbours is usually the name of one product.
_MEANING_WEIGHT = 0.45  # The usage similarity has 1 minus this.
# Without a document index, this many of the most similar words are assumed to have this share.
_UNINDEXED_TERM_COUNT, _UNINDEXED_SHARE = 30, 0.3
_SHORT_QUERY_LENGTH = 4


class SharedTerm(NamedTuple):
    """A term of the nearest documents."""

    term: str
    share: float
    """The weighted fraction of those documents that contain it."""
    similarity: float
    """Its similarity to the query, by meaning and by usage."""


@dataclass(frozen=True)
class NearestDocuments:
    """The words of the documents that are nearest to one query."""

    stems: list[frozenset[str]]
    """The stems of each document."""
    new_terms: list[SharedTerm]
    typed_shares: dict[str, float]
    """The share of each content word of the query that the vocabulary has."""

    def compute_new_boosts(self, nearness: Nearness) -> dict[str, float]:
        """Return the boosts of the new terms under `nearness`. No two of those share a word."""
        boosts: dict[str, float] = {}
        seen_stems: set[str] = set()
        for term, share, similarity in sorted(
            self.new_terms, key=lambda t: -t.share * t.similarity
        ):
            boost, stems = nearness.slope * share * similarity, get_content_stems(term)
            if boost >= nearness.threshold and seen_stems.isdisjoint(stems):
                boosts[term] = boost
                seen_stems |= stems
        return boosts

    def compute_typed_boosts(self, nearness: Nearness) -> dict[str, float]:
        """Return the boost to add to each query word; that of the least shared word is 0."""
        slope = nearness.typed_slope * min(1, _SHORT_QUERY_LENGTH / max(len(self.typed_shares), 1))
        weights = {word: 1 + slope * share**2 for word, share in self.typed_shares.items()}
        return {word: weight / min(weights.values()) - 1 for word, weight in weights.items()}


def find_nearest_documents(vocabulary: Vocabulary, words: Sequence[str]) -> NearestDocuments:
    """Return the words of the documents in `vocabulary` that are nearest to the query `words`."""
    [query_vector] = get_encoder().encode_texts([" ".join(words)])
    # `@` would start the BLAS thread pool, which then busy-waits on cores that Neo4j needs.
    meaning = np.vecdot(vocabulary.meanings, query_vector)
    typed_rows = {
        word: row
        for word in words
        if word not in FUNCTION_WORDS and (row := vocabulary.get_row(word)) is not None
    }
    shares, documents = defaultdict[int, float](float), []
    if vocabulary.has_index:
        idf = {row: float(vocabulary.idf[row]) for row in typed_rows.values()}
        rows, scores = vocabulary.index.find_nearest(query_vector, meaning, idf, _NEIGHBOUR_COUNT)
        documents = list(map(vocabulary.index.get_word_ids, rows.tolist()))
        for word_ids, weight in zip(documents, _compute_softmax(scores).tolist(), strict=True):
            for word_id in word_ids:
                shares[word_id] += weight
    else:
        top_rows = np.argsort(-meaning)[:_UNINDEXED_TERM_COUNT].tolist()
        shares |= dict.fromkeys([*top_rows, *typed_rows.values()], _UNINDEXED_SHARE)

    query_stems = set(stem_term(" ".join(words)).split())
    counts = Counter(chain.from_iterable(documents))
    min_count = _MIN_DOCUMENT_COUNT if documents and vocabulary.is_representative else 0
    new_rows = [
        row
        for row, share in shares.items()
        if share >= _MIN_SHARE and counts[row] >= min_count
        if row < len(meaning) and vocabulary.keys[row] not in query_stems
    ]
    usage = vocabulary.compute_usage_similarities(words, new_rows)
    similarities = _MEANING_WEIGHT * meaning[new_rows] + (1 - _MEANING_WEIGHT) * usage
    return NearestDocuments(
        [frozenset(vocabulary.keys[word_id] for word_id in word_ids) for word_ids in documents],
        [
            SharedTerm(_get_whole_term(vocabulary, row, shares), shares[row], similarity)
            for row, similarity in zip(new_rows, similarities.tolist(), strict=True)
        ],
        {word: shares.get(row, 0) for word, row in typed_rows.items()},
    )


def _get_whole_term(vocabulary: Vocabulary, row: int, shares: Mapping[int, float]) -> str:
    """Return the word in `row`, or its collocation if `shares` has the other words as well."""
    if phrase := vocabulary.get_collocation(row):
        rows = [vocabulary.get_row(word) for word in phrase.split()]
        if all(other is None or 2 * shares.get(other, 0) >= shares[row] for other in rows):
            return phrase
    return vocabulary.terms[row]


def _compute_softmax(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    weights: NDArray[np.float32] = np.exp((scores - scores.max()) / _TEMPERATURE)
    return weights / float(weights.sum())
