"""Concurrent execution of micro-batches on a CPU, one per core.

Torch's intra-op parallelism synchronizes all cores thousands of times per second. If another
process occupies one core, every operation waits until that core is scheduled again.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch

_MAX_THREADS = 8  # more would contend for the GIL; extra cores are shared among them
_thread_state = threading.local()


@cache
def _get_pool(core_count: int) -> ThreadPoolExecutor:
    thread_count = min(core_count, _MAX_THREADS)
    pool = ThreadPoolExecutor(thread_count, "lm4kg-inference")
    all_started = threading.Barrier(thread_count)

    def initialize_thread(index: int) -> None:
        _thread_state.in_pool = True
        torch.get_num_threads()  # a thread's first call resets it to the process's default
        torch.set_num_threads((core_count + index) // thread_count)
        all_started.wait()

    list(pool.map(initialize_thread, range(thread_count)))
    torch.set_num_threads(core_count)  # those calls also changed the default for new threads
    return pool


def run_concurrently[Result](tasks: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    """Run `tasks` on a thread pool, and yield their results in order.

    They run sequentially during training, under autocast, or when called from the pool itself.
    """
    core_count = torch.get_num_threads()
    # Gradient mode and autocast are thread-local, so the pool's threads do not inherit them.
    plain_inference = torch.is_inference_mode_enabled() and not torch.is_autocast_enabled("cpu")
    if core_count == 1 or not plain_inference or getattr(_thread_state, "in_pool", False):
        return (run() for run in tasks)

    def run_inference(run: Callable[[], Result]) -> Result:
        with torch.inference_mode():
            return run()

    return _get_pool(core_count).map(run_inference, tasks)
