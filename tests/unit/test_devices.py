"""GPU code paths, as far as they can be exercised on a CPU."""

import threading
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from lm4kg.core.edges import Edges
from lm4kg.core.errors import InputError, ModelError
from lm4kg.eval.nli import uses_bfloat16
from lm4kg.scoring.encoders import attention, base, devices, precision, state_cache
from lm4kg.scoring.encoders.engine import MaskedLmEngine
from lm4kg.scoring.encoders.model_cache import release_models
from lm4kg.scoring.encoders.runner import BatchRunner
from lm4kg.scoring.methods import masked
from lm4kg.scoring.methods.perplexity.model import compute_perplexity
from lm4kg.scoring.resolution import create_settings
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides, ScorerSettings
from lm4kg.scoring.worker import pool
from lm4kg.scoring.worker.job import Job
from lm4kg.vectors.graph_embeddings.trainer import EmbeddingTrainer
from lm4kg.vectors.graph_embeddings.triples import MODEL_NAMES, EmbeddingConfig, IndexedTriples

CPU = torch.device("cpu")
TEXTS = [f"a dog {'and a cat ' * (n % 5)}is {n}" for n in range(60)]
EDGES = [("IsA", f"/c/en/dog{n}", "/c/fr/chat" if n == 3 else "/c/en/pet", 1.0) for n in range(9)]


def compute_perplexities(engine, texts=TEXTS):
    engine.cache.clear()
    return compute_perplexity(engine, engine.tokenize_texts(texts))


@pytest.fixture
def broken_gpu(monkeypatch):
    """Make torch report two GPUs, on which every operation fails."""
    ones = torch.ones

    def fail_on_cuda(*size, device=None, **options):
        if str(device).startswith("cuda"):
            raise RuntimeError("CUDA error: no kernel image is available\nSearch for more")
        return ones(*size, device=device, **options)

    monkeypatch.setattr(torch, "ones", fail_on_cuda)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    devices.select_best_device.cache_clear()
    yield
    devices.select_best_device.cache_clear()


def test_broken_gpu_is_skipped_and_the_error_is_logged(broken_gpu, caplog):
    assert devices.resolve_device(None) == CPU
    assert "Not using cuda:0: CUDA error: no kernel image is available\n" in caplog.text
    assert pool.count_gpus(Job(None, DeviceConfig())) == 0
    assert pool._select_gpu(Job(None, DeviceConfig("cuda:1"))).hardware == DeviceConfig("cpu")
    with pytest.raises(ModelError, match="no kernel image"):
        devices.resolve_device("cuda")


def test_precision_is_selected_per_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda d: [(9, 0), (7, 5)][d.index])
    precisions = [precision.select_precision(torch.device("cuda", n), "bert") for n in range(2)]
    assert precisions == ["bfloat16", "float16"]
    assert not uses_bfloat16(torch.device("cuda", 0))


def test_illegal_memory_access_is_not_treated_as_out_of_memory():
    def run_slice(_):
        raise RuntimeError("CUDA error: an illegal memory access was encountered")

    runner = BatchRunner("model", CPU)
    with pytest.raises(RuntimeError, match="illegal"):
        runner.map_slices(100, run_slice)
    assert runner.token_budget == BatchRunner("model", CPU).token_budget


def test_micro_batch_size_recovers_after_out_of_memory():
    def run_slice(rows):
        if rows.start and rows.stop - rows.start > 10:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return torch.arange(rows.start, rows.stop)

    runner = BatchRunner("model", CPU)
    assert runner.map_slices(1000, run_slice).tolist() == list(range(1000))
    assert runner.token_budget == BatchRunner("model", CPU).token_budget


@pytest.mark.parametrize("max_rows", [2, 0])
def test_batch_is_halved_when_out_of_memory(tiny_model_path, monkeypatch, max_rows):
    device_config = DeviceConfig("cpu", "float32")
    scorer = Scorer(
        create_settings(ScorerOverrides("perplexity", tiny_model_path), device_config),
        device_config,
    )
    batch = scorer.prepare_batch(Edges.from_rows(EDGES))
    expected, score = scorer.score_batch(batch)["perplexity"], scorer.model.score_batch

    def score_with_row_limit(inputs):
        if len(inputs.start) > max_rows:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")
        return score(inputs)

    monkeypatch.setattr(scorer.model, "score_batch", score_with_row_limit)
    if max_rows:
        assert scorer.score_batch(batch)["perplexity"] == pytest.approx(
            expected, rel=1e-4, nan_ok=True
        )
    else:
        with pytest.raises(ModelError, match="does not fit"):
            scorer.score_batch(batch)


def test_state_cache_capacity_follows_device_memory(monkeypatch):
    monkeypatch.setattr(state_cache, "get_memory_bytes", lambda _: 8 * 100 * 64)
    assert state_cache.HiddenStateCache(torch.zeros(16)).capacity == 100


