"""Planning workers for a Ray cluster, without starting one."""

import platform

import pytest
import ray
from ray._private.utils import check_version_info

from lm4kg.core.errors import InputError
from lm4kg.scoring.settings import DeviceConfig
from lm4kg.scoring.worker.ray_cluster import connect_to_ray, plan_workers


def make_nodes(*resources):
    dead = {"Alive": False, "Resources": {"CPU": 64, "GPU": 8}}
    return [dead, *({"Alive": True, "Resources": node_resources} for node_resources in resources)]


MIXED_CLUSTER = make_nodes({"CPU": 4}, {"CPU": 16, "GPU": 3})


@pytest.mark.parametrize(
    ("cluster", "device", "workers", "expected"),
    [
        (MIXED_CLUSTER, None, None, (3, 1, 1, None, None)),
        (MIXED_CLUSTER, "cuda:2", 2, (2, 1, 1, "cuda", None)),
        (MIXED_CLUSTER, "cpu", None, (2, 4, 0, "cpu", None)),
        (MIXED_CLUSTER, "cpu", 40, (40, 1, 0, "cpu", None)),
        (make_nodes({"memory": 1e9}), None, None, (1, 1, 0, None, "CPU")),
        (make_nodes({"memory": 1e9}), "cuda", 4, (4, 1, 1, "cuda", "GPU")),
    ],
)
def test_worker_plan_follows_cluster_resources(cluster, device, workers, expected):
    plan = plan_workers(cluster, DeviceConfig(device), workers)
    requested = plan.worker_count, plan.cores_per_worker, plan.gpus_per_worker
    assert (*requested, plan.hardware.device, plan.missing_resource) == expected


def test_driver_outside_the_cluster_gets_a_connection_hint(monkeypatch):
    def raise_connection_error(*_, **__):
        cause = RuntimeError("No node info found matching attributes: ''")
        raise ConnectionError("Failed to connect to Ray cluster") from cause

    monkeypatch.setattr(ray, "init", raise_connection_error)
    with (
        pytest.raises(InputError, match=r"not a node .* ray://head:10001"),
        connect_to_ray("head:6379"),
    ):
        pass


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_version_mismatch_is_one_sentence_with_both_versions(monkeypatch, is_wrapped):
    def connect_to_older_cluster(*_, **__):
        try:
            check_version_info({"ray_version": "2.9.0", "python_version": "3.9.18"}, "node")
        except RuntimeError as error:
            if is_wrapped:
                raise ConnectionError("Failed to connect to Ray cluster") from error
            raise

    monkeypatch.setattr(ray, "init", connect_to_older_cluster)
    with pytest.raises(InputError) as raised, connect_to_ray("head:6379"):
        pass
    assert str(raised.value) == (
        "the cluster at head:6379 runs Ray 2.9.0 with Python 3.9.18 and this machine runs "
        f"Ray {ray.__version__} with Python {platform.python_version()}; "
        "install the same versions on both"
    )
