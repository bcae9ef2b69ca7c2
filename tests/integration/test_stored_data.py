"""Graphs that released versions wrote, in `data/formats/`. Never regenerate those files."""

import json
import re
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from support.commands import invoke_cli_json
from support.graphs import create_driver, read_edge_properties, read_weights
from support.inputs import make_edge_csv

import lm4kg
from lm4kg.core.errors import InputError
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.ids import iter_id_pages
from lm4kg.cypher.local.server import LocalServer
from lm4kg.cypher.scores.corrections import Scope
from lm4kg.scoring.worker.scorer_store import get_stored_scheme

FORMATS_DIRECTORY = Path(__file__).parents[1] / "data" / "formats"
ALL_EDGES_QUERY = (
    "MATCH (a:Concept)-[edge]->(b) RETURN a, edge, b ORDER BY a.uri, type(edge), b.uri"
)
EDITED_GRAPH = json.loads((FORMATS_DIRECTORY / "1-edited.json").read_text())


def apply_current_weights(graph, rows):
    """Return `rows` of an older format with the weights that scoring would store today."""
    scheme = get_stored_scheme(graph.database.read_state())
    updated = []
    for row in rows:
        edge = dict(row["edge"])
        is_manual_weight = edge["weight"] != edge.get("lm4kg_weight", edge["weight"])
        if "strength_from_start" in edge and "correction" not in edge and not is_manual_weight:
            [weight] = scheme.compute_weights(
                {name: np.array([edge[name]]) for name in scheme.scores}
            )
            assert weight != pytest.approx(edge["weight"])
            edge["weight"] = edge["lm4kg_weight"] = pytest.approx(weight)
        updated.append(row | {"edge": edge})
    return updated


def strip_internal_properties(rows):
    """Drop `lm4kg_` properties from `rows`, and the scorer ids of failed edges."""
    return [
        {
            part: {
                name: value
                for name, value in properties.items()
                if not name.startswith("lm4kg_")
                and not (name.endswith("_scorer") and "failure" in properties)
            }
            for part, properties in row.items()
        }
        for row in rows
    ]


def test_format_1_backup_opens_completely_and_round_trips(
    second_home, monkeypatch, tmp_path, write_file
):
    monkeypatch.setenv("LM4KG_HOME", str(second_home))
    invoke_cli_json("db", "restore", FORMATS_DIRECTORY / "1.dump")
    with lm4kg.connect() as graph:
        stored = graph.cypher(ALL_EDGES_QUERY)
        expected = apply_current_weights(
            graph, json.loads((FORMATS_DIRECTORY / "1.json").read_text())
        )
        assert strip_internal_properties(stored) == strip_internal_properties(expected)
        terms = [neighbour.term for neighbour in graph.strongest("word")]
        assert terms == ["sentence", "language", "letter"]
        status = graph.status()
        assert (status.scored, status.pending, status.skipped, status.failed) == (3, 1, 1, 1)
        assert graph.score().scored == 1
        scored = graph.cypher(ALL_EDGES_QUERY), graph.status()
        [new] = [row["edge"] for row in scored[0] if row not in stored]
        assert new["association_scorer"] == "c532e63e"
        assert graph.reweight("mod") == 3
        graph.reweight("association")
        scored = graph.cypher(ALL_EDGES_QUERY), graph.status()
        password = graph.database.address.password

        backup = tmp_path / "my backup.dump"
        invoke_cli_json("db", "backup", backup)
        assert backup.stat().st_mode & 0o777 == 0o600
        graph.load(write_file("IsA,later,edge\n"))
        for command, message in ("backup", "exists"), ("restore", "holds a graph"):
            with pytest.raises(InputError, match=message):
                invoke_cli_json("db", command, backup)
    with pytest.raises(InputError, match="whole backup"):
        invoke_cli_json(
            "db", "restore", write_file(backup.read_bytes()[:-2000], "cut.dump"), "--replace"
        )
    assert LocalServer().has_data
    invoke_cli_json("db", "restore", backup, "--replace")
    assert LocalServer().find_process()
    with lm4kg.connect() as graph:
        assert (graph.cypher(ALL_EDGES_QUERY), graph.status()) == scored
        assert graph.database.address.password == password


