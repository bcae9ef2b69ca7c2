"""Comparison of each GPU code path with the same computation on the CPU.

Each step imports its own dependencies, so that a missing package affects only that step.
"""

import string
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import ArrayLike, NDArray

from benchmarks.gpu.scorers import create_scorer
from benchmarks.gpu.workload import StepResult, Workload
from lm4kg.core.arrays import Floats
from lm4kg.core.edges import Edge, Edges
from lm4kg.core.terms import make_concept_uri
from lm4kg.scoring.encoders.model_cache import release_models
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides

_CPU = torch.device("cpu")
# Errors relative to the results' standard deviation. Rounding to bfloat16 adds about 0.01.
_TOLERANCE = {"float32": 0.002, "float16": 0.02, "bfloat16": 0.08}
_ACCURACY_TOLERANCE = 0.1


def compare_arrays(
    name: str, actual: ArrayLike, expected: ArrayLike, tolerance: float
) -> StepResult:
    """Return the result `name`: whether `actual` matches `expected` within `tolerance`.

    The error is the root mean square difference over the standard deviation of `expected`.
    """
    expected = np.asarray(expected)
    error = np.sqrt(np.mean(np.square(np.asarray(actual) - expected))) / expected.std()
    return StepResult.from_check(
        error <= tolerance, name, f"error {error:.2g} of the spread, at most {tolerance}"
    )


def _compare_accuracy(name: str, actual: float, expected: float) -> StepResult:
    """Compare only final accuracy, because training uses different random numbers per device."""
    agrees = expected > 0.7 and abs(actual - expected) <= _ACCURACY_TOLERANCE
    return StepResult.from_check(agrees, name, f"{actual:.3f}; on the CPU {expected:.3f}")


def _compute_log_scores(
    workload: Workload, overrides: ScorerOverrides, hardware: DeviceConfig, count: int
) -> Floats:
    """Return the log scores of `count` edges, of shape [score, edge]."""
    edges = workload.sample_edges(count)
    if overrides.method == "trained":  # a non-English edge goes through the term encoder
        edges[::4] = [e._replace(start=e.start.replace("/c/en/", "/c/fr/")) for e in edges[::4]]
    scores = create_scorer(workload, overrides, hardware).score_edges(edges)
    return np.log(np.stack(list(scores.values())))


def _check_precisions(
    workload: Workload, methods: Mapping[str, ScorerOverrides], count: int
) -> Iterator[StepResult]:
    reference_hardware = DeviceConfig("cpu", "float32")
    expected = {
        name: _compute_log_scores(workload, method_overrides, reference_hardware, count)
        for name, method_overrides in methods.items()
    }
    for (precision, tolerance), (name, overrides) in product(_TOLERANCE.items(), methods.items()):
        actual = _compute_log_scores(
            workload, overrides, DeviceConfig(str(workload.device), precision), count
        )
        reference = expected[name]
        # A reverse plausibility is missing above even odds, which rounding may cross.
        crossed = np.isnan(actual) & (np.abs(reference[0] - np.log(0.5)) < 0.1)
        crossed[:3] = False
        present, centre = np.isfinite(reference) & ~crossed, np.nanmean(reference, 1, keepdims=True)
        yield compare_arrays(
            f"{name}, {precision}",
            (actual - centre)[present],
            (reference - centre)[present],
            tolerance,
        )


def check_trained_method(workload: Workload) -> Iterator[StepResult]:
    """Check each configuration of a weight file on `workload`, in each precision."""
    for name, path in workload.weight_files.items():
        methods = {f"trained, {name}": ScorerOverrides("trained", path)}
        factor = 1 if name == "lm4kg-large" else 10
        yield from _check_precisions(workload, methods, factor * workload.size.edges_checked)


def check_masked_methods(workload: Workload) -> Iterator[StepResult]:
    """Check the perplexity and association methods on `workload`, in each precision."""
    methods = {
        name: ScorerOverrides(name, workload.masked_model) for name in ("perplexity", "association")
    }
    yield from _check_precisions(workload, methods, workload.size.edges_checked)
    # Only the coefficients of a few published models ask for hidden states.
    from lm4kg.scoring.methods.masked.model import load_engine

    def compute_states(hardware: DeviceConfig) -> Floats:
        engine = load_engine(workload.masked_model, None, hardware)
        tokens = engine.tokenize_texts(["a dog is a kind of animal.", "water is wet."])
        return (
            engine.compute_mean_states(tokens, tokens.get_word_spans(), 0.75).cpu().double().numpy()
        )

    actual = compute_states(DeviceConfig(str(workload.device), "bfloat16"))
    expected = compute_states(DeviceConfig("cpu", "float32"))
    yield compare_arrays("hidden states, bfloat16", actual, expected, _TOLERANCE["bfloat16"])


