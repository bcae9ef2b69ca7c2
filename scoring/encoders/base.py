"""The encoder base class, which maps rows of tokens to hidden states."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lm4kg.core.arrays import Ints
from lm4kg.scoring.encoders.devices import to_device
from lm4kg.scoring.encoders.tokens import TokenBatch

# These devices compile and cache a graph for every tensor shape.
SHAPE_COMPILING_DEVICES = {"mps"}
_TOKENS_PER_BLOCK, _MIN_BLOCK_ROWS = 4096, 16


def group_equal_lengths(rows: TokenBatch) -> Iterator[tuple[slice, int]]:
    """Yield the token slice and row length of each run of equally long `rows`.

    `rows` must be sorted by length.
    """
    start = 0
    for length, count in zip(*np.unique(rows.length, return_counts=True), strict=True):
        yield slice(start, start := start + int(length * count)), int(length)


def floor_power_of_two(count: int) -> int:
    """Return the largest power of two that does not exceed `count`."""
    return 1 << (count.bit_length() - 1)


class Encoder(nn.Module):
    """A Transformer encoder over unpadded rows that are sorted by length."""

    def forward(
        self, rows: TokenBatch, output_indices: Ints, layer_count: int | None = None
    ) -> Tensor:
        """Return the hidden states of `rows` at the token indices `output_indices`.

        The states are those after `layer_count` layers, or after all layers if it is None.
        """
        device = next(self.parameters()).device
        if device.type not in SHAPE_COMPILING_DEVICES:
            return self._compute_states(rows, output_indices, layer_count, device)
        states = []
        for unpadded_count, block in _pad_to_fixed_shapes(rows):
            all_indices = np.arange(len(block.ids))
            states.append(
                self._compute_states(block, all_indices, layer_count, device)[:unpadded_count]
            )
        return torch.cat(states)[to_device(output_indices, device)]

    def _compute_states(
        self, rows: TokenBatch, output_indices: Ints, layer_count: int | None, device: torch.device
    ) -> Tensor:
        raise NotImplementedError


def _pad_to_fixed_shapes(rows: TokenBatch) -> Iterator[tuple[int, TokenBatch]]:
    """Yield blocks of equally long `rows`, each with its token count before padding.

    Each block is padded to a power-of-two row count by repeating its rows.
    """
    for tokens, length in group_equal_lengths(rows):
        grid = rows.ids[tokens].reshape(-1, length)
        max_rows = floor_power_of_two(max(1, _TOKENS_PER_BLOCK // length))
        for block in np.split(grid, range(max_rows, len(grid), max_rows)):
            row_count = min(max_rows, max(_MIN_BLOCK_ROWS, floor_power_of_two(2 * len(block) - 1)))
            yield (
                block.size,
                TokenBatch(np.resize(block, row_count * length), np.full(row_count, length)),
            )


class GenericEncoder(Encoder):
    """An adapter for any transformers model, which calls it once per distinct row length."""

    def __init__(self, base: Any) -> None:
        """Wrap `base`, a transformers model without its head."""
        super().__init__()
        self.base = base

    def _compute_states(
        self, rows: TokenBatch, output_indices: Ints, layer_count: int | None, device: torch.device
    ) -> Tensor:
        ids, states = to_device(rows.ids, device), []
        for tokens, length in group_equal_lengths(rows):
            output = self.base(ids[tokens].view(-1, length), output_hidden_states=bool(layer_count))
            states.append(
                (output.hidden_states[layer_count] if layer_count else output[0]).flatten(0, 1)
            )
        return torch.cat(states)[to_device(output_indices, device)]
