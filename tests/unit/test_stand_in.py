import gzip
import json
from collections import Counter

import pytest
from support.inputs import make_dump_line

from benchmarks.stand_in.__main__ import main
from lm4kg.loaders.edge_files import SAMPLE, read_edges


@pytest.fixture
def source_directory(write_file, tmp_path):
    """A directory with the sample's edges under the names of the real data files."""
    details = {"dataset": "/d/test", "license": "none", "sources": []}
    edges = list(read_edges(SAMPLE))
    english = "".join(make_dump_line(*edge[:3]) for edge in edges * 40)
    others = "".join(
        make_dump_line(e.relation, f"/c/{code}/{e.start[6:]}/n", e.end, **details)
        for code in ("fr", "de", "cy")
        for e in edges
    )
    surface = {"surfaceText": '[[a pen]] is "for" [[writing]]'}
    official = make_dump_line("UsedFor", "/c/en/pen", "/c/en/writing", **details, **surface)
    write_file(gzip.compress(english.encode()), "english-604k.csv.gz")
    write_file(gzip.compress(others.encode()), "multilingual-29k.csv.gz")
    write_file(official, "official-sample.csv")
    return tmp_path


def test_synthetic_dump_is_sorted_deterministic_and_marked(source_directory):
    first, second, english = (
        source_directory / f"{name}.csv.gz" for name in ("first", "again", "english")
    )
    main(source_directory, first, rows=20_000)
    main(source_directory, second, rows=20_000)
    main(source_directory, english, rows=5000, english=True)
    assert first.read_bytes() == second.read_bytes()
    rows = [line.split(b"\t") for line in gzip.decompress(first.read_bytes()).splitlines()]
    assert [row[0] for row in rows] == sorted({row[0] for row in rows})
    assert all(json.loads(row[4])["standIn"] for row in rows)
    relations = Counter(edge.relation for edge in read_edges(first))
    assert relations.total() == pytest.approx(20_000, rel=0.03)
    assert relations["ExternalURL"] == pytest.approx(5660, rel=0.01)
    assert {uri[:6] for edge in read_edges(english) for uri in edge[1:3]} == {"/c/en/"}
