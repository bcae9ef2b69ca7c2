"""Scoring throughput of lm4kg and of an optimized minicons, on the same sentences."""

from collections.abc import Callable
from statistics import median

import typer
from scipy.stats import spearmanr

from benchmarks.common import BERT_BASE, EdgeFile, measure_seconds, run_in_subprocess, sample_edges
from benchmarks.peers import tune_minicons
from lm4kg.cli.output import print_table
from lm4kg.core.edges import Edge, Edges
from lm4kg.scoring.encoders.devices import resolve_device
from lm4kg.scoring.methods.masked.model import load_engine
from lm4kg.scoring.resolution import create_settings
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides
from lm4kg.scoring.verbalization.sentences import Verbalizer
from lm4kg.scoring.verbalization.templates import read_builtin_templates

Timing = tuple[float, list[float]]


def measure_rounds(score: Callable[[list[Edge]], list[float]], rounds: list[list[Edge]]) -> Timing:
    """Return the median throughput of `score` over `rounds`, and the last round's scores.

    The first round is a warm-up and is not counted.
    """
    rates, scores = [], list[float]()
    for edges in rounds:
        scores.clear()
        rates.append(len(edges) / measure_seconds(lambda: scores.extend(score(edges))))  # noqa: B023
    return median(rates[1:]), scores


def measure_lm4kg(overrides: ScorerOverrides, rounds: list[list[Edge]]) -> Timing:
    """Measure the scorer that `overrides` select, on the batches in `rounds`."""
    scorer = Scorer(create_settings(overrides, DeviceConfig()), DeviceConfig())
    engine = load_engine(scorer.settings.model, scorer.settings.revision, DeviceConfig())

    def score_edges(edges: list[Edge]) -> list[float]:
        engine.cache.clear()
        return [
            value
            for _, scores in scorer.iter_scored_batches(edges)
            for value in scorer.method.get_primary_score(scores)
        ]

    return measure_rounds(score_edges, rounds)


def measure_minicons(model: str, rounds: list[list[Edge]]) -> Timing:
    """Measure minicons with `model`, on the batches in `rounds`."""
    verbalizer = Verbalizer(read_builtin_templates())
    # Verbalization is excluded from minicons' time, but included in lm4kg's.
    sentences = {
        e: verbalizer.verbalize_edges(Edges.from_rows([e]))[0].text
        for edges in rounds
        for e in edges
    }
    score = tune_minicons(model, resolve_device(None), [sentences[edge] for edge in rounds[0]])
    return measure_rounds(lambda edges: score([sentences[edge] for edge in edges]).tolist(), rounds)


def main(file: EdgeFile, model: str = BERT_BASE, edges: int = 400, rounds: int = 3) -> None:
    """Print each system's throughput with `model`, over `rounds` samples of `edges` from `file`."""
    sample = sample_edges(file, edges * (rounds + 1))
    batches = [sample[n :: rounds + 1] for n in range(rounds + 1)]
    batches[0] = batches[0][: edges // 4]
    results = {"minicons, tuned": run_in_subprocess(measure_minicons, model, batches)}
    for name, overrides in {
        "lm4kg, same work": ScorerOverrides("perplexity", model, masking="piece"),
        "lm4kg, the paper's perplexity": ScorerOverrides("perplexity", model),
        "lm4kg, association": ScorerOverrides("association", model),
    }.items():
        results[name] = run_in_subprocess(measure_lm4kg, overrides, batches)
    (peer_rate, peer_scores), _ = results["minicons, tuned"]
    print_table(
        [
            {"system": name, "edges/s": rate, "against minicons": rate / peer_rate, "peak MB": peak}
            | {
                "Spearman with minicons": float(
                    spearmanr(scores, peer_scores, nan_policy="omit")[0]
                )
            }
            for name, ((rate, scores), peak) in results.items()
        ]
    )


if __name__ == "__main__":
    typer.run(main)
