"""JSON, Parquet, spreadsheets, RDF, data frames and graphs, and unsupported formats."""

import gzip
import io
import json
import lzma
import pickle
import subprocess
import sys
import tarfile
import zipfile

import networkx as nx
import pandas as pd
import pytest
from support.edge_tables import (
    TABLES_DIRECTORY,
    UNWEIGHTED_ROWS,
    WEIGHTED_ROWS,
    make_unweighted_rows,
    read_rows,
)

from lm4kg.core.errors import InputError
from lm4kg.loaders.edge_files import read_edges

FRAME = pd.DataFrame(WEIGHTED_ROWS, columns=["relation", "head", "tail", "weight"])
RECORDS = FRAME.to_dict("records")


def make_networkx_graph(graph_class=nx.DiGraph):
    graph = graph_class()
    for relation, start, end, weight in WEIGHTED_ROWS:
        graph.add_edge(start, end, relation=relation, weight=weight)
    return graph


NUMBERED_GRAPH = nx.convert_node_labels_to_integers(make_networkx_graph(), label_attribute="label")
API_EDGES = [
    {
        "@id": "/a/[...]",
        "rel": {"@id": f"/r/{relation}", "label": relation},
        "start": {"@id": f"/c/en/{start}/n", "label": f"an {start}", "term": f"/c/en/{start}"},
        "end": {"@id": f"/c/en/{end.replace(' ', '_')}", "label": end},
        "sources": [{"contributor": "/s/someone"}],
        "weight": weight,
    }
    for relation, start, end, weight in WEIGHTED_ROWS
]
DOCUMENTS = {
    "objects": RECORDS,
    "lists": WEIGHTED_ROWS,
    "under a key": {"version": 2, "triples": RECORDS},
    "under any one key": {"facts": RECORDS},
    "columns": FRAME.to_dict("list"),
    "node-link": nx.node_link_data(make_networkx_graph(nx.MultiDiGraph), edges="links"),
    "node-link with numbered nodes": nx.node_link_data(NUMBERED_GRAPH, edges="edges"),
    "cytoscape": nx.cytoscape_data(make_networkx_graph()),
    "conceptnet": {"@context": ["context.ld.json"], "@id": "/c/en/otter", "edges": API_EDGES},
    "conceptnet's edges": API_EDGES,
    "d3": {
        "nodes": [{"name": name} for name in ("otter", "mammal", "ladle", "serve soup")],
        "links": [
            {"source": 0, "target": 1, "type": "IsA", "value": 2},
            {"source": 2, "target": 3, "type": "UsedFor", "value": 1.5},
        ],
    },
    **{
        f"pandas {orient}": json.loads(FRAME.to_json(orient=orient))
        for orient in ("split", "columns", "index", "table")
    },
}


@pytest.mark.parametrize("name", DOCUMENTS)
@pytest.mark.parametrize("indent", [None, 2])
def test_json_layouts_are_parsed(write_file, name, indent):
    assert read_rows(write_file(json.dumps(DOCUMENTS[name], indent=indent)))[0] == WEIGHTED_ROWS


def test_json_lines_are_parsed(write_file):
    text = "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS))
    assert read_rows(write_file(gzip.compress(text.encode()), "edges.jsonl.gz"))[0] == WEIGHTED_ROWS
    assert read_rows(write_file(json.dumps(RECORDS[0]), "one.jsonl"))[0] == WEIGHTED_ROWS[:1]


