"""Ids get their names from `--nodes`, or from the node list of a JSON or GraphML file."""

import json

import networkx as nx
import pandas as pd
import pytest
from support.layouts import LAYOUT_DIRECTORY, read_statements

from lm4kg.core.errors import InputError

EDGE_TABLE = "source,relation,target\n1,eats,2\n3,eats,1\n"
EXPECTED = ["otter Eats clam", "orca Eats otter"]
NAMES = {1: "otter", 2: "clam", 3: "orca"}
LINKS = [{"source": 1, "type": "eats", "target": 2}, {"source": 3, "type": "eats", "target": 1}]


def test_hetionet():
    path = LAYOUT_DIRECTORY / "hetionet_edges.sif"
    statements, report = read_statements(path, nodes=LAYOUT_DIRECTORY / "hetionet_nodes.tsv")
    assert statements == ["examplol Treats migraine", "examplol Binds abc1", "abc1 Interacts abc2"]
    assert report.remarks == []
    assert "--nodes" in read_statements(path)[1].remarks[0]


def test_wikidata():
    statements, report = read_statements(
        LAYOUT_DIRECTORY / "wikidata_triples.txt", nodes=LAYOUT_DIRECTORY / "wikidata_names.txt"
    )
    assert statements == [
        "alderton InstanceOf village",
        "birchby InstanceOf village",
        "alderton Country exampleland",
    ]
    assert report.remarks == []


@pytest.mark.parametrize(
    "text",
    [
        "1,otter\n2,clam\n3,orca\n",
        "otter\t1\nclam\t2\norca\t3\n",
        "\ufeffAnimals;\r\n\r\nID;Name\r\n1;Otter\r\n;\r\n2;Clam\r\nID;Name\r\n3;Orca",
        "kind,name,id\nmammal,otter,1\nmollusc,clam,2\nmammal,orca,3\n",
        ",id,label\n1,2,clam\n2,3,orca\n3,1,otter\n",
        "id,species\n1,otter\n2,clam\n3,orca\n",
        "taxon,name\n1,otter\n2,clam\n3,orca\n",
        "animalId:ID(Animal),:LABEL,title\n1,A,otter\n2,B,clam\n3,C,orca\n",
        "node_index,node_id,node_type,node_name\n1,2,a,otter\n2,70,b,clam\n3,1,a,orca\n",
        json.dumps(NAMES),
        json.dumps({key: {"label": name} for key, name in NAMES.items()}),
        json.dumps({"nodes": [{"id": key, "name": name} for key, name in NAMES.items()]}),
        "\n".join(json.dumps({"id": key, "name": name}) for key, name in NAMES.items()),
    ],
)
def test_node_file_layouts(write_file, text):
    statements, report = read_statements(write_file(EDGE_TABLE), nodes=write_file(text, "n.txt"))
    assert (statements, report.remarks) == (EXPECTED, [])


def test_a_workbook_with_a_sheet_of_nodes(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "graph.xlsx") as workbook:
        pd.DataFrame(LINKS).to_excel(workbook, sheet_name="Edges", index=False)
        nodes = pd.DataFrame(NAMES.items(), columns=["Id", "Label"])
        nodes.to_excel(workbook, sheet_name="Nodes", index=False)
    assert read_statements(path, nodes=path)[0] == EXPECTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,diet,2\n", ["otter Diet clam"]),
        ("1,2,diet,0.5\n", ["otter Diet clam 0.5"]),
        ("1 2\n", ["otter RelatedTo clam"]),
    ],
)
def test_node_ids_identify_the_ends_of_a_table_without_a_header(write_file, text, expected):
    nodes = write_file(json.dumps(NAMES), "nodes.json")
    assert read_statements(write_file(text), nodes=nodes)[0] == expected


def test_numbered_relations_need_a_file_of_their_own(write_file):
    edges = write_file("2\n0 1 0\n2 0 0\n", "train2id.txt")
    entities = write_file("3\notter\t0\nclam\t1\norca\t2\n", "entity2id.txt")
    relations = write_file("1\neats\t0\n", "relation2id.txt")
    columns = "start,end,relation"
    assert read_statements(edges, columns=columns, nodes=[entities, relations])[0] == EXPECTED
    statements, report = read_statements(edges, columns=columns, nodes=entities)
    assert statements[0] == "otter 0 clam"
    assert "the relations look like ids" in report.remarks[0]
    with pytest.raises(InputError, match=r"two names.*put `relation` in the name"):
        read_statements(edges, columns=columns, nodes=[entities, write_file("eats\t0\n", "r.txt")])


def test_an_id_without_a_name_is_skipped_and_counted(write_file):
    edges = write_file(EDGE_TABLE + "1,eats,4\n1,eats,5\n1,eats,crab\n")
    statements, report = read_statements(edges, nodes=write_file(json.dumps(NAMES | {4: ""}), "n"))
    assert statements == [*EXPECTED, "otter Eats crab"]
    assert report.skipped == {"id without a name": 2}


