import pytest
from support.commands import invoke_cli_json
from support.inputs import make_glove_text

from lm4kg.core.errors import InputError
from lm4kg.loaders.datasets.word_pairs import read_held_out_sets

WORDS = ["dog", "cat", "pet", "sun", "sky", "moon", "star", "fork", "spoon"]


def format_rated_pairs(pairs):
    return "".join(f"{first}\t{second}\t{n}\n" for n, (first, second) in enumerate(pairs))


@pytest.fixture
def pair_sets_directory(write_file, tmp_path):
    (tmp_path / "sets").mkdir()
    write_file(format_rated_pairs(("dog", word) for word in WORDS[1:]), "sets/mine.txt")
    write_file(format_rated_pairs((word, "dog") for word in WORDS[1:5]), "sets/other-dev.txt")
    return tmp_path / "sets"


def test_dev_pairs_are_excluded_in_either_order(pair_sets_directory, write_file):
    assert [pair.word2 for pair in read_held_out_sets(pair_sets_directory)["mine"]] == WORDS[5:]
    write_file(format_rated_pairs((word, "dog") for word in WORDS[1:6]), "sets/other-dev.txt")
    with pytest.raises(InputError, match="mine has 3 pairs outside the dev files"):
        read_held_out_sets(pair_sets_directory)


def test_recipe_comparison_needs_no_language_model(
    graph, pair_sets_directory, write_file, tmp_path
):
    graph.load(write_file("".join(f"RelatedTo,{a},{b}\n" for a in WORDS[:4] for b in WORDS[3:])))
    rows = invoke_cli_json(
        *(
            "eval",
            "paper",
            write_file(make_glove_text(WORDS), "words.txt"),
            "--data",
            pair_sets_directory,
            "--held-out",
        ),
        *("--only", "recipes", "--encoder", "none", "--report", tmp_path / "report.html"),
    )
    assert {"no retrofitting", "tuned, no edges", "tuned, current"} < {*rows}
    assert not {"mod", "trained"} & {*rows}
    # Nothing is scored, so the current weights are the source's.
    assert (rows["tuned, current"]["from_weights"], rows["tuned, source"]["from_weights"]) == (
        0,
        None,
    )
