import signal
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from support.commands import LM4KG_COMMAND, invoke_cli_json
from support.graphs import (
    BLOCKED_TRANSACTIONS,
    LEASE_HOLDERS,
    hold_writer_lock,
    read_edge_properties,
    read_weights,
)
from support.inputs import make_dump_line, make_edge_csv
from support.models import save_tiny_model
from support.polling import wait_until

from lm4kg.core.errors import InputError, ModelError
from lm4kg.cypher.scores.queue import Queue
from lm4kg.eval.perplexity_cache import compute_cache_key
from lm4kg.scoring.methods import METHODS as METHODS_BY_NAME
from lm4kg.scoring.methods.association import heads
from lm4kg.scoring.methods.protocol import PreparedEdges
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import DeviceConfig, ScorerSettings
from lm4kg.scoring.worker.job import Job
from lm4kg.scoring.worker.loop import write_results
from lm4kg.scoring.worker.scorer_store import read_scorer

FOR_EACH_METHOD = pytest.mark.parametrize("method", ["association", "perplexity"])


@FOR_EACH_METHOD
def test_only_new_edges_are_scored_and_old_weights_are_unchanged(
    graph, write_file, tiny_model_path, method
):
    graph.load(write_file(make_edge_csv(300)))
    assert graph.score(model=tiny_model_path, method=method).scored == 300
    before = read_edge_properties(graph)
    assert any(edge["weight"] != edge["source_weight"] for edge in before.values())
    graph.load(write_file(make_edge_csv(50, start=300)))
    graph.cypher(
        "UNWIND range(1, 50) AS n MATCH (a:Concept {term: 'dog' + n}), (b:Concept {term: 'dog0'}) "
        "CREATE (a)-[:LivesWith]->(b)"
    )
    assert graph.status().pending == 100
    assert graph.score().scored == 100
    after = read_edge_properties(graph)
    assert {edge: after[edge] for edge in before} == before
    assert after["LivesWith", "dog1", "dog0"]["source_weight"] == 1
    assert (graph.score().scored, graph.status().scored) == (0, 400)


def test_edge_that_replaces_a_deleted_edge_is_detected(graph, write_file, tiny_model_path):
    graph.load(write_file("IsA,dog,cat\n"))
    graph.score(model=tiny_model_path)
    graph.cypher("MATCH (a)-[r:IsA]->(b) DELETE r CREATE (b)-[:IsA {weight: 3}]->(a)")
    assert graph.score().scored == 1
    assert read_edge_properties(graph)["IsA", "cat", "dog"]["source_weight"] == 3


def test_load_does_not_trigger_a_full_scan(graph, write_file, tiny_model_path):
    graph.load(write_file(make_edge_csv(30)))
    graph.score(model=tiny_model_path)
    graph.load(write_file(make_edge_csv(30, start=30)))
    graph.score()
    state = graph.database.read_state()
    assert not graph.database.has_changed_since(state, state.sync.scanned_at)
    graph.score()
    assert graph.database.read_state() == state


def test_concepts_created_in_cypher_are_scored(graph, write_file, tiny_model_path):
    graph.load(write_file("IsA,dog,pet\n"))
    graph.cypher(
        "CREATE (a:Concept {uri: '/c/en/big_cat'})-[:IS_A]->(:Concept {term: 'wild animal'}), "
        "(a)-[:Antonym]->(:Concept {term: 'dog'}), (a)-[:IsA]->(:Concept), "
        "(a)-[:Synonym]->(:Concept {uri: '/c/fr/chat'})"
    )
    report = graph.score(model=tiny_model_path)
    assert (report.scored, report.skipped, report.failed) == (3, 1, 1)
    assert {"wild animal", "dog"} <= {neighbour.term for neighbour in graph.strongest("big cat")}
    assert [row["reason"] for row in graph.cypher("failed")] == ["an end has no term"]
    assert graph.status().pending == 0