def test_two_nodes_with_one_name_are_two_terms(write_file):
    nodes = write_file("id,name,kind\nP1,city,\nQ1,Paris,city\nQ2,city,\nQ3,paris,hero\n", "n.csv")
    statements, report = read_statements(write_file("Q1,P1,Q2\nQ3,P1,Q1\n"), nodes=nodes)
    assert statements == ["paris City city", "paris (hero) City paris"]
    assert "qualifier: 1, such as 'paris (hero)'" in report.remarks[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("otter\nclam\n", "each row needs an id and a name"),
        ("1 sea otter\n2 clam\n", "each row needs an id and a name"),
        ("7,otter\n8,clam\n", "its ends, such as '1', are not among the ids"),
        ("1,otter\n1,clam\n", "line 2: the id '1' has two names"),
        ("1,animal,otter\n2,animal,clam\n3,animal,orca\n", "each node's name"),
        ("id,kind\n1,mammal\n2,mollusc\n", "each node's name"),
        ("id,kind,home\n1,mammal,river\n", "each node's name"),
        ("index,key,name\n1,2,otter\n2,3,clam\n3,1,orca\n", "each node's id"),
        ("id,name\n1,otter, sea\n", "line 2: more cells"),
        ("id,name\n1,#N/A\n", "line 2: the name is the spreadsheet error #N/A"),
    ],
)
def test_ambiguous_node_files_are_rejected(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_statements(write_file(EDGE_TABLE), nodes=write_file(text, "nodes.csv"))


@pytest.mark.parametrize(
    "document",
    [
        {"nodes": [{"id": key, "Label": name} for key, name in NAMES.items()], "links": LINKS},
        {"vertices": [{"_id": key, "displayName": n} for key, n in NAMES.items()], "edges": LINKS},
        {"entities": NAMES, "triples": [[1, "eats", 2], [3, "eats", 1]]},
        {"nodes": ["kelp", *NAMES.values()], "edges": LINKS},
        {"nodes": [{"id": name} for name in ["kelp", *NAMES.values()]], "links": LINKS},
        {
            "graphs": [
                {
                    "nodes": [{"id": f"zoo:{key}", "lbl": name} for key, name in NAMES.items()]
                    + [{"id": "RO:1", "lbl": "eats"}],
                    "edges": [
                        {"sub": "zoo:1", "pred": "RO:1", "obj": "zoo:2"},
                        {"sub": "zoo:3", "pred": "RO:1", "obj": "zoo:1"},
                    ],
                }
            ]
        },
        [
            {"nodes": [{"id": 1, "name": start}, {"id": 2, "name": end}], "edges": LINKS[:1]}
            for start, end in [("otter", "clam"), ("orca", "otter")]
        ],
    ],
)
def test_a_json_graph_uses_its_node_list(write_file, document):
    statements, report = read_statements(write_file(json.dumps(document), "graph.json"))
    assert (statements, report.remarks) == (EXPECTED, [])


def test_a_label_that_is_a_type_does_not_name_a_node(write_file):
    nodes = [{"id": "otter", "label": "Mammal"}, {"id": "clam", "label": "Mollusc"}]
    document = {"nodes": nodes, "edges": [{"source": "otter", "type": "eats", "target": "clam"}]}
    assert read_statements(write_file(json.dumps(document)))[0] == EXPECTED[:1]


def test_lightrag_graphml():
    statements, _ = read_statements(LAYOUT_DIRECTORY / "lightrag.graphml")
    assert statements == ["mill bakery RelatedTo rye bread 9", "mill bakery RelatedTo alderton 4"]


def test_graphml_with_lightrag_attributes(write_file):
    graph = nx.Graph()
    graph.add_node("otter", entity_id="otter", entity_type="animal", description="A mammal.")
    attributes = {"keywords": "diet", "source_id": "chunk-ab", "file_path": "zoo.txt"}
    graph.add_edge("otter", "clam", weight=2.0, created_at=1750000000, **attributes)
    path = write_file("\n".join(nx.generate_graphml(graph)), "graph.xml")
    assert read_statements(path)[0] == ["otter RelatedTo clam 2"]


def test_graphml_from_a_multigraph_keyed_by_relation(write_file):
    graph = nx.MultiDiGraph([("otter", "clam", "eats"), ("otter", "clam", "opens")])
    path = write_file("\n".join(nx.generate_graphml(graph)), "graph.graphml")
    assert read_statements(path)[0] == ["otter Eats clam", "otter Opens clam"]


GRAPHML = """\ufeff<?xml version="1.0" encoding="UTF-8"?>\r
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\r
<key id="n" for="node" attr.name="name"/><key id="r" for="edge" attr.name="label"/>\r
<key id="w" for="edge" attr.name="weight" attr.type="double"><default>2</default></key>\r
<graph edgedefault="undirected">\r
<node id="n0"><data key="n">clam</data></node><node id="n1"><data key="n">otter</data></node>\r
<edge id="e0" source="n1" target="n0" directed="false"><data key="r">EATS</data></edge>\r
<edge id="e1" source="n1" target="n0"><data key="r">OPENS</data><data key="w">3</data></edge>\r
</graph></graphml>"""


def test_graphml_keeps_direction_parallel_edges_and_defaults(write_file):
    statements, _ = read_statements(write_file(GRAPHML, "graph.graphml"))
    assert statements == ["otter Eats clam 2", "otter Opens clam 3"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</graphml>", "", "not valid GraphML: no element found"),
        (">3<", ">3,5<", "not valid GraphML.*3,5"),
        ("</graph>", "</graph><graph/>", "has 2 graphs"),
        ('source="n1"', "", "lacks a source or a target"),
    ],
)
def test_invalid_graphml_is_rejected(write_file, old, new, message):
    with pytest.raises(InputError, match=message):
        read_statements(write_file(GRAPHML.replace(old, new), "graph.graphml"))
