"""Deterministic property-based tests, and fuzzing of the file parsers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.inputs import make_dump_line
from support.strategies import EDGES, make_settings

import lm4kg
from lm4kg.core.errors import InputError
from lm4kg.expansion.words import split_words
from lm4kg.loaders.datasets import benchmarks, judgments
from lm4kg.loaders.datasets.templates import read_templates
from lm4kg.loaders.datasets.word_pairs import read_pairs
from lm4kg.loaders.edge_files import ReadOptions, read_edges
from lm4kg.scoring.schemes import Scheme
from lm4kg.vectors.files import read_vectors
from lm4kg.vectors.table import normalize_key


@make_settings(200)
@given(
    name=st.sampled_from(["association", "mod", "light"]),
    qualities=st.lists(st.floats(1e-12, 1), min_size=2),
    median=st.floats(0.01, 10),
    span=st.floats(1.01, 1000),
    border=st.floats(1.1, 1e5),
)
def test_weights_are_monotone_and_in_range(name, qualities, median, span, border):
    quality = np.sort(qualities)
    scores = {
        "perplexity": 1 / quality,
        "strength_from_start": quality,
        "strength_from_end": quality,
    }
    scheme = Scheme(name, median, median * span, border=border).calibrate_range(1 / quality[::2])
    weights = scheme.compute_weights(scores)
    assert (np.diff(weights) >= -1e-9).all()
    assert 0 <= weights.min() <= weights.max() <= scheme.maximum * (1 + 1e-9)


@pytest.mark.parametrize("method", ["association", "perplexity"])
@make_settings(5)
@given(rows=EDGES, split_index=st.integers(1, 19))
def test_scores_do_not_depend_on_batching(tiny_model_path, method, rows, split_index):
    def score_rows(batch):
        triples = [row[:3] for row in batch]
        return [
            r.score
            for r in lm4kg.rate(triples, model=tiny_model_path, method=method, precision="float32")
        ]

    assert score_rows(rows[:split_index]) + score_rows(rows[split_index:][::-1])[
        ::-1
    ] == pytest.approx(score_rows(rows), abs=1e-3)


SAMPLES = [
    (read_edges, 'relation,start,end,weight\nIsA,"a, b",c,1.5\nHasA,/c/fr/x,y\n'),
    (read_edges, make_dump_line("IsA", "/c/en/a", "/c/en/b", source_weight=2, correction=0) * 2),
    (read_edges, "/c/en/a\t/c/en/b\t1\t/d/x\t/r/IsA\n" * 2),
    (read_edges, "to_word\trelation\tfrom_word\tscore\na\thasMember\tb\t1\n"),
    (read_edges, "<id_1>\t<wordnet_a\\u00e9_102084071>\trdfs:subClassOf\t<yagoB>\t\n" * 2),
    (read_edges, "a\tlivesIn\tb\t1\nc\tlivesIn\td\t2\ne\tlivesIn\tf\t3\n"),
    (read_edges, "id,node1,label,node2,node1;label,negated,lang\n1,Q1,has,b,a|c,0,fr\n"),
    (read_edges, '{"head":"a","rel":{"@id":"/r/IsA"},"tail":"b","weight":1}\n' * 2),
    (read_edges, '{"nodes":[{"id":1,"name":"a"},{"id":2}],"links":[{"source":1,"target":2}]}'),
    (read_edges, '{"columns":["head","tail"],"data":[["a","b"]]}'),
    (read_edges, '@prefix : <urn:x:> .\n:a :p :b, "c"@en, [] .\n'),
    (lambda p: list(read_edges(p, ReadOptions("start,relation,end,weight"))), "a,b,c,1\n" * 2),
    (lambda p: list(read_edges(p, ReadOptions("start=x,end=y"))), "x,y,score\na,b,1\n"),
    (read_edges, "a, b\\, c => d|0.5, e\nf, g\nh =>\nSYNONYM(1): i\n"),
    (read_edges, '<graphml><graph><node id="a"/><edge source="a" target="b"/></graph></graphml>'),
    (read_vectors, "2 2\na 1 2\nb c 3e-1 -4\n"),
    (read_vectors, "2 1\na \x00\x00\x01?\nb \x00\x00\x02?\n"),
    (read_pairs, "word1,word2,score\n" + "a,b,1\n" * 4),
    (read_templates, "IsA\ta {start} is a {end:ing}\n"),
    (judgments.read_labelled_triples, "IsA\ta\tb\t1\n"),
    (judgments.read_associations, "cue,target,strength\na,b,0.5\n"),
    (lambda p: benchmarks.read_link_splits(p.parent), "a\tr\tb\n"),
    (
        lambda p: benchmarks.read_nli_splits(p.parent),
        '{"premise":"a","hypothesis":"b","label":1}\n',
    ),
    (lambda p: benchmarks.read_nli_splits(p.parent), "premise\thypothesis\tlabel\na\tb\tneutral\n"),
]
INSERTED_BYTES = st.binary(max_size=3) | st.sampled_from(
    [*(bytes([byte]) for byte in b'\t\n\r ",;{}[]/<>\\\x000'), b"nan", b"1e999", b"9" * 30, b"null"]
)


@pytest.mark.parametrize(("read_file", "sample"), SAMPLES)
@make_settings(250)
@given(
    edits=st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 6), INSERTED_BYTES), min_size=1, max_size=4
    )
)
@pytest.mark.slow
def test_corrupted_file_is_parsed_or_rejected_with_its_path(write_file, read_file, sample, edits):
    content = sample.encode()
    for fraction, removed_count, inserted in edits:
        offset = int(fraction * len(content))
        content = content[:offset] + inserted + content[offset + removed_count :]
    path = write_file(content, "train-dev-test.txt")
    try:
        result = read_file(path)
        len(list(result) if read_file is read_edges else result)
    except InputError as error:
        assert str(path.parent) in str(error)


@make_settings(300)
@given(st.text(min_size=1))
def test_any_text_gives_a_key_and_words_without_spaces(text):
    assert normalize_key(text).split() == [normalize_key(text)]
    assert all(word and " " not in word for word in split_words(text))
