"""Scoring throughput on one and two threads, with and without a busy process. Use two cores."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import product
from unittest.mock import patch

import typer

from benchmarks.common import EdgeFile, measure_seconds, run_in_subprocess, sample_edges
from lm4kg.cli.output import print_table
from lm4kg.core.edges import Edge
from lm4kg.scoring.resolution import create_settings
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides


@contextmanager
def start_busy_process() -> Iterator[None]:
    """Keep one core busy for the duration of the context."""
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def measure_throughput(method: str, edges: list[Edge]) -> float:
    """Return the edges per second at which `method` scores `edges` on the CPU, after a warm-up."""
    hardware = DeviceConfig("cpu")
    scorer = Scorer(create_settings(ScorerOverrides(method), hardware), hardware)
    scorer.score_edges(edges[:10])
    return len(edges[10:]) / measure_seconds(lambda: scorer.score_edges(edges[10:]))


def main(file: EdgeFile, method: str = "trained", edges: int = 8000) -> None:
    """Score `edges` random edges of `file` with `method`, and print the throughput."""
    sample, rows = sample_edges(file, edges), []
    for busy, threads in product((False, True), (1, 2)):
        background = start_busy_process() if busy else nullcontext()
        with background, patch.dict(os.environ, OMP_NUM_THREADS=str(threads)):
            rate, _ = run_in_subprocess(measure_throughput, method, sample)
        rows.append({"busy processes": int(busy), "threads": threads, "edges/s": rate})
    print_table(rows)


if __name__ == "__main__":
    typer.run(main)
