"""The entailment model, and the logistic head that converts its hidden states to support.

The head reads the mean states of the claim's start, relation and end, and the lexical features.
`python -m lm4kg.eval.fit_support` fits it.
"""

import json
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import torch
from scipy.special import expit
from tokenizers import Encoding
from torch import Tensor
from torch.nn.functional import embedding_bag

from lm4kg.core.arrays import Floats, Ints
from lm4kg.scoring.encoders.deberta import MAX_LENGTH
from lm4kg.scoring.encoders.devices import resolve_device, translate_out_of_memory
from lm4kg.scoring.encoders.encoder_loading import load_encoder
from lm4kg.scoring.encoders.model_cache import cache_last_model
from lm4kg.scoring.encoders.precision import select_precision, set_precision
from lm4kg.scoring.encoders.runner import BatchRunner
from lm4kg.scoring.encoders.tokens import TokenBatch, configure_tokenizer
from lm4kg.scoring.settings import DATA, ENTAILMENT_ENCODER, DeviceConfig
from lm4kg.scoring.support.pairs import Pair, build_pairs
from lm4kg.scoring.verbalization.sentences import Sentence

HEAD_PATH = DATA / "support.json"

_LAYER_COUNT = 10  # the last two layers add nothing to the head's accuracy
_START, _RELATION, _END = _SEGMENTS = range(3)
_CALIBRATION_TEXT = (
    "Dr. Ana Ibáñez (born 4 May 1971) founded Norvik Ltd, which employs 2,300 people in Oslo. "
    "The bridge is not made of steel; it opened in 1902, and it is 85.5 metres long."
)
_CALIBRATION_EDGES = (
    ("FOUNDED", "Ana_Ibáñez", "Norvik_Ltd"),
    ("birthDate", "Ana_Ibáñez", "1984-01-09"),
    ("LOCATED_IN", "Oslo", "Norvik_Ltd"),
    ("MadeOf", "bridge", "steel"),
    ("length", "bridge", "85.5"),
    ("owner", "bridge", "Unknown"),
)


def _assign_segments(encoding: Encoding, claim: Sentence) -> list[int]:
    """Return the segment of `claim` that each token of `encoding` is in, or -1 outside it."""

    def get_segment(first: int, last: int) -> int:
        if first < claim.start[1] and last > claim.start[0]:
            return _START
        return _END if first < claim.end[1] and last > claim.end[0] else _RELATION

    tokens = zip(encoding.sequence_ids, encoding.offsets, strict=True)
    return [get_segment(*offsets) if sequence == 1 else -1 for sequence, offsets in tokens]


class SupportModel(BatchRunner):
    """Computes the probability that a premise states a claim."""

    @torch.inference_mode()
    def __init__(self, hardware: DeviceConfig) -> None:
        """Load the entailment model on the device and in the precision of `hardware`."""
        super().__init__(ENTAILMENT_ENCODER, resolve_device(hardware.device))
        encoder = load_encoder(ENTAILMENT_ENCODER, None)
        self._network, self._tokenizer = encoder.network, configure_tokenizer(encoder.tokenizer)
        self._tokenizer.enable_truncation(MAX_LENGTH)
        precision = hardware.precision
        if precision == "auto":  # this model keeps its quality in 8 bits, as BERT does
            precision = select_precision(self.device, "bert")
        sample = [
            build_pairs(relation, f"/c/en/{start}", f"/c/en/{end}", [_CALIBRATION_TEXT])[0]
            for relation, start, end in _CALIBRATION_EDGES
        ]
        set_precision(self._network, self.device, precision, lambda: self.compute_features(sample))

    @torch.inference_mode()
    def compute_features(self, pairs: Sequence[Pair]) -> Floats:
        """Return [pair, feature] for `pairs`: the pooled states, then the lexical features."""
        encodings = self._tokenizer.encode_batch([(p.premise, p.claim.text) for p in pairs])
        lengths = np.array([len(encoding) for encoding in encodings])
        order = np.argsort(lengths, kind="stable")
        segments = map(_assign_segments, encodings, (pair.claim for pair in pairs))
        tokens, token_segments = (
            TokenBatch(np.fromiter(chain.from_iterable(rows), np.int64), lengths).take(order)
            for rows in ([encoding.ids for encoding in encodings], list(segments))
        )

        def run_slice(rows: slice) -> Tensor:
            segment_ids = token_segments.slice_rows(rows.start, rows.stop).ids
            return self._pool_states(tokens.slice_rows(rows.start, rows.stop), segment_ids)

        states = self.map_slices(len(pairs), run_slice, cost=int(lengths.mean())).cpu().numpy()
        return np.hstack([states[np.argsort(order)], [pair.features for pair in pairs]])

    def _pool_states(self, rows: TokenBatch, segments: Ints) -> Tensor:
        """Return [row, segment * channel], the mean state of each of the `segments` of `rows`."""
        claim_tokens = np.flatnonzero(segments >= 0)
        bags = rows.row[claim_tokens] * len(_SEGMENTS) + segments[claim_tokens]
        order = np.argsort(bags, kind="stable")
        offsets = np.searchsorted(bags[order], np.arange(len(rows.length) * len(_SEGMENTS)))
        states = self._network(rows, claim_tokens, _LAYER_COUNT).float()
        means = embedding_bag(self._to_device(order), states, self._to_device(offsets), mode="mean")
        return means.view(len(rows.length), -1)

    @cached_property
    def _head(self) -> Floats:
        return np.array(json.loads(HEAD_PATH.read_bytes()))

    def score_pairs(self, pairs: Sequence[Pair]) -> Floats:
        """Return the support of each of `pairs`."""
        indices = {pair: index for index, pair in enumerate(dict.fromkeys(pairs))}
        return apply_head(self._head, self.compute_features(list(indices)))[
            [indices[pair] for pair in pairs]
        ]


def apply_head(head: Floats, features: Floats) -> Floats:
    """Return the probabilities of `features` under `head`, whose last coefficient is the bias."""
    return np.asarray(expit(features @ head[:-1] + head[-1]))


@cache_last_model
def load_support_model(hardware: DeviceConfig) -> SupportModel:
    """Return the support model on `hardware`."""
    with translate_out_of_memory(ENTAILMENT_ENCODER, hardware.device or "this machine's"):
        return SupportModel(hardware)
