"""A masked language model split into its encoder and its vocabulary head."""

import copy
from typing import Any

from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutputWithPoolingAndCrossAttentions

from lm4kg.scoring.encoders.packed import create_encoder


class SplitModel(nn.Module):
    """A masked language model whose encoder and vocabulary head can run separately.

    Architectures name their heads differently, but all feed them the encoder's output. The head is
    therefore the whole model, with its encoder replaced by the identity.
    """

    def __init__(self, model: Any) -> None:
        """Split `model`, which is modified in place."""
        super().__init__()
        base = model.base_model
        self.encoder = create_encoder(base)
        passthrough = copy.copy(base)
        passthrough._modules = {"embeddings": getattr(base, "embeddings", None)}
        passthrough.forward = lambda *_, inputs_embeds, **__: (
            BaseModelOutputWithPoolingAndCrossAttentions(last_hidden_state=inputs_embeds)
        )
        setattr(model, model.base_model_prefix, passthrough)
        self.head = model

    def compute_logits(self, states: Tensor) -> Tensor:
        """Return the vocabulary logits for each of `states`."""
        logits: Tensor = self.head(inputs_embeds=states[None]).logits[0]
        return logits