def test_edges_of_other_labels_are_not_modified(graph, write_file, tiny_model_path, tmp_path):
    graph.load(write_file("IsA,dog,pet\n"))
    graph.cypher(
        "MATCH (c:Concept {term: 'dog'}) CREATE (c)<-[:OWNS {weight: 7}]-(:Person)-[:IsA]->(:Role)"
    )
    user_edges_query = "MATCH (:Person)-[r]->(n) RETURN r, labels(n) ORDER BY type(r)"
    before = graph.cypher(user_edges_query)
    graph.score(model=tiny_model_path)
    graph.reweight("source")
    assert graph.cypher(user_edges_query) == before
    assert graph.status().edges == graph.export(tmp_path / "out.csv") == 1


def test_non_english_and_untokenizable_edges_keep_their_weight(graph, write_file, tiny_model_path):
    lines = [("/c/fr/chien", 2.5), ("/c/en/\N{SNOWMAN}", 3.5), ("/c/en/pet", 1.0)]
    graph.load(
        write_file("".join(make_dump_line("IsA", "/c/en/dog", end, weight=w) for end, w in lines))
    )
    graph.score(model=tiny_model_path)
    status, weights = graph.status(), read_weights(graph)
    assert (status.scored, status.skipped, status.failed, status.pending) == (1, 1, 1, 0)
    assert (weights["IsA", "dog", "chien"], weights["IsA", "dog", "\N{SNOWMAN}"]) == (2.5, 3.5)


def test_around_and_limit_restrict_scoring(graph, write_file, tiny_model_path):
    graph.load(write_file(make_edge_csv(970)))
    assert graph.score(model=tiny_model_path, around="Dog3").scored == 10
    assert graph.score(limit=200).scored <= 250
    pending_count = graph.status().pending
    assert 700 < pending_count < 960
    assert graph.score().scored == pending_count


def test_changing_the_scorer_requires_rescore(graph, write_file, tiny_model_path, tmp_path):
    other_model = save_tiny_model(tmp_path / "other", seed=1)
    graph.load(write_file(make_edge_csv(30)))
    graph.score(model=tiny_model_path)
    first = read_weights(graph)
    for change in {"model": other_model}, {"method": "perplexity"}, {"grammar": "off"}:
        with pytest.raises(ModelError, match="--rescore"):
            graph.score(**change)
    with pytest.raises(ModelError, match="cannot load"):
        graph.score(model=str(tmp_path), rescore=True)
    assert read_weights(graph) == first
    partial_count = graph.score(model=other_model, rescore=True, around="dog1").scored
    assert graph.score(model=other_model, rescore=True).scored == 30 - partial_count < 30
    assert (graph.status().model, read_weights(graph) != first) == (other_model, True)
    assert graph.score(rescore=True).scored == 30


def test_reweight_switches_schemes_without_the_model(graph, write_file, tiny_model_path):
    graph.load(write_file(make_edge_csv(60)))
    with pytest.raises(InputError, match="needs perplexity scores"):
        graph.reweight("mod")
    source = read_weights(graph)
    graph.score(model=tiny_model_path)
    association = read_weights(graph)
    assert graph.score(method="perplexity", rescore=True).scored == 60
    mod = read_weights(graph)
    assert min(mod.values()) == 0
    assert graph.reweight("light") == 60
    assert all(
        e["weight"] == pytest.approx(4 / e["perplexity"])
        for e in read_edge_properties(graph).values()
    )
    for scheme, expected in ("source", source), ("association", association), ("mod", mod):
        graph.reweight(scheme)
        assert read_weights(graph) == pytest.approx(expected)


def test_custom_templates_are_stored_for_later_workers(graph, write_file, tiny_model_path):
    graph.load(write_file("IsA,dog,pet\n"))
    graph.score(
        model=tiny_model_path, templates=write_file("is a\tthe {start} or {end}\n", "own.tsv")
    )
    assert graph.explain("dog", "pet")[0].sentence == "the dog or pet."


