"""The command `python -m benchmarks.width EDGES --edges N`.

Each CLI command runs once in a new process, and its peak memory is reported. Python calls share one
process and one connection. Lookups and routes report their first time and the median of five more.
"""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.common import EdgeFile, create_temporary_home, run_in_subprocess
from benchmarks.width.inputs import create_entities, write_inputs
from benchmarks.width.run import Interface, StepRunner, run_command
from benchmarks.width.steps import ATTACHED_GRAPH_STEPS, LOADED_GRAPH_STEPS, Step


@contextmanager
def _use_empty_graph() -> Iterator[None]:
    with create_temporary_home() as home:
        os.environ["LM4KG_HOME"] = str(home)
        yield


def main(
    file: EdgeFile,
    edges: Annotated[list[int], typer.Option(help="An edge count. May be repeated.")],
    only: Annotated[list[str] | None, typer.Option(help="Run the steps with this prefix.")] = None,
    skip: Annotated[list[str] | None, typer.Option(help="Skip the steps with this prefix.")] = None,
    through: Annotated[list[Interface] | None, typer.Option(help="By default all three.")] = None,
) -> None:
    """Time the selected steps on graphs of each size in `edges`, built from `file`."""
    names = [step.name for step in (*LOADED_GRAPH_STEPS, *ATTACHED_GRAPH_STEPS)]
    for prefix in *(only or ()), *(skip or ()):
        if not any(name.startswith(prefix) for name in names):
            raise typer.BadParameter(f"no step begins with {prefix!r}: {'; '.join(names)}")

    def is_selected(step: Step) -> bool:
        included = not only or step.name.startswith(tuple(only))
        return included and not step.name.startswith(tuple(skip or ()))

    # The steps modify the graph, so they must never reach a server set in the environment.
    os.environ.pop("NEO4J_URI", None)
    file = file.resolve()
    for count in edges:
        with TemporaryDirectory() as directory, chdir(directory):
            words, _ = run_in_subprocess(write_inputs, file, count, Path(directory))
            run = StepRunner(count, words, through or list(Interface))
            if steps := list(filter(is_selected, LOADED_GRAPH_STEPS)):
                with _use_empty_graph():
                    run.print_result("load", Interface.command, run_command("load edges.csv"))
                    run.measure_steps(steps)
            if any(map(is_selected, ATTACHED_GRAPH_STEPS)):
                attach, *between, detach = ATTACHED_GRAPH_STEPS
                with _use_empty_graph():
                    create_entities(Path("edges.csv"))
                    run.measure_steps([attach, *filter(is_selected, between), detach])


if __name__ == "__main__":
    typer.run(main)
