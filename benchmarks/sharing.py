"""Model tokens per edge after deduplication, and the throughput of the code around the model.

Neither depends on the model's outputs, so this uses a real tokenizer with a tiny random encoder and
no vocabulary head.
"""

import tempfile
from unittest.mock import patch

import numpy as np
import typer
from transformers import AutoTokenizer, BertConfig, BertForMaskedLM

from benchmarks.common import BERT_BASE, EdgeFile, measure_seconds
from lm4kg.cli.output import print_table
from lm4kg.loaders.edge_files import read_edges
from lm4kg.scoring.methods.masked.model import load_engine
from lm4kg.scoring.resolution import create_settings
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides

_TINY_MODEL_CONFIG = {
    "hidden_size": 2,
    "intermediate_size": 2,
    "num_attention_heads": 1,
    "num_hidden_layers": 1,
}


def main(file: EdgeFile, method: str = "association") -> None:
    """Score all edges of `file` with `method`, and print tokens per edge and edges per second."""
    edges = sorted(
        read_edges(file), key=lambda edge: hash(edge.start)
    )  # the order after a first load
    with tempfile.TemporaryDirectory() as directory:
        AutoTokenizer.from_pretrained(BERT_BASE).save_pretrained(directory)
        BertForMaskedLM(BertConfig.from_dict(_TINY_MODEL_CONFIG)).save_pretrained(directory)
        hardware = DeviceConfig("cpu", "float32")
        scorer = Scorer(create_settings(ScorerOverrides(method, directory), hardware), hardware)
    engine = load_engine(directory, None, hardware)
    engine.token_budget = 32768
    with patch.object(engine, "_predict_tokens", lambda _, state, __: np.zeros(len(state))):
        elapsed = measure_seconds(lambda: sum(1 for _ in scorer.iter_scored_batches(edges)))
    tokens = engine.encoded_token_count / len(edges)
    print_table([{"method": method, "tokens per edge": tokens, "edges/s": len(edges) / elapsed}])


if __name__ == "__main__":
    typer.run(main)
