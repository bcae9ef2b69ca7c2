"""Tables in the layouts of published graphs and graph tools are parsed correctly or rejected."""

import csv
import io
import json
import random
import re

import pytest
from support.edge_tables import (
    TABLES_DIRECTORY,
    UNWEIGHTED_ROWS,
    WEIGHTED_ROWS,
    make_unweighted_rows,
    read_rows,
)

from lm4kg.core.errors import InputError
from lm4kg.core.languages import normalize_language
from lm4kg.loaders.datasets.benchmarks import read_link_splits
from lm4kg.loaders.datasets.judgments import read_labelled_triples
from lm4kg.loaders.edge_files import ReadOptions, read_edges
from lm4kg.loaders.report import LoadReport

DRUG_ROWS = [("Treats", "aspirin", "headache", 1), ("Treats", "insulin", "diabetes", 1)]


EXPECTED_ROWS = {
    "event_middle.tsv": make_unweighted_rows(
        "XIntent/personx waters the ferns/to keep them green",
        "XNeed/personx waters the ferns/to fill a can",
        "XWant/personx mends a kite/to fly it",
        "ObjectUse/ladle/serve soup",
    ),
    "own_relation_middle.tsv": make_unweighted_rows(
        "IsLocatedIn/tarnby/westmark",
        "IsLocatedIn/olsford/westmark",
        "IsLocatedIn/brennick/eastmark",
        "WasBornIn/mira holt/tarnby",
    ),
    "path_relation_middle.tsv": [
        ("/food/dish/cuisine", f"/m/0aa{start}", f"/m/0bb{end}", 1)
        for start, end in ("11", "22", "31")
    ],
    "relation_last.tsv": make_unweighted_rows(
        "Region/tarnby/westmark",
        "Region/olsford/eastmark",
        "Region/brennick/northmark",
        "BirthPlace/mira holt/tarnby",
    ),
    "known_relation_last.tsv": [*UNWEIGHTED_ROWS, ("AtLocation", "kettle", "kitchen", 1)],
    "admin_header.csv": UNWEIGHTED_ROWS,
    "admin_weight.csv": WEIGHTED_ROWS,
    "kgtk_header.tsv": UNWEIGHTED_ROWS,
    "cskg_header.tsv": UNWEIGHTED_ROWS,
    "gephi_type.csv": [WEIGHTED_ROWS[0], ("UsedFor", "ladle", "serve soup", 3)],
    "arg_header.tsv": [("Eat", "otter", "clam", 0.8), ("LiveIn", "heron", "marsh", 0.6)],
    "negated_column.tsv": [("Can", "otter", "swim", 0.9)],
    "pairs_only.csv": [("RelatedTo", "otter", "river", 2), ("RelatedTo", "heron", "marsh", 1)],
    "no_relation_column.csv": [
        ("RelatedTo", "otter", "river", 4),
        ("RelatedTo", "heron", "marsh", 2),
    ],
    "triples.nt": make_unweighted_rows(
        "Broader/otter/mammal", "Broader/heron/bird", "Related/ladle/soup"
    ),
}
EXPECTED_REMARKS = {
    "path_relation_middle.tsv": "look like ids",
    "pairs_only.csv": "every edge is RelatedTo",
    "no_relation_column.csv": "every edge is RelatedTo",
}


@pytest.mark.parametrize("name", EXPECTED_ROWS)
def test_published_layouts_are_parsed(name):
    rows, report = read_rows(TABLES_DIRECTORY / name)
    assert rows == EXPECTED_ROWS[name]
    relation, start, end, weight = rows[0]
    assert report.first_edge == f"({start})-[{relation}]->({end}), weight {weight:g}"
    assert [EXPECTED_REMARKS[name] in remark for remark in report.remarks] == [True] * (
        name in EXPECTED_REMARKS
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("extra_cells.tsv", r"`otter \| eat \| clams.*--columns"),
        ("apoc_export.csv", "APOC"),
        ("numbered.txt", "holds ids, not words"),
    ],
)
def test_unsupported_published_layouts_are_rejected_on_open(name, message):
    with pytest.raises(InputError, match=message):
        read_edges(TABLES_DIRECTORY / name)


