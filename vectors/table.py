"""A table of word vectors, and the mapping from terms and URIs to its keys."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from lm4kg.core.arrays import Ints, Mask, iter_slices
from lm4kg.core.errors import InputError
from lm4kg.core.subgraph import Subgraph
from lm4kg.core.terms import ENGLISH_PREFIX, make_concept_uri, split_sense

Matrix = NDArray[np.float32]

_ROW_BATCH_SIZE = 16_384
_TWO_DIGITS = re.compile("[0-9]{2}")
_DIGIT = re.compile("[0-9]")


def normalize_key(text: str, *, exact: bool = False) -> str:
    """Return the vector key of `text`, which is a term or a concept URI.

    `Ice cream` and `/c/en/ice_cream/n` both give `ice_cream`; other languages keep their URI. As in
    word2vec and Numberbatch, two consecutive digits turn every digit into `#`, unless `exact` is
    set.
    """
    key = text.removeprefix(ENGLISH_PREFIX)
    letters = key.replace("_", "") if text.startswith(ENGLISH_PREFIX) else key
    if letters.isascii() and letters.isalpha():
        return key.lower()
    try:
        key = (
            split_sense(make_concept_uri(text))[0].removeprefix(ENGLISH_PREFIX).replace("%2F", "/")
        )
    except InputError:  # a key such as `__` is valid although it is not a concept
        key = text
    if text.startswith(ENGLISH_PREFIX):  # an attached graph's URIs keep their capitals
        key = key.lower()
    key = "_".join(key.split()) or "_"
    return _DIGIT.sub("#", key) if not exact and _TWO_DIGITS.search(key) else key


def index_edge_keys(graph: Subgraph, *, exact: bool = False) -> tuple[list[str], Ints, Ints]:
    """Return the keys of the non-isolated concepts of `graph`, and each edge's two key indices.

    `exact` is passed to `normalize_key`.
    """
    index: dict[str, int] = {}
    connected = np.flatnonzero(graph.compute_degrees())
    key_index = np.zeros(len(graph.uris), np.int64)
    names = (normalize_key(graph.uris[n], exact=exact) for n in connected.tolist())
    key_index[connected] = [index.setdefault(name, len(index)) for name in names]
    return list(index), key_index[graph.start], key_index[graph.end]


def is_english_key(key: str) -> bool:
    """Return whether `key` is an English term rather than a URI."""
    return not key.startswith("/c/")


def convert_key_to_text(key: str) -> str:
    """Return `key` as text: `/c/fr/pomme_de_terre` gives `pomme de terre`."""
    return (key if is_english_key(key) else key.rpartition("/")[2]).replace("_", " ")


def iter_row_batches(row_count: int) -> Iterator[slice]:
    """Yield slices that cover `row_count` rows, to bound the size of temporary arrays."""
    return iter_slices(row_count, _ROW_BATCH_SIZE)


def format_rows(numbers: NDArray[Any], delimiter: bytes) -> bytes:
    """Format each row of `numbers` as one line, separated by `delimiter`.

    orjson is the fastest number formatter available. It writes NaN as `null`.
    """
    text = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b"],[", b"\n").replace(b",", delimiter) + b"\n"


def mask_nonzero_rows(matrix: Matrix) -> Mask:
    """Return a mask of the rows of `matrix` that have a vector; a zero row has none."""
    return np.asarray(matrix.any(1))


def normalize_rows(matrix: Matrix) -> Matrix:
    """Scale the rows of `matrix` to unit length in place, and return it. Zero rows stay zero."""
    norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    matrix /= np.where(norms > 0, norms, 1)[:, None]
    return matrix


@dataclass(frozen=True)
class Vectors:
    """A table of vectors: row `i` of `matrix` belongs to `keys[i]`."""

    keys: Sequence[str]
    matrix: Matrix

    def __len__(self) -> int:
        """Return the number of vectors."""
        return len(self.keys)

    @property
    def dimensions(self) -> int:
        """The number of columns."""
        return int(self.matrix.shape[1])

    @cached_property
    def index(self) -> dict[str, int]:
        """The row index of each key."""
        return {key: row for row, key in enumerate(self.keys)}

    def find_rows(self, keys: Iterable[str]) -> Ints:
        """Return the row index of each of `keys`, or -1 for a missing key."""
        index = self.index
        return np.array([index.get(key, -1) for key in keys], np.int64)

    def get_vectors(self, keys: Iterable[str]) -> Matrix:
        """Return the vector of each of `keys`, or zeros for a missing key."""
        rows = self.find_rows(keys)
        vectors = self.matrix[rows]
        vectors[rows < 0] = 0
        return vectors

    def take(self, rows: Ints) -> "Vectors":
        """Return a new table of the given `rows`."""
        return Vectors([self.keys[row] for row in rows.tolist()], self.matrix[rows])

    def compute_mean(self) -> Matrix:
        """Return the mean vector."""
        return self.matrix.mean(0, dtype=np.float64).astype(np.float32)

    def copy(self) -> "Vectors":
        """Return a table with a copy of the matrix."""
        return Vectors(self.keys, self.matrix.copy())

    def append_keys(self, keys: Iterable[str]) -> "Vectors":
        """Return a table with an extra zero row for each of `keys` that is missing.

        The matrix is resized in place to avoid a copy, so this table must not be used afterwards.
        """
        new_keys = [key for key in keys if key not in self.index]
        matrix = np.require(self.matrix, requirements=["OWNDATA", "C"])
        matrix.resize((len(self) + len(new_keys), self.dimensions), refcheck=False)
        return Vectors([*self.keys, *new_keys], matrix)

    def drop_zero_rows(self) -> "Vectors":
        """Return a table without the zero rows.

        The matrix is compacted in place, so this table must not be used afterwards.
        """
        kept = np.flatnonzero(mask_nonzero_rows(self.matrix))
        if len(kept) == len(self):
            return self
        for batch in iter_row_batches(len(kept)):
            self.matrix[batch] = self.matrix[kept[batch]]
        return Vectors([self.keys[row] for row in kept.tolist()], self.matrix[: len(kept)])

    @cached_property
    def _sorted_keys(self) -> list[str]:
        return sorted(self.keys)

    def estimate_vector(self, key: str) -> Matrix:
        """Return the vector of `key`, with Numberbatch's out-of-vocabulary rule as fallback.

        A missing key gets the mean vector of the keys that share its longest prefix of two or more
        letters, or zeros if there is no such prefix.
        """
        if key in self.index:
            return self.get_vectors([key])[0]  # type: ignore[no-any-return]
        keys = self._sorted_keys
        for length in range(len(key), len(key) - len(convert_key_to_text(key)) + 1, -1):
            first, last = (bisect_left(keys, key[:length] + end) for end in ("", "\U0010ffff"))
            if first < last:
                return normalize_rows(self.get_vectors(keys[first:last])).mean(0)
        return np.zeros(self.dimensions, np.float32)
