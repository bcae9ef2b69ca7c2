"""BERT over packed rows: sequences of mixed lengths, concatenated without padding."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from lm4kg.core.arrays import Ints
from lm4kg.scoring.encoders.attention import compute_attention
from lm4kg.scoring.encoders.base import Encoder, GenericEncoder, group_equal_lengths
from lm4kg.scoring.encoders.devices import to_device
from lm4kg.scoring.encoders.precision import create_linear
from lm4kg.scoring.encoders.tokens import TokenBatch


@dataclass(frozen=True)
class BertCheckpoint:
    """A checkpoint's configuration and weights under transformers' names."""

    config: Mapping[str, Any]
    weights: Mapping[str, nn.Parameter]

    def build_embedding(self, name: str) -> nn.Embedding:
        """Return the embedding layer with the weights called `name`."""
        weight = self.weights[f"{name}.weight"]
        table = nn.Embedding(len(weight), weight.shape[1], _weight=weight)
        table.weight = weight  # the same object, because the vocabulary head may be tied to it
        return table

    def build_linear(self, *names: str) -> nn.Linear:
        """Return one linear layer that fuses the layers `names`, which share an input."""
        return create_linear(
            self._concatenate_weights(names, "weight"), self._concatenate_weights(names, "bias")
        )

    def _concatenate_weights(self, names: tuple[str, ...], part: str) -> nn.Parameter:
        first, *others = (self.weights[f"{name}.{part}"] for name in names)
        return nn.Parameter(torch.cat([first, *others]), requires_grad=False) if others else first

    def build_layer_norm(self, name: str) -> nn.LayerNorm:
        """Return the layer normalization with the weights called `name`."""
        norm = nn.LayerNorm(self.config["hidden_size"], self.config["layer_norm_eps"])
        norm.weight, norm.bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return norm

    def get_activation(self) -> Callable[[Tensor], Tensor]:
        """Return the feed-forward activation function."""
        if self.config["hidden_act"] == "gelu":
            return nn.functional.gelu
        from transformers.activations import ACT2FN  # slow to import

        activation: Callable[[Tensor], Tensor] = ACT2FN[self.config["hidden_act"]]
        return activation


def create_encoder(base: Any) -> Encoder:
    """Return an encoder for `base`, a transformers model without its head."""
    config = base.config
    is_bert = (
        config.model_type in ("bert", "roberta", "xlm-roberta")
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not config.is_decoder
    )
    if not is_bert:
        return GenericEncoder(base)
    return PackedEncoder(BertCheckpoint(config.to_dict(), dict(base.named_parameters())))


class PackedEncoder(Encoder):
    """A BERT encoder whose last feed-forward block runs only at the requested tokens.

    Weight files refer to these modules by their attribute names.
    """

    def __init__(self, bert: BertCheckpoint) -> None:
        """Build the layers from the checkpoint `bert`."""
        super().__init__()
        config = bert.config
        self.embeddings = _Embeddings(bert)
        self.layers = nn.ModuleList(
            PackedLayer(bert, f"encoder.layer.{n}") for n in range(config["num_hidden_layers"])
        )
        # RoBERTa counts positions from just after its padding token.
        self.first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1

    def _compute_states(
        self, rows: TokenBatch, output_indices: Ints, layer_count: int | None, device: torch.device
    ) -> Tensor:
        ids, positions, output_tokens = (
            to_device(column, device) for column in (rows.ids, rows.positions, output_indices)
        )
        states = self.embeddings(ids, positions + self.first_position)
        length_groups = list(group_equal_lengths(rows))
        *earlier, last = list(self.layers)[:layer_count]
        for layer in earlier:
            states = layer(states, length_groups, slice(None))
        result: Tensor = last(states, length_groups, output_tokens)
        return result


class _Embeddings(nn.Module):
    def __init__(self, bert: BertCheckpoint) -> None:
        super().__init__()
        self.word_embeddings = bert.build_embedding("embeddings.word_embeddings")
        self.position_embeddings = bert.build_embedding("embeddings.position_embeddings")
        self.token_type_embeddings = bert.build_embedding("embeddings.token_type_embeddings")
        self.LayerNorm = bert.build_layer_norm("embeddings.LayerNorm")

    def forward(self, ids: Tensor, positions: Tensor) -> Tensor:
        token_embeddings = self.word_embeddings(ids) + self.token_type_embeddings.weight[0]
        states: Tensor = self.LayerNorm(token_embeddings + self.position_embeddings(positions))
        return states


class _AddAndNorm(nn.Module):
    def __init__(self, bert: BertCheckpoint, name: str) -> None:
        super().__init__()
        self.dense = bert.build_linear(f"{name}.dense")
        self.LayerNorm = bert.build_layer_norm(f"{name}.LayerNorm")

    def forward(self, inputs: Tensor, residual: Tensor) -> Tensor:
        states: Tensor = self.LayerNorm(self.dense(inputs) + residual)
        return states


class PackedLayer(nn.Module):
    """A Transformer layer over packed rows."""

    def __init__(self, bert: BertCheckpoint, name: str) -> None:
        """Build the layer from the weights of `bert` under the prefix `name`."""
        super().__init__()
        self.heads = bert.config["num_attention_heads"]
        self.query_key_value = bert.build_linear(
            *(f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        )
        self.after_attention = _AddAndNorm(bert, f"{name}.attention.output")
        self.intermediate = nn.ModuleDict(
            {"dense": bert.build_linear(f"{name}.intermediate.dense")}
        )
        self.activation = bert.get_activation()
        self.output = _AddAndNorm(bert, f"{name}.output")

    def compute_attention(self, projected: Tensor) -> Tensor:
        """Return the attention output for `projected`; see `attention.compute_attention`."""
        return compute_attention(projected)

    def forward(
        self, states: Tensor, length_groups: list[tuple[slice, int]], output_tokens: Tensor | slice
    ) -> Tensor:
        """Return the next `states` at `output_tokens`, for rows in `length_groups`."""
        projected = self.query_key_value(states)
        hidden_size = states.shape[1]
        # Split rather than index: the gradient of each indexed slice would be full-sized.
        parts = projected.split([tokens.stop - tokens.start for tokens, _ in length_groups])
        attended = []
        for part, (_, length) in zip(parts, length_groups, strict=True):
            by_head = part.view(-1, length, 3, self.heads, hidden_size // self.heads)
            attended.append(self.compute_attention(by_head).reshape(-1, hidden_size))
        residual = states[output_tokens].to(projected.dtype)  # keep the autocast dtype
        states = self.after_attention(torch.cat(attended)[output_tokens], residual)
        result: Tensor = self.output(self.activation(self.intermediate["dense"](states)), states)
        return result