def test_negated_row_is_counted_as_skipped():
    report = LoadReport()
    kept = list(
        report.filter_edges(read_edges(TABLES_DIRECTORY / "negated_column.tsv", report=report), ())
    )
    report.finalize(len(kept))
    assert (report.rows, report.added, report.skipped) == (2, 1, {"negated": 1})


def test_source_column_is_provenance_in_kgtk_layout():
    edge = next(read_edges(TABLES_DIRECTORY / "cskg_header.tsv"))
    assert json.loads(edge.provenance) == {"columns": {"id": "e1", "source": "CN"}}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (",head,relation,tail", "{n},{a},{r},{b}"),
        ("Unnamed: 0,h,r,t", "{n},{a},{r},{b}"),
        ("0,1,2", "{a},{r},{b}"),
        (",0,1,2", "{n},{a},{r},{b}"),
        ("V1,V2,V3", "{a},{b},{r}"),
        ("Column1;Column2;Column3", "{r};{a};{b}"),
        ("", "{n},{a},{r},{b}"),
        ("", ",{a},{r},{b},"),
        ("# made by us, in May, by hand", "{a},{r},{b}"),
        ("sep=;", "{a};{r};{b}"),
        ("#head\trelation\ttail", "{a}\t{r}\t{b}"),
        ("# from\tto\ttype", "{a}\t{b}\t{r}"),
        ("?s\t?p\t?o", "{a}\t{r}\t{b}"),
        ("a.name,type(r),b.name", "{a},{r},{b}"),
        ("~id,~from,~to,~label", "e{n},{a},{b},{r}"),
        ("name:START_ID(Thing),:TYPE,:END_ID(Thing)", "{a},{r},{b}"),
        ("src,dst,relationship", "{a},{b},{r}"),
        ("Entity 1,Entity 2,Relation Type", "{a},{b},{r}"),
        ("sourceNode,edgeType,targetNode", "{a},{r},{b}"),
        ("source,interaction,target", "{a},{r},{b}"),
        ("source,metaedge,target", "{a},{r},{b}"),
        ("from_word,relation,to_word", "{a},{r},{b}"),
        ("start,relation,end,Synonym", "{a},{r},{b},other"),
        ("source,how,target", "{a},{r},{b}"),
        ("Source,Target,Type,Id,Label,start,end", "{a},{b},Undirected,{n},{r},2001,2005"),
        ("source,source_label,type,target,target_label", "{a},Thing,{r},{b},Thing"),
        ("head_id,head_name,relation,tail_id,tail_name", "7{n},{a},{r},8{n},{b}"),
        ("SUBJECT_CUI,SUBJECT_NAME,PREDICATE,OBJECT_CUI,OBJECT_NAME", "C7{n},{a},{r},C8{n},{b}"),
        (
            "relation,display_relation,x_index,x_id,x_type,x_name,x_source,y_index,y_id,y_name",
            "thing_thing,{r},{n},{n},thing,{a},NCBI,{n},{n},{b}",
        ),
        (
            "node1\trelation\tnode2\tnode1;label\tnode2;label\trelation;label",
            "Q7{n}\tP{n}\twn:x.n.0{n}\t{a}|other name\t'{b}'@en\t{r}",
        ),
        ("subject,predicate,object,negated", "{a},{r},{b},False"),
        ("| start | relation | end |\n|---|:---:|---|", "| {a} | {r} | {b} |"),
    ],
)
def test_known_headers_are_recognized(write_file, header, row):
    rows = (row.format(n=n, r=r, a=a, b=b) for n, (r, a, b, _) in enumerate(UNWEIGHTED_ROWS))
    assert read_rows(write_file("\n".join([header, *rows])))[0] == UNWEIGHTED_ROWS


