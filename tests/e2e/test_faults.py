"""Faults injected into real processes. A rerun must produce the same graph as a clean run."""

import http.server
import resource
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest
from support.commands import LM4KG_COMMAND, run_cli_json
from support.graphs import (
    BLOCKED_TRANSACTIONS,
    LEASE_HOLDERS,
    create_driver,
    hold_writer_lock,
    read_edge_properties,
    read_weights,
)
from support.inputs import make_edge_csv
from support.polling import wait_until

import lm4kg
from lm4kg.cypher.local.server import LocalServer
from lm4kg.cypher.retrieval.lookups import NeighbourQuery
from lm4kg.loaders.formats.conceptnet import fetch_dump
from lm4kg.scoring.schemes import Scheme
from lm4kg.scoring.worker.weights import query_with_scheme

TOTALS_QUERY = (
    "MATCH (:Concept)-[e]->() RETURN count(e) AS edges, round(sum(e.weight), 3) AS weight"
)


@contextmanager
def start_cli(*arguments, **options):
    command = [*LM4KG_COMMAND, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def count_edges(graph):
    return graph.cypher("MATCH ()-[edge]->() RETURN count(edge) AS count")[0]["count"]


def assert_succeeds(process):
    _, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors


@pytest.fixture
def load_pending_edges(graph, write_file, tiny_model_path):
    """Return a function that loads pending edges and returns the weights that they should get."""

    def load_pending_edges(edge_count):
        graph.load(write_file(make_edge_csv(edge_count)))
        graph.score(model=tiny_model_path, scheme="light", precision="float32")
        expected_weights = read_weights(graph)
        graph.cypher(
            "MATCH ()-[e]->() SET e.weight = -1, e.lm4kg_weight = -1 "
            "REMOVE e.perplexity, e.perplexity_scorer"
        )
        return pytest.approx(expected_weights, rel=1e-3)

    return load_pending_edges


# First in this module: it follows the restart in test_explorer.py, so Neo4j warms up only once.
def test_four_workers_survive_a_neo4j_restart(graph, load_pending_edges):
    expected_weights = load_pending_edges(6000)
    with start_cli("score", "--workers", 4, "--precision", "float32") as workers:
        wait_until(lambda: len(graph.cypher(LEASE_HOLDERS)) > 1)
        process = graph.database.local.find_process()
        process.kill()
        wait_until(lambda: not graph.database.local.find_process())
        graph.database.local.start()
        assert_succeeds(workers)
    assert read_weights(graph) == expected_weights


def test_interrupted_load_completes_on_rerun(graph, write_file):
    path, edge_count = write_file(make_edge_csv(100_000)), 0
    for fault in signal.SIGKILL, signal.SIGINT:
        with start_cli("load", path) as load:
            wait_until(lambda before=edge_count: count_edges(graph) > before)
            load.send_signal(fault)
            assert "Traceback" not in load.communicate(timeout=60)[1]
        edge_count = graph.status().edges
        assert 0 < edge_count < 100_000
    graph.load(path)
    assert graph.cypher(TOTALS_QUERY) == [{"edges": 100_000, "weight": 250_000}]


def test_concurrent_loads_succeed_after_an_orphaned_importer(second_home, write_file, monkeypatch):
    monkeypatch.setenv("LM4KG_HOME", str(second_home))
    path = write_file(make_edge_csv(60_000))
    with start_cli("load", path) as killed:
        wait_until(psutil.Process(killed.pid).children)
    with start_cli("load", path) as first_load, start_cli("load", path) as second_load:
        assert_succeeds(first_load)
        assert_succeeds(second_load)
    assert run_cli_json("cypher", TOTALS_QUERY) == [{"edges": 60_000, "weight": 150_000}]


def test_killed_reweight_completes_on_rerun(graph, write_file, tiny_model_path):
    graph.load(write_file(make_edge_csv(80_000)))
    graph.score(model=tiny_model_path, method="perplexity", limit=1)
    graph.cypher(
        "MATCH (s:Lm4kgState), ()-[e]->() "
        "SET e.perplexity = 2.0 * e.source_weight, e.perplexity_scorer = s.perplexity_scorer"
    )
    with start_cli("reweight", "--scheme", "light"):
        wait_until(lambda: graph.cypher("MATCH ()-[e {weight: 0.5}]->() RETURN e LIMIT 1"))
    assert graph.database.read_state().weighting.rewriting
    assert graph.reweight("light") == 80_000
    assert graph.cypher("MATCH ()-[e]->() WHERE e.weight <> 4 / e.perplexity RETURN e") == []


@pytest.mark.slow
def test_killed_download_resumes(tmp_path, monkeypatch):
    body, release = bytes(range(256)) * 4096, threading.Event()

    class StallingHandler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            offset = int((self.headers["Range"] or "bytes=0-")[6:-1])
            self.send_response(206 if offset else 200)
            self.send_header("Content-Length", str(len(body) - offset))
            self.end_headers()
            self.wfile.write(body[offset:] if offset else body[: len(body) // 2])
            release.wait(60)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), StallingHandler) as http_server:
        threading.Thread(target=http_server.serve_forever, daemon=True).start()
        monkeypatch.setenv(
            "LM4KG_CONCEPTNET_URL", f"http://127.0.0.1:{http_server.server_port}/dump"
        )
        monkeypatch.setenv("LM4KG_CACHE", str(tmp_path))
        with start_cli("run", "conceptnet"):
            wait_until(lambda: any(part.stat().st_size for part in tmp_path.glob("*.part")))
        assert not (tmp_path / "dump").exists()
        release.set()
        assert fetch_dump().read_bytes() == body
        http_server.shutdown()


def test_worker_paused_while_holding_the_lock_overwrites_nothing(graph, load_pending_edges):
    expected_weights = load_pending_edges(1500)
    with start_cli("score", "--precision", "float32") as paused_worker:
        wait_until(lambda: graph.cypher(LEASE_HOLDERS))
        with hold_writer_lock(graph):  # the worker gets the lock next, and cannot release it
            wait_until(lambda: graph.cypher(BLOCKED_TRANSACTIONS))
            paused_worker.send_signal(signal.SIGSTOP)
        assert graph.score(precision="float32").scored
        final_properties = read_edge_properties(graph)
        paused_worker.send_signal(signal.SIGCONT)
        assert_succeeds(paused_worker)
    assert read_edge_properties(graph) == final_properties
    assert read_weights(graph) == expected_weights


def test_worker_tolerates_deleted_edges_and_reused_ids(graph, load_pending_edges):
    expected_weights = load_pending_edges(3000)
    replace_query = (
        "MATCH (a {term: 'dog' + $n})-[old:IsA]->(b) "
        "CREATE (a)-[:IsA {weight: old.source_weight}]->(b) DELETE old"
    )
    with start_cli("score", "--precision", "float32") as worker:
        wait_until(lambda: graph.cypher(LEASE_HOLDERS))
        with create_driver(graph) as driver:
            for n in range(97):
                driver.execute_query(replace_query, n=n)
        assert_succeeds(worker)
    graph.score(precision="float32")
    assert read_weights(graph) == expected_weights


def test_full_disk_keeps_the_old_output_file(graph, write_file, tmp_path):
    graph.load(write_file(make_edge_csv(3000)))
    output_path = write_file("what was there", "out.csv")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    with start_cli("export", "graph", output_path, preexec_fn=limit_file_size) as export:
        [line] = export.communicate()[1].splitlines()
    assert (export.returncode, "run again" in line) == (1, True)
    assert (output_path.read_text(), list(tmp_path.glob(".*part"))) == ("what was there", [])


@pytest.mark.skipif(not psutil.LINUX, reason="limits another process")
def test_database_recovers_from_a_full_disk(second_home, write_file, monkeypatch):
    monkeypatch.setenv("LM4KG_HOME", str(second_home))
    run_cli_json("load", write_file(make_edge_csv(10)))
    process, path = LocalServer().find_process(), write_file(make_edge_csv(30_000))
    process.rlimit(psutil.RLIMIT_FSIZE, (1_000_000, psutil.RLIM_INFINITY))
    with start_cli("load", path) as load:
        errors = load.communicate(timeout=200)[1]
    assert (load.returncode, "Traceback" in errors) == (1, False)
    assert "disk" in errors.splitlines()[-1]
    with lm4kg.connect() as graph:
        assert graph.status().edges >= 10
        graph.load(path)
        assert graph.cypher(TOTALS_QUERY) == [{"edges": 30_000, "weight": 75_000}]


@pytest.mark.parametrize("query", ["No space left", "RETURN toInteger(['TransactionLogError'])"])
def test_errors_are_classified_by_code_not_by_message(graph, query):
    process = graph.database.local.find_process()
    with pytest.raises(lm4kg.Lm4kgError, match="Neo4j refused"):
        graph.cypher(query)
    assert process.is_running()


def test_paused_evaluation_does_not_block_writers(graph, write_file, tiny_model_path):
    graph.load(write_file(make_edge_csv(10)))
    graph.score(model=tiny_model_path)
    read_started, write_finished = threading.Event(), threading.Event()

    def read_weight(read):
        read_started.set()
        assert write_finished.wait(120)
        return NeighbourQuery(1).find_neighbours(read, "dog1")[0].weight

    with ThreadPoolExecutor(1) as pool:
        evaluation = pool.submit(
            query_with_scheme, graph.database, Scheme("source"), ["dog1"], read_weight
        )
        assert read_started.wait(60)
        assert graph.load(write_file("IsA,cat,pet\n")).added == 1
        write_finished.set()
        assert evaluation.result() == 2
    assert graph.status().scheme == "association"
