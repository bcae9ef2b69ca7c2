"""Encoding of NLI sentences as rows of an embedding table built from the given vectors."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from lm4kg.core.arrays import Ints
from lm4kg.core.errors import InputError
from lm4kg.core.words import FUNCTION_WORDS
from lm4kg.loaders.datasets.benchmarks import SentencePair
from lm4kg.vectors.table import Matrix, Vectors, mask_nonzero_rows, normalize_key, normalize_rows

Splits = Mapping[str, Sequence[SentencePair]]

_TOKEN_PATTERN = re.compile(r"\w+|[^\w\s-]")
_MAX_PHRASE_WORDS, _MAX_SENTENCE_TOKENS = 3, 200
_MIN_DIMENSIONS = 300
_VECTOR_NORM = 5.0  # about a GloVe vector's norm, which HBMP's learning rates assume
_UNKNOWN_VECTOR_NORM = 1.0


class EncodedSplit(NamedTuple):
    """The sentence pairs of one split as embedding rows, with their labels."""

    premises: list[list[int]]
    hypotheses: list[list[int]]
    labels: Ints


def _iter_phrases(words: Sequence[str], start: int) -> Iterator[tuple[str, int]]:
    """Yield each phrase of `words` at `start` with its end index, longest first.

    Phrases that begin or end with a function word are skipped.
    """
    for end in range(min(start + _MAX_PHRASE_WORDS, len(words)), start + 1, -1):
        if FUNCTION_WORDS.isdisjoint((words[start], words[end - 1])):
            yield "_".join(words[start:end]), end


class NliCorpus:
    """The tokenized sentences of an NLI data set."""

    def __init__(self, splits: Splits) -> None:
        """Tokenize each distinct sentence in `splits`."""
        self.splits = splits
        texts = {t for pairs in splits.values() for p in pairs for t in (p.premise, p.hypothesis)}
        self._words = {
            text: [
                normalize_key(word)
                for word in _TOKEN_PATTERN.findall(text)[:_MAX_SENTENCE_TOKENS] or "."
            ]
            for text in texts
        }

    def collect_keys(self) -> set[str]:
        """Return every word and phrase that a sentence could look up in a vector table."""
        return {
            key
            for words in self._words.values()
            for start, word in enumerate(words)
            for key in (word, *(phrase for phrase, _ in _iter_phrases(words, start)))
        }

    def iter_keys(self, text: str, tables: Iterable[Vectors]) -> Iterator[str]:
        """Yield the words of `text`, joined into phrases that all of `tables` contain."""
        words, start, indexes = self._words[text], 0, [table.index for table in tables]
        while start < len(words):
            phrases = _iter_phrases(words, start) if indexes else ()
            known = (match for match in phrases if all(match[0] in index for index in indexes))
            key, start = next(known, (words[start], start + 1))
            yield key


@dataclass(frozen=True)
class NliInputs:
    """An encoded corpus and its vector tables.

    Several tables are concatenated. With no table, every vector is random.
    """

    tables: Sequence[Vectors]
    keys: Sequence[str]
    splits: Mapping[str, EncodedSplit]

    @classmethod
    def from_corpus(cls, corpus: NliCorpus, tables: Sequence[Vectors]) -> "NliInputs":
        """Encode `corpus`, using the phrases that all of `tables` contain."""
        key_index = {"": 0}  # padding

        def encode_texts(texts: Iterable[str]) -> list[list[int]]:
            return [
                [key_index.setdefault(k, len(key_index)) for k in corpus.iter_keys(t, tables)]
                for t in texts
            ]

        splits = {
            name: EncodedSplit(
                encode_texts(pair.premise for pair in pairs),
                encode_texts(pair.hypothesis for pair in pairs),
                np.array([pair.label for pair in pairs]),
            )
            for name, pairs in corpus.splits.items()
        }
        return cls(tables, list(key_index), splits)

    def compute_coverage(self) -> dict[str, float]:
        """Return the fractions of tokens and of words found in all tables, and the phrase count."""
        sentences = (
            s for split in self.splits.values() for s in (*split.premises, *split.hypotheses)
        )
        token_counts = np.bincount([row for sentence in sentences for row in sentence])
        known = np.zeros(len(self.keys), bool)
        if self.tables:
            known = np.all([table.find_rows(self.keys) >= 0 for table in self.tables], axis=0)
        phrases = sum("_" in key for key in self.keys)
        return {
            "tokens": token_counts @ known / token_counts.sum(),
            "words": known[1:].mean(),
            "phrases": phrases,
        }

    def build_embeddings(self, seed: int) -> Matrix:
        """Return the embedding matrix, zero-padded to at least 300 columns.

        Unknown words get short random vectors, drawn with `seed`.
        """
        rng, parts = np.random.default_rng(seed), []
        for table in self.tables:
            part = normalize_rows(table.get_vectors(self.keys)) * _VECTOR_NORM
            unknown = ~mask_nonzero_rows(part)
            part[unknown] = (
                normalize_rows(rng.standard_normal(part.shape, np.float32))[unknown]
                * _UNKNOWN_VECTOR_NORM
            )
            parts.append(part)
        if not parts:
            parts = [
                normalize_rows(rng.standard_normal((len(self.keys), _MIN_DIMENSIONS), np.float32))
                * _VECTOR_NORM
            ]
        matrix = np.hstack(parts)
        matrix[0] = 0
        return np.pad(matrix, [(0, 0), (0, max(0, _MIN_DIMENSIONS - matrix.shape[1]))])


def require_matches(name: str, vectors: Vectors) -> Vectors:
    """Return `vectors`, or raise InputError if the file `name` covers no word of the corpus.

    `vectors` must already be filtered to the keys of the corpus.
    """
    if not any(map(str.isalpha, compress(vectors.keys, mask_nonzero_rows(vectors.matrix)))):
        raise InputError(f"no word of the sentences has a vector in {name}; check its keys")
    return vectors