@pytest.mark.parametrize(
    ("text", "first_triple"),
    [
        ("aspirin\ttreats\tpain\nrest\ttreats\tflu\ntea\ttreats\tcold\n", "Treats/aspirin/pain"),
        ("aspirin treats headache\nsmoking causes cancer\n", "Treats/aspirin/headache"),
        ("Q42\tP31\tQ5\nQ64\tP17\tQ183\n", "P31/q42/q5"),
        ("02174461\t_hypernym\t02176268\n", "Hypernym/02174461/02176268"),
        ("<Elvis>\t<livesIn>\t<Memphis>\n", "LivesIn/elvis/memphis"),
        ("LivesIn,otter,river\nIsA,otter,mammal\n", "LivesIn/otter/river"),
        ("Antonym,start,end\nAntonym,head,tail\n", "Antonym/start/end"),
        ("left,antonym,right\nhot,antonym,cold\n", "Antonym/left/right"),
        ("IsA,synonym,word\n", "IsA/synonym/word"),
        ("Match (film)\tIsA\tfilm\n", "IsA/match (film)/film"),
        ("#metoo,IsA,hashtag\n", "IsA/#metoo/hashtag"),
        ('"go" sign\tIsA\tsign\nx\tIsA\t"y\n', 'IsA/"go" sign/sign'),
        ("dog;IsA;pet, friend, guard\n", "IsA/dog/pet, friend, guard"),
    ],
)
def test_columns_are_inferred_from_unambiguous_rows(write_file, text, first_triple):
    rows, _ = read_rows(write_file(text))
    assert (rows[:1], len(rows)) == (make_unweighted_rows(first_triple), text.count("\n"))


@pytest.mark.parametrize("order", ["{r}\t{a}\t{b}", "{a}\t{r}\t{b}", "{a}\t{b}\t{r}"])
def test_columns_are_inferred_with_more_relations_than_terms(write_file, order):
    random_index = random.Random(0).randrange
    triples = [
        (f"Tie{random_index(55)}", f"land{random_index(14)}", f"land{random_index(14)}", 1)
        for _ in range(300)
    ]
    text = "\n".join(order.format(r=r, a=a, b=b) for r, a, b, _ in triples)
    assert read_rows(write_file(text))[0] == triples


@pytest.mark.parametrize(
    "text",
    [
        "aspirin,cure,headache\n",
        "otter,colour,brown\notter,diet,fish\notter,home,river\n",
        "iPhone,maker,Apple\niPad,maker,Apple\n",
        "otter,river,2\notter,fish,1\notter,fur,3\n",
        "maker,ball,ann\nmaker,ball,bob\nshape,ball,round\nuse,ball,play\n",
        "put on,opposite,remove\n",
        "otter,river\nheron,marsh\n",
        "Wort,Beziehung,Ziel\notter,IsA,mammal\n",
        "zwierzę,związek,grupa\notter,IsA,mammal\nheron,IsA,bird\n",
        "drug,effect,disease\na,treats,b\nc,treats,d\ne,treats,f\n",
        "10845599\t_hypernym\t10754979\tchecked\n",
        "Obama\tpresidentOf\tUSA\t2009\n",
        "Obama\tpresidentOf\tUSA\t2009-01-20\n",
        "source,verbo,target\naspirin,cura,dolor\n",
        "source,target,type,subject\nann,bob,wrote to,lunch\n",
    ],
)
def test_ambiguous_table_error_shows_a_row_and_the_columns_option(write_file, text):
    with pytest.raises(InputError) as error_info:
        read_edges(write_file(text))
    assert f"`{text.split(chr(10))[0].replace(chr(9), ',').replace(',', ' | ')}`" in str(
        error_info.value
    )
    # Any order that it proposed could be the wrong one, and would then store wrong edges.
    assert "--columns the role of each column" in str(error_info.value)
    assert not re.search(r"--columns '?\w+[,=]", str(error_info.value))


@pytest.mark.parametrize(
    "header",
    ["", "drug,effect,disease", "Mittel,Wirkung,Leiden", "lek,działanie,choroba", "s,p,o", "A,B,C"],
)
def test_header_is_skipped_when_columns_are_given(write_file, header):
    path = write_file(f"{header}\naspirin,treats,headache\ninsulin,treats,diabetes\n")
    assert read_rows(path, ["start", "relation", "end"])[0] == DRUG_ROWS


