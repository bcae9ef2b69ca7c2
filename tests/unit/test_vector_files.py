import gzip
import struct

import numpy as np
import pytest
from scipy.stats import spearmanr
from support.commands import invoke_cli_json

from lm4kg.core.errors import InputError
from lm4kg.eval.similarity import compute_fisher_p
from lm4kg.loaders.datasets.word_pairs import read_pair_sets
from lm4kg.vectors.files import read_vectors, write_vectors
from lm4kg.vectors.table import Vectors, normalize_key

TEXT = "dog 1 0.5 -2\nice_cream 0 1e-3 4\nnan 3 2 1\n"
KEYS, MATRIX = ["dog", "ice_cream", "nan"], np.array([[1, 0.5, -2], [0, 1e-3, 4], [3, 2, 1]], "f")


def make_word2vec_binary(row_terminator):
    rows = (
        key.encode() + b" " + row.tobytes() + row_terminator
        for key, row in zip(KEYS, MATRIX, strict=True)
    )
    return b"3 3\n" + b"".join(rows)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", TEXT),
        ("fasttext.vec", "3 3\n" + TEXT.replace("\n", " \n")),
        ("windows.txt", "\ufeff3 3\r\n" + TEXT.replace("\n", "\r\n") + "\r\n"),
        ("uris.txt", "".join(f"/c/en/{line}\n" for line in TEXT.splitlines())),
        ("space.txt", TEXT.replace("ice_cream", "Ice cream")),
        ("tabs.tsv", TEXT.replace(" ", "\t")),
        ("pandas.tsv", ("word 0 1 2\n" + TEXT).replace(" ", "\t")),
        ("packed.txt.gz", gzip.compress(TEXT.encode())),
        ("word2vec.bin", make_word2vec_binary(b"\n")),
        ("unnamed", make_word2vec_binary(b"")),
        ("word2vec.bin.gz", gzip.compress(make_word2vec_binary(b"\n"))),
    ],
)
def test_every_format_gives_the_same_vectors(write_file, name, content):
    vectors = read_vectors(write_file(content, name))
    assert vectors.keys == KEYS
    assert np.array_equal(vectors.matrix, MATRIX)
    assert read_vectors(write_file(content, name), key_filter="nan".__eq__).keys == ["nan"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "contains no vectors"),
        ("dog\ncat\n", "contains no vectors"),
        ("0 300\n", "contains no vectors"),
        ("0.1\t0.2\t0.3\n-4.0e-01\t0.5\t0.6\n", "numbers but no words"),
        ("2 2\n17 0.1 0.2\n4 0.3 0.4\n", "numbers but no words"),
        (" 1 2\n 3 4\n", "numbers but no words"),
        (b"\x93NUMPY\x01\x00", "a NumPy file"),
        (TEXT + "cat 1 2\n", "line 4: expected 3 numbers, got 2"),
        (TEXT + "cat 0.1 0.2 0.3 0.4\n", "line 4: expected 3 numbers, got 4"),
        (TEXT + "cat 1,5 2 3\n", "line 4: expected a word and 3 numbers"),
        (TEXT + "cat 1 inf 3\n", "'cat' is not finite"),
        ("4 3\n" + TEXT, "3 vectors but its header line declares 4"),
        (make_word2vec_binary(b"\n")[:-5], "truncated"),
    ],
)
def test_malformed_file_error_names_the_cause(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read_vectors(write_file(content, "vectors.txt"))


def test_case_variants_are_merged(write_file):
    vectors = read_vectors(write_file("Polish 4 0 0\npolish 0 4 0\nPOLISH 0 0 4\n"))
    assert (vectors.keys, vectors.matrix.tolist()) == (["polish"], [[1, 2, 1]])


def test_terms_are_normalized_to_keys():
    terms = ["24 hours", "/c/en/24_hours/n", "3d", "/c/fr/chat/n", "AC/DC"]
    assert list(map(normalize_key, terms)) == ["##_hours", "##_hours", "3d", "/c/fr/chat", "ac/dc"]


TEXT_ROWS = [b"1.0 0.5 -2.0", b"0.0 0.001 4.0", b"3.0 2.0 1.0"]
BINARY_ROWS = [struct.pack("<3f", *row) for row in MATRIX]


@pytest.mark.parametrize(
    ("name", "open_file", "rows"),
    [
        ("out.txt", open, TEXT_ROWS),
        ("out.txt.gz", gzip.open, TEXT_ROWS),
        ("out.bin", open, BINARY_ROWS),
    ],
)
def test_output_matches_the_word2vec_format_byte_for_byte(tmp_path, name, open_file, rows):
    write_vectors(tmp_path / name, Vectors([*KEYS[:2], "/c/fr/été"], MATRIX))
    expected = b"3 3\ndog %s\nice_cream %s\n/c/fr/\xc3\xa9t\xc3\xa9 %s\n" % tuple(rows)
    with open_file(tmp_path / name, "rb") as file:
        assert file.read() == expected


def test_unknown_word_falls_back_to_its_longest_prefix():
    vectors = Vectors(["cart", "carp", "cat"], np.eye(3, dtype="f"))
    estimates = [vectors.estimate_vector(word).tolist() for word in ("carx", "cats", "cow")]
    assert estimates == [[0.5, 0.5, 0], [0, 0, 1], [0, 0, 0]]


PAIRS = [("sun", "moon", 4.5), ("sun", "dog", 1.0), ("cat", "dog", 3.0), ("cat", "zzz", 2.0)]


def test_similarity_sets_are_parsed_in_their_published_formats(write_file, tmp_path):
    def format_rows(row_format):
        return "".join(row_format.format(*pair) + "\n" for pair in PAIRS)

    for name, content in {
        "MEN_dataset_lemma_form_full": format_rows("{}-n {}-v {}"),
        "MEN_dataset_lemma_form.dev": format_rows("{}-n {}-v {}"),
        "rw.txt": format_rows("{}\t{}\t{}\t7\t6"),
        "MTURK-771.csv": format_rows("{},{},{}\r"),
        "combined.csv": "Word 1,Word 2,Human (mean)\n" + format_rows("{},{},{}"),
        "en.test.data.txt": format_rows("{}\t{}"),
        "en.test.gold.txt": format_rows("{2}"),
        "SimLex-999.txt": "word1\tword2\tPOS\tSimLex999\tconcQ\n" + format_rows("{}\t{}\tN\t{}\t9"),
        "SimVerb.txt": format_rows("{}\t{}\tV\t{}\tNONE"),
        "README.txt": "Nothing here.",
    }.items():
        write_file(content, name)
    names = ["MEN", "RW", "MTurk", "WS353", "SemEval", "SimLex", "SimVerb"]
    assert list(read_pair_sets(tmp_path).items()) == [(name, PAIRS) for name in names]
    assert list(read_pair_sets(tmp_path, dev=True)) == ["MEN"]


def test_eval_similarity_reports_correlation_and_gain(write_file, tmp_path):
    (tmp_path / "sets").mkdir()
    write_file("".join("{},{},{}\n".format(*pair) for pair in PAIRS), "sets/own.csv")
    good = write_file("sun 1 0\nmoon 1 0.1\ndog 0.1 1\ncat 0.5 1\n", "good.txt")
    bad = write_file("sun 1 0\nmoon -1 0\ndog 1 0\ncat 0.1 1\n", "bad.txt")
    result = invoke_cli_json(
        "eval", "similarity", good, "--data", tmp_path / "sets", "--against", bad
    )
    expected = spearmanr([0.99, 0.1, 0.93, 0], [pair[2] for pair in PAIRS]).statistic
    assert result["mean"] == result["own"] == pytest.approx(expected)
    assert result["coverage"] == {"own": 0.75}
    gain = result["against"]["own"]
    assert gain["low"] <= gain["gain"] == pytest.approx(expected + 0.8)


def test_fisher_z_test_gives_the_expected_p_values():
    assert compute_fisher_p(0.881, 0.872, 3000) == pytest.approx(0.132, abs=0.005)
    assert compute_fisher_p(0.5, 0.5, 100) == 1
