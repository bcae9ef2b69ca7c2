"""Worker pools: processes on this machine, or tasks on a Ray cluster.

Workers share only the database. Each sends its counts, and any error, back through a queue.
"""

import logging
import multiprocessing
import os
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from queue import Empty
from typing import Any

import torch

from lm4kg.core.errors import Lm4kgError
from lm4kg.cypher.connect import open_database
from lm4kg.cypher.local.server import Address
from lm4kg.scoring.encoders.devices import find_device_error, resolve_device
from lm4kg.scoring.encoders.model_cache import release_models
from lm4kg.scoring.settings import DeviceConfig
from lm4kg.scoring.worker.job import Job
from lm4kg.scoring.worker.loop import run_worker
from lm4kg.scoring.worker.ray_cluster import connect_to_ray, plan_workers

log = logging.getLogger(__name__)

Report = Callable[[Counter[str]], None]


def count_gpus(job: Job) -> int:
    """Return the number of GPUs that `job` may use, or 0 if it names one specific device."""
    if job.hardware.device not in (None, "cuda"):
        return 0
    return torch.cuda.device_count() if resolve_device(job.hardware.device).type == "cuda" else 0


def _select_gpu(job: Job) -> Job:
    """Bind this process to the GPU of `job`, or return a CPU job if that GPU is unusable."""
    name = job.hardware.device or ""
    if not name.startswith("cuda:"):
        return job
    if error_message := find_device_error(name):
        log.warning("Using the CPU instead of %s: %s", name, error_message)
        return replace(job, hardware=DeviceConfig("cpu"))
    torch.cuda.set_device(name)  # otherwise the process also allocates memory on the first GPU
    return job


def _run_and_report(address: Address, job: Job, result_queue: Any) -> None:
    try:
        with closing(open_database(address, wait_for_server=True)) as database:
            run_worker(database.fork(), job, result_queue.put)
    except Lm4kgError as error:
        result_queue.put(error)


def _relay_results(result_queue: Any, is_running: Callable[[], bool], report: Report) -> None:
    while True:
        finished = not is_running()
        try:
            message = result_queue.get(timeout=0.2)
        except Empty:
            if finished:
                return
            continue
        if isinstance(message, Lm4kgError):
            raise message
        report(message)


def _run_process(address: Address, job: Job, result_queue: Any, thread_count: int) -> None:
    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    torch.set_num_threads(thread_count)
    with suppress(KeyboardInterrupt):
        _run_and_report(address, _select_gpu(job), result_queue)


def run_in_processes(address: Address, job: Job, worker_count: int, report: Report) -> None:
    """Run `job` in `worker_count` processes against the server at `address`.

    `report` is called with the counts of each commit.
    """
    context = multiprocessing.get_context("spawn")
    result_queue = context.Queue()
    release_models()
    jobs, gpu_count = job.split_among(worker_count), count_gpus(job)
    thread_count = max(1, torch.get_num_threads() // len(jobs))
    processes = []
    for index, worker_job in enumerate(jobs):
        if gpu_count:
            worker_job = replace(
                worker_job, hardware=replace(job.hardware, device=f"cuda:{index % gpu_count}")
            )
        processes.append(
            context.Process(
                target=_run_process, args=(address, worker_job, result_queue, thread_count)
            )
        )
        processes[-1].start()
    try:
        _relay_results(
            result_queue, lambda: any(process.is_alive() for process in processes), report
        )
    finally:
        for process in processes:
            process.terminate()
            process.join()
    # A worker exits successfully only when the queue is empty, so one success is enough.
    if all(process.exitcode for process in processes):
        raise Lm4kgError("every worker process failed; run score again to resume")


def run_on_ray(
    cluster: str, address: Address, job: Job, worker_count: int | None, report: Report
) -> None:
    """Run `job` on the Ray `cluster` against the server at `address`.

    `worker_count` defaults to one worker per GPU or node. `report` is called with the counts of
    each commit.
    """
    release_models()
    with connect_to_ray(cluster) as ray:
        from ray.util.queue import Queue
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        plan = plan_workers(ray.nodes(), job.hardware, worker_count)
        if plan.missing_resource:
            log.warning(
                "The Ray cluster has no %s now; waiting for it to grow", plan.missing_resource
            )
        # Place the queue on the driver's node, so that it survives the loss of any other node.
        driver_affinity = NodeAffinitySchedulingStrategy(
            ray.get_runtime_context().get_node_id(), soft=False
        )
        result_queue = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": driver_affinity})
        remote = ray.remote(_run_and_report).options(
            max_retries=10, num_cpus=plan.cores_per_worker, num_gpus=plan.gpus_per_worker
        )
        jobs = replace(job, hardware=plan.hardware).split_among(plan.worker_count)
        tasks = [remote.remote(address, worker_job, result_queue) for worker_job in jobs]

        def get_unfinished_tasks() -> list[Any]:
            return list(ray.wait(tasks, num_returns=len(tasks), timeout=0)[1])

        try:
            _relay_results(result_queue, lambda: bool(get_unfinished_tasks()), report)
            ray.get(tasks)
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise Lm4kgError(f"a Ray worker failed: {cause}") from error
        finally:
            # If the caller owns the Ray connection, it stays open and the tasks would keep running.
            for task in get_unfinished_tasks():
                ray.cancel(task, force=True)
            result_queue.shutdown(force=True)