def check_other_architectures(workload: Workload) -> Iterator[StepResult]:
    """Check ELECTRA on `workload`, which uses transformers' forward pass instead of packing."""
    model = workload.save_model("electra", transformers.AutoModelForMaskedLM, "electra")
    methods = {"perplexity with ELECTRA": ScorerOverrides("perplexity", model)}
    yield from _check_precisions(workload, methods, workload.size.edges_checked)


def check_entailment_encoder(workload: Workload) -> Iterator[StepResult]:
    """Check the DeBERTa encoder that computes support on `workload`, in each precision."""
    from lm4kg.scoring.encoders.deberta import MAX_LENGTH, PackedDeberta
    from lm4kg.scoring.encoders.packed import BertCheckpoint
    from lm4kg.scoring.encoders.precision import set_precision
    from lm4kg.scoring.encoders.tokens import TokenBatch

    shape: dict[str, Any] = {"vocab_size": 50, "hidden_size": 64, "intermediate_size": 256}
    shape |= {"num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.125}
    shape |= {"relative_attention": True, "position_buckets": 256, "norm_rel_ebd": "layer_norm"}
    config, lengths = transformers.DebertaV2Config(**shape), np.array([3, 7, 7, 40, MAX_LENGTH])
    tokens = TokenBatch(np.random.default_rng(0).integers(1, 50, lengths.sum()), lengths)

    @torch.inference_mode()
    def compute_states(device: torch.device, precision: str) -> Floats:
        torch.manual_seed(0)
        weights = dict(transformers.DebertaV2Model(config).named_parameters())
        encoder = PackedDeberta(BertCheckpoint(config.to_dict(), weights))
        run_encoder = partial(encoder, tokens, np.arange(len(tokens.ids)))
        set_precision(encoder, device, precision, run_encoder)
        return np.asarray(run_encoder().cpu().double())

    expected = compute_states(_CPU, "float32")
    for precision, tolerance in _TOLERANCE.items():
        actual = compute_states(workload.device, precision)
        yield compare_arrays(f"entailment encoder, {precision}", actual, expected, tolerance)


@contextmanager
def _limit_memory(device: torch.device, spare_bytes: int) -> Iterator[None]:
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved(device) + spare_bytes
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info(device)[1], device)
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, device)


def check_low_memory(workload: Workload) -> Iterator[StepResult]:
    """Check that the perplexities of `workload` are unchanged with 100 MB of free GPU memory."""
    name = "perplexity with 100 MB to spare"
    if workload.device.type != "cuda":
        yield StepResult("not measured", name, "only a CUDA card's memory can be limited")
        return
    hardware = DeviceConfig(str(workload.device), "float32")
    scorer: Any = create_scorer(
        workload, ScorerOverrides("perplexity", workload.masked_model), hardware
    )
    edges, engine = workload.sample_edges(1000), scorer.model.engine
    expected, budget = scorer.score_edges(edges)["perplexity"], engine.token_budget
    engine.cache.clear()
    with _limit_memory(workload.device, 100 << 20):
        actual = scorer.score_edges(edges)["perplexity"]
    result = compare_arrays(name, np.log(actual), np.log(expected), _TOLERANCE["float32"])
    yield result._replace(
        detail=f"{result.detail}; {budget} tokens per micro-batch became {engine.token_budget}"
    )
    release_models()  # the engine would keep its reduced token budget


