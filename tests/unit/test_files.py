import bz2
import gzip

import pytest
from support.inputs import make_dump_line

from lm4kg.core.errors import InputError
from lm4kg.core.files import open_atomic_text
from lm4kg.core.terms import get_term, make_concept_uri, normalize_relation
from lm4kg.loaders.datasets.judgments import read_associations, read_labelled_triples
from lm4kg.loaders.datasets.templates import read_templates
from lm4kg.loaders.edge_files import read_edges

EXPECTED_EDGES = [
    ("IsA", "/c/en/dog", "/c/en/pet", 2.5),
    ("UsedFor", "/c/en/ice_cream", "/c/en/fun", 1.0),
]


def read_rows(path):
    return [edge[:4] for edge in read_edges(path)]


@pytest.mark.parametrize(
    "text",
    [
        "relation,start,end,weight\nIsA,dog,pet,2.5\nUsedFor,ice cream,fun,1\n",
        "IsA,dog,pet,2.5\nUsedFor,ice cream,fun",
        "\ufeffRelation;Start;End;Weight\r\nis a;Dog;pet;2,5\r\nUSED_FOR;ice-cream;fun;\r\n",
        "END\tweight\tStart\trelation\npet\t2.5\tdog\t/r/IsA\nfun\t1\t/c/en/ice_cream\tused for\n",
        'Edges,,,\n\nrelation,start,end,weight\n"IsA", dog ,pet,"2,5"\n,,,\nUsedFor,ice_cream,fun',
        "Edges\nIsA,dog,pet,2.5\n\n# a remark\nUsedFor,ice cream,fun,1\n",
        "# a remark\n" * 12 + "relation,start,end,weight\nIsA,dog,pet,2.5\nUsedFor,ice cream,fun",
        "sep=;\rdog;IsA;pet;2.5\rice cream;UsedFor;fun;1\r",
        "id,subject,predicate,object,score\n1,dog,IsA,pet,2.5\n2,ice cream,UsedFor,fun,1\n",
    ],
)
def test_table_variants_give_the_same_edges(write_file, text):
    assert read_rows(write_file(text)) == EXPECTED_EDGES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("IsA;dog;pet;1,234\n", "line 1: '1,234' is ambiguous"),
        ("IsA,dog,pet,1\nIsA,cat,pet,heavy\n", "line 2: 'heavy' is not a plain number"),
        ("IsA,dog,pet,nan\n", "not a plain number"),
        ("IsA,dog,pet\nIsA,cat\n", "line 2: no end"),
        ("relation,start,end,end\nIsA,dog,pet,cat\n", "two columns for end"),
        ("IsA,dog,pet,2,5\n", "more cells"),
        ("relation,start,finish\nIsA,dog,pet\n", "no column named end"),
        ('IsA,dog,pet\nIsA,"cat,pet\nIsA,cow,pet\n', "line 3"),
        ("IsA,café,shop\n".encode("cp1252"), "not UTF-8"),
        ("IsA,dog,pet\n".encode("utf-16"), "not UTF-8"),
        (
            make_dump_line("IsA", "/c/en/a", "/c/en/b") + "/a/[x]\t/r/IsA\n",
            "line 2: 2 tab-separated",
        ),
        (make_dump_line("IsA", "/c/en/a", "b"), "'b' is not a concept URI"),
        (make_dump_line("IsA", "/c/en/a", "/c/en/b", weight="x"), "weight 'x' is not a number"),
    ],
)
def test_malformed_file_error_names_the_cause(write_file, content, message):
    with pytest.raises(InputError, match=message) as error_info:
        read_rows(write_file(content))
    assert "edges.csv" in str(error_info.value)


@pytest.mark.parametrize(
    ("name", "compress"),
    [("d.csv", bytes), ("d.csv.gz", gzip.compress), ("d.csv.bz2", bz2.compress)],
)
def test_dump_row_keeps_all_fields(write_file, name, compress):
    line = make_dump_line("IsA", "/c/en/1,000/n", "/c/en/o'clock_a.m", surfaceText='"a", \\ [[b]]')
    [edge] = read_edges(write_file(compress(line.encode()), name))
    assert edge[:4] == ("IsA", "/c/en/1,000/n", "/c/en/o'clock_a.m", 1.0)
    assert edge.provenance == r'{"surfaceText":"\"a\", \\ [[b]]"}'


def test_association_file_is_parsed(write_file):
    [edge] = read_edges(write_file("/c/en/dog\t/c/en/pet\t2.5\t/d/verbosity\t/r/IsA\n"))
    assert edge[:5] == (*EXPECTED_EDGES[0], '{"dataset":"/d/verbosity"}')


def test_truncated_gzip_error_names_file_and_line(write_file):
    lines = "".join(make_dump_line("IsA", f"/c/en/a{n}", "/c/en/b") for n in range(5000))
    compressed = gzip.compress(lines.encode())
    with pytest.raises(InputError, match=r"cut\.csv\.gz, line \d+: the file is truncated"):
        read_rows(write_file(compressed[: len(compressed) // 2], "cut.csv.gz"))


@pytest.mark.parametrize("term", ["nan", "null", "007", "c++", "c#", "ac/dc", "=1+1", "vitamin a"])
def test_terms_round_trip_as_text(term):
    assert get_term(make_concept_uri(term)) == term


def test_unknown_relation_spellings_are_normalized():
    assert set(map(normalize_relation, ["lives in", "LIVES_IN", "LivesIn", "/r/LivesIn"])) == {
        "LivesIn"
    }
    assert normalize_relation("/r/dbpedia/knownFor") == "dbpedia/knownFor"


def test_judgment_files_are_parsed(write_file):
    triples = read_labelled_triples(write_file("IsA\tdog\tpet\t1\nIsA\tdog\tcar\t0\n"))
    assert [(edge.end, label) for edge, label in triples] == [
        ("/c/en/pet", True),
        ("/c/en/car", False),
    ]
    assert read_associations(write_file("cue;target;strength\nDOG;CAT;0,5\n")) == {
        "dog": {"cat": 0.5}
    }


def test_templates_in_the_wrong_column_are_rejected(write_file):
    with pytest.raises(InputError, match="put the relation first"):
        read_templates(write_file("a {start} is a {end}\tIsA\n"))


@pytest.mark.parametrize("name", ["missing/out.csv", "."])
def test_unwritable_output_path_is_rejected(tmp_path, name):
    with pytest.raises(InputError, match="cannot write"), open_atomic_text(tmp_path / name):
        pass


def test_interrupted_write_keeps_the_old_file(write_file):
    path = write_file("old")
    with pytest.raises(KeyboardInterrupt), open_atomic_text(path) as file:
        file.write("new")
        raise KeyboardInterrupt
    assert [(entry, entry.read_text()) for entry in path.parent.iterdir()] == [(path, "old")]


def test_error_names_a_line_number_above_two_million(write_file):
    path = write_file(
        make_dump_line("IsA", "/c/en/a", "/c/en/b") + "\n" * 1_999_999 + "/a/[broken\n"
    )
    with pytest.raises(InputError, match=r"edges\.csv, line 2000001"):
        list(read_edges(path))


def test_overlong_line_is_rejected(write_file):
    with pytest.raises(InputError, match="line 1: longer than 10,000,000 characters"):
        list(read_edges(write_file("x" * 10_000_001)))