def test_format_2_backup_opens_completely(second_home, monkeypatch, write_file):
    monkeypatch.setenv("LM4KG_HOME", str(second_home))
    invoke_cli_json("db", "restore", FORMATS_DIRECTORY / "2.dump")
    expected = json.loads((FORMATS_DIRECTORY / "2.json").read_text())
    with lm4kg.connect() as graph:
        stored = graph.cypher(ALL_EDGES_QUERY)
        for edge in (row["edge"] for row in stored):  # format 3 adds these two properties
            has_result = bool({"correction", "plausibility", "skipped", "failure"} & edge.keys())
            assert bool(edge.pop("lm4kg_read_as", None)) == has_result
            assert edge.pop("lm4kg_relation_correction", None) in (None, edge.get("correction"))
        assert stored == apply_current_weights(graph, expected["edges"])
        assert graph.cypher("MATCH (s:Lm4kgState) RETURN s.format AS format") == [{"format": 3}]
        assert [[n.term, pytest.approx(n.weight)] for n in graph.strongest("word")] == expected[
            "strongest"
        ]
        assert (graph.never_offer(), graph.never_expand()) == (["cheap"], ["apple"])
        assert graph.load(write_file("Synonym,god,word\nRelatedTo,word,bible\n")).added == 1
        report = graph.score()
        assert (report.method, report.scored, report.left_alone) == ("association", 2, 1)
        weights = read_weights(graph)
        assert (weights["Synonym", "god", "word"], weights["RelatedTo", "word", "phrase"]) == (
            0,
            0.25,
        )


def test_format_2_export_loads_with_current_weights(graph):
    assert graph.load(FORMATS_DIRECTORY / "2-export.csv").added == 10
    frozen = json.loads((FORMATS_DIRECTORY / "2.json").read_text())["edges"]
    expected = {
        (row["edge"]["relation"], row["a"]["term"], row["b"]["term"].lower()): row["edge"]["weight"]
        for row in apply_current_weights(graph, frozen)
    }
    assert read_weights(graph) == expected | {("Likes", "word", "rhyme"): 1}  # exported as a number
    assert graph.status().scored == 6


def test_format_1_export_keeps_its_weights_until_scored(graph):
    assert graph.load(FORMATS_DIRECTORY / "1-export.csv").added == 6
    frozen = json.loads((FORMATS_DIRECTORY / "1.json").read_text())
    assert sorted(read_weights(graph).values()) == sorted(row["edge"]["weight"] for row in frozen)
    assert (graph.status().pending, graph.strongest("word")[0].pinned) == (6, True)


def test_export_with_a_corrupt_strength_is_rejected(graph, write_file):
    text = (FORMATS_DIRECTORY / "2-export.csv").read_text().replace("0.02412346520972541", '"high"')
    with pytest.raises(InputError, match="damaged"):
        graph.load(write_file(text))


def set_format_2(graph):
    """Give `graph` the properties and the format number that format 2 would have stored."""
    graph.cypher("MATCH ()-[e]->() REMOVE e.lm4kg_read_as, e.lm4kg_relation_correction")
    graph.cypher(
        "MATCH (s:Lm4kgState) SET s.format = 2 REMOVE s.migrating_from "
        "WITH s MATCH ()-[e]->() WHERE e.weight = e.lm4kg_weight AND e.correction IS NULL "
        "WITH e, s.maximum_weight * ((e.strength_from_start + e.strength_from_end) / 2) "
        "^ s.strength_exponent AS weight WHERE weight IS NOT NULL "
        "SET e.weight = weight, e.lm4kg_weight = weight"
    )