def check_corrector(workload: Workload) -> Iterator[StepResult]:
    """Check the grammar corrector on `workload`."""
    from lm4kg.scoring.verbalization.corrector import GrammarCorrector

    directory, tokenizer = workload.directory / "corrector", workload.tokenizer
    shape: dict[str, Any] = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2}
    shape |= {"vocab_size": len(tokenizer), "decoder_start_token_id": 0, "initializer_factor": 3.0}
    torch.manual_seed(0)
    model = transformers.T5ForConditionalGeneration(transformers.T5Config(**shape))
    for part in (tokenizer, model):
        part.save_pretrained(directory)
    texts = [f"a {word} is a thing" for word in workload.words[:16]]
    actual, expected = (
        GrammarCorrector(str(directory), device)._generate_corrections(texts)
        for device in (workload.device, _CPU)
    )
    match_count = sum(map(str.__eq__, actual, expected))
    agrees = any(expected) and match_count >= len(texts) - 1  # rounding may break one tie
    yield StepResult.from_check(agrees, "corrector", f"{match_count} of {len(texts)} the same")


def check_graph_embeddings(workload: Workload) -> Iterator[StepResult]:
    """Check each embedding model's scores, loss and GPU synchronizations on `workload`."""
    from lm4kg.scoring.encoders.precision import select_float_dtype
    from lm4kg.vectors.graph_embeddings.trainer import EmbeddingTrainer
    from lm4kg.vectors.graph_embeddings.triples import MODEL_NAMES, EmbeddingConfig, IndexedTriples

    rows = np.random.default_rng(0).integers([300, 4, 300], size=(400, 3))
    triples = IndexedTriples([f"entity{n}" for n in range(300)], list("abcd"), rows)

    def train_embeddings(
        config: EmbeddingConfig, device: torch.device, matmul_dtype: torch.dtype
    ) -> Floats:
        """Return the last epoch's loss, followed by a sample of scores."""
        trainer = EmbeddingTrainer(triples, config, device, matmul_dtype)
        losses = [trainer.run_epoch() for _ in range(config.epochs)]
        scores = trainer.score_entities(np.arange(20), 0, 1).cpu().numpy()
        return np.concatenate([[losses[-1]], scores], axis=None)

    device = workload.device
    for model, norm in product(MODEL_NAMES, (1, 2)):
        config = EmbeddingConfig(model, dimensions=32, epochs=2, norm=norm)
        name = f"{model}, L{norm}"
        actual, expected = (
            train_embeddings(config, target, torch.float32) for target in (device, _CPU)
        )
        # Rounding can pick another hardest negative, which moves a few rows a long way.
        yield compare_arrays(f"{name}, float32", actual[1:], expected[1:], 0.1)
        loss = train_embeddings(config, device, select_float_dtype(device))[0]
        detail = f"{loss:.3f}; on the CPU {expected[0]:.3f}"
        yield StepResult.from_check(
            abs(loss / expected[0] - 1) < 0.05, f"{name}, loss in 16 bits", detail
        )

    if device.type == "cuda":
        trainer = EmbeddingTrainer(
            triples, EmbeddingConfig(dimensions=32), device, select_float_dtype(device)
        )
        trainer.run_epoch()
        with warnings.catch_warnings(record=True, action="always") as caught:
            torch.cuda.set_sync_debug_mode("warn")
            try:
                trainer.run_epoch()
            finally:
                torch.cuda.set_sync_debug_mode("default")
        synchronization_count = sum(
            "called a synchronizing" in str(warning.message) for warning in caught or ()
        )
        yield StepResult.from_check(
            synchronization_count <= 1,
            "waits for the GPU in an epoch",
            f"{synchronization_count}; one reads the loss",
        )


def check_retrofitting(workload: Workload) -> Iterator[StepResult]:
    """Check retrofitting on the device of `workload`."""
    from scipy import sparse

    from lm4kg.vectors.retrofit.expanded import build_transition_matrix, retrofit_matrix

    if workload.device.type == "mps":
        yield StepResult("not measured", "retrofit", "it runs on the CPU here")
        return
    rng, term_count = np.random.default_rng(0), 2000
    start, end = rng.integers(term_count, size=(2, 4 * term_count))
    weights: NDArray[np.float32] = rng.random(4 * term_count, np.float32)
    adjacency = sparse.csr_array((weights, (start, end)), shape=(term_count, term_count))
    known = rng.random(term_count) < 0.7
    expected = rng.standard_normal((term_count, 40), np.float32) * known[:, None]
    actual = expected.copy()
    transition = build_transition_matrix(sparse.csr_array(adjacency + adjacency.T))
    retrofit_matrix(transition, expected, known)
    retrofit_matrix(transition, actual, known, device=str(workload.device))
    yield compare_arrays("retrofit", actual, expected, _TOLERANCE["float32"])


