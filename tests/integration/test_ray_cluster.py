import ray

from lm4kg.scoring.settings import DeviceConfig
from lm4kg.scoring.worker.ray_cluster import resolve_driver_hardware


def test_existing_ray_connection_is_used_and_left_open(
    graph, write_file, tiny_model_path, monkeypatch
):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps Ray on loopback
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    graph.load(write_file("IsA,dog,pet\nIsA,cat,pet\n"))
    node_options = {"num_cpus": 1, "object_store_memory": 100_000_000, "include_dashboard": False}
    with ray.init("local", num_gpus=1, _node_ip_address="127.0.0.1", **node_options):
        assert resolve_driver_hardware("auto", DeviceConfig("cuda")) == DeviceConfig(
            "cpu", remote_gpus=True
        )
        assert resolve_driver_hardware("auto", DeviceConfig("cpu")) == DeviceConfig("cpu")
        assert graph.score(model=tiny_model_path, ray="auto", device="cpu").scored == 2
        assert ray.is_initialized()