def test_inferred_header_is_counted_and_reported(write_file):
    path = write_file("otter,home,river\nheron,diet,fish\nstork,diet,frog\n")
    rows, report = read_rows(path, "start,relation,end")
    assert (len(rows), report.skipped) == (2, {"taken for a header": 1})
    assert "`otter | home | river` was taken for a header" in report.remarks[0]


def test_columns_option_ignores_keeps_and_negates():
    columns = "start,relation,end,-,negated,weight,note"
    first, _ = edges = list(read_edges(TABLES_DIRECTORY / "extra_cells.tsv", ReadOptions(columns)))
    assert first[:5] == ("Eat", "/c/en/otter", "/c/en/clams", 0.9, '{"columns":{"note":"seen"}}')
    assert edges[1].start == "/c/en/heron"


def test_columns_option_that_overrides_a_header_is_reported(write_file):
    rows, report = read_rows(
        write_file("tail,relation,head\notter,IsA,mammal\n"), "start,relation,end"
    )
    assert rows == UNWEIGHTED_ROWS[:1]
    assert "overrides the header `tail | relation | head`" in report.remarks[0]


def test_columns_are_selected_by_header_name(write_file):
    path = write_file("Ill,How,Pill,score\nheadache,treats,aspirin,1\ndiabetes,treats,insulin,1\n")
    assert read_rows(path, "start=pill,relation=How,end=Ill")[0] == DRUG_ROWS


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("drug,effect,disease", "lacks start or end"),
        ("start,relaton,end", "write relation"),
        ("start,start,end", "start twice"),
        ("start=pill,end=ill", "no column is headed 'ill'"),
        ("start=a,relation,end", "cannot take 'relation'"),
        ("start,relation,-,end", "line 1: no end"),
    ],
)
def test_invalid_columns_option_is_rejected(write_file, columns, message):
    with pytest.raises(InputError, match=message):
        read_rows(write_file("aspirin,treats,headache\n"), columns)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,relation,end\na,IsA,b\nend,relation,start\nb,IsA,a\n", "line 3: a second header"),
        ('head,relation,tail\nkite,xWant,"[""to fly"", ""none""]"\n', "the end is a list"),
        ("subject,predicate,object,negated\na,can,b,perhaps\n", "whether the row is negated"),
        ("IsA,a,b\nIsA,c,d\nrelation,start,end\nIsA,e,f\n", "line 3: a second header"),
        ("a,IsA,b\nc,IsA,d\nIsA,e,f\n", "line 3: the relation is not in its column"),
        ("head,relation,tail\nIsA,otter,mammal\n", "line 2: the relation is not in its column"),
        ("('otter', 'eats', 'clam')\n", "in brackets or single quotes"),
        ("a -> b\nc -> d\ne -> f\n", "--columns"),
        ("head,tail,type\notter,clam,2\n", "'type' may be the relation"),
        ("one word a line\n".replace(" ", "\n"), "no row has two terms"),
    ],
)
def test_inconsistent_table_is_rejected(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_rows(write_file(text))


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("head,relation,tail,label\na,IsA,b,1\na,IsA,c,0\n", "labelled false"),
        ("a\t_hypernym\tb\t1\na\t_hypernym\tc\t-1\n", "may label rows true or false"),
        ("start,relation,end,weight\na,IsA,b,2\na,IsA,c,\n", "no weight, and get 1"),
        ("source,target,cosine\na,b,0.5\n", "to use the column 'cosine'"),
        ("start,relation,end,language\nchat,IsA,animal,French\n", "no language codes"),
        ("start,relation,end\n", "has no edges"),
    ],
)
def test_suspicious_table_produces_a_remark(write_file, text, remark):
    assert remark in read_rows(write_file(text))[1].remarks[-1]


