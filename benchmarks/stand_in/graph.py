"""The synthetic graph's terms and edges, as integer arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.stand_in import shape
from benchmarks.stand_in.real import RowPatterns
from benchmarks.stand_in.words import (
    Strings,
    TermGenerator,
    build_term_generators,
    concatenate_strings,
    extract_words,
)
from lm4kg.core.arrays import Ints

# This fraction of ends follows the real subset's distribution, so hubs grow realistically.
_REAL_END_FRACTION = 0.6


@dataclass(frozen=True)
class EdgeArrays:
    """Edges of one relation. `start` and `end` are indices into `SyntheticGraph.uris`."""

    start: Ints
    end: Ints
    pattern: Ints
    real_weight: Strings | None = None
    """The weights of real edges, which have no senses. None for synthetic edges."""


class SyntheticGraph:
    """A graph of real edges, padded with random ones to ConceptNet's proportions."""

    def __init__(
        self, subset: Any, patterns: RowPatterns, scale: float, english_only: bool, seed: int
    ) -> None:
        """Generate terms and edge starts from the real `subset` and `patterns`, with `seed`.

        A `scale` of 1 is the size of the whole dump. `english_only` omits other languages.
        """
        self._rng = rng = np.random.default_rng(seed)
        self._patterns, self._scale = patterns, scale
        self._subset = subset.filter(rng.random(len(subset)) < scale)
        ends = [self._subset[side].combine_chunks() for side in ("start", "end")]
        real = pc.unique(pa.concat_arrays(ends))
        self._real_start, self._real_end = (pc.index_in(end, real).to_numpy() for end in ends)
        words = extract_words(pc.unique(subset["end"]).to_pylist())
        synthetic = TermGenerator(words).generate_terms(
            max(round(shape.ENGLISH_TERMS * scale) - len(real), 1), rng, excluded=real
        )
        terms = {"en": pa.concat_arrays([real, synthetic])}
        if not english_only:
            terms |= dict(self._generate_other_terms())
        self.uris = pa.concat_arrays(
            [
                concatenate_strings(f"/c/{code}/", language_terms)
                for code, language_terms in terms.items()
            ]
        )
        self._sizes = np.array([len(language_terms) for language_terms in terms.values()])
        self._offsets = np.cumsum(self._sizes) - self._sizes
        english_count = int(self._sizes[0])
        edge_count = round(shape.ENGLISH_EDGES * scale) - len(self._subset)
        self._english_starts = self._sample_starts(
            len(real), english_count, edge_count, shape.ENGLISH_RELATIONS
        )
        self._other_starts: dict[str, Ints] = {}
        if not english_only:
            edge_count = round((shape.ROWS - shape.LINKS - shape.ENGLISH_EDGES) * scale)
            shares = {name: share for name, (share, _) in shape.OTHER_RELATIONS.items()}
            self._other_starts = self._sample_starts(
                english_count, len(self.uris), edge_count, shares
            )

    @property
    def relations(self) -> set[str]:
        """The relations that have edges."""
        real = pc.unique(self._subset["relation"]).to_pylist()
        return {*real, *self._english_starts, *self._other_starts}

    def generate_edges(self, relation: str) -> Iterator[EdgeArrays]:
        """Yield the real, synthetic English and synthetic non-English edges of `relation`."""
        rng, patterns = self._rng, self._patterns
        real = np.flatnonzero(pc.equal(self._subset["relation"], relation).to_numpy())
        yield EdgeArrays(
            self._real_start[real],
            self._real_end[real],
            patterns.sample_rows(relation, True, len(real), rng),
            self._subset["weight"].take(real).combine_chunks(),
        )
        if (start := self._english_starts.get(relation)) is not None:
            end = self._sample_english_ends(real, len(start))
            yield EdgeArrays(start, end, patterns.sample_rows(relation, True, len(start), rng))
        if (start := self._other_starts.get(relation)) is not None:
            end = self._sample_same_language(start)
            if relation == "Synonym":  # translations
                end = rng.permutation(end)
            to_english = rng.random(len(start)) < shape.OTHER_RELATIONS[relation][1]
            end[to_english] = self._sample_english_ends(real, int(to_english.sum()))
            yield EdgeArrays(start, end, patterns.sample_rows(relation, False, len(start), rng))

    def generate_external_links(self) -> EdgeArrays:
        """Return the `ExternalURL` rows, for a random subset of the terms."""
        count = min(round(shape.LINKS * self._scale), len(self.uris))
        start = self._rng.permutation(len(self.uris))[:count]
        return EdgeArrays(
            start, start, self._patterns.sample_rows("ExternalURL", False, count, self._rng)
        )

    def _generate_other_terms(self) -> Iterator[tuple[str, Strings]]:
        real = {
            code: language_terms
            for code, language_terms in self._patterns.terms.items()
            if code != "en"
        }
        small = sorted(real.keys() - shape.LANGUAGES.keys(), key=lambda c: (-len(real[c]), c))
        zipf = 1 / (len(shape.LANGUAGES) + np.arange(len(small))) ** 1.2
        remainder = shape.OTHER_TERMS / 1000 - sum(shape.LANGUAGES.values())
        thousands = shape.LANGUAGES | dict(zip(small, remainder * zipf / zipf.sum(), strict=True))
        shortfall = 0  # a script with few real words passes its shortfall to the next language
        for code, generator in sorted(
            build_term_generators(real).items(), key=lambda b: thousands[b[0]]
        ):
            count = max(round(thousands[code] * 1000 * self._scale), 1) + shortfall
            known = pa.array(real[code][: count // 2], pa.string())
            synthetic = generator.generate_terms(count - len(known), self._rng, excluded=known)
            shortfall = count - len(known) - len(synthetic)
            yield code, pa.concat_arrays([known, synthetic])

    def _sample_starts(
        self, first: int, stop: int, count: int, shares: dict[str, int]
    ) -> dict[str, Ints]:
        """Return the edge starts per relation, with each term in [`first`, `stop`) at least once.

        The remaining starts, up to `count`, favour frequent terms.
        """
        all_terms = np.arange(first, stop)
        extra_starts = self._sample_same_language(
            self._rng.choice(all_terms, max(count - len(all_terms), 0)), power=2
        )
        starts = self._rng.permutation(np.concatenate([all_terms, extra_starts]))
        bounds = np.cumsum(list(shares.values())) * len(starts) // sum(shares.values())
        return dict(zip(shares, np.split(starts, bounds[:-1]), strict=True))

    def _sample_same_language(self, terms: Ints, power: int = 3) -> Ints:
        """Sample a term of the same language for each of `terms`, by a power law over the index."""
        language = np.searchsorted(self._offsets, terms, side="right") - 1
        rank = self._sizes[language] * self._rng.random(len(terms)) ** power
        return np.asarray(self._offsets[language] + rank.astype(np.int64))

    def _sample_english_ends(self, real_rows: Ints, count: int) -> Ints:
        ends = self._sample_same_language(np.zeros(count, np.int64), power=2)
        # Sampling from very few real rows would create unrealistically large hubs.
        real = self._real_end[real_rows] if len(real_rows) * 100 > count else self._real_end
        if len(real):
            use_real = self._rng.random(count) < _REAL_END_FRACTION
            ends[use_real] = self._rng.choice(real, int(use_real.sum()))
        return ends
