"""The edge weights for each row of Omeliyanenko et al.'s Tables 1 and 2 and section 6.2."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lm4kg.core.arrays import Floats, Mask
from lm4kg.core.subgraph import Subgraph
from lm4kg.core.terms import ENGLISH_PREFIX
from lm4kg.scoring.schemes import Scheme

_BORDERS = (50, 200, 500, 1000)
_CLIPS = (1000, 10_000)
_TRIM_FRACTIONS = (0.1, 0.3)
_RESCALING_LIMITS = (10, 15)


class Variant(NamedTuple):
    """The edge weights of one row of the results."""

    group: str
    name: str
    weights: Sequence[Floats]
    """One array of edge weights per seed."""


@dataclass(frozen=True)
class Ablations:
    """Generates variants of the edge weights of `graph`."""

    graph: Subgraph
    scale: Scheme
    """Any scheme calibrated to the source graph's weight scale."""
    seed_count: int

    @property
    def source(self) -> Floats:
        """The source weight of each edge."""
        return Scheme("source").compute_graph_weights(self.graph)

    @property
    def english(self) -> Mask:
        """Mask of the edges whose terms are both English."""
        english = np.array([uri.startswith(ENGLISH_PREFIX) for uri in self.graph.uris])
        return english[self.graph.start] & english[self.graph.end]

    def compute_weights(
        self, perplexity: Floats, name: str = "mod", border: float = 100, clip: float | None = None
    ) -> Floats:
        """Return the weights that scheme `name` gives `perplexity`, with `border` and `clip`."""
        scheme = replace(self.scale, name=name, border=border, clip=clip).calibrate_range(
            perplexity
        )
        return scheme.compute_graph_weights(self.graph.with_columns(perplexity=perplexity))

    def shuffle_weights(self, weights: Floats, mask: Mask | None = None) -> list[Floats]:
        """Return one permutation of `weights` per seed, over the rows in `mask` or all rows."""
        rows = np.arange(len(weights)) if mask is None else np.flatnonzero(mask)
        copies = [weights.copy() for _ in range(self.seed_count)]
        for seed, copy in enumerate(copies):
            copy[rows] = np.random.default_rng(seed).permutation(weights[rows])
        return copies

    def rescale_weights(self, limit: float) -> Floats:
        """Map English source weights up to `limit` to 0-45, and larger ones to 45-50.

        This is the paper's equation 8.
        """
        source = self.source
        knots = [0, limit, max(source.max(), limit * 1.001)]
        return np.where(self.english, np.interp(source, knots, [0, 45, 50]), source)

    def iter_variants(self, perplexity: Floats, others: Mapping[str, Floats]) -> Iterator[Variant]:
        """Yield the paper's variants of the weights computed from `perplexity`.

        `others` maps the name of a further row to the perplexities of its scorer.
        """
        mod = self.compute_weights(perplexity)
        yield Variant("Table 1", "light", [self.compute_weights(perplexity, "light")])
        yield Variant("Table 1", "mod", [mod])
        for name, other in others.items():
            yield Variant("Table 1", f"mod, {name}", [self.compute_weights(other)])
        for border in _BORDERS:
            weights_at_border = self.compute_weights(perplexity, border=border)
            yield Variant("Section 6.2", f"mod, border {border}", [weights_at_border])
        for clip in _CLIPS:
            clipped = self.compute_weights(perplexity, clip=clip)
            yield Variant("Section 6.2", f"mod, clipped at {clip}", [clipped])
        for fraction in _TRIM_FRACTIONS:
            low, high = np.quantile(mod, [fraction, 1 - fraction])
            yield Variant("Section 6.2", f"mod, lowest {fraction:.0%} cut", [mod * (mod >= low)])
            yield Variant("Section 6.2", f"mod, highest {fraction:.0%} cut", [mod * (mod <= high)])
        for limit in _RESCALING_LIMITS:
            yield Variant("Table 2", f"source, rescaled at {limit}", [self.rescale_weights(limit)])
        for name, weights in (("source", self.source), ("mod", mod)):
            yield Variant("Table 2", f"{name}, shuffled", self.shuffle_weights(weights))
            english = self.shuffle_weights(weights, self.english)
            yield Variant("Table 2", f"{name}, English shuffled", english)
