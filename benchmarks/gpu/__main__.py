"""Check every CUDA code path against the CPU, and time each method against its baseline.

No network or Neo4j is needed: the models have the real architectures with random weights, and the
edges are generated from English words. A failed step or a missing package does not stop the others.
"""

import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import torch
import transformers
import typer

from benchmarks.gpu import checks, speed
from benchmarks.gpu.workload import FULL, SMALL, StepResult, Workload
from lm4kg.scoring.encoders.devices import resolve_device

Step = Callable[[Workload], Iterator[StepResult]]

# Ordered by importance, in case the deadline is reached.
STEPS: tuple[Step, ...] = (
    checks.check_trained_method,
    checks.check_masked_methods,
    speed.measure_trained_speed,
    speed.measure_masked_speed,
    checks.check_entailment_encoder,
    checks.check_other_architectures,
    checks.check_low_memory,
    checks.check_corrector,
    checks.check_graph_embeddings,
    checks.check_retrofitting,
    checks.check_nli,
    checks.check_training,
)
_START_DEADLINE_SECONDS = 7 * 60  # the late steps are short, so the run ends within eight minutes


def _run_step(step: Step, workload: Workload) -> Iterator[StepResult]:
    name = step.__name__.replace("_", " ")
    try:
        yield from step(workload)
    except ModuleNotFoundError as error:
        yield StepResult("not measured", name, f"{error.name} is not installed")
    except Exception as error:
        traceback.print_exc()
        yield StepResult("FAILED", name, repr(error))


def run_steps(workload: Workload, only: str = "") -> Iterator[StepResult]:
    """Yield the results on `workload` of the steps whose names contain `only`."""
    start_time = time.monotonic()
    for step in (step for step in STEPS if only in step.__name__):
        if time.monotonic() - start_time > _START_DEADLINE_SECONDS:
            yield StepResult("not measured", step.__name__, "out of time; run it with --only")
        else:
            yield from _run_step(step, workload)


def main(
    small: Annotated[bool, typer.Option(help="Tiny models and inputs; runs on a CPU too.")] = False,
    device: Annotated[str | None, typer.Option(help="By default the best here.")] = None,
    only: Annotated[str, typer.Option(help="The steps with this in their names.")] = "",
) -> None:
    """Run the steps that match `only` on `device`, with tiny inputs if `small` is set."""
    start_time, torch_device = time.monotonic(), resolve_device(device)
    name = (
        torch.cuda.get_device_name(torch_device)
        if torch_device.type == "cuda"
        else torch_device.type
    )
    print(f"{name}, torch {torch.__version__}, transformers {transformers.__version__}")
    if torch_device.type == "cpu" and not (small or device):
        print("GPU: not measured, as there is none. --small runs the steps on the CPU.")
        return
    transformers.logging.disable_progress_bar()
    failed = False
    with tempfile.TemporaryDirectory() as directory:
        for result in run_steps(
            Workload(Path(directory), torch_device, SMALL if small else FULL), only
        ):
            print(f"{result.outcome:<13}{result.name:<45}{result.detail}", flush=True)
            failed |= result.outcome == "FAILED"
    print(f"{time.monotonic() - start_time:.0f} seconds")
    raise typer.Exit(failed)


if __name__ == "__main__":
    typer.run(main)
