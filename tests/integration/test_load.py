import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import py2neo
import pytest
from support.commands import invoke_cli, invoke_cli_json
from support.graphs import explain_query, read_edge_properties
from support.inputs import make_dump_line, make_edge_csv

import lm4kg
from lm4kg.core.errors import DatabaseError, InputError
from lm4kg.cypher.connection.query_loader import fill_query

DUMP = (
    make_dump_line(
        "IsA", "/c/en/bat/n/wn/animal", "/c/en/mammal/n", weight=2.0, dataset="/d/wordnet"
    )
    + make_dump_line("IsA", "/c/en/bat", "/c/en/mammal", surfaceText='"a\tbat", \\ é')
    + make_dump_line("IsA", "/c/en/bat", "/c/en/mammal", weight=9.0)
    + make_dump_line("Synonym", "/c/fr/chien", "/c/en/dog", weight=0.5)
    + make_dump_line("dbpedia/genre", "/c/en/nan", '/c/en/"007",_x', weight=1e-7)
    + make_dump_line("ExternalURL", "/c/en/bat", "urn:example:bat")
)


def read_contents(graph):
    rows = graph.cypher("MATCH (a:Concept)-[r]->(b:Concept) RETURN a, r, b")
    assert all(type(row["r"].pop("lm4kg_added_at")) is int for row in rows)
    return sorted(json.dumps(row, sort_keys=True) for row in rows), graph.status()


def test_load_reports_every_row_and_is_idempotent(graph, write_file):
    report = graph.load(write_file(DUMP))
    assert (report.rows, report.added) == (6, 4)
    assert report.skipped == {
        "link to another site (ExternalURL)": 1,
        "already in the graph, or repeated": 1,
    }
    before = read_contents(graph)
    assert (before[1].concepts, before[1].pending, before[1].skipped) == (6, 4, 0)
    assert graph.load(write_file(DUMP)).added == 0
    assert read_contents(graph) == before


def test_senses_are_stored_on_the_edge(graph, write_file):
    graph.load(write_file(DUMP))
    query = "MATCH (:Concept {uri: '/c/en/bat'})-[r]->() RETURN r.start_sense AS s ORDER BY s"
    assert [row["s"] for row in graph.cypher(query)] == ["n/wn/animal", None]


def test_load_filters_by_language(graph, write_file):
    assert graph.load(write_file(DUMP), languages=["en"]).skipped["language not chosen"] == 1
    assert graph.load(write_file(DUMP), languages=["en", "fr"]).added == 1


@pytest.mark.parametrize(
    "relation",
    ["a`b", "X`]->()DETACH DELETE(start)//", "a\\u0060b", "a\\", "}<script>", "$i", "URI(a)"],
)
def test_relations_and_terms_are_escaped(graph, write_file, relation):
    term = "it's`}<script>=1+1[mask]"
    name = relation.replace(" ", "")
    graph.load(write_file(make_dump_line(name, f"/c/en/{term}", "/c/en/dog")))
    assert list(read_edge_properties(graph)) == [(name, term, "dog")]
    assert [neighbour.relation for neighbour in graph.strongest(term)] == [name]


def test_term_too_long_for_the_index_is_skipped(graph, write_file):
    report = graph.load(write_file(f"IsA,{'x' * 9000},dog\nIsA,{'x' * 7990},dog\n"))
    assert (report.added, report.skipped) == (1, {"term longer than 8000 bytes": 1})


def test_malformed_row_changes_nothing_and_a_rerun_completes(graph, write_file):
    graph.load(write_file(make_edge_csv(10)))
    with pytest.raises(InputError, match="line 61"):
        graph.load(write_file(make_edge_csv(60) + "IsA,dog\n"))
    assert graph.status().edges == 10
    assert graph.load(write_file(make_edge_csv(60))).added == 50


def test_concurrent_loads_add_each_edge_once(graph, write_file):
    path = write_file(make_edge_csv(3000))
    with ThreadPoolExecutor() as pool:
        added = [report.added for report in pool.map(graph.load, [path, path])]
    assert (sum(added), graph.status().edges) == (3000, 3000)


def test_offline_importer_and_cypher_build_the_same_graph(graph, second_home, write_file, caplog):
    files = write_file(DUMP, "dump.csv"), write_file(make_edge_csv(41_000) + make_edge_csv(5))
    caplog.set_level("INFO", "lm4kg")
    with lm4kg.connect(home=second_home) as imported_graph:
        assert imported_graph.load(*files) == graph.load(*files)
        assert caplog.messages.count("Building the database") == 1
        assert read_contents(imported_graph) == read_contents(graph)
        assert imported_graph.load(files[0]).added == 0


