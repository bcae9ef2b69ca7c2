"""The assignment of term pairs to the training, held-back and excluded sets."""

import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from lm4kg.core.arrays import Ints, Mask
from lm4kg.scoring.methods.trained.triples import Triples

_BUCKET_COUNT = 1000
_TARGET_HELD_BACK_EDGES = 12_000
_HELD_BACK_FRACTION_RANGE = (0.01, 0.1)


def _make_pair_key(first: str, second: str) -> bytes:
    return "\t".join(sorted((first, second))).encode()


class Split:
    """A hash-based split on unordered term pairs, so that no relation or direction leaks a pair."""

    def __init__(
        self, excluded: Iterable[tuple[str, str]], reserve_fifth: bool, edge_count: int
    ) -> None:
        """Size the held-back set for `edge_count` edges, and exclude the pairs in `excluded`.

        `reserve_fifth` also excludes a fixed fifth of all pairs.
        """
        self._excluded = np.array(
            [zlib.crc32(_make_pair_key(*pair)) for pair in excluded], np.int64
        )
        self._reserve_fifth = reserve_fifth
        self._held_back_buckets = _BUCKET_COUNT * np.clip(
            _TARGET_HELD_BACK_EDGES / edge_count, *_HELD_BACK_FRACTION_RANGE
        )

    def assign_pairs(self, starts: Sequence[str], ends: Sequence[str]) -> tuple[Mask, Mask]:
        """Return masks of the training and held-back pairs of `starts` and `ends`."""
        checksums: Ints = np.fromiter(map(zlib.crc32, map(_make_pair_key, starts, ends)), np.int64)
        allowed = ~np.isin(checksums, self._excluded)
        if self._reserve_fifth:
            allowed &= checksums % 5 != 0
        held_back = checksums // 5 % _BUCKET_COUNT < self._held_back_buckets
        return allowed & ~held_back, allowed & held_back

    def assign_triples(self, triples: Triples) -> tuple[Mask, Mask]:
        """Return masks of the training and held-back `triples`; self-loops are in neither."""
        text = triples.terms.text
        training, held_back = self.assign_pairs(
            text[triples.start].tolist(), text[triples.end].tolist()
        )
        distinct = triples.start != triples.end
        return training & distinct, held_back & distinct
