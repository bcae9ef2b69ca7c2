"""Vectorized weighted sampling of graph neighbours."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from lm4kg.core.arrays import Floats, Ints

NO_TERM = -1


def sample_rows(weight: NDArray[np.floating], count: int, rng: np.random.Generator) -> Ints:
    """Return `count` row indices drawn with `rng`, with probability proportional to `weight`."""
    return rng.choice(len(weight), count, p=weight / weight.sum())


class NeighbourSampler:
    """Samples one weighted neighbour for each of many terms."""

    def __init__(self, term_count: int, origin: Ints, target: Ints, weight: Floats) -> None:
        """Index the edges from `origin` to `target` with `weight`, over `term_count` terms."""
        self.matrix = csr_array((weight, (origin, target)), shape=(term_count, term_count))
        self._cumulative = np.append(0, np.cumsum(self.matrix.data))

    def sample_neighbours(self, origin: Ints, rng: np.random.Generator) -> Ints:
        """Return a neighbour of each term in `origin`, drawn with `rng` by weight.

        The result is `NO_TERM` for `NO_TERM` and for a term without neighbours.
        """
        first, last = self.matrix.indptr[origin], self.matrix.indptr[origin + 1]
        has_neighbour = (origin != NO_TERM) & (last > first)
        first, last = first[has_neighbour], last[has_neighbour]
        point = rng.uniform(self._cumulative[first], self._cumulative[last])
        entry = np.searchsorted(self._cumulative, point, "right") - 1
        target = np.full(len(origin), NO_TERM)
        target[has_neighbour] = self.matrix.indices[entry.clip(first, last - 1)]
        return target
