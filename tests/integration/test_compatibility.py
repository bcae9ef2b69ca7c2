"""The main commands give the same results on every kind of server that lm4kg supports."""

import re
from contextlib import contextmanager
from pathlib import Path

import neo4j
import pytest
from support.graphs import clear_graph, read_edge_properties
from support.inputs import make_edge_csv, make_glove_text
from support.local_server import append_neo4j_settings

import lm4kg
from lm4kg.cypher.connection import ids
from lm4kg.cypher.local import java, server
from lm4kg.cypher.local.server import LocalServer
from lm4kg.cypher.retrieval.builtin_queries import load_builtin_queries, render_builtin_query
from lm4kg.cypher.retrieval.subgraph import read_subgraph
from lm4kg.cypher.sync.edge_counts import count_edges_by_scan

pytestmark = pytest.mark.slow

LTS_VERSION = "5.26.30"
LTS_JAR_LIST = Path(__file__).parents[1] / "data" / "formats" / f"neo4j-{LTS_VERSION}-jars.sha256"
EDGE_COUNT = 120


def run_main_commands(graph, model, directory):
    """Load, score, edit, query and export an empty `graph`, and return the results."""
    edge_file, vector_file = directory / "edges.csv", directory / "vectors.txt"
    edge_file.write_text(make_edge_csv(EDGE_COUNT))
    vector_file.write_text(make_glove_text(["dog1", "dog2", "cat0", "cat1"]))
    assert graph.load(edge_file, edge_file).added == EDGE_COUNT
    assert graph.load(edge_file).added == 0
    assert graph.score(model=model, precision="float32").scored == EDGE_COUNT

    graph.cypher(
        "MATCH (dog:Concept {term: 'dog1'}) "
        "CREATE (dog)-[:HasA]->(:Concept {term: 'god'}), (dog)-[:IsA]->(:Concept {term: 'Cat0'})"
    )
    assert graph.status().pending == 2
    graph.cypher("MATCH (:Concept {term: 'dog1'})-[old]->(:Concept {term: 'cat1'}) DELETE old")
    assert graph.score(precision="float32").scored == 2
    assert graph.reject("dog2", "cat0") == 1
    assert graph.reweight("association") == EDGE_COUNT + 1
    status = graph.status()
    assert (status.scored, status.pending, status.exact) == (EDGE_COUNT + 1, 0, True)
    assert count_edges_by_scan(graph.database, graph.database.read_state()).scored == status.scored

    assert len(read_subgraph(graph.database, languages=["en"]).start) == EDGE_COUNT
    assert graph.export_triples(directory / "triples") == EDGE_COUNT
    assert graph.export(directory / "export.csv") == EDGE_COUNT + 1
    graph.retrofit(vector_file, out=directory / "retrofitted.txt", encoder=None, store=True)
    exported = (directory / "export.csv").read_text().splitlines()
    return {
        "weights": {
            key: round(edge["weight"], 3) for key, edge in read_edge_properties(graph).items()
        },
        "exported": sorted(line.partition("\t")[0] for line in exported),
        "strongest": [neighbour.term for neighbour in graph.strongest("cat0")],
        "paths": [path.terms for path in graph.paths("dog3", "dog4")],
        "subgraph": graph.subgraph("dog3", "dog4", nodes=5).terms,
        "nearest": graph.cypher("nearest", term="dog3", limit=1)[0]["cosine"] > 0.5,
    }


def search_attached_graph(graph):
    """Find a user's node through the full-text index of an attached `graph`."""
    graph.cypher("MATCH (n) DETACH DELETE n")
    graph.cypher("CREATE (:Entity {name: 'Tim Cook'})-[:WORKS_AT]->(:Entity {name: 'Apple'})")
    graph.attach(label="Entity", name="name", weight="relevance")
    try:
        assert [neighbour.term for neighbour in graph.strongest("tim cook")] == ["Apple"]
    finally:
        graph.detach()


@pytest.fixture(scope="module")
def expected_results(tiny_model_path, tmp_path_factory):
    with lm4kg.connect() as graph:
        clear_graph(graph)
        return run_main_commands(graph, tiny_model_path, tmp_path_factory.mktemp("expected"))


