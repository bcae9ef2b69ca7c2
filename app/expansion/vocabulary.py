"""The vocabulary of the user's documents, with typo correction and compounds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from lm4kg.core.arrays import Ints, Mask
from lm4kg.core.words import get_base_forms, stem_word
from lm4kg.expansion.document_index import MAX_WORD_IDS, MAX_WORDS_PER_DOCUMENT, DocumentIndex
from lm4kg.expansion.encoder import HIDDEN_SIZE, Embeddings, get_encoder
from lm4kg.expansion.lexicon import get_singular, is_in_dictionary
from lm4kg.expansion.words import stem_term
from lm4kg.vectors.table import normalize_rows

_MIN_LENGTH_FOR_ONE_EDIT, _MIN_LENGTH_FOR_TWO_EDITS = 4, 9
_USAGE_PSEUDOCOUNT = 3
_MIN_PART_LENGTH, _MAX_COMPOUND_LENGTH = 2, 40
# A spelling that few documents have, relative to the typed one, is their own typo.
_MIN_COMPOUND_FREQUENCY, _MIN_COMPOUND_RATIO = 2, 0.02
_MIN_REPRESENTATIVE_DOCUMENTS = 200
_MIN_USAGE_FREQUENCY = 5  # The usage of a rarer word says little about its sense.
_USAGE_WEIGHT, _DEFAULT_USAGE_SIMILARITY, _MIN_SENSE_SIMILARITY = 0.5, 0.25, 0.86


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A table with one row per stemmed word or bigram. Only the leading rows have vectors.

    The field names are the array names in the stored `.npz` blob.
    """

    documents: int
    """The number of documents."""
    keys: list[str]
    terms: list[str]
    """The most frequent spelling of each key."""
    frequencies: Ints
    """The document frequency of each key."""
    whole: Mask
    """True for a collocation, and for a word that also occurs outside its collocations."""
    meanings: Embeddings
    """The embedding of each term."""
    usages: Embeddings
    """The whitened mean vector of the documents that contain each term."""
    index: DocumentIndex = field(default_factory=DocumentIndex)
    """Stored as a blob of its own, which an older vocabulary lacks."""

    @property
    def has_index(self) -> bool:
        """Whether `index` has enough of the documents to represent them."""
        capacity = MAX_WORD_IDS // MAX_WORDS_PER_DOCUMENT
        return 2 * len(self.index) >= min(self.documents, capacity)

    @property
    def is_representative(self) -> bool:
        """Whether there are enough documents for their statistics to veto a term."""
        return self.documents >= _MIN_REPRESENTATIVE_DOCUMENTS

    @cached_property
    def idf(self) -> NDArray[np.float32]:
        """The inverse document frequency of each key."""
        return compute_idf(self.frequencies, self.documents)

    @cached_property
    def _row_by_key(self) -> dict[str, int]:
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    def __contains__(self, term: str) -> bool:
        return stem_term(term) in self._row_by_key

    def get_row(self, term: str) -> int | None:
        """Return the row of `term`, or None if no document has it."""
        return self._row_by_key.get(stem_term(term))

    def get_frequency(self, term: str) -> int:
        """Return the number of documents that have `term`."""
        return 0 if (row := self.get_row(term)) is None else int(self.frequencies[row])

    def compute_idf_ratio(self, typed: str, term: str) -> float:
        """Return the factor, up to 1, at which `term` has the idf of the rarest `typed` word.

        Without it, the few documents with a rare synonym would outrank those with the typed word.
        """
        if not self.is_representative:
            return 1
        frequencies = [min(map(self.get_frequency, typed.split())), self.get_frequency(term)]
        typed_idf, idf = compute_idf(np.array(frequencies), self.documents).tolist()
        return min(1.0, float(typed_idf / idf))

    def has_spelling(self, term: str) -> bool:
        """Return whether the documents have `term` itself: `officer` only has `office`'s stem."""
        row = self.get_row(term)
        return row is not None and _singularize_words(self.terms[row]) == _singularize_words(term)

    def has_phrase(self, phrase: str) -> bool:
        """Return whether `phrase` is a collocation in the documents."""
        row = self.get_row(phrase)
        return row is not None and bool(self.whole[row])

    def get_collocation(self, row: int) -> str | None:
        """Return the collocation outside which the word in `row` rarely occurs, or None."""
        phrase_row = None if self.whole[row] else self._phrase_rows.get(self.keys[row])
        return None if phrase_row is None else self.terms[phrase_row]

    @cached_property
    def _phrase_rows(self) -> dict[str, int]:
        """The row of the most frequent collocation of each stem."""
        rows = [row for row in np.flatnonzero(self.whole).tolist() if " " in self.keys[row]]
        return {stem: row for row in reversed(rows) for stem in self.keys[row].split()}

    def _get_vector_row(self, term: str) -> int | None:
        row = self._row_by_key.get(stem_term(term), len(self.meanings))
        return row if row < len(self.meanings) else None

    def encode_terms(self, terms: Sequence[str]) -> Embeddings:
        """Return the embeddings of `terms`, encoding only those that have no stored vector."""
        vectors, missing = np.zeros((len(terms), HIDDEN_SIZE), np.float32), []
        for index, term in enumerate(terms):
            if (row := self._get_vector_row(term)) is not None and self.has_spelling(term):
                vectors[index] = self.meanings[row]
            else:
                missing.append(index)
        vectors[missing] = get_encoder().encode_texts([terms[index] for index in missing])
        return vectors

    def correct_typo(self, word: str) -> str | None:
        """Return the term nearest to an unknown `word` by edit distance, or None."""
        if len(word) < _MIN_LENGTH_FOR_ONE_EDIT or not word.isalpha() or word in self:
            return None
        if self.split_compound(word):
            return None
        if is_in_dictionary(word) or get_encoder().has_token(word):
            return None
        max_edits = 1 if len(word) < _MIN_LENGTH_FOR_TWO_EDITS else 2
        words = self._words_by_initial.get(word[0], [])
        # The vocabulary has one spelling per stem, so `foutains` must reach `fountain`.
        for form in dict.fromkeys([word, *get_base_forms(word), stem_word(word)]):
            edits = max_edits if len(form) >= _MIN_LENGTH_FOR_TWO_EDITS - 1 else 1
            match = process.extractOne(form, words, scorer=OSA.distance, score_cutoff=edits)
            if match and len(form) >= _MIN_LENGTH_FOR_ONE_EDIT:
                return match[0]
        return None

    def join_compound(self, first: str, second: str) -> str | None:
        """Return `first` and `second` as one word if the documents spell them so, or None."""
        word = first + second
        is_used = self.has_spelling(word) and self._is_common_spelling(word, f"{first} {second}")
        return word if is_used else None

    def split_compound(self, word: str) -> str | None:
        """Return the bigram by which the documents most often spell `word`, or None."""
        indices = range(_MIN_PART_LENGTH, min(len(word), _MAX_COMPOUND_LENGTH) - 1)
        bigrams = (f"{word[:index]} {word[index:]}" for index in indices)
        common = (bigram for bigram in bigrams if self._is_common_spelling(bigram, word))
        return max(common, key=self.get_frequency, default=None)

    def _is_common_spelling(self, spelling: str, typed: str) -> bool:
        if not (frequency := self.get_frequency(spelling)):
            return False
        typed_frequency = self.get_frequency(typed)
        minimum = max(_MIN_COMPOUND_FREQUENCY, _MIN_COMPOUND_RATIO * typed_frequency)
        return frequency >= minimum or not (typed_frequency and self.is_representative)

    @cached_property
    def _words_by_initial(self) -> dict[str, list[str]]:
        """Each list is in descending order of frequency, which breaks ties in edit distance."""
        words: dict[str, list[str]] = {}
        for term in self.terms:
            if term.isalpha():
                words.setdefault(term[0], []).append(term)
        return words

    def _get_vector_rows(self, words: Sequence[str]) -> list[int]:
        return sorted({row for word in words if (row := self._get_vector_row(word)) is not None})

    def _compute_usage(self, rows: list[int]) -> Embeddings:
        """Return the idf-weighted mean of the usage vectors in `rows`, as a matrix of one row."""
        return normalize_rows((self.idf[rows, None] * self.usages[rows]).sum(0, keepdims=True))

    def compute_usage_similarities(
        self, words: Sequence[str], rows: list[int]
    ) -> NDArray[np.float32]:
        """Return how alike the documents of `words` are to those of each term in `rows`.

        The similarity of a rare term is shrunk towards 0.
        """
        frequencies = self.frequencies[rows].astype(np.float32)
        cosines = np.vecdot(self.usages[rows], self._compute_usage(self._get_vector_rows(words)))
        shrunk: NDArray[np.float32] = cosines * frequencies / (frequencies + _USAGE_PSEUDOCOUNT)
        return shrunk

    def filter_same_sense(self, term: str, synonyms: Sequence[str]) -> set[str]:
        """Return those `synonyms` of `term` that the documents use in its sense.

        Such a synonym is close to `term` by embedding, and occurs in similar documents.
        """
        if not (synonyms := list(filter(self.has_spelling, synonyms))):
            return set()
        meanings = self.encode_terms([term, *synonyms])
        usages = np.full(len(synonyms), _DEFAULT_USAGE_SIMILARITY)
        if self.get_frequency(term) >= _MIN_USAGE_FREQUENCY:
            vectors = np.concatenate(
                [
                    self._compute_usage(
                        self._get_vector_rows([text]) or self._get_vector_rows(text.split())
                    )
                    for text in (term, *synonyms)
                ]
            )
            usages = np.vecdot(vectors[1:], vectors[0])
        similarities = np.vecdot(meanings[1:], meanings[0]) + _USAGE_WEIGHT * usages
        return set(compress(synonyms, similarities >= _MIN_SENSE_SIMILARITY))


def _singularize_words(term: str) -> list[str]:
    return list(map(get_singular, term.split()))


def compute_idf(frequencies: Ints, document_count: int) -> NDArray[np.float32]:
    """Return the smoothed inverse document frequencies for `frequencies` of `document_count`."""
    return np.log((document_count + 1) / (frequencies + 0.5)).astype(np.float32)
