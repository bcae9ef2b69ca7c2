"""Incremental corpus statistics, from which a `Vocabulary` is built.

The usage vector of a term is the mean vector of its documents, each of which is the tf-idf mean of
its term vectors. It is whitened, as in latent semantic indexing, so that the main topic of the
corpus does not dominate similarities.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from lm4kg.core.arrays import Floats, Ints, Mask
from lm4kg.core.words import FUNCTION_WORDS
from lm4kg.expansion.document_index import DocumentIndex, retain_top_words
from lm4kg.expansion.encoder import HIDDEN_SIZE, Embeddings, get_encoder
from lm4kg.expansion.vocabulary import Vocabulary, compute_idf
from lm4kg.expansion.words import WORD_PATTERN, normalize_text, stem_term
from lm4kg.vectors.table import normalize_rows

_MAX_ROWS = 200_000
_MAX_VECTORS = 20_000  # Every query is compared with all vectors.

_CHARACTERS_PER_BATCH = 20_000_000
_MAX_WORD_LENGTH = 40
_USAGE_DIMENSIONS = 256
_WHITENING_EPSILON = 0.1  # Relative to the mean variance; limits the gain of low-variance axes.
_MIN_PHRASE_FREQUENCY = 2
_MIN_PHRASE_DICE = 0.3
# A word is not standalone if one collocation accounts for this fraction of its documents.
_MAX_PHRASE_FRACTION = 0.8
_CLAUSE_BOUNDARY = re.compile(r"[^\w\s'-]|\s-|\n")


def _create_empty_embeddings() -> Embeddings:
    return np.zeros((0, HIDDEN_SIZE), np.float32)


@dataclass(frozen=True)
class CorpusStatistics:
    """Additive statistics of a corpus, with rows in the order of its `Vocabulary`.

    The field names are the array names in the stored `.npz` blob.
    """

    digests: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(0, np.uint64))
    """One hash per document, for deduplication."""
    keys: list[str] = field(default_factory=list)
    terms: list[str] = field(default_factory=list)
    frequencies: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    meanings: Embeddings = field(default_factory=_create_empty_embeddings)
    usage_means: Embeddings = field(default_factory=_create_empty_embeddings)
    usage_counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """Lower than `frequencies` for a term that had no vector in an earlier batch."""
    document_sum: Floats = field(default_factory=lambda: np.zeros(HIDDEN_SIZE))
    document_products: Floats = field(default_factory=lambda: np.zeros((HIDDEN_SIZE, HIDDEN_SIZE)))
    index: DocumentIndex = field(default_factory=DocumentIndex)
    """Stored as a blob of its own. It may lack documents that `digests` has."""

    def add_documents(
        self, documents: Iterable[str], *, progress: bool = False
    ) -> "CorpusStatistics":
        """Return statistics that include `documents`, or `self` if all of them are indexed.

        A document that is counted but not indexed is not counted again. `progress` shows bars.
        """
        statistics = self
        for batch in _batch_new_documents(documents, set(self.index.digests.tolist())):
            statistics = statistics._add_batch(batch, progress)
        return statistics

    def _add_batch(self, documents: dict[int, str], progress: bool) -> "CorpusStatistics":
        keys, terms, all_occurrences = self._count_occurrences(list(documents.values()))
        digests = np.array(list(documents), np.uint64)
        is_new = ~np.isin(digests, self.digests)
        digests, occurrences = np.append(self.digests, digests[is_new]), all_occurrences[is_new]
        frequencies = np.bincount(occurrences.indices, minlength=len(keys))
        frequencies[: len(self.keys)] += self.frequencies
        rows, vector_count = _select_rows(keys, frequencies)
        vector_rows = rows[:vector_count]
        occurrences = occurrences[:, vector_rows]

        has_vector = vector_rows < len(self.meanings)
        old_rows = vector_rows[has_vector]
        meanings, usage_sums = np.zeros((2, vector_count, HIDDEN_SIZE), np.float32)
        meanings[has_vector] = self.meanings[old_rows]
        usage_sums[has_vector] = self.usage_means[old_rows] * self.usage_counts[old_rows, None]
        new_terms = [terms[row] for row in vector_rows[~has_vector]]
        meanings[~has_vector] = get_encoder().encode_texts(new_terms, progress=progress)
        usage_counts = np.bincount(occurrences.indices, minlength=vector_count)
        usage_counts[has_vector] += self.usage_counts[old_rows]

        idf = compute_idf(frequencies, len(digests))
        occurrences.data = 1 + np.log(occurrences.data)
        vectors = normalize_rows(occurrences @ (idf[vector_rows, None] * meanings))
        usage_sums += occurrences.sign().T @ vectors
        top_words = retain_top_words(all_occurrences, idf * [" " not in key for key in keys])
        return CorpusStatistics(
            digests=digests,
            keys=[keys[row] for row in rows],
            terms=[terms[row] for row in rows],
            frequencies=frequencies[rows],
            meanings=meanings,
            usage_means=(usage_sums / np.maximum(usage_counts, 1)[:, None]).astype(np.float32),
            usage_counts=usage_counts,
            document_sum=self.document_sum + vectors.sum(axis=0, dtype=np.float64),
            document_products=self.document_products + vectors.T @ vectors,
            index=self.index.add_documents(documents, top_words, rows, meanings, progress),
        )

    def _count_occurrences(
        self, documents: Sequence[str]
    ) -> tuple[list[str], list[str], csr_array]:
        """Return the existing and new keys, their spellings, and a document-by-key count matrix."""
        ids: dict[str, int] = {}
        document_ids = [
            np.array([ids.setdefault(term, len(ids)) for term in _extract_terms(text)], np.int64)
            for text in documents
        ]
        all_ids, spellings = np.concatenate(document_ids), list(ids)
        row_by_key, terms = {key: row for row, key in enumerate(self.keys)}, list(self.terms)
        row_by_id = np.zeros(len(spellings), np.int64)
        for spelling_id in np.argsort(-np.bincount(all_ids), kind="stable").tolist():
            row = row_by_key.setdefault(stem_term(spellings[spelling_id]), len(terms))
            if row == len(terms):
                terms.append(spellings[spelling_id])
            row_by_id[spelling_id] = row
        document_indices = np.repeat(np.arange(len(documents)), list(map(len, document_ids)))
        occurrences = csr_array(
            (np.ones(len(all_ids), np.float32), (document_indices, row_by_id[all_ids])),
            shape=(len(documents), len(terms)),
        )
        return list(row_by_key), terms, occurrences

    def build_vocabulary(self) -> Vocabulary:
        """Return the vocabulary of the corpus, with whitened usage vectors."""
        document_count = len(self.digests)
        mean = self.document_sum / document_count
        covariance = self.document_products / document_count - np.outer(mean, mean)
        variances, axes = np.linalg.eigh(covariance)  # In ascending order of variance.
        epsilon = max(_WHITENING_EPSILON * variances.mean(), 1e-6)
        whitening = (axes / np.sqrt(np.abs(variances) + epsilon))[:, -_USAGE_DIMENSIONS:]
        centred = self.usage_means - mean
        usages = normalize_rows(centred.astype(np.float32) @ whitening.astype(np.float32))
        usages[np.isin(self.usage_counts, (0, document_count))] = 0  # In no document, or in all.
        standalone = _mark_standalone_terms(self.keys, self.frequencies)
        return Vocabulary(
            document_count,
            self.keys,
            self.terms,
            self.frequencies,
            standalone,
            self.meanings,
            usages,
            self.index,
        )


def _batch_new_documents(documents: Iterable[str], seen: set[int]) -> Iterator[dict[int, str]]:
    """Yield the `documents` whose digest is not in `seen`, by digest, in size-limited batches."""
    batch: dict[int, str] = {}
    character_count = 0
    for text in documents:
        digest_bytes = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
        if (digest := int.from_bytes(digest_bytes)) not in seen:
            seen.add(digest)
            batch[digest] = text
            character_count += len(text)
        if character_count >= _CHARACTERS_PER_BATCH:
            yield batch
            batch, character_count = {}, 0
    if batch:
        yield batch


def _extract_terms(text: str) -> Iterator[str]:
    """Yield the content words of `text`, and their bigrams, either adjacent or joined by `of`."""
    for clause in _CLAUSE_BOUNDARY.split(normalize_text(text)):
        prefix = ""
        for word in WORD_PATTERN.findall(clause):
            if word in FUNCTION_WORDS or word.isdigit() or not 1 < len(word) <= _MAX_WORD_LENGTH:
                prefix = f"{prefix}of " if word == "of" and prefix.count(" ") == 1 else ""
                continue
            yield word
            if prefix:
                yield prefix + word
            prefix = f"{word} "


def _mark_standalone_terms(keys: Sequence[str], frequencies: Ints) -> Mask:
    """Mark the collocations, by Dice coefficient, and the words that also occur outside them."""
    row_by_word = {key: row for row, key in enumerate(keys) if " " not in key}
    standalone = np.array([" " not in key for key in keys], bool)
    counts = frequencies.tolist()
    for row in np.flatnonzero(~standalone & (frequencies >= _MIN_PHRASE_FREQUENCY)).tolist():
        first, *_, last = keys[row].split()
        if first == last or first not in row_by_word or last not in row_by_word:
            continue
        word_rows = row_by_word[first], row_by_word[last]
        if 2 * counts[row] >= _MIN_PHRASE_DICE * sum(counts[word_row] for word_row in word_rows):
            standalone[row] = True
            for word_row in word_rows:
                standalone[word_row] &= counts[row] < _MAX_PHRASE_FRACTION * counts[word_row]
    return standalone


def _select_rows(keys: Sequence[str], frequencies: Ints) -> tuple[Ints, int]:
    """Return the rows to retain, and the number of leading rows that get vectors.

    Words and collocations precede other bigrams, and each group is sorted by descending frequency.
    """
    is_word = np.array([" " not in key for key in keys], bool)
    is_term = _mark_standalone_terms(keys, frequencies) | is_word
    rows = np.lexsort((-frequencies, ~is_term))[:_MAX_ROWS]
    return rows, min(int(is_term.sum()), _MAX_VECTORS)
