"""The default recipe, with hyperparameters tuned on the MEN and Rare Words dev files.

Each source is whitened, retrofitted and centered separately. The sources are then concatenated and
reduced by SVD. Only one full matrix per source is held in memory.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

import numpy as np
from scipy import sparse
from tqdm import tqdm
from wordfreq import get_frequency_dict

from lm4kg.core.arrays import Ints, Mask
from lm4kg.vectors.key_graph import KeyGraph, Weights
from lm4kg.vectors.retrofit.expanded import SparseMatrix, make_row_stochastic, retrofit_matrix
from lm4kg.vectors.retrofit.merge import OUTPUT_DIMENSIONS, compute_projection
from lm4kg.vectors.retrofit.morphology import decompose_key
from lm4kg.vectors.table import (
    Matrix,
    Vectors,
    convert_key_to_text,
    is_english_key,
    iter_row_batches,
    mask_nonzero_rows,
    normalize_rows,
)

TextEncoder = Callable[[tuple[str, ...]], Matrix]
"""A function that returns one sentence embedding per text."""

_RELATION_FACTORS = {"Synonym": 3.0, "IsA": 0.5, "InstanceOf": 0.5, "MannerOf": 0.5}
# In these relations the end is informative about the start, but not the reverse.
_DIRECTED_RELATIONS = ("FormOf", "DerivedFrom", "IsA", "InstanceOf", "MannerOf", "HasContext")
_BACKWARD_FACTOR = 0.15
_HUB_POWER = -0.25
_BASE_WEIGHT, _PART_WEIGHT = 8.0, 1.5
_ANTONYM_REPULSION = 0.1
_ENCODER_SCALE, _ENCODER_DIMENSIONS = 0.85, 200
_FILE_WHITENING, _MERGED_WHITENING = 0.25, 0.5
_SAMPLE_SIZE = 20_000


@dataclass(frozen=True)
class _Source:
    read: Callable[[Ints], Matrix]
    """Returns the vectors of the given vocabulary rows, with zeros for missing words."""
    dimensions: int
    whitening: float
    """Each principal direction is divided by its singular value raised to this power."""
    scale: float
    """The norm of this source's part of a concatenated vector."""
    progress: bool = False