def test_migration_from_format_2_resumes_after_any_write(
    graph, write_file, tiny_model_path, monkeypatch
):
    graph.load(write_file(make_edge_csv(12) + "RelatedTo,dog1,dog1\n"))
    graph.score(model=tiny_model_path)
    graph.pin("dog1", "cat0", weight=7)
    graph.reject("dog2", "cat0", relation="HasA")
    graph.load(
        FORMATS_DIRECTORY / "1-export.csv"
    )  # pending edges whose weight is not their source weight
    graph.cypher("MATCH ({term: 'dog3'})-[edge]->() SET edge.weight = 0.125")
    expected = read_weights(graph)
    query = """MATCH ()-[e]->() WHERE e.plausibility IS NOT NULL
        RETURN e.lm4kg_read_as, e.lm4kg_relation_correction ORDER BY id(e)"""
    expected_inputs = graph.cypher(query)

    def iter_three_pages(database, kind):
        [ids] = iter_id_pages(database, kind)
        return (ids[first::3] for first in range(3))

    monkeypatch.setattr("lm4kg.cypher.migrations.format_2.iter_id_pages", iter_three_pages)
    for write_count in count(1):
        set_format_2(graph)
        assert read_weights(graph) != pytest.approx(expected)
        finished = open_with_write_limit(monkeypatch, write_count)
        with lm4kg.connect() as migrated:
            assert read_weights(migrated) == pytest.approx(expected)
            assert migrated.cypher(query) == expected_inputs
            assert not migrated.database.read_state().format.migrating
        if finished:
            break
    # The format number, the tickets, three pages twice, the corrections, and the end.
    assert write_count == 10


def test_migration_binds_attached_corrections_to_their_nodes(attached_graph, tiny_model_path):
    graph = attached_graph
    graph.score(model=tiny_model_path)
    graph.reject("Google", "YouTube")
    graph.pin("Apple", "iPhone", relation="MAKES", weight=7)
    corrections = "MATCH (c:Lm4kgCorrection) RETURN [c.start, c.end] AS keys ORDER BY c.weight"
    edges = "MATCH ()-[edge]->() RETURN edge ORDER BY id(edge)"
    expected = graph.cypher(edges), graph.cypher(corrections)
    graph.cypher(
        "MATCH (a)-[e]->(b) WHERE e.lm4kg_read_as IS NOT NULL REMOVE e.lm4kg_relation_correction "
        "SET e.lm4kg_read_as = [name IN [a.name, b.name] "
        "| '/c/en/' + replace(replace(name, '/', '%2F'), ' ', '_')] + ''"
    )
    graph.cypher(
        "MATCH (s:Lm4kgState), (c:Lm4kgCorrection) SET s.format = 2, "
        "c.start = CASE c.weight WHEN 7 THEN '/c/en/Apple' ELSE '/c/en/Google' END, "
        "c.end = CASE c.weight WHEN 7 THEN '/c/en/iPhone' ELSE '/c/en/YouTube' END"
    )
    with lm4kg.connect() as migrated:
        assert (migrated.cypher(edges), migrated.cypher(corrections)) == expected
        assert migrated.score().scored == 0


def test_migration_keeps_the_weights_of_another_scheme(graph, write_file, tiny_model_path):
    graph.load(write_file(make_edge_csv(12)))
    graph.score(model=tiny_model_path)
    graph.reweight("source")
    expected = read_edge_properties(graph)
    set_format_2(graph)
    with lm4kg.connect() as migrated:
        assert (read_edge_properties(migrated), migrated.database.read_state().format.version) == (
            expected,
            3,
        )


def open_with_write_limit(monkeypatch, write_count):
    """Open the graph, interrupted after `write_count` writes. Return whether it finished."""
    writes, real_write = count(), Database.write

    def write(database, work, *arguments, **options):
        if next(writes) == write_count:
            raise KeyboardInterrupt
        return real_write(database, work, *arguments, **options)

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt), lm4kg.connect() as graph:
        patch.setattr(Database, "write", write)
        return bool(graph.database.read_state())
    return False


def write_raw_graph(graph, stored, labels=("Concept", "Lm4kgState", "Lm4kgScorer")):
    """Write the nodes and edges of `stored` through a separate driver; return the new ids."""
    graph.database.ensure_schema()
    with create_driver(graph) as driver:
        driver.execute_query("MATCH (n) DETACH DELETE n")
        node_ids = {}
        for node in stored["nodes"]:
            if node["label"] in labels:
                query = f"CREATE (n:{node['label']} $properties) RETURN id(n)"
                node_ids[node["id"]] = driver.execute_query(query, node).records[0][0]
        for edge in stored["edges"]:
            driver.execute_query(
                "MATCH (a), (b) WHERE id(a) = $a AND id(b) = $b "
                f"CREATE (a)-[:{edge['type']} $properties]->(b)",
                edge | {"a": node_ids[edge["start"]], "b": node_ids[edge["end"]]},
            )
    return node_ids


