"""Makes the encoders cost nothing, to show how fast the host could feed a GPU."""

from unittest.mock import patch

import torch
from torch import Tensor

from lm4kg.core.arrays import Ints
from lm4kg.scoring.encoders.packed import PackedEncoder
from lm4kg.scoring.encoders.runner import TOKENS_PER_MICRO_BATCH
from lm4kg.scoring.encoders.tokens import TokenBatch


def _return_constant_states(encoder: PackedEncoder, tokens: TokenBatch, positions: Ints) -> Tensor:
    return torch.ones(len(positions), encoder.embeddings.word_embeddings.weight.shape[1])


def install() -> None:
    """Skip every encoder's layers in this process. All other work stays, and scores are wrong."""
    patch.object(PackedEncoder, "forward", _return_constant_states).start()
    TOKENS_PER_MICRO_BATCH["cpu"] = TOKENS_PER_MICRO_BATCH["cuda"]
    torch.set_num_threads(1)  # a GPU's worker has no matrix products to share among the cores
