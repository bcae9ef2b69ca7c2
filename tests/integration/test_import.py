"""Large loads through the offline importer, made small by lowering its thresholds."""

import csv
import json
import shutil

import pytest
from support.inputs import make_dump_line

import lm4kg
from lm4kg.core.edges import Edge, Edges
from lm4kg.core.errors import InputError
from lm4kg.core.files import read_lines
from lm4kg.cypher.ingest import offline_import
from lm4kg.cypher.ingest.import_files import write_import_files
from lm4kg.cypher.local.java import get_memory_share
from lm4kg.cypher.local.server import LocalServer
from lm4kg.cypher.sync.change_detection import needs_full_scan
from lm4kg.loaders.edge_files import SAMPLE, read_edges
from lm4kg.workflows.sample import load_sample

USER_CHANGES = {
    "a node": "CREATE (:Person {name: 'Ann'})",
    "a concept": "CREATE (:Concept {term: 'otter'})",
    "a label": "MATCH (c:Concept {term: 'dog'}) SET c:Favourite",
    "a node property": "MATCH (c:Concept {term: 'dog'}) SET c.note = 'good'",
    "a new term": "MATCH (c:Concept {term: 'dog'}) SET c.term = 'Dog'",
    "an edge": "MATCH (c:Concept {term: 'dog'}) CREATE (c)-[:IsA]->(c)",
    "an edge property": "MATCH ({term: 'dog'})-[edge]->() SET edge.note = 'good'",
    "a weight": "MATCH ({term: 'dog'})-[edge]->() SET edge.weight = 77",
    "an index": "CREATE INDEX users_own FOR (p:Person) ON (p.name)",
}


def read_contents(graph):
    queries = (
        "MATCH (n) WHERE NOT n:Lm4kgState|Lm4kgBatch "
        "UNWIND labels(n) + '' AS label RETURN label, n",
        "MATCH (a)-[r]->(b) RETURN a, type(r), r, b",
        "SHOW INDEXES YIELD name, type, state, properties, owningConstraint",
    )
    rows = [row for query in queries for row in graph.cypher(query)]
    for edge in (row["r"] for row in rows if "r" in row):
        assert type(edge.pop("lm4kg_added_at")) is int
    return sorted(json.dumps(row, sort_keys=True, default=repr) for row in rows), graph.status()


def test_import_files_deduplicate_concepts_and_edges(tmp_path):
    terms = [f"/c/en/t{n * 7919 % 3001}" for n in range(4000)]
    edges = [Edge("IsA", terms[n], terms[-n] + "/n", n) for n in range(4000)]
    repeated = [edge._replace(source_weight=-1) for edge in edges[:500]]
    batches = [edges[:2500], repeated, edges[2500:], [edges[0]._replace(end=terms[0])]]
    edge_count = write_import_files(tmp_path, map(Edges.from_rows, batches))

    def read_rows(name):
        return list(csv.reader(read_lines(tmp_path / name), delimiter="\t"))[1:]

    uri_by_id = {row[0]: row[1] for row in read_rows("concepts.tsv")}
    assert list(uri_by_id.values()) == sorted(set(terms))
    expected = {}
    for edge in (edge for batch in batches for edge in batch):
        expected.setdefault(edge[:3], edge.source_weight)
    written = read_rows("edges.tsv.gz")
    assert edge_count == len(written) == len(expected)
    assert expected == {
        (r[2], uri_by_id[r[0]], f"{uri_by_id[r[1]]}/{r[4]}".rstrip("/")): float(r[5])
        for r in written
    }


@pytest.mark.parametrize("change", USER_CHANGES)
def test_importer_is_not_used_for_a_graph_with_user_data(graph, change):
    load_sample(graph.database)
    assert offline_import.get_import_threshold(graph.database)
    graph.cypher(USER_CHANGES[change])
    try:
        assert offline_import.get_import_threshold(graph.database) is None
    finally:
        graph.cypher("DROP INDEX users_own IF EXISTS")


def test_import_keeps_the_scored_sample(
    graph, second_home, write_file, tiny_model_path, monkeypatch, caplog
):
    sample_edges = list(read_edges(SAMPLE))[:3]
    path = write_file(
        "".join(make_dump_line(*edge[:3], weight=5.0, dataset="/d/file") for edge in sample_edges)
        + make_dump_line("Synonym", *sample_edges[0][1:3])
        + make_dump_line("IsA", "/c/en/otter", "/c/en/beast", weight=3.0)
        + make_dump_line("IsA", "/c/en/dog/n", "/c/en/newcomer")
    )

    def populate(graph):
        graph.run(model=tiny_model_path, method="perplexity")
        graph.never_offer(["cheap"])

    graph.database.drop_schema()  # other tests leave indexes on the shared server
    populate(graph)
    expected = graph.load(path)
    caplog.set_level("INFO", "lm4kg")
    with (
        lm4kg.connect(home=second_home) as importing_graph,
        lm4kg.connect(home=second_home) as client,
    ):
        populate(importing_graph)
        address, before = client.database.address, read_contents(client)
        monkeypatch.setattr(offline_import, "MIN_EDGES_TO_REPLACE", 1)
        monkeypatch.setattr("lm4kg.workflows.load.MIN_EDGES_TO_IMPORT", 1)
        with pytest.raises(InputError, match="line 30001"):
            importing_graph.load(path, write_file(path.read_text() * 5000 + "/a/[bad", "bad.csv"))
        assert read_contents(importing_graph) == before
        assert importing_graph.load(path) == expected
        assert caplog.messages.count("Building the database") == 1
        assert not needs_full_scan(importing_graph.database)
        assert LocalServer(second_home).start() == address
        assert not (second_home / "neo4j" / "staging").exists()
        assert client.status().edges == graph.status().edges
        graph.score(), client.score()
        assert read_contents(client) == read_contents(graph)


def test_interrupted_data_swap_is_completed_and_staging_is_cleared(second_home):
    server = LocalServer(second_home)
    for name in "data", "next-data", "staging/abandoned":
        (server.directory / name).mkdir(parents=True)
    (server.directory / "next-data" / "new").touch()
    for _ in "before the old data is deleted", "after":
        with server.keep_stopped():
            assert [path.name for path in (server.directory / "data").iterdir()] == ["new"]
        shutil.move(server.directory / "data", server.directory / "next-data")
        assert server.has_data
    assert not (server.directory / "staging").exists()


def test_memory_setting_is_parsed_and_validated(monkeypatch):
    monkeypatch.setenv("LM4KG_MEMORY_GB", "16")
    assert (get_memory_share(4, 16), get_memory_share(5, 2)) == ("4096m", "2048m")
    monkeypatch.setenv("LM4KG_MEMORY_GB", "16g")
    with pytest.raises(InputError, match="LM4KG_MEMORY_GB"):
        get_memory_share(4, 16)
