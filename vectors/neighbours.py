"""Nearest neighbours by cosine similarity, excluding typos and inflections of the same word."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from lemminflect import getAllLemmas
from rapidfuzz.distance import OSA
from Stemmer import Stemmer

from lm4kg.core.arrays import iter_slices
from lm4kg.vectors.table import Vectors, normalize_rows

_MAX_COSINES_PER_BATCH = 12_000_000
_EXTRA_CANDIDATES = 15  # to replace the candidates that are filtered out
_MIN_TYPO_LENGTH = 5  # `cat` and `bat` are different words


def _is_typo(word: str, other_word: str) -> bool:
    return (
        min(len(word), len(other_word)) >= _MIN_TYPO_LENGTH and OSA.distance(word, other_word) < 2
    )


def find_nearest_words(vectors: Vectors, count: int) -> Iterator[list[tuple[int, float]]]:
    """Yield (row, cosine) for the `count` nearest words of each row of `vectors`, nearest first."""
    matrix = normalize_rows(vectors.matrix.copy())
    letters = ["".join(filter(str.isalnum, key)) for key in vectors.keys]
    stems = Stemmer("english").stemWords(letters)
    roots = [
        {stem, *(lemma for lemmas in getAllLemmas(word).values() for lemma in lemmas)}
        for word, stem in zip(letters, stems, strict=True)
    ]

    def are_distinct_words(first_row: int, other_row: int) -> bool:
        typo = _is_typo(letters[first_row], letters[other_row]) or _is_typo(
            stems[first_row], stems[other_row]
        )
        return not typo and roots[first_row].isdisjoint(roots[other_row])

    batch_size = max(1, _MAX_COSINES_PER_BATCH // len(matrix))
    candidate_count = min(count + _EXTRA_CANDIDATES, len(matrix))
    buffer = np.empty((batch_size, len(matrix)), np.float32)
    for rows in iter_slices(len(matrix), batch_size):
        batch = matrix[rows]
        products = np.matmul(batch, matrix.T, out=buffer[: len(batch)])
        for row, cosines in enumerate(products, rows.start):
            candidates = np.flatnonzero(
                cosines >= np.partition(cosines, -candidate_count)[-candidate_count]
            )
            candidates = candidates[np.argsort(-cosines[candidates], kind="stable")].tolist()
            neighbours = islice(
                (other_row for other_row in candidates if are_distinct_words(row, other_row)), count
            )
            yield [(other_row, float(cosines[other_row])) for other_row in neighbours]