@dataclass(frozen=True)
class TunedRecipe:
    """Retrofits `files` and the optional `encode` source to `network`.

    An instance caches everything that is independent of the edge weights, so that it can be called
    with several sets of weights.
    """

    files: Sequence[Vectors]
    encode: TextEncoder | None
    network: KeyGraph
    device: str | None = None
    progress: bool = False

    def __call__(self, weights: Weights) -> Vectors:
        """Return the vectors retrofitted with the edge `weights`."""
        transition = self._build_transition(weights)
        parts = [self._retrofit_source(source, transition) for source in self._iter_sources()]
        return Vectors(self._keys, self._merge_parts(parts)).drop_zero_rows()

    def _iter_sources(self) -> Iterator[_Source]:
        for file in self.files:
            scale = len(self.files) ** -0.5
            yield _Source(
                partial(self._read_file_rows, file), OUTPUT_DIMENSIONS, _FILE_WHITENING, scale
            )
        if self.encode:
            read = partial(self._encode_rows, self.encode)
            yield _Source(read, _ENCODER_DIMENSIONS, 0.0, _ENCODER_SCALE, self.progress)

    def _read_file_rows(self, file: Vectors, rows: Ints) -> Matrix:
        return file.get_vectors(self._keys[row] for row in rows.tolist())

    def _encode_rows(self, encode: TextEncoder, rows: Ints) -> Matrix:
        encodable = self._encodable[rows]
        embeddings = encode(
            tuple(convert_key_to_text(self._keys[row]) for row in rows[encodable].tolist())
        )
        matrix = np.zeros((len(rows), embeddings.shape[1]), np.float32)
        matrix[encodable] = embeddings
        return matrix

    def _build_transition(self, weights: Weights) -> SparseMatrix:
        """Return the row-stochastic transition matrix for the edge `weights`."""
        adjacency = (
            _pad_matrix(self._build_edge_adjacency(weights), len(self._keys))
            + self._morphology_adjacency
        )
        self_loops = 2 * adjacency.sum(axis=1) + 4 * self._frequency_weight
        return make_row_stochastic(SparseMatrix(adjacency + sparse.diags_array(self_loops)))

    def _build_edge_adjacency(self, weights: Weights) -> SparseMatrix:
        network = self.network
        active = network.usable & (weights > 0)
        edge_weights = active * weights / (np.median(weights[active]) if active.any() else 1)
        edge_weights *= network.graph.map_relations(lambda name: _RELATION_FACTORS.get(name, 1.0))
        backward_factor = network.graph.map_relations(
            lambda name: _BACKWARD_FACTOR if name in _DIRECTED_RELATIONS else 1.0
        )
        ends = np.concatenate([network.start[active], network.end[active]])
        degree_factor = np.bincount(ends, minlength=len(network.keys)).clip(min=1) ** _HUB_POWER
        return network.build_adjacency(
            edge_weights * degree_factor[network.end],
            edge_weights * backward_factor * degree_factor[network.start],
        )

    def _retrofit_source(self, source: _Source, transition: SparseMatrix) -> Matrix:
        matrix = self._whiten_source(source)
        # A rare word has few and noisy edges, so its original vector gets more weight.
        anchor_weight = np.clip(0.3 - 0.05 * self._zipf, 0.02, 1).astype(np.float32)
        retrofit_matrix(
            transition,
            matrix,
            mask_nonzero_rows(matrix),
            anchor_weight=anchor_weight,
            device=self.device,
        )
        normalize_rows(matrix)
        rows, antonyms = self._antonyms
        matrix[rows] = normalize_rows(matrix[rows] - _ANTONYM_REPULSION * (antonyms @ matrix))
        matrix *= source.scale
        return _center_rows(matrix, _compute_center(matrix[self._sample_rows]))

    def _whiten_source(self, source: _Source) -> Matrix:
        """Return the whitened vectors of `source` for the whole vocabulary.

        The center and the projection are fitted on the sample; other rows are read in batches.
        """
        all_rows, sampled = np.arange(len(self._keys)), self._sample_rows
        sample = normalize_rows(source.read(sampled))
        center = _compute_center(sample)
        if not _center_rows(sample, center).any():  # the source has no common words
            sampled, sample = all_rows, _center_rows(normalize_rows(source.read(all_rows)), center)
        projection_matrix = _compute_whitening(sample, source.dimensions, source.whitening)
        matrix = np.empty((len(all_rows), projection_matrix.shape[1]), np.float32)
        matrix[sampled] = sample @ projection_matrix
        others = np.delete(all_rows, sampled)
        with tqdm(
            desc="Encoding",
            initial=len(sampled),
            total=len(all_rows),
            unit=" terms",
            disable=not source.progress,
        ) as bar:
            for batch in iter_row_batches(len(others)):
                rows = others[batch]
                matrix[rows] = (
                    _center_rows(normalize_rows(source.read(rows)), center) @ projection_matrix
                )
                bar.update(len(rows))
        return normalize_rows(matrix)

    def _merge_parts(self, parts: Sequence[Matrix]) -> Matrix:
        """Concatenate and project `parts`, overwriting `parts[0]` if it has the result's shape."""
        sample = normalize_rows(np.hstack([part[self._sample_rows] for part in parts]))
        projection_matrix = _compute_whitening(sample, OUTPUT_DIMENSIONS, _MERGED_WHITENING)
        shape = len(self._keys), projection_matrix.shape[1]
        merged = parts[0] if parts[0].shape == shape else np.empty(shape, np.float32)
        for batch in iter_row_batches(len(merged)):
            merged[batch] = np.hstack([part[batch] for part in parts]) @ projection_matrix
        return normalize_rows(merged)

    @cached_property
    def _keys(self) -> list[str]:
        """The vocabulary: the keys of the graph, then those that occur only in the files."""
        return list(dict.fromkeys(chain(self.network.keys, *(file.keys for file in self.files))))

    @cached_property
    def _encodable(self) -> Mask:
        """Mask of the graph's keys and of the files' alphabetic keys."""
        count = len(self.network.keys)
        return np.array([True] * count + [key.isalpha() for key in self._keys[count:]])

    @cached_property
    def _zipf(self) -> Weights:
        """The Zipf frequency of each key: 0 for an unknown word or a phrase, 3 if not English."""
        frequencies = get_frequency_dict("en")
        return (
            np.log10(
                [frequencies.get(key, 1e-9) if is_english_key(key) else 1e-6 for key in self._keys]
            )
            + 9
        )

    @cached_property
    def _frequency_weight(self) -> Weights:
        return np.exp((self._zipf - 2) / 2)

    @cached_property
    def _sample_rows(self) -> Ints:
        """Sample of the rows of common words; names and typos would dominate a uniform one."""
        common = np.flatnonzero(self._zipf > 2)
        rows = common if len(common) > _SAMPLE_SIZE // 10 else np.arange(len(self._keys))
        return rows[:: max(1, len(rows) // _SAMPLE_SIZE)]

    @cached_property
    def _morphology_adjacency(self) -> SparseMatrix:
        """Directed adjacency from each word to its parts, with larger weights for rarer words."""
        frequency = dict(zip(self._keys, self._zipf.tolist(), strict=True))
        index = {key: row for row, key in enumerate(self._keys)}
        triplets = (
            (row, index[part], weight / len(parts))
            for key, row in index.items()
            if is_english_key(key)
            for parts, weight in zip(
                decompose_key(key, frequency), (_BASE_WEIGHT, _PART_WEIGHT), strict=True
            )
            for part in parts
        )
        entries = np.fromiter(triplets, [("word", np.int32), ("part", np.int32), ("weight", float)])
        weight = entries["weight"] / self._frequency_weight[entries["word"]]
        return SparseMatrix(
            (weight, (entries["word"], entries["part"])), shape=(len(index), len(index))
        )

    @cached_property
    def _antonyms(self) -> tuple[Ints, SparseMatrix]:
        """The rows that have antonyms, and the matrix of 1 / (antonym count + 1) per antonym."""
        network = self.network
        is_antonym = network.graph.map_relations("Antonym".__eq__) & (network.start != network.end)
        adjacency = _pad_matrix(network.build_adjacency(is_antonym.astype(float)), len(self._keys))
        count = adjacency.sum(axis=1)
        rows = np.flatnonzero(count)
        return rows, SparseMatrix(sparse.diags_array(1 / (count[rows] + 1)) @ adjacency[rows])


def _compute_center(sample: Matrix) -> Matrix:
    """Return the mean of the non-zero rows of `sample`, or zeros if there are fewer than two."""
    known = sample[mask_nonzero_rows(sample)]
    return known.mean(0) if len(known) > 1 else np.zeros(sample.shape[1], np.float32)


def _center_rows(matrix: Matrix, center: Matrix) -> Matrix:
    """Subtract `center` from the non-zero rows of `matrix` in place, and return it."""
    np.subtract(matrix, center, out=matrix, where=mask_nonzero_rows(matrix)[:, None])
    return matrix


def _compute_whitening(sample: Matrix, dimensions: int, power: float) -> Matrix:
    """Return the whitening projection of `sample`, with at most `dimensions` columns.

    A small sample is only rotated, ignoring `power`: whitening would erase its structure.
    """
    return compute_projection(sample, dimensions, power if len(sample) > 5 * sample.shape[1] else 0)


def _pad_matrix(adjacency: SparseMatrix, size: int) -> SparseMatrix:
    entries = adjacency.tocoo()
    return SparseMatrix((entries.data, (entries.row, entries.col)), shape=(size, size))