def test_late_worker_writes_only_to_pending_edges(graph, write_file, tiny_model_path):
    graph.load(write_file("IsA,god,word\n"))
    graph.score(model=tiny_model_path)
    graph.load(write_file("IsA,dog,pet\nIsA,cat,pet\nIsA,pet,animal\n"))
    settings, queue = read_scorer(graph.database), Queue(graph.database)
    lease, scorer = queue.claim_lease(1), Scorer(settings, DeviceConfig())
    batch = scorer.prepare_batch(lease.pending.edges)
    graph.score(around="animal")
    graph.cypher("MATCH (c:Concept {term: 'cat'}) DETACH DELETE c")
    scores = scorer.score_batch(batch)
    counts = queue.finish_lease(
        lease, lambda tx, rows: write_results(settings, lease.pending, batch, scores, tx, rows)
    )
    assert counts == [{"scored": 1}]
    assert graph.status().pending == 0


def start_worker(*arguments):
    return subprocess.Popen([*LM4KG_COMMAND, "score", *arguments])


def test_killed_worker_loses_only_its_lease(graph, write_file, tiny_model_path):
    path = write_file(make_edge_csv(3000))
    options = {"model": tiny_model_path, "method": "perplexity", "precision": "float32"}
    graph.load(path)
    graph.score(**options)
    expected_weights = read_weights(graph)
    graph.cypher("MATCH (n) DETACH DELETE n")
    graph.load(path)
    worker = start_worker(*(f"--{name}={value}" for name, value in options.items()))
    try:
        wait_until(lambda: graph.status().scored)
    finally:
        worker.kill()
        worker.wait()
    assert graph.cypher("MATCH (b:Lm4kgBatch) WHERE b.deadline > timestamp() RETURN b")
    pending_count = graph.status().pending
    assert 0 < pending_count < 3000
    assert graph.score(**options).scored == pending_count
    assert read_weights(graph) == pytest.approx(expected_weights, abs=1e-3)


def test_watch_scores_new_edges_and_stops_on_sigint(graph, write_file, tiny_model_path):
    graph.load(write_file("IsA,dog,pet\n"))
    worker = start_worker("--watch", "--model", tiny_model_path)
    try:
        wait_until(lambda: graph.status().scored == 1)
        graph.load(write_file("IsA,cat,pet\n"))
        graph.cypher("MATCH (a:Concept {term: 'dog'}) CREATE (a)-[:HasA]->(:Concept {term: 'god'})")
        wait_until(lambda: graph.status().scored == 3)
        worker.send_signal(signal.SIGINT)
        assert worker.wait(60) == 130
    finally:
        worker.kill()


def test_four_workers_score_each_edge_once(graph, write_file, tiny_model_path):
    graph.load(write_file(make_edge_csv(5000)))
    assert invoke_cli_json("score", "--workers", 4, "--model", tiny_model_path)["scored"] == 5000
    assert graph.status().scored == 5000