def test_apoc_json_lines_resolve_node_names(write_file):
    nodes = [
        {"type": "node", "id": str(n), "labels": ["Thing"], "properties": {"name": name}}
        for n, name in enumerate(["otter", "mammal"])
    ]
    edge = {"type": "relationship", "label": "IS_A", "start": {"id": "0"}, "end": {"id": "1"}}
    assert (
        read_rows(write_file("\n".join(map(json.dumps, [*nodes, edge]))))[0] == UNWEIGHTED_ROWS[:1]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(RECORDS[0]) + "\n{broken\n", "line 2: not valid JSON"),
        ('{\n"edges": [\n{"head": "a",}]}', "line 3: not valid JSON"),
        ('{"otter": ["river", "fish"], "version": 2}', "JSON with no list of edges"),
        ('[{"pill": "aspirin", "how": "treats", "ill": "headache"}]', "--columns"),
        (json.dumps([RECORDS[0], {"head": "a", "relation": "IsA"}]), "record 2: no end"),
        ('[{"head": "a", "relation": "IsA", "tail": ["b", "c"]}]', "the end is a list"),
    ],
)
def test_malformed_json_is_rejected(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_rows(write_file(text))


def test_parquet_is_parsed_and_truncation_is_detected(tmp_path):
    FRAME.set_axis([7, 3]).to_parquet(path := tmp_path / "edges.parquet")
    assert read_rows(path)[0] == WEIGHTED_ROWS
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="truncated"):
        read_rows(path)


def test_spreadsheet_with_a_title_and_a_numeric_term_is_parsed(tmp_path):
    rows = [
        ["My edges", "", ""],
        ["", "", ""],
        ["Start", "Relation", "End"],
        [1984, "is a", "novel"],
    ]
    pd.DataFrame(rows).to_excel(path := tmp_path / "e.xlsx", header=False, index=False, startcol=1)
    assert read_rows(path)[0] == [("IsA", "1984", "novel", 1)]


def test_only_sheets_with_edges_are_read(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "edges.xlsx") as workbook:
        pd.DataFrame({"id": ["otter"], "label": ["Otter"]}).to_excel(workbook, sheet_name="Nodes")
        FRAME[:1].to_excel(workbook, sheet_name="Animals")
        FRAME[1:].to_excel(workbook, sheet_name="Tools")
    rows, report = read_rows(path)
    assert rows == WEIGHTED_ROWS
    assert report.remarks[0].endswith("sheet Nodes")


TURTLE = """
@prefix : <http://example.org/zoo#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:Q1 rdfs:label "loutre"@fr, "otter"@en-GB ; rdfs:subClassOf :mammal ; :livesIn :river%20bank, [] .
"""


def test_turtle_uses_labels_as_terms_and_counts_skipped_triples(write_file):
    rows, report = read_rows(write_file(TURTLE, "zoo.txt"))
    assert rows == make_unweighted_rows(
        "SubClassOf/otter/mammal", "LivesIn/otter/river bank", "Synonym/otter/loutre"
    )
    assert report.skipped == {"RDF literal": 2, "RDF blank node": 1}
    assert read_rows(write_file(TURTLE, "zoo.ttl"), term_language="fr")[0][0][1] == "loutre"
    with pytest.raises(InputError, match=r"zoo\.ttl is not valid RDF.*line 5"):
        read_rows(write_file(TURTLE + ":a :b", "zoo.ttl"))


@pytest.mark.parametrize(
    "text",
    [
        "# a remark\n<urn:x:otter> <urn:x:isA> <urn:x:mammal> <urn:x:graph> .\n",
        '{"@id": "urn:x:otter", "urn:x:isA": {"@id": "urn:x:mammal"}}',
        '<?xml version="1.0"?>\n<rdf:RDF xmlns:x="urn:x:"\n'
        'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="urn:x:otter"><x:isA rdf:resource="urn:x:mammal"/>'
        "</rdf:Description></rdf:RDF>",
    ],
)
def test_other_rdf_syntaxes_are_parsed(write_file, text):
    assert read_rows(write_file(text))[0] == UNWEIGHTED_ROWS[:1]


