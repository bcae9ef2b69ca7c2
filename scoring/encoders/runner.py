"""Execution of a network over many rows, in micro-batches that fit in device memory."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from lm4kg.core.arrays import Ints, Mask
from lm4kg.scoring.encoders.base import SHAPE_COMPILING_DEVICES, floor_power_of_two
from lm4kg.scoring.encoders.devices import DeviceOutOfMemoryError, is_out_of_memory, to_device
from lm4kg.scoring.encoders.threads import run_concurrently
from lm4kg.scoring.encoders.tokens import TokenBatch

# A CPU micro-batch should fit in the cache; a GPU needs large ones to be saturated.
TOKENS_PER_MICRO_BATCH = {"cpu": 512, "mps": 8192, "cuda": 32768}


def _iter_micro_batches(
    cost: Ints, first: int, budget: int, power_of_two_sizes: bool
) -> Iterator[slice]:
    """Yield slices of the items from `first` on, each with a total `cost` within `budget`.

    With `power_of_two_sizes`, each slice's length is a power of two.
    """
    cumulative_cost = np.append(0, np.cumsum(cost))
    while first < len(cost):
        count = max(
            1,
            int(np.searchsorted(cumulative_cost, cumulative_cost[first] + budget, "right"))
            - 1
            - first,
        )
        last = first + (floor_power_of_two(count) if power_of_two_sizes else count)
        yield slice(first, last)
        first = last


class BatchRunner:
    """Splits work into micro-batches, and retries with smaller ones when memory runs out."""

    def __init__(self, name: str, device: torch.device) -> None:
        """Run the model called `name` on `device`."""
        self.name = name
        self.device = device
        self.token_budget = TOKENS_PER_MICRO_BATCH.get(device.type, 8192)
        """The maximum number of tokens per micro-batch. It is halved on an out-of-memory error."""

    def map_sorted_rows(self, rows: TokenBatch, run: Callable[[TokenBatch], Tensor]) -> Tensor:
        """Return one result per row of `rows`, by calling `run` on length-sorted micro-batches."""
        order = np.argsort(rows.length, kind="stable")
        rows = rows.take(order)
        results = self._run_micro_batches(
            rows.length, lambda batch: run(rows.slice_rows(batch.start, batch.stop))
        )
        return results[self._to_device(np.argsort(order))]

    def map_slices(self, count: int, run: Callable[[slice], Tensor], cost: int = 1) -> Tensor:
        """Return one result for each of `count` items, by calling `run` on slices of them.

        `cost` is the memory that one item needs, in tokens.
        """
        power_of_two_sizes = self.device.type in SHAPE_COMPILING_DEVICES
        return self._run_micro_batches(
            np.full(count, cost), run, power_of_two_sizes=power_of_two_sizes
        )

    def _run_micro_batches(
        self, cost: Ints, run: Callable[[slice], Tensor], *, power_of_two_sizes: bool = False
    ) -> Tensor:
        results: list[Tensor] = []
        done_count, budget = 0, self.token_budget
        while done_count < len(cost):
            slices = list(_iter_micro_batches(cost, done_count, budget, power_of_two_sizes))
            tasks = [partial(run, batch) for batch in slices]
            on_cpu = self.device.type == "cpu"
            outcomes = run_concurrently(tasks) if on_cpu else (task() for task in tasks)
            try:
                for batch in slices:
                    results.append(next(outcomes))
                    # Persist only a reduction made for the first micro-batch. Later ones are caused
                    # by accumulated results.
                    self.token_budget = self.token_budget if done_count else budget
                    done_count = batch.stop
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if batch.stop - batch.start == 1:
                    raise DeviceOutOfMemoryError(self.name, self.device) from error
                budget = int(cost[batch].sum()) // 2
        return torch.cat(results)

    def _to_device(self, column: Ints | Mask) -> Tensor:
        return to_device(column, self.device)