def test_ray_cluster_survives_a_killed_node(graph, write_file, tiny_model_path, monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps Ray on loopback
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    from ray.cluster_utils import Cluster

    graph.load(write_file(make_edge_csv(8000)))
    graph.score(model=tiny_model_path, method="perplexity", limit=1)
    node_options = {
        "num_cpus": 1,
        "object_store_memory": 100_000_000,
        "node_ip_address": "127.0.0.1",
    }
    cluster = Cluster(
        initialize_head=True, head_node_args=node_options | {"include_dashboard": False}
    )
    driver_process = None
    try:
        # A separate IP address keeps the driver from attaching to this node.
        node_to_kill = cluster.add_node(**node_options | {"node_ip_address": "127.0.0.2"})
        with hold_writer_lock(graph):  # holding the lock makes both workers start together
            driver_process = start_worker("--ray", cluster.address)
            wait_until(lambda: len(graph.cypher(BLOCKED_TRANSACTIONS)) == 2)
        wait_until(lambda: len(graph.cypher(LEASE_HOLDERS)) == 2)
        cluster.remove_node(node_to_kill, allow_graceful=False)
        assert graph.status().pending
        assert driver_process.wait(400) == 0
    finally:
        if driver_process:
            driver_process.kill()
        cluster.shutdown()
    assert graph.status().scored == 8000


def test_custom_templates_match_after_shipped_templates_change(
    graph, write_file, tiny_model_path, monkeypatch
):
    template_path = write_file("is a\tthe {start} or {end}\n", "own.tsv")
    graph.load(write_file("IsA,dog,pet\n"))
    with monkeypatch.context() as patch:
        old_templates = {"HasA": "a {start} has a {end}"}
        for module in "workflows.rate", "scoring.methods.masked":
            patch.setattr(f"lm4kg.{module}.read_builtin_templates", lambda: old_templates)
        graph.score(model=tiny_model_path, templates=template_path)
    graph.load(write_file("IsA,cat,pet\n"))
    assert graph.score(model=tiny_model_path, templates=template_path).scored == 1


def test_rescore_uses_the_current_coefficients(graph, write_file, tiny_model_path, monkeypatch):
    graph.load(write_file("IsA,dog,pet\n"))
    graph.score(model=tiny_model_path)
    before, refitted = read_weights(graph), heads.read_coefficients(tiny_model_path)
    refitted["plausibility"]["fact"]["bias"] -= 5
    monkeypatch.setattr(heads, "read_coefficients", lambda _: refitted)
    graph.load(write_file("IsA,cat,pet\n"))
    graph.score()
    assert read_scorer(graph.database).coefficients != refitted
    assert graph.score(rescore=True).scored == 2
    assert read_weights(graph)["IsA", "dog", "pet"] < before["IsA", "dog", "pet"]


def test_cache_key_distinguishes_models_with_the_same_name(tmp_path):
    settings = ScorerSettings("association", save_tiny_model(tmp_path / "a" / "bert"))
    keys = [compute_cache_key(settings), compute_cache_key(replace(settings, grammar="off"))]
    keys.append(
        compute_cache_key(replace(settings, model=save_tiny_model(tmp_path / "b" / "bert")))
    )
    save_tiny_model(tmp_path / "a" / "bert", seed=1)
    assert len({*keys, compute_cache_key(settings)}) == 4


@pytest.mark.parametrize(("batches", "shares"), [(1, [1]), (10, [3, 3, 2, 2]), (None, [None] * 4)])
def test_limit_is_divided_among_the_workers(batches, shares):
    job = Job(ScorerSettings("association"), DeviceConfig(), max_batches=batches)
    assert [share.max_batches for share in job.split_among(4)] == shares


class TermLengthMethod:
    """A method that scores shorter terms higher, and accepts only French edges."""

    name, scores, scheme = "lengths", ("strength_from_start", "strength_from_end"), "association"

    def accepts_overrides(self, overrides):
        return True

    def complete_settings(self, settings, device_config):
        return replace(settings, model="ruler")

    def load_model(self, settings, device_config):
        return self

    def get_skip_reasons(self, edges):
        return [None if uri.startswith("/c/fr/") else "not French" for uri in edges.start]

    def prepare_batch(self, edges):
        return PreparedEdges(edges.start, [None] * len(edges), edges)

    def score_batch(self, edges):
        return 1 / np.array([list(map(len, edges.end)), list(map(len, edges.start))])


def test_new_method_plugs_in_with_its_own_skip_reasons(
    graph, write_file, tiny_model_path, monkeypatch
):
    monkeypatch.setitem(METHODS_BY_NAME, "lengths", TermLengthMethod())
    graph.load(write_file("IsA,/c/fr/chat,/c/fr/ami\nIsA,/c/fr/chat,/c/fr/animal,2\nIsA,dog,pet\n"))
    assert graph.score(model=tiny_model_path).skipped == 2
    report = graph.score(method="lengths", rescore=True)
    assert (report.scored, report.skipped) == (2, 1)
    assert [neighbour.term for neighbour in graph.strongest("chat", language="fr")] == [
        "ami",
        "animal",
    ]
    english = read_edge_properties(graph)["IsA", "dog", "pet"]
    assert (english["skipped"], english["weight"]) == ("not French", 1)
    assert not {"plausibility", "association_scorer"} & english.keys()
    assert "skipped" not in read_edge_properties(graph)["IsA", "chat", "ami"]
