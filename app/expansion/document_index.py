"""An index of the word ids and one int8 vector of each document, for nearest-neighbour search.

The search has two stages. One sparse product scores every document by the mean vector of its words.
The best are then scored again by their own vectors and by BM25.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lm4kg.core.arrays import Ints, concatenate_ranges, iter_slices
from lm4kg.expansion.encoder import HIDDEN_SIZE, Embeddings, get_encoder, quantize_vectors
from lm4kg.vectors.table import normalize_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Beyond either limit, the index keeps the documents with the lowest digests: a uniform sample.
MAX_DOCUMENTS, MAX_WORD_IDS = 500_000, 8_000_000
MAX_WORDS_PER_DOCUMENT = 64
# A longer document gets the mean vector of its words, because encoding time grows with length.
_MAX_ENCODED_CHARACTERS = 160
_DOCUMENTS_PER_BATCH = 20_000

_CANDIDATE_COUNT = 500
_CANDIDATE_LEXICAL_WEIGHT = 0.25
_BM25_WEIGHT, _BM25_K1, _BM25_B = 0.2, 1.2, 0.75


@dataclass(frozen=True, eq=False)
class DocumentIndex:
    """A sparse document-by-word matrix, whose word ids are rows of a `Vocabulary`, and vectors.

    The field names are the array names in the stored `.npz` blob.
    """

    digests: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(0, np.uint64))
    """One hash per document, in ascending order."""
    offsets: NDArray[np.int32] = field(default_factory=lambda: np.zeros(1, np.int32))
    word_ids: NDArray[np.int32] = field(default_factory=lambda: np.zeros(0, np.int32))
    counts: NDArray[np.int8] = field(default_factory=lambda: np.zeros(0, np.int8))
    norms: NDArray[np.float32] = field(default_factory=lambda: np.zeros(0, np.float32))
    """The length of the sum of each document's centred word vectors."""
    vectors: NDArray[np.int8] = field(default_factory=lambda: np.zeros((0, HIDDEN_SIZE), np.int8))

    def __len__(self) -> int:
        return len(self.digests)

    def add_documents(
        self,
        documents: dict[int, str],
        occurrences: "csr_array",
        retained_ids: Ints,
        word_vectors: Embeddings,
        progress: bool = False,
    ) -> "DocumentIndex":
        """Return an index that also has `documents`, which are texts by digest.

        Args:
            documents: The new documents.
            occurrences: Their word counts, by the current word ids followed by any new ones.
            retained_ids: The columns of `occurrences` that become word ids 0, 1 and so on.
            word_vectors: The vectors of the leading `retained_ids`.
            progress: Whether to show a progress bar.
        """
        from scipy.sparse import vstack

        matrix = vstack([self._build_matrix(self.counts, occurrences.shape[1]), occurrences], "csr")
        matrix = matrix[:, retained_ids]
        digests = np.concatenate([self.digests, np.array(list(documents), np.uint64)])
        order = np.argsort(digests)[:MAX_DOCUMENTS]
        order = order[np.cumsum(np.diff(matrix.indptr)[order]) <= MAX_WORD_IDS]
        matrix, is_new = matrix[order], order >= len(self)

        norms = np.zeros(len(order), np.float32)
        vectors = np.zeros((len(order), HIDDEN_SIZE), np.int8)
        norms[~is_new], vectors[~is_new] = self.norms[order[~is_new]], self.vectors[order[~is_new]]
        centred = word_vectors - word_vectors.sum(axis=0) / max(len(word_vectors), 1)
        new_rows = np.flatnonzero(is_new)
        for batch in iter_slices(len(new_rows), _DOCUMENTS_PER_BATCH):
            rows = new_rows[batch]
            weights = matrix[rows][:, : len(centred)].astype(np.float32)
            weights.data = 1 + np.log(weights.data)
            sums = weights @ centred
            norms[rows] = np.linalg.norm(sums, axis=1)
            texts = [documents[digest] for digest in digests[order[rows]].tolist()]
            short = [n for n, text in enumerate(texts) if len(text) <= _MAX_ENCODED_CHARACTERS]
            sums[short] = get_encoder().encode_texts([texts[n] for n in short], progress=progress)
            vectors[rows] = quantize_vectors(sums)
        return DocumentIndex(
            digests=digests[order],
            offsets=matrix.indptr.astype(np.int32),
            word_ids=matrix.indices.astype(np.int32),
            counts=np.minimum(matrix.data, np.iinfo(np.int8).max).astype(np.int8),
            norms=norms,
            vectors=vectors,
        )

    def _build_matrix(self, values: NDArray[np.int8 | np.float32], width: int) -> "csr_array":
        from scipy.sparse import csr_array

        return csr_array((values, self.word_ids, self.offsets), shape=(len(self), width))

    @cached_property
    def _word_weights(self) -> "csr_array":
        """The weight of each word's vector in the unit-length mean of each document."""
        norms = np.repeat(np.maximum(self.norms, 1), np.diff(self.offsets))
        weights = (1 + np.log(self.counts, dtype=np.float32)) / norms
        return self._build_matrix(weights, int(self.word_ids.max(initial=0)) + 1)

    def get_word_ids(self, row: int) -> list[int]:
        """Return the word ids of the document in `row`."""
        word_ids: list[int] = self.word_ids[self.offsets[row] : self.offsets[row + 1]].tolist()
        return word_ids

    def find_nearest(
        self,
        query_vector: Embeddings,
        word_similarities: NDArray[np.float32],
        idf_by_word_id: dict[int, float],
        count: int,
    ) -> tuple[Ints, NDArray[np.float32]]:
        """Return the rows and scores of the `count` documents nearest to a query, best first.

        Args:
            query_vector: The embedding of the query.
            word_similarities: Its cosine to each word that has a vector, by word id.
            idf_by_word_id: The inverse document frequency of each query word.
            count: The number of documents to return.
        """
        width = self._word_weights.shape[1]
        idf, word_scores = np.zeros((2, width), np.float32)
        for word_id, value in idf_by_word_id.items():
            idf[word_id : word_id + 1] = value  # A word that no document retains is out of range.
        centred = (word_similarities - word_similarities.mean())[:width]
        word_scores[: len(centred)] = centred
        word_scores += _CANDIDATE_LEXICAL_WEIGHT * normalize_rows(idf[None].copy())[0]
        rows = _select_top(self._word_weights @ word_scores, _CANDIDATE_COUNT)

        cosines = np.vecdot(normalize_rows(self.vectors[rows].astype(np.float32)), query_vector)
        scores = cosines + _BM25_WEIGHT * self._compute_bm25(rows, idf / (float(idf.sum()) or 1))
        best = _select_top(scores, count)
        return rows[best], scores[best]

    def _compute_bm25(self, rows: Ints, idf: NDArray[np.float32]) -> NDArray[np.float32]:
        starts = self.offsets[rows].astype(np.int64)
        lengths = self.offsets[rows + 1] - starts
        entries, owners = concatenate_ranges(starts, lengths), np.arange(len(rows)).repeat(lengths)
        counts = self.counts[entries].astype(np.float32)
        relative_lengths = np.bincount(owners, counts, len(rows)) / self._mean_length
        saturation = _BM25_K1 * (1 - _BM25_B + _BM25_B * relative_lengths[owners])
        scores = idf[self.word_ids[entries]] * counts * (_BM25_K1 + 1) / (counts + saturation)
        return np.bincount(owners, scores, len(rows)).astype(np.float32)

    @cached_property
    def _mean_length(self) -> float:
        return max(int(self.counts.sum(dtype=np.int64)) / len(self), 1)


def retain_top_words(occurrences: "csr_array", idf: NDArray[np.float32]) -> "csr_array":
    """Return `occurrences` with each row's words of highest tf-idf, and none whose `idf` is 0."""
    retained, lengths = occurrences.copy(), np.diff(occurrences.indptr)
    scores = (1 + np.log(retained.data)) * idf[retained.indices]
    order = np.lexsort((-scores, np.arange(len(lengths)).repeat(lengths)))
    ranks = np.arange(len(order)) - retained.indptr[:-1].repeat(lengths)
    retained.data[order[(ranks >= MAX_WORDS_PER_DOCUMENT) | (scores[order] == 0)]] = 0
    retained.eliminate_zeros()
    return retained


def _select_top(scores: NDArray[np.float32], count: int) -> Ints:
    """Return the indices of the `count` highest `scores`, in descending order of score."""
    count = min(count, len(scores))
    indices = np.argpartition(scores, -count)[-count:]
    return indices[np.lexsort((indices, -scores[indices]))]
