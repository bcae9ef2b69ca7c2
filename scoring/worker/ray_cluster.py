"""Connection to a Ray cluster, and the resource requests of its workers."""

import logging
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass, replace
from typing import Any

from lm4kg.core.errors import InputError
from lm4kg.scoring.settings import DeviceConfig

# Ray's error for a version mismatch has this for the cluster, and then for this process.
_VERSIONS = re.compile(r"Ray: (\S+)\s+Python: (\S+)")


@contextmanager
def connect_to_ray(cluster: str) -> Iterator[Any]:
    """Yield the `ray` module, connected to `cluster`. An existing connection is left open."""
    try:
        import ray
    except ImportError as error:
        raise InputError("--ray needs Ray; install lm4kg with its `ray` extra") from error
    connection = nullcontext() if ray.is_initialized() else _init_ray(ray, cluster)
    with connection, redirect_stdout(sys.stderr):  # keep Ray's warnings out of stdout
        yield ray


def _init_ray(ray: Any, cluster: str) -> AbstractContextManager[Any]:
    try:
        connection: AbstractContextManager[Any] = ray.init(
            cluster, logging_level=logging.ERROR, log_to_driver=False
        )
    except (ConnectionError, ValueError, ImportError, RuntimeError) as error:
        if len(versions := _VERSIONS.findall(f"{error} {error.__cause__}")) >= 2:
            remote, local = (f"Ray {pair[0]} with Python {pair[1]}" for pair in versions[:2])
            raise InputError(
                f"the cluster at {cluster} runs {remote} and this machine runs {local}; "
                "install the same versions on both"
            ) from error
        if isinstance(error, RuntimeError):
            reason = str(error).strip().rpartition("\n")[2]
            raise InputError(f"cannot connect to the Ray cluster at {cluster}: {reason}") from error
        if "ray[client]" in str(error) or isinstance(error, ImportError):
            raise InputError(f"{cluster} needs Ray's client; install `ray[client]`") from error
        # Ray reports a failed connection if this machine is not a node of the cluster.
        if "No node info found" in str(error.__cause__):
            host = cluster.rpartition(":")[0] or "HEAD"
            raise InputError(
                f"this machine is not a node of the Ray cluster at {cluster}; use "
                f"--ray ray://{host}:10001, or join with `ray start --address {cluster} "
                "--num-cpus 0`"
            ) from error
        raise InputError(f"no Ray cluster answers at {cluster}; check the address") from error
    return connection


@dataclass(frozen=True)
class WorkerPlan:
    """The number of Ray workers, and the resources that each requests."""

    worker_count: int
    cores_per_worker: int
    gpus_per_worker: int
    hardware: DeviceConfig
    """The device configuration inside a worker."""
    missing_resource: str | None
    """The resource that no node has yet. An autoscaling cluster adds nodes on request."""


def plan_workers(
    nodes: Sequence[Mapping[str, Any]], hardware: DeviceConfig, worker_count: int | None
) -> WorkerPlan:
    """Plan `worker_count` workers on `nodes`, the result of `ray.nodes()`, for `hardware`.

    The default is one worker per GPU, or else one per node.
    """
    alive = [node["Resources"] for node in nodes if node["Alive"]]
    gpu_count = int(sum(node.get("GPU", 0) for node in alive))
    if hardware.device.startswith("cuda") if hardware.device else gpu_count:
        # Ray exposes only the worker's own GPU, so a device index would be meaningless.
        worker_hardware = replace(hardware, device=hardware.device and "cuda")
        return WorkerPlan(
            worker_count or gpu_count or 1, 1, 1, worker_hardware, None if gpu_count else "GPU"
        )
    cores = [int(node["CPU"]) for node in alive if node.get("CPU", 0) >= 1]
    worker_count = worker_count or len(cores) or 1
    cores_per_worker = max(1, min([sum(cores) // worker_count, *cores]))
    return WorkerPlan(worker_count, cores_per_worker, 0, hardware, None if cores else "CPU")


def resolve_driver_hardware(cluster: str, hardware: DeviceConfig) -> DeviceConfig:
    """Return the local device configuration for a scorer that `cluster` runs on `hardware`."""
    with connect_to_ray(cluster) as ray:
        on_gpus = bool(plan_workers(ray.nodes(), hardware, None).gpus_per_worker)
    return DeviceConfig("cpu", remote_gpus=on_gpus)
