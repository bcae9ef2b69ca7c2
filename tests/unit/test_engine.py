import json
import math
from functools import lru_cache
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file
from scipy.stats import spearmanr
from support.models import BERT, save_tiny_model

import lm4kg
from lm4kg.core.errors import ModelError
from lm4kg.loaders.edge_files import SAMPLE
from lm4kg.scoring.encoders.engine import MaskedLmEngine
from lm4kg.scoring.methods.perplexity.model import compute_perplexity

SENTENCES = ["a dog is a pet.", "a word is related to a language", "zebra has a cat, or god.", "a"]


@lru_cache(maxsize=1)
def load_reference_model(name):
    model = transformers.AutoModelForMaskedLM.from_pretrained(name).eval()
    return model, transformers.AutoTokenizer.from_pretrained(name)


def compute_reference_perplexity(name, text, masking="word"):
    """Compute the pseudo-perplexity of `text` one mask at a time, using transformers alone."""
    model, tokenizer = load_reference_model(name)
    encoded = tokenizer(text, return_tensors="pt")
    units = {}
    for position, word in enumerate(encoded.word_ids()):
        if word is not None:
            units.setdefault(word if masking == "word" else position, []).append(position)
    loss = 0.0
    for positions in units.values():
        ids = encoded.input_ids.clone()
        ids[0, positions] = tokenizer.mask_token_id
        with torch.no_grad():
            predicted = model(ids).logits[0].log_softmax(-1)
        loss -= predicted[positions, encoded.input_ids[0, positions]].sum().item()
    return math.exp(loss / len(units))


def score_texts(engine, texts, masking="word"):
    return compute_perplexity(engine, engine.tokenize_texts(texts), masking)


@pytest.mark.slow
def test_bert_matches_published_values_and_the_reference_loop():
    expected = {
        "a word is related to a language": 61.161,
        "a word is related to a language.": 7.441,
        "a word is related to a god.": 11.943,
        "anthrax is a disease.": 726.558,
    }
    rare_word_sentence = "a xylophonist can't play o'clock-work."
    expected[rare_word_sentence] = compute_reference_perplexity(BERT, rare_word_sentence)
    actual = score_texts(MaskedLmEngine(BERT, precision="float32"), list(expected))
    assert actual == pytest.approx(list(expected.values()), rel=1e-3)


@pytest.mark.parametrize("masking", ["word", "piece"])
@pytest.mark.parametrize(
    "architecture",
    ["bert", "roberta", "distilbert", "albert", "electra", "modernbert", "deberta-v2"],
)
def test_each_architecture_matches_the_reference_loop(
    tiny_model_path, tmp_path, architecture, masking
):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_model_path)
    tokenizer.save_pretrained(tmp_path)
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        initializer_range=0.2,
        pad_token_id=0,
    )
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(tmp_path)
    expected = [compute_reference_perplexity(tmp_path, text, masking) for text in SENTENCES]
    actual = score_texts(MaskedLmEngine(str(tmp_path), precision="float32"), SENTENCES, masking)
    assert actual == pytest.approx(expected, rel=1e-3)
    [rating] = lm4kg.rate([("IsA", "dog", "pet")], model=str(tmp_path))
    assert 0 < rating.score < 1


@pytest.mark.parametrize("precision", ["int8", "bfloat16"])
@pytest.mark.slow
def test_reduced_precision_preserves_the_ranking(precision):
    if precision == "int8" and not torch.cpu._is_vnni_supported():
        pytest.skip("int8 needs a processor with VNNI")
    options = {"method": "association", "model": BERT, "device": "cpu"}
    exact, fast = (
        [r.score for r in lm4kg.rate(SAMPLE, precision=name, **options)]
        for name in ("float32", precision)
    )
    assert exact != fast
    assert spearmanr(exact, fast).statistic > 0.995


