"""Helpers shared by the benchmarks: edge samples, timers, subprocesses and temporary databases."""

import multiprocessing
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer

from lm4kg.core.edges import Edge
from lm4kg.cypher.local.server import LocalServer
from lm4kg.loaders.edge_files import read_edges
from lm4kg.loaders.formats.dump_writer import write_dump

EdgeFile = Annotated[Path, typer.Argument(help="A dump of English ConceptNet edges.")]
COMMAND = [sys.executable, "-m", "lm4kg"]
BERT_BASE = "google-bert/bert-base-uncased"


def sample_edges(file: Path, count: int) -> list[Edge]:
    """Return `count` random edges of `file`, unseeded so that nothing is tuned to the sample."""
    return random.sample(list(read_edges(file)), count)


def measure_seconds(function: Callable[[], object]) -> float:
    """Call `function` and return its wall-clock time in seconds."""
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def measure_command(arguments: list[str], repeat_count: int) -> float:
    """Return the median seconds of `repeat_count` runs of `lm4kg` with `arguments`."""
    run = partial(subprocess.run, COMMAND + arguments, check=True, capture_output=True)
    return median(measure_seconds(run) for _ in range(repeat_count))


def request_path(connection: HTTPConnection, path: str, statuses: tuple[int, ...] = (200,)) -> None:
    """GET `path` over `connection`, and raise RuntimeError unless the status is in `statuses`."""
    connection.request("GET", path)
    response = connection.getresponse()
    body = response.read()
    if response.status not in statuses:
        raise RuntimeError(f"GET {path} returned status {response.status}: {body!r}")


def _call_with_peak_memory[T](function: Callable[..., T], *arguments: Any) -> tuple[T, int]:
    result = function(*arguments)
    status = Path("/proc/self/status").read_text()
    return result, int(status.partition("VmHWM:")[2].split()[0]) >> 10


def run_in_subprocess[T](function: Callable[..., T], *arguments: Any) -> tuple[T, int]:
    """Call `function` with `arguments` in a new process; return its result and peak memory.

    Memory is in MB. This works only on Linux.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_call_with_peak_memory, function, *arguments).result()


@contextmanager
def create_temporary_home() -> Iterator[Path]:
    """Yield a temporary home directory, and stop its Neo4j server on exit."""
    with tempfile.TemporaryDirectory() as directory:
        try:
            yield Path(directory)
        finally:
            LocalServer(directory).stop()


@contextmanager
def start_http_server() -> Iterator[int]:
    """Run `lm4kg serve` on the graph that the environment configures, and yield its port."""
    with subprocess.Popen(
        [*COMMAND, "serve", "--port=0"], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield int(
                next(line for line in process.stderr or () if "Serving" in line).split(":")[-1]
            )
        finally:
            process.terminate()


def write_graph(file: Path, count: int, output_path: Path) -> Path:
    """Write `count` shuffled edges of `file` to `output_path`, and return that path.

    If `file` has too few edges, they are repeated with a numeric suffix on each term.
    """
    edges = list(read_edges(file))
    random.shuffle(edges)

    def generate_rows() -> Iterator[Edge]:
        for n in range(count):
            copy_index, edge = n // len(edges), edges[n % len(edges)]
            suffix = f"_{copy_index}" if copy_index else ""
            yield edge._replace(
                start=edge.start + suffix, end=edge.end + suffix, weight=edge.source_weight
            )

    write_dump(output_path, generate_rows())
    return output_path
