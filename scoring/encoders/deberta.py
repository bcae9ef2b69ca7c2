"""DeBERTa-v3 (He et al. 2023) over packed rows.

Its attention adds two terms that depend on the distance between tokens. transformers projects the
table of distances in every layer of every call; here it is projected once.
"""

import torch
from torch import Tensor, nn

from lm4kg.core.arrays import Ints
from lm4kg.scoring.encoders.base import Encoder, group_equal_lengths
from lm4kg.scoring.encoders.devices import to_device
from lm4kg.scoring.encoders.packed import BertCheckpoint, PackedLayer
from lm4kg.scoring.encoders.tokens import TokenBatch

MAX_LENGTH = 128
"""The longest row. Greater distances share logarithmic buckets, which are not implemented."""


class PackedDeberta(Encoder):
    """A DeBERTa-v3 encoder for rows of up to `MAX_LENGTH` tokens."""

    def __init__(self, checkpoint: BertCheckpoint) -> None:
        """Build the layers from `checkpoint`, whose weights have transformers' names."""
        super().__init__()
        weights = {
            name.removeprefix("deberta.").replace("_proj.", "."): values
            for name, values in checkpoint.weights.items()
        }
        bert = BertCheckpoint(checkpoint.config, weights)
        self.embeddings = nn.Sequential(
            bert.build_embedding("embeddings.word_embeddings"),
            bert.build_layer_norm("embeddings.LayerNorm"),
        )
        table: Tensor = weights["encoder.rel_embeddings.weight"]
        centre = len(table) // 2
        table = table[centre - MAX_LENGTH + 1 : centre + MAX_LENGTH]
        distances = bert.build_layer_norm("encoder.LayerNorm")(table)
        self.layers = nn.ModuleList(
            _DisentangledLayer(bert, f"encoder.layer.{n}", distances)
            for n in range(bert.config["num_hidden_layers"])
        )

    def _compute_states(
        self, rows: TokenBatch, output_indices: Ints, layer_count: int | None, device: torch.device
    ) -> Tensor:
        states = self.embeddings(to_device(rows.ids, device))
        length_groups = list(group_equal_lengths(rows))
        *earlier, last = list(self.layers)[:layer_count]
        for layer in earlier:
            states = layer(states, length_groups, slice(None))
        result: Tensor = last(states, length_groups, to_device(output_indices, device))
        return result


class _DisentangledLayer(PackedLayer):
    distance_queries: Tensor
    distance_keys: Tensor

    def __init__(self, bert: BertCheckpoint, name: str, distances: Tensor) -> None:
        super().__init__(bert, name)
        projected = self.query_key_value(distances).view(len(distances), 3, self.heads, -1)
        queries, keys, _ = projected.permute(1, 2, 3, 0)  # each [head, channel, distance]
        self.register_buffer("distance_queries", queries.contiguous(), persistent=False)
        self.register_buffer("distance_keys", keys.flip(-1).contiguous(), persistent=False)

    def compute_attention(self, projected: Tensor) -> Tensor:
        query, key, value = projected.permute(2, 3, 0, 1, 4).contiguous()
        scores = query @ key.mT  # [head, row, query, key]
        scores += _compute_distance_scores(query, self.distance_keys)
        scores += _compute_distance_scores(key, self.distance_queries).mT
        weights = scores.mul_((3 * query.shape[-1]) ** -0.5).softmax(-1)
        return torch.matmul(weights, value).permute(1, 2, 0, 3)


def _compute_distance_scores(vectors: Tensor, table: Tensor) -> Tensor:
    """Return [head, row, i, j], the product of vector i with the entry of `table` for j - i."""
    head_count, row_count, length, _ = vectors.shape
    products = vectors.flatten(1, 2) @ table[..., MAX_LENGTH - length : MAX_LENGTH + length - 1]
    width = products.shape[-1]
    # Each token's window starts one column earlier than that of the token before it.
    strides = (row_count * length * width, length * width, width - 1, 1)
    return products.as_strided((head_count, row_count, length, length), strides, length - 1)