def test_plain_terms_get_the_configured_language(write_file):
    def read_endpoints(text, **options):
        return [edge[1:3] for edge in read_edges(write_file(text), ReadOptions(**options))]

    assert read_endpoints("IsA,chat,/c/en/pet\n", term_language="FR") == [
        ("/c/fr/chat", "/c/en/pet")
    ]
    assert read_endpoints("start,relation,end,end_lang\ncat,Synonym,katt,nb\ncat,IsA,pet,\n") == [
        ("/c/en/cat", "/c/no/katt"),
        ("/c/en/cat", "/c/en/pet"),
    ]


def test_language_codes_are_normalized():
    inputs = "EN en-US en_GB eng nb zh-CN zh-Hant hr sh tl roa-opt mul grc"
    expected = "en en en en no zh zh sh sh fil roa-opt mul grc"
    assert list(map(normalize_language, inputs.split())) == expected.split()


@pytest.mark.parametrize("text", ["xx", "jp", "english", "", "und", "x-own", "e n", "é", "\ud800"])
def test_unknown_language_is_rejected(text):
    with pytest.raises(InputError, match="not a known language"):
        normalize_language(text)


def test_language_filter_that_drops_every_edge_is_reported(write_file):
    report = LoadReport()
    assert not list(report.filter_edges(read_edges(write_file("IsA,chat,animal\n")), {"fr"}))
    report.finalize(0)
    assert "--term-language" in report.remarks[0]


@pytest.mark.parametrize("header", [[], ["uri", "relation", "start", "end", "json"]])
@pytest.mark.parametrize("delimiter", [None, "\t", ",", ";"])
def test_dump_with_a_header_or_another_delimiter_keeps_its_weights(write_file, header, delimiter):
    row = ["/a/[/r/IsA/,/c/en/a/,/c/en/b/]", "/r/IsA", "/c/en/a", "/c/en/b", '{"weight": 2.5}']
    text = io.StringIO()
    if delimiter:
        csv.writer(text, delimiter=delimiter).writerows([header, row])
    else:
        text.write("\t".join(header) + "\n" + "\t".join(row))
    assert read_rows(write_file(text.getvalue()))[0] == [("IsA", "a", "b", 2.5)]


@pytest.mark.parametrize(
    "text",
    [
        "dog\tIsA\tpet\t1\ndog\tIsA\tcar\t-1\n",
        "label,head,tail,relation,score\nTRUE,dog,pet,IsA,3\nFALSE,dog,car,IsA,3\n",
        '[{"head": "dog", "relation": "IsA", "tail": "pet", "label": true},\n'
        '{"head": "dog", "relation": "IsA", "tail": "car", "label": false}]',
    ],
)
def test_labelled_triples_are_parsed_in_other_layouts(write_file, text):
    assert [(*edge[:3], label) for edge, label in read_labelled_triples(write_file(text))] == [
        ("IsA", "/c/en/dog", "/c/en/pet", True),
        ("IsA", "/c/en/dog", "/c/en/car", False),
    ]


def test_labelled_triple_keeps_its_kind(write_file):
    [(edge, _)] = read_labelled_triples(
        write_file("relation,start,end,true,kind\nIsA,a,b,1,sibling\n")
    )
    assert json.loads(edge.provenance) == {"columns": {"kind": "sibling"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("aspirin,cure,headache,1\n", "put a header above"),
        ("start,relation,end\na,IsA,b\n", "needs start, relation, end and label"),
        ("IsA,a,b,0.5\n", "neither 1 nor 0"),
    ],
)
def test_ambiguous_labelled_triples_are_rejected(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_labelled_triples(write_file(text))


def test_link_splits_take_their_columns_from_the_training_file(write_file, tmp_path):
    write_file("".join(f"{n} {n + 1} {100 + n % 2}\n" for n in range(20)), "train.txt")
    write_file("3 7 100\n", "valid.txt")
    write_file("relation,tail,head\n101,9,2\n", "test.txt")
    splits = read_link_splits(tmp_path)
    assert [rows[0] for rows in splits.values()] == [
        ("0", "100", "1"),
        ("3", "100", "7"),
        ("2", "101", "9"),
    ]
    write_file("otter home river\n", "train.txt")
    with pytest.raises(InputError, match="head, relation and tail"):
        read_link_splits(tmp_path)