def check_nli(workload: Workload) -> Iterator[StepResult]:
    """Check that NLI training reaches the same accuracy on the device of `workload`."""
    from lm4kg.eval.nli import NliPreset, evaluate_nli
    from lm4kg.eval.nli_inputs import EncodedSplit, NliInputs

    rng, word_count = np.random.default_rng(0), 20

    def generate_split(count: int) -> EncodedSplit:
        """Return `count` pairs whose label is determined by the hypothesis's first word."""
        premises, hypotheses = rng.integers(1, word_count, size=(2, count, 2))
        hypotheses[:, 0] = 1 + (labels := rng.integers(3, size=count))
        hypotheses[:, 1] = hypotheses[:, 1].clip(min=4)
        return EncodedSplit(premises.tolist(), hypotheses.tolist(), labels)

    splits = {"train": generate_split(640), "valid": generate_split(64), "test": generate_split(64)}
    inputs = NliInputs([], list(map(str, range(word_count))), splits)
    preset = NliPreset(
        hidden_size=8, classifier_size=32, learning_rate=0.01, batch_size=32, epochs=2
    )
    actual, expected = (
        evaluate_nli(inputs, preset, frozen=False, seed_count=1, device=device)["accuracy"]
        for device in (workload.device, _CPU)
    )
    yield _compare_accuracy("NLI, accuracy", actual, expected)


def check_training(workload: Workload) -> Iterator[StepResult]:
    """Check training, distillation and the resulting scorer on the device of `workload`."""
    from lm4kg.core.subgraph import Subgraph
    from lm4kg.scoring.training.checkpoints import CheckpointDirectory
    from lm4kg.scoring.training.options import GradedEdge, TrainingOptions
    from lm4kg.scoring.training.trainer import train

    names = ["".join(pair) for pair in product(string.ascii_lowercase[:10], repeat=2)]
    facts = [("IsA", "dog", "pet"), ("IsA", "word", "text"), ("RelatedTo", "dog", "cat")]
    edges = [
        Edge(relation, make_concept_uri(f"{start} {name}"), make_concept_uri(end))
        for (relation, start, end), name in product(facts, names)
    ]
    encoder = workload.save_model("tiny", transformers.AutoModel)
    options = TrainingOptions(
        from_scratch=True,
        term_encoder=encoder,
        statement_encoder=encoder,
        associations={f"dog {name}": {"cat": 0.5} for name in names[:32]},
        structure=True,
        epochs=20,
    )
    labels = [GradedEdge(*edge[:3], 3) for edge in edges]
    for edge, other in zip(edges, edges[len(names) :] + edges[: len(names)], strict=True):
        wrong_ends = (edge.end, edge.start), (edge.start, other.end), (edge.start, other.start)
        labels += [GradedEdge(edge.relation, *ends, 0) for ends in wrong_ends]
    distilled = replace(
        options, labels=labels, word_vectors=True, verifier=encoder, structure=False, epochs=10
    )

    def compute_auc(run: str, device: torch.device, options: TrainingOptions = options) -> float:
        graph = Subgraph.from_edges(Edges.from_rows(edges))
        out = workload.directory / f"{run}.safetensors"
        return train(
            graph, options, out, CheckpointDirectory(workload.directory / run), device=str(device)
        ).auc

    yield _compare_accuracy(
        "train, AUC", compute_auc("here", workload.device), compute_auc("on-cpu", _CPU)
    )
    found_auc = compute_auc("distilled", workload.device, distilled)
    yield _compare_accuracy(
        "train with labels and word vectors, AUC", found_auc, compute_auc("cpu", _CPU, distilled)
    )
    # Unlike the default weights, these include their graph, whose network stays on the CPU.
    overrides = ScorerOverrides("trained", str(workload.directory / "here.safetensors"))
    actual, expected = (
        create_scorer(workload, overrides, DeviceConfig(str(device), "float32")).score_edges(edges)
        for device in (workload.device, _CPU)
    )
    scores = actual["plausibility"], expected["plausibility"]
    yield compare_arrays("a scorer of one's own, float32", *scores, _TOLERANCE["float32"])
