"""The default encoders load without transformers, and must match its output."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from transformers import AutoModel

from lm4kg.scoring.encoders.checkpoints import DEFAULT_COMMITS
from lm4kg.scoring.encoders.encoder_loading import load_encoder, load_with_transformers
from lm4kg.scoring.encoders.sentence_encoder import CALIBRATION_TERMS
from lm4kg.scoring.encoders.tokens import TokenBatch, configure_tokenizer
from lm4kg.scoring.methods.trained import get_weights_path
from lm4kg.scoring.methods.trained.config import ModelConfig

pytestmark = pytest.mark.slow

TEXTS = [
    *CALIBRATION_TERMS,
    "Café  AU lait",
    "[MASK] <mask> <s>",
    "c++, 1.5\t\x07",
    "🐕",
    "x" * 120,
    "",
]


@pytest.mark.parametrize("encoder", ["term", "statement"])
def test_default_encoder_matches_transformers_tokens_and_states(encoder):
    config = vars(ModelConfig.read(get_weights_path(None)))
    name, revision = config[f"{encoder}_encoder"], config[f"{encoder}_revision"]
    assert revision == DEFAULT_COMMITS[name]
    direct, via_transformers = load_encoder(name, revision), load_with_transformers(name, revision)
    assert direct[2:] == via_transformers[2:]
    tokenizers = (
        configure_tokenizer(direct.tokenizer),
        configure_tokenizer(via_transformers.tokenizer),
    )
    actual, expected = (TokenBatch.tokenize_texts(TEXTS, tokenizer) for tokenizer in tokenizers)
    assert np.array_equal(actual.ids, expected.ids)
    assert (
        len({json.dumps(json.loads(tokenizer.to_str())["normalizer"]) for tokenizer in tokenizers})
        == 1
    )

    rows = TokenBatch.tokenize_texts(["a small wild fox"], direct.tokenizer)
    with torch.inference_mode():
        states = direct.network(rows, np.arange(len(rows.ids)))
        reference = AutoModel.from_pretrained(name, revision=revision)(torch.tensor(rows.ids)[None])
    torch.testing.assert_close(states, reference[0][0], atol=1e-4, rtol=0)


def test_default_scorer_does_not_import_transformers():
    program = (
        "import sys, lm4kg; lm4kg.rate([('IsA', 'dog', 'animal')]); "
        "sys.exit('transformers' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