def test_migration_merges_duplicates_and_keeps_edits(graph, write_file):
    write_raw_graph(graph, EDITED_GRAPH)
    with lm4kg.connect() as migrated:
        for term, expected in EDITED_GRAPH["answers"].items():
            neighbours = migrated.strongest(term)
            assert [n.term for n in neighbours] == [other for other, _ in expected]
            assert [n.weight for n in neighbours] == pytest.approx(
                [weight for _, weight in expected]
            )
        status = migrated.status()
        assert (status.concepts, status.edges, status.pending, status.left_alone) == (19, 15, 1, 1)
        assert read_edge_properties(migrated)["IsA", "espresso", "coffee"]["note"] == "mine"
        weights = read_weights(migrated)
        assert weights["RelatedTo", "word", "letter"] == 0.25
        assert weights["IsA", "espresso", "coffee"] != pytest.approx(1.5538133722532885)
        assert {n.term for n in migrated.strongest("Paris")} == {"city", "France"}
        assert (
            migrated.load(
                write_file("Synonym,volcano,book\nPartOf,paris,france\nIsA,/c/en/x-ray,radiation\n")
            ).added
            == 1
        )
        migrated.reweight("source")
        weights = read_weights(migrated)
        assert weights["RelatedTo", "word", "letter"] == 0.25
        assert weights["Synonym", "volcano", "book"] == 0
        assert weights["Likes", "tea", "milk"] == "high"


def test_migration_can_be_interrupted_at_every_step(graph, monkeypatch):
    def read_contents():
        with lm4kg.connect() as migrated:
            assert not migrated.database.read_state().format.migrating
            corrections = "MATCH (c:Lm4kgCorrection) RETURN c ORDER BY c.end"
            return migrated.cypher(ALL_EDGES_QUERY), migrated.cypher(corrections), migrated.status()

    write_raw_graph(graph, EDITED_GRAPH)
    expected = read_contents()
    for write_count in count(1):
        write_raw_graph(graph, EDITED_GRAPH)
        if open_with_write_limit(monkeypatch, write_count):
            break
        assert read_contents() == expected
    assert write_count > 5


def test_interrupted_migration_to_format_2_is_completed(graph):
    write_raw_graph(graph, EDITED_GRAPH)
    with lm4kg.connect() as migrated:
        expected = migrated.cypher(ALL_EDGES_QUERY)
    write_raw_graph(graph, EDITED_GRAPH)
    graph.cypher("MATCH (state:Lm4kgState) SET state.format = 2, state.migrating = true")
    with lm4kg.connect() as migrated:
        assert migrated.cypher(ALL_EDGES_QUERY) == expected


def test_unmodified_format_1_import_keeps_its_uris(graph):
    edge = {"weight": 2.0, "source_weight": 2.0, "skipped": "an end is not English"}
    concepts = [
        {"uri": f"/c/fr/{name}", "term": name.replace("_", " "), "language": "fr"}
        for name in ("week-end", "week_end")
    ]
    nodes = [{"id": id, "label": "Concept", "properties": p} for id, p in enumerate(concepts)]
    edges = [{"start": 0, "type": "Synonym", "end": 1, "properties": edge}]
    write_raw_graph(graph, {"nodes": nodes, "edges": edges})
    with lm4kg.connect() as migrated:
        status = migrated.status()
        assert (status.concepts, status.pending, status.skipped) == (2, 1, 0)


