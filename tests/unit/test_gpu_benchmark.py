import numpy as np
import pytest
import torch

from benchmarks.gpu import __main__ as benchmark
from benchmarks.gpu import speed
from benchmarks.gpu.checks import compare_arrays
from benchmarks.gpu.workload import SMALL, Workload


@pytest.mark.slow
def test_every_step_runs_small_on_the_cpu(tmp_path, monkeypatch):
    monkeypatch.setattr(speed, "find_spec", lambda _: None)  # the peers are slow to import
    results = list(benchmark.run_steps(Workload(tmp_path, torch.device("cpu"), SMALL)))
    others = {r.name: r.outcome for r in results if r.outcome not in ("agrees", "timed")}
    assert others == dict.fromkeys(
        ["sentence-transformers", "minicons", "perplexity with 100 MB to spare"], "not measured"
    )
    assert sum(result.outcome == "timed" for result in results) == 6


def test_wrong_results_fail():
    expected = np.arange(10.0)
    for found in expected[::-1], expected + 1, expected * np.nan:
        assert compare_arrays("path", found, expected, 0.3).outcome == "FAILED"
