"""The review list, and verdicts on loaded and on attached graphs."""

import csv
import shlex
from datetime import UTC, datetime

import pytest
from support.commands import invoke_cli, invoke_cli_json
from support.entity_graphs import add_facts
from support.graphs import clear_graph, read_edge_properties, read_weights
from support.polling import wait_until

from lm4kg.core.errors import InputError
from lm4kg.core.timestamps import get_timestamp
from lm4kg.cypher.retrieval.subgraph import read_subgraph

EDGES = """relation,start,end,weight,dataset
IsA,pet,dog,2,wiki\nIsA,tail,dog,3,wiki\nIsA,cat,pet,1,forum\nHasA,dog,god,1,forum
RelatedTo,dog,god,1,wikipedia
"""
VERDICTS = {"pet IsA dog": "reverse", "tail IsA dog": "part of"}
VERDICTS |= {"cat IsA pet": "Accept", "dog HasA god": "reject"}
ALL_PROPERTIES = "MATCH (a)-[edge]->(b) RETURN a, edge, b ORDER BY id(edge)"


def fill_sheet(path, get_verdict):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        for row in rows:
            statement = f"{row['start']} {row['relation']} {row['end']}"
            writer.writerow(row | {"verdict": get_verdict(statement)})
    return rows


def list_doubted(graph, **options):
    edges = graph.review(**{"below": 1} | options).edges
    return sorted(f"{edge.start} {edge.relation} {edge.end}" for edge in edges)


def get_next_time():
    """Return a time after all earlier timestamps."""
    timestamp = get_timestamp()
    wait_until(lambda: get_timestamp() > timestamp + 2)
    return datetime.fromtimestamp((timestamp + 2) / 1000, UTC)


@pytest.fixture
def scored_graph(graph, write_file, tiny_model_path):
    graph.load(write_file(EDGES))
    graph.score(model=tiny_model_path)
    return graph


@pytest.fixture
def sheet(scored_graph, tmp_path):
    scored_graph.review(below=1, out=(path := tmp_path / "sheet.csv"))
    fill_sheet(path, VERDICTS.get)
    return path


def test_300_new_edges_go_from_load_to_applied_verdicts_in_three_commands(
    scored_graph, write_file, tmp_path
):
    since, path = get_next_time().isoformat(), tmp_path / "today.csv"
    verdicts = {
        f"dog{n} IsA cat{n}": ("accept", "reject", "reverse", "PartOf", "")[n % 5]
        for n in range(300)
    }
    new_edges = write_file("".join(f"IsA,dog{n},cat{n}\n" for n in range(300)), "new.csv")

    invoke_cli("load", new_edges)
    # The tiny model's plausibilities are random, so all edges are listed.
    assert "300 of 300" in invoke_cli("review", "--since", since, "--below", 1, "--out", path)
    fill_sheet(path, verdicts.__getitem__)
    report = invoke_cli_json("review", "apply", path)

    counts = dict.fromkeys(["accepted", "rejected", "reversed", "retyped"], 60)
    assert report == counts | {"undone": 0, "added": 120, "removed": 0}
    weights = read_weights(scored_graph)
    assert [weights["IsA", f"dog{n}", f"cat{n}"] > 0 for n in range(300)] == [1, 0, 0, 0, 1] * 60
    assert weights["IsA", "cat2", "dog2"] > 0 < weights["PartOf", "dog3", "cat3"]
    remaining = sorted(statement for statement, verdict in verdicts.items() if not verdict)
    assert list_doubted(scored_graph, since=since, limit=300) == remaining


