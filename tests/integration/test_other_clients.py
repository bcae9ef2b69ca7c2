"""lm4kg does not harm the schema or the writes of another client of the same database."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.entity_graphs import FACTS, add_facts
from support.graphs import BLOCKED_TRANSACTIONS, LEASE_HOLDERS, create_driver
from support.polling import wait_until

import lm4kg
from lm4kg.core.errors import DatabaseError
from lm4kg.cypher.connection.contention import split_items
from lm4kg.cypher.retrieval.suggestions import complete_prefix
from lm4kg.cypher.retrieval.term_resolution import read_degrees
from lm4kg.cypher.scores.scorers import save_settings
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import ScorerSettings
from lm4kg.scoring.weight_files import add_to_cache, get_cached_path

ATTACHMENT = {"label": "__Entity__", "name": "name", "weight": "lm_weight"}
MERGE_BATCH = """UNWIND $rows AS row
    MERGE (start:__Entity__ {name: row[0]}) MERGE (end:__Entity__ {name: row[1]})
    MERGE (start)-[edge:KNOWS]->(end) SET edge.mentions = coalesce(edge.mentions, 0) + 1"""
SET_EDGES = "UNWIND $ids AS id MATCH ()-[edge]->() WHERE id(edge) = id SET edge.mentions = 0"


def read_contents(graph):
    return (
        graph.cypher("MATCH (n) RETURN id(n) AS id, labels(n), n ORDER BY id"),
        graph.cypher("MATCH ()-[r]->() RETURN id(r) AS id, r ORDER BY id"),
    )


def list_indexes(graph):
    return {row["name"] for row in graph.cypher("SHOW INDEXES YIELD name")}


def read_edge_ids(graph):
    query = "MATCH (:__Entity__)-[r]->(:__Entity__) RETURN id(r) AS id ORDER BY id"
    return [row["id"] for row in graph.cypher(query)]


@pytest.mark.parametrize(
    ("kind", "definition"),
    [
        ("CONSTRAINT", "REQUIRE n.name IS UNIQUE"),
        ("INDEX", "ON (n.name)"),
        ("TEXT INDEX", "ON (n.name)"),
        ("FULLTEXT INDEX", "ON EACH [n.name]"),
    ],
)
def test_users_index_is_created_after_attach_and_survives_detach(graph, kind, definition):
    add_facts(graph, FACTS)
    graph.attach(**ATTACHMENT)
    try:
        graph.cypher(f"CREATE {kind} mine IF NOT EXISTS FOR (n:__Entity__) {definition}")
        assert [neighbour.term for neighbour in graph.strongest("tim cook")] == ["Apple"]
    finally:
        graph.detach()
    assert "mine" in list_indexes(graph)
    graph.cypher(f"DROP {kind.split()[-1]} mine")


def test_migration_drops_the_range_index_of_format_2(attached_graph, caplog):
    attached_graph.cypher("DROP INDEX lm4kg_name_tokens")
    attached_graph.cypher("CREATE INDEX lm4kg_name FOR (n:__Entity__) ON (n.name)")
    attached_graph.cypher("MATCH (state:Lm4kgState) SET state.format = 2")
    with lm4kg.connect() as reopened:
        assert [neighbour.term for neighbour in reopened.strongest("Tim Cook")] == ["Apple"]
    assert "lm4kg_name" not in list_indexes(attached_graph)
    assert "CREATE INDEX" in caplog.text


def test_any_name_is_found_exactly_and_by_its_prefix(attached_graph):
    names = ['say "hi"', "back\\slash \\u00e9", "C++ (AND) OR", "AND", "a:b/c*?~^", "2020", "東京"]
    names += ["-", "[x]{y}!|&", "x" * 40_000, "Apple Inc", "two  spaces"]
    attached_graph.cypher("UNWIND $names AS name CREATE (:__Entity__ {name: name})", names=names)
    read = attached_graph.database.read
    for name in [*names, "Apple"]:
        assert [row["term"] for row in read_degrees(read, [name])] == [name]
        assert name in [found.term for found in complete_prefix(read, name[:4], 10)]
    assert read_degrees(read, ["", " ", "Tim", "Cook Tim"]) == []
    assert complete_prefix(read, "Coo", 10) == []
    assert complete_prefix(read, "", 1)[0].term == "Apple"


def test_detach_removes_the_cached_weight_file(graph, tmp_path, monkeypatch):
    monkeypatch.setenv("LM4KG_CACHE", str(tmp_path))
    add_facts(graph, FACTS)
    graph.attach(**ATTACHMENT)
    digest, other_digest = add_to_cache(b"this graph"), add_to_cache(b"another graph")
    settings = ScorerSettings("trained", "mine.safetensors", weight_file=digest)
    graph.database.write(save_settings, settings.id, settings.to_json())
    graph.detach()
    assert list(get_cached_path(digest).parent.iterdir()) == [get_cached_path(other_digest)]


@pytest.mark.parametrize("watch", [False, True])
def test_detach_during_a_lease_restores_the_graph_and_ends_the_worker(
    graph, tiny_model_path, monkeypatch, watch
):
    add_facts(graph, FACTS)
    original = read_contents(graph)
    graph.attach(**ATTACHMENT)
    resume, score_batch = threading.Event(), Scorer.score_batch

    def score_after_resume(scorer, batch):
        if graph.cypher(LEASE_HOLDERS):
            assert resume.wait(120)
        return score_batch(scorer, batch)

    monkeypatch.setattr(Scorer, "score_batch", score_after_resume)
    with lm4kg.connect() as worker, ThreadPoolExecutor(1) as pool:
        scoring = pool.submit(worker.score, model=tiny_model_path, watch=watch)
        wait_until(lambda: graph.cypher(LEASE_HOLDERS))
        graph.detach()
        resume.set()
        with pytest.raises(DatabaseError, match="detached from this graph"):
            scoring.result(120)
    assert read_contents(graph) == original
    assert [name for name in list_indexes(graph) if name.startswith("lm4kg")] == []


def test_interrupted_detach_blocks_other_writes_until_it_is_run_again(attached_graph, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(type(attached_graph.database), "drop_schema", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            attached_graph.detach()
    with pytest.raises(DatabaseError, match="run `lm4kg detach` again"):
        attached_graph.reject("Apple", "iPhone")


@pytest.mark.parametrize(("count", "sizes"), [(250, {1}), (1000, {4}), (20_000, {16})])
def test_batches_are_small_and_cover_all_items(count, sizes):
    batches = split_items(range(count))
    assert set(map(len, batches)) == sizes
    assert sorted(item for batch in batches for item in batch) == list(range(count))


def test_scoring_alone_splits_no_write(attached_graph, tiny_model_path, monkeypatch):
    monkeypatch.delattr("lm4kg.cypher.connection.database.split_items")
    assert attached_graph.score(model=tiny_model_path).scored == len(FACTS)


def test_client_that_locks_edges_in_the_opposite_order_is_not_rolled_back(attached_graph):
    rows = [[f"person {index}", "Apple"] for index in range(40)]
    attached_graph.cypher(MERGE_BATCH, rows=rows)
    ids = read_edge_ids(attached_graph)
    fork = attached_graph.database.fork()
    attached_graph.cypher(MERGE_BATCH, rows=rows[:1])

    def touch_edges(tx, batch):
        tx.fetch_all(SET_EDGES, ids=batch)

    with create_driver(attached_graph) as driver, ThreadPoolExecutor(1) as pool:
        with driver.session() as session, session.begin_transaction() as client:
            client.run(SET_EDGES, ids=ids[-1:]).consume()
            writing = pool.submit(fork.write_in_batches, touch_edges, ids)
            wait_until(lambda: attached_graph.cypher(BLOCKED_TRANSACTIONS))
            client.run(SET_EDGES, ids=ids[:1]).consume()
        assert len(writing.result()) == len(ids)


def test_client_that_merges_without_retrying_never_fails_beside_watch(graph, tiny_model_path):
    add_facts(graph, FACTS)
    graph.attach(**ATTACHMENT)
    generator, errors = random.Random(0), []
    names = [f"person {index}" for index in range(20)]
    with lm4kg.connect() as worker, ThreadPoolExecutor(1) as pool:
        scoring = pool.submit(worker.score, model=tiny_model_path, watch=True)
        try:
            wait_until(lambda: graph.status().scored == len(FACTS))
            for _ in range(72):
                try:
                    rows = [generator.sample(names, 2) for _ in range(80)]
                    graph.cypher(MERGE_BATCH, rows=rows)
                except DatabaseError as error:
                    errors.append(str(error))
            wait_until(lambda: not graph.status().pending)
        finally:
            graph.detach()  # this ends the worker
        assert isinstance(scoring.exception(120), DatabaseError)
    assert errors == []
