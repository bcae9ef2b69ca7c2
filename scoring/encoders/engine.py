"""Masked log-probabilities and hidden states from any masked language model."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForMaskedLM

from lm4kg.core.arrays import Floats, Ints, concatenate_ranges
from lm4kg.core.errors import ModelError
from lm4kg.scoring.encoders.checkpoints import load_checkpoint
from lm4kg.scoring.encoders.devices import resolve_device, translate_out_of_memory
from lm4kg.scoring.encoders.precision import select_precision, set_precision
from lm4kg.scoring.encoders.runner import BatchRunner
from lm4kg.scoring.encoders.split_model import SplitModel
from lm4kg.scoring.encoders.state_cache import HiddenStateCache
from lm4kg.scoring.encoders.tokens import (
    AlignedTokenBatch,
    TokenBatch,
    configure_tokenizer,
    hash_integers,
)

_LOGITS_COST_IN_TOKENS = 4  # one row of logits takes the memory of about four tokens


class MaskedLmEngine(BatchRunner):
    """A masked language model that encodes each distinct masked row once, in micro-batches."""

    def __init__(
        self,
        model: str,
        *,
        revision: str | None = None,
        device: str | None = None,
        precision: str = "auto",
    ) -> None:
        """Load `model` at `revision` onto `device`, in `precision`."""
        network, tokenizer = load_checkpoint(
            AutoModelForMaskedLM, "masked language model", model, revision
        )
        if tokenizer.mask_token_id is None or not tokenizer.is_fast:
            raise ModelError(
                f"{model} has no tokenizer.json with a mask token; choose another model"
            )
        super().__init__(model, resolve_device(device))
        if precision == "auto":
            precision = select_precision(self.device, network.config.model_type)
        self.precision = precision
        self.mask_id: int = tokenizer.mask_token_id
        self.unknown_id: int | None = tokenizer.unk_token_id
        self.max_length: int = min(
            tokenizer.model_max_length, getattr(network.config, "max_position_embeddings", 512), 512
        )
        self.encoded_token_count = 0
        self._layer_count: int = network.config.num_hidden_layers
        self._tokenizer = configure_tokenizer(tokenizer.backend_tokenizer)
        self.cased = not np.array_equal(
            self.tokenize_texts(["A"]).ids, self.tokenize_texts(["a"]).ids
        )
        self._model = SplitModel(network)
        with torch.inference_mode(), translate_out_of_memory(model, self.device):
            set_precision(self._model, self.device, self.precision, self._run_calibration)
            self.cache = HiddenStateCache(self._run_calibration(row_count=1)[0])

    def tokenize_texts(self, texts: Sequence[str]) -> AlignedTokenBatch:
        """Tokenize `texts`, keeping word indices and character offsets."""
        return AlignedTokenBatch.from_texts(texts, self._tokenizer)

    @torch.inference_mode()
    def compute_log_probabilities(
        self, tokens: TokenBatch, spans: Ints, masked_spans: Ints
    ) -> Floats:
        """Return the log-probability of each of `spans` in `tokens`.

        Span `i` is predicted from its row with the spans `masked_spans[i, :]` masked.
        """
        sentence = tokens.row[spans[:, 0]]
        rows = tokens.mask_spans(sentence, masked_spans, self.mask_id)
        span_length = spans[:, 1] - spans[:, 0]
        token = concatenate_ranges(spans[:, 0], span_length)
        row = np.repeat(np.arange(len(spans)), span_length)
        position = token - tokens.first[sentence[row]]
        fingerprints = rows.compute_hashes()
        keys, first_occurrence, state_of_token = np.unique(
            fingerprints[row] + hash_integers(-1 - position), return_index=True, return_inverse=True
        )
        states, missing = self.cache.get(keys)
        if len(missing):
            missing_rows = row[first_occurrence[missing]]
            _, distinct, row_of_missing = np.unique(
                fingerprints[missing_rows], return_index=True, return_inverse=True
            )
            uncached_rows = rows.take(row[first_occurrence[missing]][distinct])
            encoded = self._encode_rows(
                uncached_rows, row_of_missing, position[first_occurrence[missing]]
            )
            states[self._to_device(missing)] = encoded
            self.cache.put(keys[missing], encoded)
        token_log_probabilities = self._predict_tokens(states, state_of_token, tokens.ids[token])
        return np.add.reduceat(token_log_probabilities, np.cumsum(span_length) - span_length)

    @torch.inference_mode()
    def compute_mean_states(self, rows: TokenBatch, spans: Ints, depth: float) -> Tensor:
        """Return the mean hidden state over each of `spans` in the unmasked `rows`.

        `depth` is the fraction of the encoder's layers to run.
        """
        layer_count = max(1, round(depth * self._layer_count))
        states = self._encode_rows(rows, rows.row, rows.positions, layer_count)
        length = spans[:, 1] - spans[:, 0]
        tokens, offsets = concatenate_ranges(spans[:, 0], length), np.cumsum(length) - length
        return torch.nn.functional.embedding_bag(
            self._to_device(tokens), states.float(), self._to_device(offsets), mode="mean"
        )

    def _predict_tokens(self, states: Tensor, state: Ints, ids: Ints) -> Floats:
        """Return the log-probability of each of `ids` from `states[state]`."""
        order = np.argsort(state, kind="stable")
        state = state[order]
        rows, columns = self._to_device(state), self._to_device(ids[order])

        def run_micro_batch(batch: slice) -> Tensor:
            token_slice = slice(*np.searchsorted(state, [batch.start, batch.stop]))
            predicted = self._model.compute_logits(states[batch]).log_softmax(
                1, dtype=torch.float32
            )
            return predicted[rows[token_slice] - batch.start, columns[token_slice]]

        log_probabilities = self.map_slices(len(states), run_micro_batch, _LOGITS_COST_IN_TOKENS)
        result: Floats = log_probabilities.cpu().numpy().astype(np.float64)[np.argsort(order)]
        return result

    def _encode_rows(
        self, rows: TokenBatch, row: Ints, position: Ints, layer_count: int | None = None
    ) -> Tensor:
        order = np.argsort(rows.length, kind="stable")
        rows = rows.take(order)
        output_indices = rows.first[np.argsort(order)[row]] + position
        order = np.argsort(output_indices)
        output_indices = output_indices[order]
        bounds = np.append(rows.first, len(rows.ids))

        def run_micro_batch(batch: slice) -> Tensor:
            first, last = batch.start, batch.stop
            start, end = bounds[first], bounds[last]
            batch_indices = (
                output_indices[slice(*np.searchsorted(output_indices, [start, end]))] - start
            )
            states: Tensor = self._model.encoder(
                rows.slice_rows(first, last), batch_indices, layer_count
            )
            return states

        self.encoded_token_count += len(rows.ids)
        return self._run_micro_batches(rows.length, run_micro_batch)[
            self._to_device(np.argsort(order))
        ]

    def _run_calibration(self, row_count: int | None = None) -> Tensor:
        """Run `row_count` sample rows, to measure the size and range of the activations."""
        tokens = self.tokenize_texts(_CALIBRATION_SENTENCES)
        words = tokens.get_word_spans()[::3][:row_count]
        masked = tokens.mask_spans(tokens.row[words[:, 0]], words[:, None], self.mask_id)
        masked = masked.take(np.argsort(masked.length, kind="stable"))
        states: Tensor = self._model.encoder(masked, np.arange(len(masked.ids)))
        self._model.compute_logits(states[torch.from_numpy(masked.ids == self.mask_id)])
        return states


_CALIBRATION_SENTENCES = (
    "a kettle is used for boiling water.",
    "you can find a heron in the marsh.",
    "gloomy is the opposite of cheerful.",
    "thunder and lightning.",
    "a xylophonist is related to an orchestra.",
    "when you pay the bill, you open your wallet",
)