def test_list_is_filtered_and_paged(scored_graph):
    graph, since = scored_graph, get_next_time()
    graph.cypher(
        "MATCH (a:Concept {term: 'cat'}), (b:Concept {term: 'god'}) "
        "CREATE (a)-[:IS_A {feed: 'manual'}]->(b)"
    )
    assert graph.review(score=False).remarks == ["1 edges are not scored yet; run `lm4kg score`"]
    assert list_doubted(graph, since=since) == list_doubted(graph, source="manual") != []
    assert len(list_doubted(graph, until=since)) == 5
    assert list_doubted(graph, source="Wiki") == ["pet IsA dog", "tail IsA dog"]
    assert list_doubted(graph, term="cats", relations=["is a"]) == ["cat IS_A god", "cat IsA pet"]
    with pytest.raises(InputError, match="no relation 'HasAn'; the nearest: HasA"):
        graph.review(relations=["HasAn"])

    graph.cypher(
        "MATCH (a)-[edge]->(b) REMOVE edge.lm4kg_added_at SET edge.plausibility = CASE "
        "WHEN a.term = 'pet' THEN 0.1 WHEN type(edge) = 'HasA' THEN 0.2 WHEN a.term = 'tail' "
        "THEN 0.3 ELSE 0.9 END, edge.reverse_plausibility = CASE a.term WHEN 'pet' THEN 0.8 END"
    )
    assert list_doubted(graph, since="7d") == []
    pages = [graph.review(limit=2, offset=offset) for offset in (0, 2, 4)]
    assert [(len(page.edges), page.total) for page in pages] == [(2, 3), (1, 3), (0, 3)]
    assert [(e.start, e.likely_mistake, e.source) for page in pages for e in page.edges] == [
        ("pet", "reversed", "wiki"),
        ("dog", "wrong relation", "forum"),
        ("tail", None, "wiki"),
    ]
    assert invoke_cli("review", "--limit", 2).endswith(
        "3 doubted edges; for more, add --offset 2\n"
    )


def test_verdicts_survive_reloading_rescoring_and_export(scored_graph, sheet, write_file, tmp_path):
    graph, before = scored_graph, read_edge_properties(scored_graph)
    graph.export(old_export := tmp_path / "old.tsv")
    assert graph.apply_review(sheet).added == 2
    assert graph.score().scored == 2
    stored, corrections = read_edge_properties(graph), graph.cypher("corrections")
    assert all(row["time"] for row in corrections) and len(corrections) == 6

    def check_verdicts():
        weights = read_weights(graph)
        assert {edge for edge, weight in weights.items() if weight == 0} == {
            *(("IsA", "pet", "dog"), ("IsA", "tail", "dog"), ("HasA", "dog", "god"))
        }
        assert list_doubted(graph) == ["dog RelatedTo god"]
        assert {n.term for n in graph.strongest("dog", min_plausibility=1)} == {"pet", "tail"}
        assert graph.cypher("corrections") == corrections

    check_verdicts()
    assert stored["PartOf", "tail", "dog"]["source_weight"] == 3
    assert stored["IsA", "cat", "pet"] == before["IsA", "cat", "pet"] | {"lm4kg_accepted": True}
    assert graph.apply_review(sheet).added == 0
    graph.load(write_file(EDGES), old_export, update=True)
    graph.score(rescore=True)
    check_verdicts()
    graph.export(export := tmp_path / "new.tsv")
    clear_graph(graph)
    graph.load(export)
    check_verdicts()
    assert {edge: p["lm4kg_added_at"] for edge, p in read_edge_properties(graph).items()} == {
        edge: p["lm4kg_added_at"] for edge, p in stored.items()
    }
    examples = read_subgraph(graph.database, verdicts=True).columns["correction"]
    assert ((examples > 0).sum(), (examples == 0).sum()) == (3, 3)

    assert graph.undo_review(sheet).removed == 2
    assert {edge for edge, weight in read_weights(graph).items() if weight > 0} == before.keys()
    assert (len(list_doubted(graph)), graph.cypher("corrections")) == (5, [])


def test_invalid_sheet_changes_nothing(scored_graph, sheet):
    graph = scored_graph
    with pytest.raises(InputError, match="verdicts that are not applied"):
        graph.review(out=sheet)
    before = graph.cypher(ALL_PROPERTIES)
    for statement, verdict, message in (
        ("cat IsA pet", "acept", r"line \d: 'acept' is not accept, reject,"),
        ("dog RelatedTo god", "reverse", "would not change dog RelatedTo god"),
        ("dog RelatedTo god", "HasA", "gives dog HasA god, which is rejected"),
    ):
        fill_sheet(sheet, (VERDICTS | {statement: verdict}).get)
        with pytest.raises(InputError, match=f"nothing was changed: .*{message}"):
            graph.apply_review(sheet)
    assert (graph.cypher(ALL_PROPERTIES), graph.cypher("corrections")) == (before, [])