def test_export_reloads_with_weights_and_corrections(graph, write_file, tmp_path, tiny_model_path):
    graph.load(write_file(DUMP), write_file("IsA,null,true\nLivesIn,ac/dc,007,3\n", "own.csv"))
    graph.score(model=tiny_model_path)
    graph.reject("null", "true")
    first, second = tmp_path / "first.csv.gz", tmp_path / "second.csv"
    assert graph.export(first) == 6
    graph.cypher("MATCH (n) DETACH DELETE n")
    graph.load(first)
    graph.export(second)
    lines = sorted(second.read_text().splitlines())
    assert lines == sorted(gzip.decompress(first.read_bytes()).decode().splitlines())
    assert lines[2].split("\t")[:4] == [
        "/a/[/r/IsA/,/c/en/null/,/c/en/true/]",
        *("/r/IsA", "/c/en/null", "/c/en/true"),
    ]
    assert read_edge_properties(graph)["IsA", "null", "true"]["correction"] == 0


def test_edge_queries_use_seeks_not_scans(graph, write_file):
    graph.load(write_file(make_edge_csv(500)))
    queries = [fill_query(f"ingest/{name}_edges", type="IsA") for name in ("create", "find")]
    for condition in "<is_pending>", "<is_verifiable>":
        parts = {"is_selected": condition, "assignments": "edge.score = 1"}
        queries += [
            fill_query(f"scores/{name}", **parts) for name in ("read_pending", "write_scores")
        ]
    for query in queries:
        plan = str(explain_query(graph, query))
        assert "ByIdSeek" in plan
        assert "Scan" not in plan


def test_sample_is_removed_when_real_data_is_loaded(graph, write_file, tiny_model_path):
    assert invoke_cli_json("run", "--model", tiny_model_path)["load"]["added"] > 200
    output = invoke_cli_json(
        "run", write_file("IsA,dog,pet,7\n"), "--model", tiny_model_path, "--method", "perplexity"
    )
    assert output["strongest"]["dog"]["before"][0]["weight"] == 7
    assert invoke_cli_json("run")["load"]["added"] == 0
    assert (graph.status().concepts, graph.status().edges) == (2, 1)


def test_py2neo_reads_the_graph(graph, write_file):
    graph.load(write_file("IsA,dog,pet,2\n"))
    address = graph.database.address
    client = py2neo.Graph(address.uri, auth=(address.username, address.password))
    [edge] = client.match(r_type="IsA")
    assert (edge.start_node["term"], edge["weight"], edge.end_node["term"]) == ("dog", 2, "pet")


def test_newer_format_is_rejected(graph, write_file):
    graph.load(write_file("IsA,dog,pet\n"))
    graph.cypher("MATCH (state:Lm4kgState) SET state.format = 99")
    try:
        with lm4kg.connect() as reopened, pytest.raises(DatabaseError, match="upgrade lm4kg"):
            reopened.status()
    finally:
        graph.cypher("MATCH (state:Lm4kgState) DELETE state")


def make_csv_with_relations(relation_count):
    return "relation,start,end\n" + "".join(
        f"Rel{n},a{n % 7},b{n % 5}\n" for n in range(relation_count)
    )


def test_many_relations_load_with_their_own_types(graph, write_file):
    assert graph.load(write_file(make_csv_with_relations(300))).added == 300
    assert graph.load(write_file(make_csv_with_relations(320))).added == 20
    assert read_edge_properties(graph).keys() == {
        (f"Rel{n}", f"a{n % 7}", f"b{n % 5}") for n in range(320)
    }


def test_too_many_relations_are_rejected_before_any_write(graph, write_file):
    with pytest.raises(InputError, match=r"over 10,000 different relations.*--columns"):
        graph.load(write_file(make_csv_with_relations(10_001)))
    assert graph.status().concepts == 0


def test_load_command_accepts_columns_and_languages(graph, write_file):
    path = write_file("aspirine\tsoigne\tmigraine\n", "drugs.tsv")
    with pytest.raises(InputError, match="--columns"):
        invoke_cli("load", path)
    with pytest.raises(InputError, match="language"):
        invoke_cli("load", path, "--columns", "start,relation,end", "--language", "elvish")
    output = invoke_cli(
        "load", path, "--columns=start,relation,end", "--term-language=FR", "--language=FR"
    )
    assert "(/c/fr/aspirine)-[Soigne]->(/c/fr/migraine)" in output
    assert list(read_edge_properties(graph)) == [("Soigne", "aspirine", "migraine")]
