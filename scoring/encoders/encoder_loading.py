"""Loading of a sentence encoder and its tokenizer."""

import json
from functools import partial
from typing import NamedTuple

from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import nn

from lm4kg.core.errors import ModelError
from lm4kg.core.hub import download_model_file
from lm4kg.scoring.encoders.base import Encoder
from lm4kg.scoring.encoders.checkpoints import DEFAULT_COMMITS, load_checkpoint, resolve_revision
from lm4kg.scoring.encoders.deberta import PackedDeberta
from lm4kg.scoring.encoders.packed import BertCheckpoint, PackedEncoder, create_encoder


class LoadedEncoder(NamedTuple):
    """An encoder with its tokenizer and configuration values."""

    network: Encoder
    tokenizer: Tokenizer
    unknown_id: int | None
    architecture: str
    hidden_size: int


def load_encoder(name: str, revision: str | None) -> LoadedEncoder:
    """Load the sentence encoder `name` at `revision`.

    The default encoders are loaded without importing transformers, which takes as long as the rest
    of a short job.
    """
    if name in DEFAULT_COMMITS:
        return _load_default_encoder(name, resolve_revision(name, revision))
    return load_with_transformers(name, revision)


def _load_default_encoder(name: str, commit: str | None) -> LoadedEncoder:
    download_file = partial(download_model_file, name, revision=commit)
    config = json.loads(download_file("config.json").read_bytes())
    weights = {
        key: nn.Parameter(values, requires_grad=False)
        for key, values in load_file(download_file("model.safetensors")).items()
    }
    tokenizer = Tokenizer.from_file(str(download_file("tokenizer.json")))
    unknown_token = json.loads(download_file("tokenizer_config.json").read_bytes())["unk_token"]
    encoder_class = PackedDeberta if config["model_type"] == "deberta-v2" else PackedEncoder
    return LoadedEncoder(
        encoder_class(BertCheckpoint(config, weights)),
        tokenizer,
        tokenizer.token_to_id(unknown_token),
        config["model_type"],
        config["hidden_size"],
    )


def load_with_transformers(name: str, revision: str | None) -> LoadedEncoder:
    """Load the sentence encoder `name` at `revision` with transformers' `AutoModel`."""
    from transformers import AutoModel

    base, tokenizer = load_checkpoint(AutoModel, "sentence encoder", name, revision)
    if not tokenizer.is_fast:
        raise ModelError(f"{name} has no tokenizer.json; choose another model")
    return LoadedEncoder(
        create_encoder(base.get_encoder() if base.config.is_encoder_decoder else base),
        tokenizer.backend_tokenizer,
        tokenizer.unk_token_id,
        base.config.model_type,
        base.config.hidden_size,
    )