@contextmanager
def rewrite_queries(rewrite):
    """Pass the text of every query through `rewrite` on its way to the server."""

    def wrap_run(run):
        def run_rewritten(runner, query, *arguments, **options):
            return run(runner, rewrite(getattr(query, "text", query)), *arguments, **options)

        return run_rewritten

    with pytest.MonkeyPatch.context() as patch:
        for runner in neo4j.Session, neo4j.ManagedTransaction:
            patch.setattr(runner, "run", wrap_run(runner.run))
        yield


def simulate_block_format(query):
    """Make all ids sparse, unordered and about 2^60, and report the store's format as block."""
    if query.startswith("SHOW DATABASES"):
        return "RETURN 'block-block-1.1' AS store"
    return re.sub(r"\bid\((\w+)\)", rf"({2**60} + id(\1) * 48271 % {2**31 - 1} * {2**24})", query)


def test_sparse_ids_and_cypher_25_give_the_same_results(
    expected_results, graph, tiny_model_path, tmp_path, monkeypatch
):
    for module in "edge_counts", "canonicalization":
        monkeypatch.setattr(f"lm4kg.cypher.sync.{module}.SMALL_GRAPH_SIZE", 0)
    graph.cypher("ALTER DATABASE neo4j SET DEFAULT LANGUAGE CYPHER 25")
    try:
        with rewrite_queries(simulate_block_format), lm4kg.connect() as sparse_graph:
            assert sparse_graph.cypher("LET version = 25 RETURN version") == [{"version": 25}]
            assert not sparse_graph.database.has_dense_ids
            assert run_main_commands(sparse_graph, tiny_model_path, tmp_path) == expected_results
            pages = list(ids.iter_id_pages(sparse_graph.database, "edge", 50))
            assert [len(page) for page in pages] == [50, 50, EDGE_COUNT + 1 - 100]
            assert min(map(min, pages)) >= 2**60
            state = sparse_graph.database.read_state()
            assert (state.sync.next_id, state.sync.open_blocks) == (0, ())
        search_attached_graph(graph)
    finally:
        graph.cypher("ALTER DATABASE neo4j SET DEFAULT LANGUAGE CYPHER 5")


def test_local_server_has_dense_ids_and_uses_no_deprecated_search(graph):
    assert graph.database.has_dense_ids
    for name in load_builtin_queries():
        assert graph.database.render_query(
            load_builtin_queries()[name].template
        ) == render_builtin_query(None, name)
    assert "queryNodes" not in render_builtin_query(None, "nearest")


def start_lts_server(home):
    """Start the LTS release on `home`, which then looks as lm4kg 0.3 left it."""
    classpath = java.download_jars(LTS_VERSION, LTS_JAR_LIST.read_text())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(java, "download_jars", lambda *_: classpath)
        patch.setattr(server, "_MAIN_CLASS", "org.neo4j.server.CommunityEntryPoint")
        append_neo4j_settings(patch, "server.config.strict_validation.enabled=false\n")
        return LocalServer(home).start()


def test_lts_server_gives_the_same_results_and_its_home_upgrades(
    expected_results, second_home, tiny_model_path, tmp_path
):
    version_query = "CALL dbms.components() YIELD versions RETURN versions[0] AS version LIMIT 1"
    address = start_lts_server(second_home)
    with lm4kg.connect(address.uri, password=address.password) as graph:
        assert graph.cypher(version_query) == [{"version": LTS_VERSION}]
        search_attached_graph(graph)
        graph.cypher("MATCH (n) DETACH DELETE n")
        assert run_main_commands(graph, tiny_model_path, tmp_path) == expected_results
        before = (
            read_edge_properties(graph),
            graph.cypher("nearest", term="dog3", limit=1)[0]["cosine"],
        )

    process = LocalServer(second_home).find_process()
    process.kill()  # the newer server must also recover the older one's transaction log
    process.wait()
    with lm4kg.connect(home=second_home) as graph:
        assert graph.cypher(version_query) == [{"version": java.NEO4J_VERSION}]
        assert read_edge_properties(graph) == before[0]
        assert graph.cypher("nearest", term="dog3", limit=1)[0]["cosine"] == pytest.approx(
            before[1]
        )
        assert graph.pin("dog3", "cat0") == 1


def test_id_set_holds_any_64_bit_ids():
    id_set, members = ids.IdSet(), [2**60 + n * 2**40 for n in range(1000)]
    assert not id_set.contains(members).any()
    for first in range(0, len(members), 7):
        id_set.update(members[first : first + 7][::-1])
    id_set.update([])
    assert id_set.contains(members).all()
    assert not id_set.contains([0, 2**62, *(member + 1 for member in members)]).any()
