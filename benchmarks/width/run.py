"""Timing of steps as CLI commands, as Python calls and as HTTP requests."""

import shlex
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile

import requests

import lm4kg
from benchmarks.common import COMMAND, measure_seconds, run_in_subprocess, start_http_server
from benchmarks.width.steps import ATTACHED_GRAPH_STEPS, LOADED_GRAPH_STEPS, Step, TermPair

_REPEAT_COUNT = 5


class Interface(StrEnum):
    """A way of invoking a step."""

    command = "command"
    python = "python"
    http = "http"


def run_command(command: str) -> str:
    """Run the lm4kg `command`, and return its time and peak memory, or its error."""
    with TemporaryFile("w+") as errors:
        start_time, peak = time.perf_counter(), 0
        process = subprocess.Popen(
            COMMAND + shlex.split(command), stdout=subprocess.DEVNULL, stderr=errors
        )
        while process.poll() is None:  # the peak excludes the command's Java child processes
            status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
            peak = max(peak, int(status.split()[0]) if status else 0)
            time.sleep(0.02)
        if process.returncode:
            errors.seek(0)
            return "failed: " + errors.read().strip().rpartition("\n")[2]
        return f"{time.perf_counter() - start_time:.1f} s, {peak >> 10} MB"


def _time_call(function: Callable[[], object], repeatable: bool) -> str:
    try:
        first_seconds = measure_seconds(function)
        if not repeatable:
            return f"{first_seconds:.2f} s"
        warm_seconds = median(measure_seconds(function) for _ in range(_REPEAT_COUNT))
        return f"{1000 * first_seconds:.0f} ms, then {1000 * warm_seconds:.1f} ms"
    except (lm4kg.Lm4kgError, requests.HTTPError) as error:
        return f"failed: {error}"


def _request_url(url: str) -> None:
    requests.get(url).raise_for_status()


@dataclass(frozen=True)
class StepRunner:
    """Runs steps at one graph size, in the directory that contains their inputs."""

    count: int
    words: TermPair
    interfaces: Sequence[Interface]

    def print_result(self, name: str, interface: Interface, result: str) -> None:
        """Print the `result` of the step `name` through `interface`."""
        print(f"{self.count:>10,}  {name:<28}{interface:<9}{result}", flush=True)

    def _fill_placeholders(self, text: str) -> str:
        return text.format(text=self.words.text, **self.words._asdict())

    def measure_steps(self, steps: Sequence[Step]) -> None:
        """Time `steps` through each selected interface."""
        if Interface.command in self.interfaces:
            for step in steps:
                if step.command:
                    self.print_result(
                        step.name,
                        Interface.command,
                        run_command(self._fill_placeholders(step.command)),
                    )
        if Interface.python in self.interfaces:  # pass names, because lambdas cannot be pickled
            run_in_subprocess(self._measure_calls, [step.name for step in steps])
        if Interface.http in self.interfaces and any(step.route for step in steps):
            with start_http_server() as port:
                for step in steps:
                    if step.route:
                        get = partial(
                            _request_url,
                            f"http://127.0.0.1:{port}{self._fill_placeholders(step.route)}",
                        )
                        self.print_result(
                            step.name, Interface.http, _time_call(get, repeatable=True)
                        )

    def _measure_calls(self, names: Sequence[str]) -> None:
        with lm4kg.connect() as graph:
            graph.cypher("RETURN 1")
            for step in *LOADED_GRAPH_STEPS, *ATTACHED_GRAPH_STEPS:
                if step.call and step.name in names:
                    function = partial(step.call, graph, self.words)
                    self.print_result(
                        step.name, Interface.python, _time_call(function, step.repeatable)
                    )
