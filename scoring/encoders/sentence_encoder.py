"""Embeddings of terms and short texts from a sentence encoder."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lm4kg.scoring.encoders.devices import resolve_device, translate_out_of_memory
from lm4kg.scoring.encoders.encoder_loading import load_encoder
from lm4kg.scoring.encoders.precision import select_precision, set_precision
from lm4kg.scoring.encoders.runner import BatchRunner
from lm4kg.scoring.encoders.tokens import TokenBatch
from lm4kg.scoring.encoders.word_tokenizer import WordTokenizer

CALIBRATION_TERMS = (
    *("kettle", "heron", "gloomy", "boil water", "thunder and lightning", "xylophonist", "42"),
    *("animal", "pay the bill", "paris", "acetylcholine", "unbelievably", "small wild fox", "go"),
    *("écureuil", "wanderlust", "ventana", "библиотека", "سفينة", "图书馆", "やま", "θάλασσα"),
)


class SentenceEncoder(BatchRunner):
    """Embeds a text as the mean of its last hidden states."""

    def __init__(
        self,
        model: str,
        *,
        revision: str | None = None,
        device: str | None = None,
        precision: str = "auto",
        max_length: int = 64,
        typical_texts: Sequence[str] = CALIBRATION_TERMS,
    ) -> None:
        """Load `model` at `revision` onto `device`, in `precision`.

        Texts are truncated to `max_length` tokens. Quantization is fitted to `typical_texts`.
        """
        super().__init__(model, resolve_device(device))
        self.network, tokenizer, self.unknown_id, architecture, self.hidden_size = load_encoder(
            model, revision
        )
        self.max_length = max_length
        self.tokenize = WordTokenizer(tokenizer, max_length)
        if precision == "auto":
            precision = select_precision(self.device, architecture)
        self.precision = precision
        with torch.inference_mode(), translate_out_of_memory(model, self.device):
            set_precision(
                self.network, self.device, precision, lambda: self.encode_texts(typical_texts)
            )

    def encode_texts(self, texts: Sequence[str]) -> Tensor:
        """Return the float32 embedding of each of `texts`, on the encoder's device."""
        return self.encode_rows(self.tokenize(texts))

    @torch.inference_mode()
    def encode_rows(self, rows: TokenBatch) -> Tensor:
        """Return the float32 embedding of each of the tokenized `rows`."""
        if not len(rows.length):
            return torch.empty(0, self.hidden_size, device=self.device)
        return self.map_sorted_rows(rows, self._compute_mean_states)

    def _compute_mean_states(self, rows: TokenBatch) -> Tensor:
        tokens = np.arange(len(rows.ids))
        states = self.network(rows, tokens).float()
        return torch.nn.functional.embedding_bag(
            self._to_device(tokens), states, self._to_device(rows.first), mode="mean"
        )