def test_released_models_are_garbage_collected(tiny_model_path):
    engine = weakref.ref(
        Scorer(
            create_settings(ScorerOverrides(model=tiny_model_path), DeviceConfig()), DeviceConfig()
        ).model.engine
    )
    assert engine()
    release_models()
    assert not engine()


def test_remote_gpus_select_the_large_model(monkeypatch):
    monkeypatch.setattr("lm4kg.scoring.encoders.checkpoints.resolve_revision", lambda *_: None)
    settings = ScorerSettings("perplexity")
    models = [
        masked.MaskedMethod()
        .complete_settings(settings, DeviceConfig("cpu", remote_gpus=remote))
        .model
        for remote in (False, True)
    ]
    assert models == ["google-bert/bert-base-uncased", "google-bert/bert-large-uncased"]


def test_shape_compiling_device_gets_few_distinct_shapes(tiny_model_path):
    engine = MaskedLmEngine(tiny_model_path, device="cpu", precision="float32")
    expected, shapes = compute_perplexities(engine), set()
    for layer in engine._model.encoder.layers[-1].output, engine._model.head.cls:
        layer.register_forward_pre_hook(lambda _, inputs: shapes.add(inputs[0].shape[-2]))
    engine.token_budget = 8192
    base.SHAPE_COMPILING_DEVICES.add("cpu")
    try:
        for count in range(30, 61, 3):
            assert compute_perplexities(engine, TEXTS[:count]) == pytest.approx(
                expected[:count], rel=1e-3
            )
    finally:
        base.SHAPE_COMPILING_DEVICES.remove("cpu")
    lengths = {1, *engine.tokenize_texts(TEXTS).length.tolist()}
    assert shapes
    assert shapes <= {length << power for length in lengths for power in range(12)}


@pytest.mark.parametrize("length", [1, 3, 6, 7, 32])
def test_short_sequence_attention_matches_torch(length):
    projected = torch.randn(5, length, 3, 4, 8)
    assert torch.allclose(
        attention.compute_attention(projected), attention._run_fused_kernel(projected), atol=1e-5
    )


@pytest.mark.parametrize("model", MODEL_NAMES)
def test_training_step_does_not_synchronize_with_the_device(model):
    """Tensors on the meta device have no values, so a step that read one would fail."""
    triples = IndexedTriples(list("abcd"), ["r"], np.array([[0, 0, 1], [1, 0, 2], [2, 0, 3]]), None)
    trainer = EmbeddingTrainer(
        triples, EmbeddingConfig(model, 8, 1), torch.device("meta"), torch.bfloat16
    )
    random = np.random.default_rng(0)
    paths = trainer._walker.sample_paths(triples.rows, random)
    assert trainer._run_step(
        paths, paths.compute_weights(), trainer._sample_negatives(random)
    ).is_meta


@pytest.fixture
def two_threads():
    thread_count = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(thread_count)


def test_cpu_micro_batches_run_concurrently_on_one_thread_each(two_threads):
    runner, barrier = BatchRunner("model", CPU), threading.Barrier(2, timeout=60)

    def run_slice(rows):
        barrier.wait()
        return torch.tensor([[rows.start, torch.get_num_threads()]])

    with torch.inference_mode():
        assert runner.map_slices(2 * runner.token_budget, run_slice).tolist() == [
            [0, 1],
            [runner.token_budget, 1],
        ]
    new_thread = SimpleNamespace()
    thread = threading.Thread(
        target=lambda: vars(new_thread).update(threads=torch.get_num_threads())
    )
    thread.start()
    thread.join()
    assert new_thread.threads == 2


def test_micro_batches_keep_gradients_during_training(two_threads):
    values = torch.ones(2000, requires_grad=True)
    BatchRunner("model", CPU).map_slices(2000, lambda rows: 3 * values[rows]).sum().backward()
    assert values.grad.unique().tolist() == [3]


@pytest.mark.parametrize("fault", ["missing", "wrong"])
def test_changed_private_operators_fall_back_to_plain_torch(
    tiny_model_path, monkeypatch, caplog, fault
):
    expected = compute_perplexities(
        MaskedLmEngine(tiny_model_path, device="cpu", precision="float32")
    )

    def run_broken_operator(inputs, *_):
        if fault == "missing":
            raise AttributeError("no such operator")
        return torch.zeros(len(inputs), 48)

    monkeypatch.setattr(torch.ops.onednn, "qlinear_pointwise", run_broken_operator)
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", run_broken_operator)
    monkeypatch.setattr(
        precision, "_has_instructions", lambda name: name in ("avx2", "avx512_vnni")
    )
    precision.is_layer_correct.cache_clear()
    try:
        engine = MaskedLmEngine(tiny_model_path, device="cpu")
        assert engine.precision == "float32"
        assert compute_perplexities(engine) == pytest.approx(expected, rel=1e-3)
        assert "Using torch's plain layers" in caplog.text
        with pytest.raises(InputError, match="'int8' is not available"):
            MaskedLmEngine(tiny_model_path, device="cpu", precision="int8")
    finally:
        precision.is_layer_correct.cache_clear()
