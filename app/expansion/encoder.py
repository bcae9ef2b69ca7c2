"""A sentence encoder that does not need torch: all-MiniLM-L6-v2 in int8, on ONNX Runtime."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import batched
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from lm4kg.core.hub import download_model_file
from lm4kg.vectors.table import normalize_rows

MODEL = "Xenova/all-MiniLM-L6-v2"
HIDDEN_SIZE = 384

# The coefficients and the stored vectors are valid for this revision only.
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_MAX_TOKENS = 128
_BATCH_SIZE = 64

Embeddings = NDArray[np.float32]


class Passage(NamedTuple):
    """A target word or phrase with its left and right context."""

    before: str
    target: str
    after: str


class OnnxEncoder:
    """Encodes texts as unit vectors.

    Dynamic int8 quantization makes each vector depend slightly on the other texts of its batch.
    """

    def __init__(self) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads this once, on import.
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(_download_file("tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The server already runs one request per thread.
        self._session = onnxruntime.InferenceSession(
            _download_file("onnx/model_quantized.onnx"), options, ["CPUExecutionProvider"]
        )

    def has_token(self, word: str) -> bool:
        """Return whether `word` is a single token, which implies that it is a common word."""
        return self._tokenizer.token_to_id(word) is not None

    def encode_texts(self, texts: Sequence[str], *, progress: bool = False) -> Embeddings:
        """Return one mean-pooled unit vector for each of `texts`, with a bar if `progress`."""
        token_ids = [self._tokenizer.encode(text).ids for text in texts]
        order = sorted(range(len(texts)), key=lambda index: len(token_ids[index]))
        batches = list(batched(order, _BATCH_SIZE))
        vectors = np.zeros((len(texts), HIDDEN_SIZE), np.float32)

        def encode_batch(batch: Sequence[int]) -> None:
            states = self._compute_hidden_states([token_ids[index] for index in batch])
            vectors[list(batch)] = states.sum(axis=1)

        if len(batches) == 1:  # A query, for which starting a thread would add latency.
            encode_batch(order)
        elif batches:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                results = pool.map(encode_batch, batches)
                list(tqdm(results, "Encoding", len(batches), leave=False, disable=not progress))
        return normalize_rows(vectors)

    def encode_passages(self, passages: Sequence[Passage]) -> tuple[Embeddings, Embeddings]:
        """Return the contextual vectors of the targets of `passages`, and of their contexts."""
        texts = [" ".join(filter(None, passage)) for passage in passages]
        encodings = {text: self._tokenizer.encode(text) for text in texts}  # Deduplicates.
        states = self._compute_hidden_states([encoding.ids for encoding in encodings.values()])
        states_by_text = dict(zip(encodings, states, strict=True))
        targets, contexts = np.zeros((2, len(passages), HIDDEN_SIZE), np.float32)
        for row, (text, (before, target, _)) in enumerate(zip(texts, passages, strict=True)):
            target_start = len(before) + 1 if before else 0
            tokens = zip(states_by_text[text], encodings[text].offsets, strict=False)
            for state, (start, end) in tokens:
                if start < end:  # [CLS] and [SEP] have empty offsets.
                    in_target = target_start <= start < target_start + len(target)
                    (targets if in_target else contexts)[row] += state
        return normalize_rows(targets), normalize_rows(contexts)

    def _compute_hidden_states(self, token_ids: Sequence[Sequence[int]]) -> Embeddings:
        """Return the last hidden states, shaped (texts, tokens, hidden size), with 0 at padding."""
        ids = np.zeros((len(token_ids), max(map(len, token_ids))), np.int64)
        mask = np.zeros_like(ids)
        for row, text_ids in enumerate(token_ids):
            ids[row, : len(text_ids)], mask[row, : len(text_ids)] = text_ids, 1
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states: Embeddings = self._session.run(None, inputs)[0]
        states[mask == 0] = 0
        return states


@cache
def get_encoder() -> OnnxEncoder:
    """Return the shared encoder, loading it on first use."""
    return OnnxEncoder()


def quantize_vectors(vectors: Embeddings) -> NDArray[np.int8]:
    """Return `vectors` in int8, each scaled to that range, which preserves only its direction."""
    scale = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-9)
    quantized: NDArray[np.int8] = np.round(127 * vectors / scale).astype(np.int8)
    return quantized


def _download_file(filename: str) -> str:
    return str(download_model_file(MODEL, filename, _REVISION))
