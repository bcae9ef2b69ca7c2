"""The rate at which Neo4j can feed the default method, which bounds a worker on any GPU."""

import gc
import time
from collections.abc import Callable
from pathlib import Path

import typer

import lm4kg
from benchmarks import free_networks
from benchmarks.common import EdgeFile, create_temporary_home
from lm4kg.cli.output import print_table
from lm4kg.cypher.local.server import LocalServer

_WARM_UP_EDGES = 100_000


def measure_step(home: Path, step: str, function: Callable[[], int]) -> dict[str, object]:
    """Return the throughput and CPU cost of `step`, against the server in `home`.

    `function` runs the step and returns the number of edges that it processed.
    """
    server = LocalServer(home).find_process()
    assert server

    def read_clocks() -> tuple[float, float, float]:
        return time.perf_counter(), time.process_time(), sum(server.cpu_times()[:2])

    start_times, edge_count = read_clocks(), function()
    wall, python, java = (
        end - start for end, start in zip(read_clocks(), start_times, strict=True)
    )
    costs = {
        "Python, µs/edge": 1e6 * python / edge_count,
        "Neo4j, µs/edge": 1e6 * java / edge_count,
    }
    return {"step": step, "edges": edge_count, "edges/s": edge_count / wall} | costs


def main(file: EdgeFile) -> None:
    """Score `file` through Neo4j with zero-cost networks, then change the scheme."""
    free_networks.install()
    gc.set_threshold(100_000)  # as the command line does
    with create_temporary_home() as home, lm4kg.connect(home=home) as graph:
        graph.load(file)
        rows = [
            measure_step(home, "score, cold", lambda: graph.score(limit=_WARM_UP_EDGES).scored),
            measure_step(home, "score, the rest", lambda: graph.score().scored),
            measure_step(home, "reweight to source", lambda: graph.reweight("source")),
            measure_step(home, "reweight to association", lambda: graph.reweight("association")),
        ]
    print_table(rows)


if __name__ == "__main__":
    typer.run(main)