@pytest.mark.slow
def test_association_scores_match_format_1():
    """A stored graph keeps its scorer, so these scores must never change."""
    triples = [
        ("IsA", "dog", "animal"),
        ("RelatedTo", "word", "god"),
        ("NotCapableOf", "bird", "fly"),
    ]
    ratings = lm4kg.rate(triples, method="association", model=BERT, precision="float32")
    format_1_scores = [
        [0.97076, 0.010773, 0.011865],
        [0.6403, 0.0013284, 0.0011478],
        [0.16794, 0.0023869, 0.00093066],
    ]
    assert [list(rating.scores.values()) for rating in ratings] == [
        pytest.approx(expected, rel=1e-3) for expected in format_1_scores
    ]


def test_results_do_not_depend_on_batching(tiny_model_path):
    engine = MaskedLmEngine(tiny_model_path, precision="float32")
    batched = score_texts(engine, SENTENCES)
    engine.cache.clear()
    engine.token_budget = 1
    assert [score_texts(engine, [text])[0] for text in SENTENCES] == pytest.approx(
        batched, rel=1e-4
    )


def test_duplicate_rows_run_once_within_and_across_batches(tiny_model_path):
    engine = MaskedLmEngine(tiny_model_path)
    first = score_texts(engine, ["a dog", "a cat", "a dog"])
    assert engine.encoded_token_count == 3 * 4  # "a [MASK]", "[MASK] dog", "[MASK] cat"
    assert score_texts(engine, ["a cat"]) == pytest.approx(first[1], rel=0.02)
    assert engine.encoded_token_count == 3 * 4


def test_out_of_memory_reduces_the_micro_batch_size(tiny_model_path):
    engine = MaskedLmEngine(tiny_model_path, precision="float32")
    expected = score_texts(engine, SENTENCES)
    engine.cache.clear()

    def exhaust_memory(_, arguments):
        if len(arguments[0].ids) > 40:
            torch.empty(1 << 60, dtype=torch.uint8)

    engine._model.encoder.register_forward_pre_hook(exhaust_memory)
    assert score_texts(engine, SENTENCES) == pytest.approx(expected, rel=1e-4)
    assert engine.token_budget < 80


def test_literal_mask_token_is_treated_as_text(tiny_model_path):
    engine = MaskedLmEngine(tiny_model_path)
    assert engine.mask_id not in engine.tokenize_texts(["a [MASK] is a dog"]).ids


def test_checkpoint_without_a_head_is_rejected(tmp_path):
    headless = save_tiny_model(tmp_path, model_class=transformers.BertModel)
    with pytest.raises(ModelError, match=f"{tmp_path.name} is not a masked language model"):
        MaskedLmEngine(headless)


@pytest.mark.parametrize("method", ["association", "perplexity"])
def test_unscorable_edges_get_a_reason_and_others_a_score(tiny_model_path, method):
    ends = ["cat " * 200, "\N{SNOWMAN}", "cat " * 100, "/c/fr/chien", "pet"]
    ratings = lm4kg.rate(
        [("IsA", "dog", end) for end in ends], model=tiny_model_path, method=method
    )
    assert [rating.reason for rating in ratings] == [
        "the sentence is longer than the model's 128 tokens",
        "the model's tokenizer cannot spell a term",
        None,
        "an end is not English",
        None,
    ]
    assert [r.score is not None and np.isfinite(r.score) for r in ratings] == [0, 0, 1, 0, 1]


def test_no_pickle_is_loaded_and_no_model_code_is_run(tmp_path):
    pickled, with_code = (Path(save_tiny_model(tmp_path / name)) for name in ("pickled", "coded"))
    torch.save(load_file(pickled / "model.safetensors"), pickled / "pytorch_model.bin")
    (pickled / "model.safetensors").unlink()
    (with_code / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForMaskedLM": "own.Model"}
    (with_code / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    for directory in pickled, with_code:
        with pytest.raises(ModelError, match="cannot load"):
            lm4kg.rate([("IsA", "dog", "pet")], model=str(directory))
    assert not (tmp_path / "ran").exists()