def test_migration_deletes_writer_tickets_and_keeps_their_sums(graph, write_file):
    graph.load(write_file("IsA,dog,pet\n"))
    graph.cypher(
        "MATCH (state:Lm4kgState) SET state.format = 2 "
        "CREATE (:Lm4kgTicket {writes: 0}), (:Lm4kgTicket {trend: [2.0, 0.0, 1.0, 0.0, 0.0]})"
    )
    with lm4kg.connect() as migrated:
        assert migrated.database.read_state().weighting.regression == (2, 0, 1, 0, 0)
        assert migrated.cypher("MATCH (ticket:Lm4kgTicket) RETURN ticket") == []


def test_format_3_backup_opens_completely(second_home, monkeypatch, write_file):
    monkeypatch.setenv("LM4KG_HOME", str(second_home))
    invoke_cli_json("db", "restore", FORMATS_DIRECTORY / "3.dump")
    expected = json.loads((FORMATS_DIRECTORY / "3.json").read_text())
    with lm4kg.connect() as graph:
        assert graph.cypher(ALL_EDGES_QUERY) == expected["edges"]
        neighbours = [[n.term, pytest.approx(n.weight)] for n in graph.strongest("word")]
        assert neighbours == expected["strongest"]
        assert (graph.never_offer(), graph.never_expand()) == (["cheap"], ["apple"])
        assert graph.load(write_file("Synonym,god,word\nRelatedTo,word,bible\n")).added == 1
        # The new edge, one that was pending, and a reversed copy.
        report = graph.score()
        assert (report.method, report.scored, report.left_alone) == ("association", 3, 1)
        weights = read_weights(graph)
        assert weights["Synonym", "god", "word"] == 0
        assert weights["RelatedTo", "word", "phrase"] == 0.25


def test_format_3_export_loads_with_its_scores_and_corrections(graph):
    assert graph.load(FORMATS_DIRECTORY / "3-export.csv").added == 12
    frozen = json.loads((FORMATS_DIRECTORY / "3.json").read_text())["edges"]
    expected = {
        (row["edge"]["relation"], row["a"]["term"], row["b"]["term"].lower()): row["edge"]["weight"]
        for row in frozen
    }
    expected["IsA", "word", "sign"] = expected.pop(("IsA", "sign", "word"))  # reversed afterwards
    expected["Likes", "word", "rhyme"] = 1  # exported as a number
    assert read_weights(graph) == pytest.approx(expected)
    assert graph.status().scored == 8


def test_format_3_attached_graph_opens_completely(graph):
    frozen = json.loads((FORMATS_DIRECTORY / "3-attached.json").read_text())
    node_ids = write_raw_graph(graph, frozen, {node["label"] for node in frozen["nodes"]})

    def replace_ids(text):
        """A backup keeps the node ids in stored keys valid; this copy has other ids."""
        return re.sub(r"(\d+)(?=/c/)", lambda match: str(node_ids[int(match[1])]), text)

    for row in graph.cypher("MATCH ()-[e]->() RETURN type(e) AS type, e.lm4kg_read_as AS inputs"):
        query = f"MATCH ()-[e:{row['type']}]->() SET e.lm4kg_read_as = $inputs"
        graph.cypher(query, inputs=replace_ids(row["inputs"]))
    for row in graph.cypher("MATCH (c:Lm4kgCorrection) RETURN c.start, c.end, c.relation"):
        start, end, relation = map(replace_ids, row.values())
        query = (
            "MATCH (c:Lm4kgCorrection {relation: $key[2]}) SET c.start = $key[0], c.end = $key[1]"
        )
        graph.cypher(query, key=Scope.of(start, end, relation)[:])

    with lm4kg.connect() as opened:
        opened.database.ensure_schema()  # a backup includes the indexes
        assert (opened.status().scored, opened.status().pending) == (3, 0)
        assert [(n.term, n.pinned) for n in opened.strongest("Apple")] == [
            ("iPhone", True),
            ("Tim Cook", False),
        ]
        opened.cypher("MATCH (n {name: 'Banana'}) SET n.name = 'Mango'")
        opened.cypher("MATCH (a)-[:LOCATED_IN]->(b) CREATE (b)-[:HOSTS]->(a)")
        assert opened.score().scored == 2
        assert opened.cypher("MATCH ()-[e:HOSTS]->() RETURN e.lm_weight AS w") == [{"w": 0}]
        assert opened.detach().corrections == 2
