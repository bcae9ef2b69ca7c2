"""The natural language inference evaluation of word vectors."""

import json

import numpy as np
import pytest
from support.commands import invoke_cli_json
from support.inputs import make_glove_text

from lm4kg.core.errors import InputError
from lm4kg.eval.nli_inputs import NliCorpus, NliInputs
from lm4kg.loaders.datasets.benchmarks import read_nli_splits
from lm4kg.vectors.files import read_vectors

FOODS, LABELS = ["ice cream", "soup", "bread"], ["entailment", "neutral", "contradiction"]


@pytest.fixture
def snli_directory(write_file, tmp_path):
    pairs = [
        (f'"A man likes {food}.', f"He eats {food}", label)
        for food, label in zip(FOODS, LABELS, strict=True)
    ]
    fields = "sentence1", "sentence2", "gold_label"
    lines = "".join(
        json.dumps(dict(zip(fields, p, strict=True))) + "\n" for p in [*pairs, ("a", "b", "-")]
    )
    (tmp_path / "snli").mkdir()
    write_file(lines, "snli/snli_1.0_dev.jsonl")
    write_file(lines, "snli/snli_1.0_test.jsonl")
    write_file(
        "".join("\t".join(row) + "\n" for row in [fields, *pairs * 300]), "snli/snli_1.0_train.txt"
    )
    return tmp_path / "snli"


def test_different_vector_files_give_different_embedding_tables(snli_directory, write_file):
    corpus, tables = NliCorpus(read_nli_splits(snli_directory)), []
    for seed in 0, 1:  # the same file name both times, to detect caching by name
        vectors = read_vectors(
            write_file(make_glove_text(["soup", "ice_cream", "man"], seed=seed), "vectors.txt")
        )
        inputs = NliInputs.from_corpus(corpus, [vectors])
        tables.append(inputs.build_embeddings(0))
        row = tables[-1][inputs.keys.index("ice_cream")]
        input_vector = vectors.estimate_vector("ice_cream")
        assert row[:8] / np.linalg.norm(row) == pytest.approx(
            input_vector / np.linalg.norm(input_vector), abs=1e-6
        )
        assert (len(row), row[8:].any()) == (300, False)
    assert not np.array_equal(*tables)
    assert NliInputs.from_corpus(corpus, [vectors, vectors]).build_embeddings(0)[:, 8:16].any()


@pytest.mark.slow
def test_eval_nli_reports_accuracy_and_coverage(snli_directory, write_file):
    words = write_file(make_glove_text(["soup", "ice_cream", "bread", "man"]), "words.txt")
    rows = invoke_cli_json("eval", "nli", snli_directory, words, "--seeds", 2, "--frozen")
    assert rows[str(words)] == pytest.approx(
        {"accuracy": 1, "spread": 0, "dev": 1, "tokens": 3 / 9, "words": 4 / 10, "phrases": 1}
    )
    assert rows["random"]["tokens"] == 0
    with pytest.raises(InputError, match="no word of the sentences"):
        invoke_cli_json(
            "eval", "nli", snli_directory, write_file(make_glove_text(["/m/01", "."]), "ids.txt")
        )
