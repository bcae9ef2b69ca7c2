"""The experiments of Omeliyanenko et al., on the user's graph and vectors."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from lm4kg.core.arrays import Floats
from lm4kg.core.subgraph import Subgraph
from lm4kg.eval.ablations import Ablations, Variant
from lm4kg.eval.in_memory import score_in_memory
from lm4kg.eval.perplexity_cache import PerplexityCache
from lm4kg.eval.similarity import PairSets, SimilarityScores
from lm4kg.scoring.methods.trained import Trained
from lm4kg.scoring.schemes import Scheme, compute_source_scale
from lm4kg.scoring.settings import ScorerSettings
from lm4kg.vectors.key_graph import KeyGraph
from lm4kg.vectors.retrofit.merge import merge_tables
from lm4kg.vectors.retrofit.numberbatch import run_numberbatch_recipe
from lm4kg.vectors.retrofit.tuned import TextEncoder, TunedRecipe
from lm4kg.vectors.table import Vectors, normalize_key

Recipe = Callable[[Floats], Vectors]

_RECIPES_GROUP = "Recipes and weights"


@dataclass(frozen=True)
class ExperimentResult:
    """One row of the results. `eval paper --json` prints these fields."""

    group: str
    name: str
    edges: int
    spearman: Mapping[str, float]
    """The correlation on each set and their mean, averaged over the seeds."""
    spread: float | None
    """The standard deviation of the mean over the seeds."""
    against: Mapping[str, Mapping[str, float]]
    """The first seed's gain over Numberbatch's recipe with source weights on the same edges."""
    over_source: Mapping[str, float] | None = None
    """The first seed's mean gain over the row's own recipe with source weights."""


@dataclass(frozen=True)
class Experiment:
    """Retrofits `sources` with different edge weights, and evaluates them on `sets`."""

    sources: Sequence[Vectors]
    sets: PairSets
    cache: PerplexityCache
    seed_count: int
    device: str | None = None

    def sample_rated_edges(self, graph: Subgraph, count: int) -> Subgraph:
        """Return a fixed sample of `count` edges of `graph` that join two rated words."""
        network = KeyGraph.from_subgraph(graph)
        words = {
            normalize_key(word) for pairs in self.sets.values() for p in pairs for word in p.words
        }
        rated = np.array([key in words for key in network.keys])
        rows = np.flatnonzero(network.core & rated[network.start] & rated[network.end])
        return graph.take(np.sort(np.random.default_rng(0).permutation(rows)[:count]))

    def compute_perplexities(
        self, scorer: ScorerSettings, graph: Subgraph, stored: Floats | None = None
    ) -> Floats:
        """Return the perplexity from `scorer` of each edge of `graph` that survives pruning.

        Edges that have a value in `stored` are not scored again.
        """
        values = np.full(len(graph), np.nan) if stored is None else stored.copy()
        missing = np.isnan(values) & KeyGraph.from_subgraph(graph).core
        values[missing] = self.cache.get_perplexities(scorer, graph.take(missing))
        return values

    def run_perplexity_rows(
        self, ablations: Ablations, perplexity: Floats, others: Mapping[str, Floats]
    ) -> Iterator[ExperimentResult]:
        """Yield the rows of Tables 1 and 2 and section 6.2, all with Numberbatch's recipe.

        `perplexity` and `others` are passed to `ablations.iter_variants`.
        """
        recipe = self._make_numberbatch_recipe(ablations.graph)
        baseline = SimilarityScores.from_vectors(recipe(ablations.source), self.sets)
        yield _summarize_runs("Table 1", "joint", 0, [self._evaluate_unretrofitted()], baseline)
        yield _summarize_runs("Table 1", "source", len(ablations.graph), [baseline], baseline)
        yield from self._evaluate_variants(
            recipe, list(ablations.iter_variants(perplexity, others)), baseline
        )

    def run_trained_rows(self, ablations: Ablations) -> Iterator[ExperimentResult]:
        """Yield the trained method's rows. It scores the graph of `ablations` in memory."""
        graph, scale, cache = ablations.graph, ablations.scale, self.cache
        scored = score_in_memory(
            graph, Trained.name, scale.median, cache.hardware, progress=cache.progress
        )
        weights = replace(scale, name=Trained.scheme).compute_graph_weights(scored)
        variants = [
            Variant("Table 1", "trained", [weights]),
            Variant("Table 2", "trained, shuffled", ablations.shuffle_weights(weights)),
        ]
        recipe = self._make_numberbatch_recipe(graph)
        yield from self._evaluate_variants(
            recipe, variants, SimilarityScores.from_vectors(recipe(ablations.source), self.sets)
        )

    def run_other_graph_rows(
        self, name: str, graph: Subgraph, scorer: ScorerSettings
    ) -> Iterator[ExperimentResult]:
        """Yield the source and `mod` rows for another `graph` called `name`, using `scorer`."""
        values, counts = np.unique(graph.columns["weight"], return_counts=True)
        median, maximum = compute_source_scale(values, counts.astype(float))
        ablations = Ablations(graph, Scheme("mod", median, maximum), self.seed_count)
        recipe = self._make_numberbatch_recipe(graph)
        baseline = SimilarityScores.from_vectors(recipe(ablations.source), self.sets)
        yield _summarize_runs("Table 2", f"{name}, source", len(graph), [baseline], baseline)
        mod = ablations.compute_weights(self.compute_perplexities(scorer, graph))
        yield from self._evaluate_variants(
            recipe, [Variant("Table 2", f"{name}, mod", [mod])], baseline
        )

    def run_recipe_rows(
        self, ablations: Ablations, current: Floats, encode: TextEncoder | None
    ) -> Iterator[ExperimentResult]:
        """Yield rows that compare the recipes, with source weights and with `current` weights.

        `ablations` has the graph, and `encode` is the tuned recipe's optional text encoder.
        """
        network = KeyGraph.from_subgraph(ablations.graph)
        numberbatch = self._make_numberbatch_recipe(ablations.graph)
        source, shuffled = ablations.source, ablations.shuffle_weights(current, network.core)
        baseline = SimilarityScores.from_vectors(numberbatch(source), self.sets)
        yield _summarize_runs(
            _RECIPES_GROUP, "no retrofitting", 0, [self._evaluate_unretrofitted()], baseline
        )

        def run_rows(
            name: str, recipe: Recipe, *, include_shuffled: bool = False
        ) -> Iterator[ExperimentResult]:
            source_scores = SimilarityScores.from_vectors(recipe(source), self.sets)
            yield _summarize_runs(
                _RECIPES_GROUP, f"{name}, source", len(source), [source_scores], baseline
            )
            others = {"current": [current]} | (
                {"current, shuffled": shuffled} if include_shuffled else {}
            )
            for kind, weights in others.items():
                runs = [
                    SimilarityScores.from_vectors(recipe(variant), self.sets) for variant in weights
                ]
                result = _summarize_runs(
                    _RECIPES_GROUP, f"{name}, {kind}", len(source), runs, baseline
                )
                yield replace(result, over_source=runs[0].compare_with(source_scores)["mean"])

        yield from run_rows("numberbatch", numberbatch, include_shuffled=True)
        if len(self.sources) == 1:  # the recipe skips the SVD for one source, though it helps
            yield from run_rows(
                "numberbatch and SVD", lambda weights: merge_tables([numberbatch(weights)])
            )
        if encode:
            yield from run_rows(
                "tuned, no encoder", TunedRecipe(self.sources, None, network, self.device)
            )
        without_edges = TunedRecipe(self.sources, encode, network.drop_edges(), self.device)(
            source[:0]
        )
        yield _summarize_runs(
            _RECIPES_GROUP,
            "tuned, no edges",
            0,
            [SimilarityScores.from_vectors(without_edges, self.sets)],
            baseline,
        )
        del without_edges
        yield from run_rows(
            "tuned", TunedRecipe(self.sources, encode, network, self.device), include_shuffled=True
        )

    def _evaluate_unretrofitted(self) -> SimilarityScores:
        joint = merge_tables(self.sources) if len(self.sources) > 1 else self.sources[0]
        return SimilarityScores.from_vectors(joint, self.sets)

    def _make_numberbatch_recipe(self, graph: Subgraph) -> Recipe:
        network = KeyGraph.from_subgraph(graph)
        return lambda weights: run_numberbatch_recipe(
            [source.copy() for source in self.sources], network, weights, self.device
        )

    def _evaluate_variants(
        self, recipe: Recipe, variants: list[Variant], baseline: SimilarityScores
    ) -> Iterator[ExperimentResult]:
        scores_by_digest: dict[
            bytes, SimilarityScores
        ] = {}  # both shuffles are identical in an English graph
        for group, name, runs in tqdm(variants, unit=" rows", disable=not self.cache.progress):
            digests = [hashlib.sha256(weights.tobytes()).digest() for weights in runs]
            for digest, weights in zip(digests, runs, strict=True):
                scores_by_digest[digest] = scores_by_digest.get(
                    digest
                ) or SimilarityScores.from_vectors(recipe(weights), self.sets)
            yield _summarize_runs(
                group, name, len(runs[0]), [scores_by_digest[d] for d in digests], baseline
            )


def _summarize_runs(
    group: str, name: str, edge_count: int, runs: list[SimilarityScores], baseline: SimilarityScores
) -> ExperimentResult:
    spearman = {
        key: float(np.mean([run.spearman[key] for run in runs])) for key in runs[0].spearman
    }
    spread = float(np.std([run.spearman["mean"] for run in runs], ddof=1)) if runs[1:] else None
    return ExperimentResult(
        group, name, edge_count, spearman, spread, runs[0].compare_with(baseline)
    )
