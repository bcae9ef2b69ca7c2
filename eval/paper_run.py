"""The `eval paper` command: read the graph, vectors and scores, and run every experiment."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from lm4kg.core.arrays import Floats
from lm4kg.core.edges import Edges
from lm4kg.core.errors import InputError
from lm4kg.core.files import (
    open_atomic_text,
    require_files,
    require_writable,
    strip_compression_suffix,
)
from lm4kg.core.subgraph import Subgraph
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.retrieval.subgraph import read_subgraph
from lm4kg.eval.ablations import Ablations
from lm4kg.eval.paper import Experiment, ExperimentResult
from lm4kg.eval.perplexity_cache import PerplexityCache
from lm4kg.eval.report import render_report
from lm4kg.loaders.datasets.word_pairs import read_held_out_sets, read_pair_sets
from lm4kg.loaders.edge_files import read_edges
from lm4kg.loaders.report import LoadReport
from lm4kg.scoring.encoders.devices import resolve_cuda_device
from lm4kg.scoring.encoders.term_vectors import load_term_encoder
from lm4kg.scoring.resolution import create_settings
from lm4kg.scoring.schemes import Scheme
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides, ScorerSettings
from lm4kg.scoring.worker import scorer_store
from lm4kg.vectors.files import read_vectors

PARTS = ("perplexity", "trained", "recipes")


def resolve_perplexity_scorer(
    database: Database, model: str | None, hardware: DeviceConfig
) -> tuple[ScorerSettings, bool]:
    """Return the perplexity scorer, and whether `database` stores that scorer's scores.

    The stored scorer is used unless `model` differs; then a new one is configured for `hardware`.
    """
    stored = scorer_store.read_scorer(database, "perplexity")
    if stored and model in (None, stored.model):
        return stored, True
    return create_settings(ScorerOverrides("perplexity", model), hardware), False


@dataclass(frozen=True)
class PaperRun:
    """The options of one `eval paper` command."""

    files: Sequence[Path]
    data: Path
    held_out: bool
    html: Path
    parts: Collection[str]
    cache: PerplexityCache
    edges: int | None
    model: str | None
    smaller_model: str
    encoder: str | None
    other_graphs: Sequence[Path]
    seed_count: int

    def run_experiments(self, database: Database) -> list[ExperimentResult]:
        """Run the selected experiments on `database`, write the HTML report and return its rows."""
        if unknown := set(self.parts) - set(PARTS):
            raise InputError(f"--only must be one of {', '.join(PARTS)}, got {min(unknown)!r}")
        if self.other_graphs and "perplexity" not in self.parts:
            raise InputError("other graphs are scored by perplexity; add --only perplexity")
        require_files(*self.files, *self.other_graphs)
        require_writable(self.html, inputs=self.files)
        sets = read_held_out_sets(self.data) if self.held_out else read_pair_sets(self.data)
        full_graph = read_subgraph(database, scores=["perplexity"])
        sources = [read_vectors(file, progress=self.cache.progress) for file in self.files]
        device = resolve_cuda_device(self.cache.hardware.device)
        experiment = Experiment(sources, sets, self.cache, self.seed_count, device)
        sampled_graph = (
            experiment.sample_rated_edges(full_graph, self.edges) if self.edges else full_graph
        )
        if not len(sampled_graph):
            raise InputError("no edge joins two rated words; load a larger graph")
        ablations = Ablations(
            sampled_graph, scorer_store.calibrate_scale(database, Scheme("mod")), self.seed_count
        )

        results: list[ExperimentResult] = []
        setup: dict[str, object] = {"Vectors": ", ".join(file.name for file in self.files)}
        flow = None
        if "perplexity" in self.parts:
            scorer, is_stored = resolve_perplexity_scorer(database, self.model, self.cache.hardware)
            stored = sampled_graph.columns["perplexity"] if is_stored else None
            perplexity = experiment.compute_perplexities(scorer, sampled_graph, stored)
            results += self._run_perplexity_part(experiment, ablations, scorer, perplexity)
            setup |= {"Model": scorer.model, "Smaller model": self.smaller_model}
            flow = ablations.source, ablations.compute_weights(perplexity)
        if "trained" in self.parts:
            results += experiment.run_trained_rows(ablations)
        if "recipes" in self.parts:
            results += self._run_recipes_part(experiment, replace(ablations, graph=full_graph))
            scheme = scorer_store.get_stored_scheme(database.read_state())
            setup["Encoder"] = self.encoder
            setup["Current weights"] = scheme.name if scheme else "source"
        with open_atomic_text(self.html) as page:
            page.write(render_report(results, setup, flow))
        return results

    def _run_perplexity_part(
        self,
        experiment: Experiment,
        ablations: Ablations,
        scorer: ScorerSettings,
        perplexity: Floats,
    ) -> Iterator[ExperimentResult]:
        smaller = create_settings(
            ScorerOverrides(model=self.smaller_model), self.cache.hardware, scorer
        )
        other_scorers = {
            "smaller model": smaller,
            "no grammar step": replace(scorer, grammar="off"),
        }
        others = {
            name: experiment.compute_perplexities(other, ablations.graph)
            for name, other in other_scorers.items()
        }
        yield from experiment.run_perplexity_rows(ablations, perplexity, others)
        for file in self.other_graphs:
            graph = Subgraph.from_edges(
                Edges.from_rows(dict.fromkeys(LoadReport().filter_edges(read_edges(file), ())))
            )
            yield from experiment.run_other_graph_rows(
                Path(strip_compression_suffix(file)).stem, graph, scorer
            )

    def _run_recipes_part(
        self, experiment: Experiment, ablations: Ablations
    ) -> Iterator[ExperimentResult]:
        device, progress = self.cache.hardware.device, self.cache.progress
        # Every run of the recipe encodes the same batches of terms.
        encode = (
            cache(load_term_encoder(self.encoder, device, progress=progress))
            if self.encoder
            else None
        )
        return experiment.run_recipe_rows(ablations, ablations.graph.columns["weight"], encode)