def test_verdict_can_be_changed_and_a_loaded_replacement_stays(scored_graph, sheet, write_file):
    graph = scored_graph
    graph.apply_review(sheet)
    graph.load(write_file("IsA,dog,pet,2\n"))
    report = graph.apply_review(write_file("start,relation,end,verdict\nTail,is a,dog,HasA\n"))
    assert (report.added, report.removed) == (1, 1)
    assert graph.unpin("tail", "dog") == 2 and graph.unpin("pet", "dog", relation="IsA") == 1
    assert {edge for edge in read_weights(graph) if "god" not in edge and "cat" not in edge} == {
        *(("IsA", "pet", "dog"), ("IsA", "dog", "pet"), ("IsA", "tail", "dog"))
    }


def test_load_reports_a_rejection_of_the_pair(graph, write_file):
    graph.load(write_file("IsA,vehicle,-it's $(a)\nIsA,tree,oak\n"))
    graph.reject("vehicle", "-it's $(a)")
    graph.apply_review(write_file("start,relation,end,verdict\ntree,IsA,oak,reject\n"))
    [remark] = graph.load(write_file("IsA,-it's $(a),vehicle\nIsA,oak,tree\n")).remarks
    assert remark.startswith("-it's $(a) IsA vehicle has weight 0")
    invoke_cli(*shlex.split(remark.split("`")[1])[1:])
    rejected = {edge[1] for edge, weight in read_weights(graph).items() if weight == 0}
    assert rejected == {"vehicle", "tree"}


def test_verdicts_on_an_attached_graph_keep_the_users_values(graph, tiny_model_path, tmp_path):
    facts = [["Apple", "WORKS_AT", "Ann"], ["Bob", "MAKES", "Apple"], ["Bob", "MAKES", "Tea"]]
    add_facts(graph, facts)
    graph.cypher("CREATE (:__Entity__ {name: 'Apple'})-[:WORKS_AT]->(:__Entity__ {name: 'Ann'})")
    graph.cypher("MATCH ()-[edge:WORKS_AT]->() SET edge.uuid = randomUUID()")
    graph.cypher("CREATE CONSTRAINT mine FOR ()-[edge:WORKS_AT]-() REQUIRE edge.uuid IS UNIQUE")
    before, path = graph.cypher(ALL_PROPERTIES), tmp_path / "sheet.csv"
    graph.attach(label="__Entity__", name="name", weight="lm_weight", source_weight="weight")
    try:
        graph.score(model=tiny_model_path)
        graph.review(below=1, out=path)
        homonyms = iter(["reverse", ""])
        verdicts = {"Bob MAKES Apple": "works at", "Bob MAKES Tea": "accept"}
        fill_sheet(path, lambda statement: verdicts.get(statement) or next(homonyms))
        assert graph.apply_review(path).added == 2
        graph.cypher("MATCH (tea {name: 'Tea'}) SET tea.name = 'Green tea'")
        assert list_doubted(graph) == ["Apple WORKS_AT Ann"]
        graph.cypher("MATCH (tea {name: 'Green tea'}) SET tea.name = 'Tea'")
        [row] = graph.cypher("MATCH ({name: 'Bob'})-[edge:WORKS_AT]->() RETURN edge")
        assert row["edge"].items() >= {"weight": 3, "plausibility": "mine"}.items()
        assert row["edge"]["lm_weight"] > 0
    finally:
        graph.detach()
        graph.cypher("DROP CONSTRAINT mine")
    assert graph.cypher(ALL_PROPERTIES) == before


def test_relation_in_a_property_is_replaced_and_restored(graph, write_file):
    graph.cypher("CREATE (:Thing {id: 'Ann'})-[:LINK {kind: 'OWNS'}]->(:Thing {id: 'Acme'})")
    before, sheet = (
        graph.cypher(ALL_PROPERTIES),
        "start,relation,end,verdict\nAnn,owns,Acme,/r/RUNS",
    )
    graph.attach(label="Thing", name="id", weight="lm_weight", relation_property="kind")
    try:
        assert graph.apply_review(write_file(sheet)).added == 1
        query = "MATCH ()-[edge:LINK]->() RETURN edge.kind, edge.lm_weight ORDER BY edge.kind"
        assert [list(row.values()) for row in graph.cypher(query)] == [["OWNS", 0], ["RUNS", 1]]
    finally:
        graph.detach()
    assert graph.cypher(ALL_PROPERTIES) == before
