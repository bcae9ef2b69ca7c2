"""Files of text pairs, as `paths` and `subgraph` read them."""

import pytest

from lm4kg.core.errors import InputError
from lm4kg.loaders.datasets.text_pairs import read_text_pairs


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", "Where, then?\there\nWhere, then?\tthere\n"),
        ("a.csv", 'id;Answer;Question\n1;here;Where, then?\n2;there;"Where, then?"\n'),
        ("a.jsonl", '{"start": "Where, then?", "end": "here"}\n["Where, then?", "there"]\n'),
        ("a.json", '[{"question": "Where, then?", "choices": {"text": ["here", "there"]}}]'),
        (
            "a.jsonl",
            '{"question": {"stem": "Where, then?", "choices": [{"text": "here"}, {"text": "there"}]}}',  # noqa: E501
        ),
    ],
)
def test_pair_files_are_parsed(write_file, name, content):
    expected = [("Where, then?", "here"), ("Where, then?", "there")]
    assert read_text_pairs(write_file(content, name)) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "dog,cat\nWhere, then?,here\n", "line 2: more cells"),
        ("a.csv", "start,end\n", "has no pairs"),
        ("a.jsonl", '["a", "b"]\n{"start": "a", "end": null}\n', "record 2: no pair"),
    ],
)
def test_malformed_pair_files_are_rejected(write_file, name, content, message):
    with pytest.raises(InputError, match=message):
        read_text_pairs(write_file(content, name))
