"""Scoring throughput without a database, against optimized baselines."""

import time
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any

from benchmarks.gpu.scorers import create_scorer
from benchmarks.gpu.workload import StepResult, Workload
from benchmarks.peers import list_encoder_texts, time_sentence_transformers, tune_minicons
from lm4kg.core.edges import Edge, Edges
from lm4kg.scoring.encoders.model_cache import release_models
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides

# On an H100.
_TRAINED_TARGETS = {"version 1": 100_000, "lm4kg-small": 100_000, "lm4kg-large": 20_000}
_PERPLEXITY_TARGET, _MINICONS_SPEEDUP_TARGET = 10_000, 5
_LEASE_SIZE = 25_000  # the edges per lease of a GPU worker
_TIME_LIMIT_SECONDS = 15
_BASELINE_SAMPLE_FRACTION = 0.2


def _measure_throughput(scorer: Any, cache: Any, edges: Sequence[Edge]) -> float:
    """Return edges per second after a warm-up, from an empty `cache`, within the time limit."""
    scorer.score_edges(edges[:: max(1, len(edges) // 1000)])
    if cache:
        cache.clear()
    start_time, edge_count = time.perf_counter(), 0
    for batch, _ in scorer.iter_scored_batches(edges, batch_size=_LEASE_SIZE):
        edge_count += len(batch.rows)
        if (elapsed := time.perf_counter() - start_time) > _TIME_LIMIT_SECONDS:
            break
    return edge_count / elapsed


def _format_target(workload: Workload, value: float, target: int) -> str:
    if not workload.size.has_targets or workload.device.type != "cuda":
        return ""
    return f"; an H100's target of {target:,} is {'met' if value >= target else 'missed'}"


def measure_trained_speed(workload: Workload) -> Iterator[StepResult]:
    """Time each configuration of a weight file and sentence-transformers on `workload`."""
    rates = {}
    for model, target in _TRAINED_TARGETS.items():
        release_models()
        overrides = ScorerOverrides("trained", workload.weight_files[model])
        scorer = create_scorer(workload, overrides, DeviceConfig(str(workload.device)))
        rates[model] = rate = _measure_throughput(scorer, None, workload.edges)
        yield StepResult(
            "timed",
            f"trained, {model}",
            f"{rate:,.0f} edges/s{_format_target(workload, rate, target)}",
        )

    name = "sentence-transformers"
    if not find_spec("sentence_transformers"):
        yield StepResult("not measured", name, "it is not installed")
        return
    # It runs both encoders over the same texts, each once, and none of our other networks.
    encoders = workload.statement_encoder, workload.term_encoder
    seconds = sum(
        time_sentence_transformers(encoder, workload.device, texts, _BASELINE_SAMPLE_FRACTION)[0]
        for encoder, texts in zip(encoders, list_encoder_texts(workload.edges), strict=True)
    )
    baseline_rate = len(workload.edges) / seconds
    ratio = rates["lm4kg-small"] / baseline_rate
    yield StepResult("timed", name, f"{baseline_rate:,.0f} edges/s; lm4kg-small is {ratio:.1f}x")


def measure_masked_speed(workload: Workload) -> Iterator[StepResult]:
    """Time the masked-LM methods and minicons on `workload`."""
    model, rates = workload.masked_model, {}
    edges = workload.sample_edges(workload.size.edges_for_masked_models)
    for name, overrides in {
        "perplexity": ScorerOverrides("perplexity", model),
        "perplexity by pieces, as minicons": ScorerOverrides("perplexity", model, masking="piece"),
        "association": ScorerOverrides("association", model),
    }.items():
        scorer: Any = create_scorer(workload, overrides, DeviceConfig(str(workload.device)))
        rates[name] = rate = _measure_throughput(scorer, scorer.model.engine.cache, edges)
        target = _format_target(workload, rate, _PERPLEXITY_TARGET) if name == "perplexity" else ""
        yield StepResult("timed", name, f"{rate:,.0f} edges/s{target}")

    if not find_spec("minicons"):
        yield StepResult("not measured", "minicons", "it is not installed")
        return
    # Verbalization is excluded from minicons' time, but included in lm4kg's.
    texts = scorer.model.verbalize_edges(
        Edges.from_rows(workload.sample_edges(workload.size.edges_for_minicons))
    ).sentence
    score = tune_minicons(model, workload.device, texts[::2])
    start_time = time.perf_counter()
    score(texts)
    baseline_rate = len(texts) / (time.perf_counter() - start_time)
    speedup = rates["perplexity"] / baseline_rate
    target = _format_target(workload, speedup, _MINICONS_SPEEDUP_TARGET)
    yield StepResult(
        "timed", "minicons", f"{baseline_rate:,.0f} edges/s; perplexity is {speedup:.1f}x{target}"
    )
