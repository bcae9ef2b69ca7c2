"""Random walks that extend triples into short paths, for path training (Guu et al. 2015)."""

from typing import NamedTuple

import numpy as np

from lm4kg.core.arrays import Ints

_STEPS_PER_END = 2
_STEP_PROBABILITY = 0.25
_WEIGHT_DECAY_PER_STEP = 0.5
# A path through a high-degree node carries little information about its ends.
_MAX_DEGREE = 30


class SampledPaths(NamedTuple):
    """One path per triple of a batch."""

    head: Ints
    tail: Ints
    relations: Ints
    """Relation indices of shape [path, step]. Step 0 is the original triple."""
    signs: Ints
    """1 for a step along its edge, -1 for a step against it, and 0 for no step."""

    def compute_weights(self) -> np.ndarray:
        """Return each path's loss weight, which halves with every added step."""
        return _WEIGHT_DECAY_PER_STEP ** np.abs(self.signs[:, 1:]).sum(1)


class PathSampler:
    """Extends triples by random steps from either end."""

    def __init__(self, rows: Ints, entity_count: int, *, enabled: bool) -> None:
        """Index the triples in `rows` over `entity_count` entities.

        Unless `enabled` is set, every path is just its triple.
        """
        ones = np.ones((len(rows), 1), np.int64)
        directed_edges = np.block([[rows, ones], [rows[:, ::-1], -ones]])
        self._edges = directed_edges[directed_edges[:, 0].argsort(kind="stable"), 1:]
        self._degree = np.bincount(directed_edges[:, 0], minlength=entity_count)
        self._offsets = self._degree.cumsum() - self._degree
        self._step_count = 2 * _STEPS_PER_END if enabled else 0

    def sample_paths(self, rows: Ints, rng: np.random.Generator) -> SampledPaths:
        """Return one random path, drawn with `rng`, for each triple in `rows`."""
        ends = [rows[:, 2], rows[:, 0]]
        relations, signs = [rows[:, 1]], [np.ones(len(rows), np.int64)]
        for step in range(self._step_count):
            side = step % 2
            degree = self._degree[ends[side]]
            relation, neighbour, sign = self._edges[
                self._offsets[ends[side]] + rng.integers(degree)
            ].T
            accepted = (rng.random(len(rows)) < _STEP_PROBABILITY) & (degree <= _MAX_DEGREE)
            accepted &= neighbour != ends[1 - side]
            ends[side] = np.where(accepted, neighbour, ends[side])
            relations.append(relation)
            signs.append(accepted * (-sign if side else sign))
        return SampledPaths(ends[1], ends[0], np.stack(relations, 1), np.stack(signs, 1))