def test_cytoscape_sif_is_parsed(write_file):
    rows, _ = read_rows(write_file("otter eats clam crab\nheron\n", "net.sif"))
    assert rows == make_unweighted_rows("Eats/otter/clam", "Eats/otter/crab")


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME.set_index("head"),
        FRAME.convert_dtypes(),
        pd.DataFrame(WEIGHTED_ROWS),
        make_networkx_graph(),
        make_networkx_graph(nx.MultiGraph),
        NUMBERED_GRAPH,
        nx.MultiDiGraph([(a, b, r, {"weight": w, "source": "me"}) for r, a, b, w in WEIGHTED_ROWS]),
    ],
)
def test_data_frames_and_graphs_are_parsed(source):
    assert read_rows(source)[0] == WEIGHTED_ROWS


def test_missing_data_frame_value_is_not_read_as_nan():
    with pytest.raises(InputError, match="the data frame, row 2: no end"):
        read_rows(FRAME.assign(tail=["mammal", None]))


def test_graph_without_relations_defaults_to_related_to():
    rows, report = read_rows(nx.Graph([("otter", "river")]))
    assert rows == make_unweighted_rows("RelatedTo/otter/river")
    assert "every edge is RelatedTo" in report.remarks[0]


def test_reading_a_table_imports_no_heavy_library():
    program = f"""if True:
        import sys
        from lm4kg.loaders.edge_files import read_edges
        list(read_edges({str(TABLES_DIRECTORY / "gephi_type.csv")!r}))
        print(*{{"pandas", "networkx", "pyarrow", "pyoxigraph", "langcodes"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b""


def test_missing_optional_dependency_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyoxigraph", None)
    with pytest.raises(InputError, match="is RDF, which needs pyoxigraph; run `pip install"):
        read_edges(TABLES_DIRECTORY / "triples.nt")


def make_archive(open_archive, add_member):
    with open_archive(file := io.BytesIO()) as opened:
        add_member(opened)
    return file.getvalue()


ROW = b"IsA,dog,pet\n"
ZIP = make_archive(lambda file: zipfile.ZipFile(file, "w"), lambda z: z.writestr("e.csv", ROW))
TAR = make_archive(
    lambda f: tarfile.TarFile(fileobj=f, mode="w"), lambda t: t.addfile(tarfile.TarInfo())
)


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("e.zip", ZIP, "a zip archive"),
        ("e.xlsx", ZIP, "not a spreadsheet"),
        ("e.tar.gz", gzip.compress(TAR), "a tar archive"),
        ("e.csv", lzma.compress(ROW), "add .xz to its name"),
        ("e.pkl", pickle.dumps(ROW), "a Python pickle"),
        ("e.txt", ROW.decode().encode("utf-16"), "UTF-16"),
        ("e.txt", ROW.decode().encode("utf-16-le"), "UTF-16"),
        ("e.csv", "version https://git-lfs.github.com/spec/v1\nsize 9\n", "Git LFS pointer"),
        ("e.csv", "<!DOCTYPE html>\n<html>", "a web page"),
        ("e.gexf", "\n".join(nx.generate_gexf(make_networkx_graph())), "GEXF"),
        ("e.gml", "\n".join(nx.generate_gml(make_networkx_graph())), "GML"),
        ("e.net", "\n".join(nx.generate_pajek(nx.path_graph("ab"))), "Pajek"),
        ("e.dot", "digraph zoo {\notter -> mammal\n}", "Graphviz"),
        ("e.obo", "format-version: 1.2\n\n[Term]\nid: GO:1\n", "OBO"),
        ("e.cypher", "CREATE (a:Thing)-[:IS_A]->(b:Thing)", "Cypher"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_unsupported_format_error_names_the_format(write_file, name, content, format_name):
    with pytest.raises(InputError, match=format_name):
        read_edges(write_file(content, name))


def test_directory_is_rejected(tmp_path):
    with pytest.raises(InputError, match="is a directory"):
        read_edges(tmp_path)


def test_xz_file_is_decompressed(write_file):
    assert read_rows(write_file(lzma.compress(ROW), "e.csv.xz"))[0] == make_unweighted_rows(
        "IsA/dog/pet"
    )
