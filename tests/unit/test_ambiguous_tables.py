"""Tables that fit two readings are read as their publishers mean them, or are rejected."""

import openpyxl
import pytest
from support.layouts import LAYOUT_DIRECTORY, read_statements

from lm4kg.core.errors import InputError


def test_primekg_takes_the_display_relation():
    assert read_statements(LAYOUT_DIRECTORY / "primekg.csv")[0] == [
        "examplol Target abc1",
        "examplol Enzyme abc1",
        "examplol SideEffect nausea",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "subject,relation,predicate,object\naspirin,RO:0002606,treats,pain\n",
        "source,metaedge,relation_name,target\naspirin,CtD,treats,pain\n",
        "head,relation,relationLabel,tail\naspirin,drug_disease,treats,pain\n",
        "head,relation_id,type,tail\naspirin,7,treats,pain\n",
    ],
)
def test_a_relation_name_is_preferred_to_an_id(write_file, text):
    statements, report = read_statements(write_file(text))
    assert (statements, report.remarks) == (["aspirin Treats pain"], [])


def test_an_unrelated_type_column_does_not_name_the_relations(write_file):
    text = "head,relation,tail,type\na,P1,b,curated\nc,P2,d,curated\n"
    assert read_statements(write_file(text))[0] == ["a P1 b", "c P2 d"]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("n1,treats,pain", "the starts look like ids (n1)"),
        ("aspirin,treats,DOID:9", "the ends look like ids (DOID:9)"),
        ("aspirin,P2175,pain", "the relations look like ids (P2175)"),
        ("aspirin,CtD,pain", "the relations look like ids (CtD)"),
    ],
)
def test_ids_in_any_column_get_a_remark(write_file, row, expected):
    [remark] = read_statements(write_file(f"start,relation,end\n{row}\n"))[1].remarks
    assert expected in remark


def test_source_beside_term_is_rejected_until_the_columns_are_given():
    path = LAYOUT_DIRECTORY / "source_is_provenance.csv"
    with pytest.raises(InputError, match=r"'term' and 'source' could each be the start.*--columns"):
        read_statements(path)
    assert read_statements(path, columns="start=term,end=target")[0][0] == "owl IsA bird"


@pytest.mark.parametrize(
    "text",
    [
        "source,word,relation,object\nhandbook,owl,IsA,bird\n",
        "animal,relation,target,source\nowl,IsA,bird,handbook\n",
    ],
)
def test_source_beside_another_possible_start_is_rejected(write_file, text):
    with pytest.raises(InputError, match="could each be the start"):
        read_statements(write_file(text))


@pytest.mark.parametrize(
    "text",
    [
        "source,target,relation,name,text\nowl,bird,IsA,owl (IsA) bird,Owls are birds.\n",
        "note,type,target,source\nchecked,IsA,bird,owl\n",
    ],
)
def test_source_without_another_possible_start_is_the_start(write_file, text):
    assert read_statements(write_file(text))[0] == ["owl IsA bird"]


@pytest.mark.parametrize("separator", ["", "\n", ",,\n", "# more\n"])
@pytest.mark.parametrize(
    "header",
    ["Source,Target,Type", "id,name,kind", "drug,effect,disease", "s,p,o", "head_id,rel,tail_id"],
)
def test_a_second_header_is_rejected(write_file, separator, header):
    text = f"start,relation,end\nowl,IsA,bird\n{separator}{header}\npike,fish,IsA\n"
    with pytest.raises(InputError, match="a second header"):
        read_statements(write_file(text))


@pytest.mark.parametrize(
    "text",
    [
        "start,relation,end\nowl,IsA,bird\n\nwho,what,whom\npike,IsA,fish\n",
        "source,target\nowl,bird\nfrom,to\npike,fish\n",
        "source,target\nowl,bird\n\nid,label\n1,owl\n",
    ],
)
def test_a_second_header_in_other_words_is_rejected(write_file, text):
    with pytest.raises(InputError, match="a second header"):
        read_statements(write_file(text))


def test_groups_of_edges_between_empty_rows_are_read(write_file):
    text = "start,relation,end\nowl,IsA,bird\n\npike,home,lake\nseal,home,sea\n\nowl,diet,mice\n"
    assert len(read_statements(write_file(text))[0]) == 4


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["owl", "IsA", "bird", "#DIV/0!"], "row 2: '#DIV/0!' is not a plain number"),
        (["owl", "IsA", "#N/A", 1], "row 2: the end is the spreadsheet error #N/A"),
    ],
)
def test_a_spreadsheet_error_cell_is_rejected(tmp_path, row, message):
    workbook = openpyxl.Workbook()
    workbook.active.append(["start", "relation", "end", "weight"])
    workbook.active.append(row)
    workbook.save(path := tmp_path / "edges.xlsx")
    with pytest.raises(InputError, match=message):
        read_statements(path)
