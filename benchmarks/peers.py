"""The peer libraries of our scoring methods, each with its fastest settings."""

import os
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched, groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from benchmarks.common import measure_seconds
from lm4kg.core.arrays import Floats, iter_slices
from lm4kg.core.edges import Edge
from lm4kg.core.hub import download_model_file
from lm4kg.core.terms import get_term

_TEXTS_TO_TUNE_ON = {"cpu": 1000, "cuda": 20_000}


def tune_minicons(
    model: str, device: torch.device, sample: Sequence[str]
) -> Callable[[Sequence[str]], Floats]:
    """Return minicons on `model`: bfloat16, sorted, at the best batch size for `sample`."""
    from minicons.scorer import MaskedLMScorer

    peer = MaskedLMScorer(model, str(device))
    peer.model.to(torch.bfloat16)
    type(peer.tokenizer).batch_encode_plus = type(peer.tokenizer).__call__  # gone in transformers 5

    def score(size: int, texts: Sequence[str]) -> Floats:
        order = np.argsort([len(ids) for ids in peer.tokenizer(list(texts))["input_ids"]])
        scores = np.empty(len(texts))
        for rows in iter_slices(len(order), size):
            batch = order[rows].tolist()
            scores[batch] = peer.sequence_score([texts[i] for i in batch])
        return scores

    sizes = (4, 8, 16, 32) if device.type == "cpu" else (64, 128, 256, 512)
    score(sizes[-1], sample)
    return partial(
        score, min(sizes, key=lambda size: measure_seconds(partial(score, size, sample)))
    )


def list_encoder_texts(edges: Sequence[Edge]) -> tuple[list[str], list[str]]:
    """Return the distinct statements and terms of `edges` that the default scorer encodes."""
    from lm4kg.scoring.methods.trained.relations import describe_relation

    statements = (
        f"{get_term(edge.start)} {relation.phrase} {get_term(edge.end)}"
        for edge in edges
        if not (relation := describe_relation(edge.relation)).lexical
    )
    terms = (get_term(uri) for edge in edges for uri in (edge.start, edge.end))
    return list(dict.fromkeys(statements)), list(dict.fromkeys(terms))


def _load_onnx_encoder(model: str) -> Callable[..., None]:
    """Return a function that runs the published int8 ONNX export of `model` on texts.

    The ONNX backend of sentence-transformers cannot be installed beside transformers 5. This runs
    its engine directly, on texts sorted by length, and leaves out its pooling.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    export = partial(download_model_file, f"Xenova/{model.rpartition('/')[2]}", revision=None)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(export("onnx/model_quantized.onnx"), options)
    tokenizer = Tokenizer.from_file(str(export("tokenizer.json")))
    tokenizer.no_padding()

    def encode_texts(texts: Sequence[str], batch_size: int = 64) -> None:
        rows = sorted((row.ids for row in tokenizer.encode_batch_fast(list(texts))), key=len)
        for _, group in groupby(rows, len):
            for ids in map(np.array, batched(group, batch_size)):
                constants = {"attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
                session.run(None, {"input_ids": ids, **constants})

    return encode_texts


def time_sentence_transformers(
    model: str, device: torch.device, texts: Sequence[str], share: float
) -> tuple[float, str]:
    """Return the seconds for `model` to encode `texts` with the fastest setting, and that setting.

    A `share` of the texts is timed.
    """
    from sentence_transformers import SentenceTransformer

    load_encoder: Any = partial(SentenceTransformer, model, device=str(device))
    encoders = {"float32": load_encoder().encode, "bfloat16": load_encoder().bfloat16().encode}
    if on_cpu := device.type == "cpu":
        with warnings.catch_warnings(action="ignore"):
            quantize: Any = torch.ao.quantization.quantize_dynamic
            encoders["int8"] = quantize(load_encoder(), {torch.nn.Linear}, torch.qint8).encode
        if not Path(model).is_dir():
            encoders["ONNX int8"] = _load_onnx_encoder(model)
    else:
        encoders["float16"] = load_encoder().half().encode
    sample = list(texts[:: max(1, len(texts) // _TEXTS_TO_TUNE_ON.get(device.type, 2000))])
    settings = {}
    for precision, encode in encoders.items():
        encode(sample[:64])
        for size in (64, 256) if on_cpu else (1024, 4096):
            settings[f"{precision}, batches of {size}"] = partial(encode, batch_size=size)
    best = min(settings, key=lambda setting: measure_seconds(partial(settings[setting], sample)))
    timed = list(texts[:: round(1 / share)])
    return measure_seconds(partial(settings[best], timed)) * len(texts) / len(timed), best
