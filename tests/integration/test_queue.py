"""The id probe, the writer lock, and the edge counts that `status` reports."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from support.edge_counts import assert_status_matches_edges
from support.graphs import BLOCKED_TRANSACTIONS, clear_graph, read_edge_properties
from support.inputs import make_edge_csv
from support.polling import wait_until

import lm4kg
from lm4kg.cypher.connection import ids
from lm4kg.cypher.ingest.offline_import import initialize_imported_graph
from lm4kg.cypher.scores.queue import Queue, read_queue_size
from lm4kg.cypher.sync import change_detection
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import DeviceConfig
from lm4kg.scoring.worker.loop import write_results
from lm4kg.scoring.worker.scorer_store import read_scorer


@pytest.fixture
def force_large_graph(monkeypatch):
    """Treat every graph as too large for an implicit full scan."""
    for module in "edge_counts", "canonicalization":
        monkeypatch.setattr(f"lm4kg.cypher.sync.{module}.SMALL_GRAPH_SIZE", 0)


def claim_and_score_lease(graph):
    queue, settings = Queue(graph.database), read_scorer(graph.database)
    lease, scorer = queue.claim_lease(1), Scorer(settings, DeviceConfig())
    batch = scorer.prepare_batch(lease.pending.edges)
    return (
        queue,
        lease,
        partial(write_results, settings, lease.pending, batch, scorer.score_batch(batch)),
    )


def test_open_commit_blocks_reweight_but_not_readers(graph, write_file, tiny_model_path):
    graph.load(write_file(make_edge_csv(750)))
    graph.score(model=tiny_model_path, limit=1)
    queue, lease, commit = claim_and_score_lease(graph)
    written, resume = threading.Event(), threading.Event()

    def commit_and_wait(tx, rows):
        counts = commit(tx, rows)
        assert not written.is_set(), "the transaction timed out and was retried"
        written.set()
        assert resume.wait(120)
        return counts

    with ThreadPoolExecutor(2) as pool:
        commit_future = pool.submit(queue.finish_lease, lease, commit_and_wait)
        assert written.wait(60)
        assert graph.status().scored == 250
        reweight = pool.submit(graph.reweight, "source")
        wait_until(lambda: graph.cypher(BLOCKED_TRANSACTIONS))
        resume.set()
        assert (commit_future.result(), reweight.result()) == ([{"scored": 250}], 500)
    assert all(
        edge["weight"] == edge["source_weight"] for edge in read_edge_properties(graph).values()
    )


def assert_probe_records_gaps(graph, write_file):
    """The offline importer leaves gaps in the ids, and no full scan follows it."""
    graph.load(write_file(make_edge_csv(100)))
    used_ids = {row["id"] for row in graph.cypher("MATCH ()-[edge]->() RETURN id(edge) AS id")}
    used_ids.remove(deleted_id := sorted(used_ids)[50])
    graph.cypher("MATCH ()-[edge]->() WHERE id(edge) = $id DELETE edge", id=deleted_id)
    graph.cypher("MATCH (batch:Lm4kgBatch) DELETE batch")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ids, "_IDS_PER_BLOCK", 4)
        initialize_imported_graph(graph.database)
        change_detection.probe_new_edges(graph.database)
    gaps = set(range(max(used_ids))) - used_ids
    assert set(graph.database.read_state().sync.open_blocks) == {id // 4 for id in gaps}


def assert_probe_finds_new_edges(graph, write_file, model_path):
    graph.load(write_file(make_edge_csv(300)))
    graph.cypher("MATCH (concept:Concept {term: 'dog1'}) DETACH DELETE concept")
    graph.score(model=model_path)
    graph.cypher(
        "UNWIND range(1, 20) AS n "
        "CREATE (:Concept {term: 'Dog' + n})-[:HasA]->(:Concept {term: 'pet' + n})"
    )
    change_detection.probe_new_edges(graph.database)
    assert read_queue_size(graph.database.read).edges == 20
    assert graph.score().scored == 20
    assert read_edge_properties(graph)["HasA", "dog2", "pet2"]["plausibility"]


def test_id_probe_records_gaps_and_finds_new_edges(second_home, write_file, tiny_model_path):
    """Uses a new server, because the ids that the shared one assigns depend on earlier tests."""
    with lm4kg.connect(home=second_home) as graph:
        assert_probe_records_gaps(graph, write_file)
        clear_graph(graph)
        assert_probe_finds_new_edges(graph, write_file, tiny_model_path)
        assert_status_matches_edges(graph)


def test_large_graph_is_counted_without_a_scan(
    graph, write_file, tiny_model_path, force_large_graph
):
    graph.load(write_file(make_edge_csv(300) + "IsA,dog,/c/fr/chien\nIsA,dog,\N{SNOWMAN}\n"))
    graph.cypher("MATCH (dog:Concept {term: 'dog'}) CREATE (dog)-[:IN]->(:Box)-[:HOLDS]->(dog)")
    graph.score(model=tiny_model_path)
    graph.load(write_file(make_edge_csv(7, start=300)))
    status = graph.status()
    assert (status.scored, status.skipped, status.failed, status.pending) == (300, 1, 1, 7)
    assert status.exact
    graph.cypher("MATCH (a:Concept {term: 'dog'}) CREATE (a)-[:HasA]->(:Concept {term: 'god'})")
    assert (graph.status().pending, graph.status().exact) == (8, False)
    graph.cypher("MATCH (a)-[old:IsA]->(b {term: 'cat0'}) DELETE old CREATE (b)-[:IsA]->(a)")
    assert graph.score().scored == 8 + 33
    assert (graph.status().scored, graph.status().exact) == (308, True)


def test_pending_edges_beyond_one_scans_limit_are_scored(
    graph, write_file, tiny_model_path, monkeypatch
):
    monkeypatch.setattr(change_detection, "_MAX_QUEUED_PER_SCAN", 100)
    monkeypatch.setattr(ids, "_IDS_PER_PROBE", 0)  # as on a store with sparse ids
    graph.load(write_file(make_edge_csv(250)))
    graph.cypher("MATCH (batch:Lm4kgBatch) DELETE batch")
    assert graph.score(model=tiny_model_path).scored == 250
