"""Synonym files in the syntax of Solr, Elasticsearch and Querqy."""

import pytest
from support.layouts import LAYOUT_DIRECTORY, read_statements

from lm4kg.core.errors import InputError

GROUP = ["sofa Synonym couch", "sofa Synonym settee", "couch Synonym settee"]


def test_a_group_joins_each_pair_of_its_terms():
    statements, report = read_statements(LAYOUT_DIRECTORY / "synonym_groups.txt")
    assert (statements[:3], len(statements)) == (GROUP, 9)
    assert report.remarks[0].endswith("is read as a synonym file")


def test_a_mapping_joins_its_sides_and_keeps_its_boosts():
    assert read_statements(LAYOUT_DIRECTORY / "synonym_mappings.txt")[0] == [
        "settee Synonym sofa",
        "foot stool Synonym ottoman",
        "pouffe Synonym ottoman",
        "rug Synonym carpet 0.7",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffsofa,couch,settee\r\n",
        "# licence\n" * 60 + "  Sofa , Couch,settee  # seating\n",
        "sofa,couch,settee,,\n,,,,\n",
        "sofa;couch;settee\n",
        "sofa\tcouch\tsettee\n",
        '"sofa, couch, settee"\n',
        '"sofa","couch","settee"\n',
        "term,synonym 1,synonym 2\nsofa,couch,settee\n",
    ],
)
def test_groups_as_editors_and_spreadsheets_save_them(write_file, text):
    assert read_statements(write_file(text, "Synonyms.txt"))[0] == GROUP


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sofa => sofa, couch|0.8\n", ["sofa Synonym couch 0.8"]),
        ('"sofa => sofa, couch|0.8"\n', ["sofa Synonym couch 0.8"]),
        ("sofa =>\n  SYNONYM(0.8): couch\n  UP(5): leather\n\n", ["sofa Synonym couch 0.8"]),
        ("1\\,000 => a\\=>b, c#\n", ["1,000 Synonym a=>b", "1,000 Synonym c#"]),
        ('32 inch => 32"\n', ['32 inch Synonym 32"']),
        ("sofa, couch, settee\nrug, mat\n", [*GROUP, "rug Synonym mat"]),
        ("sofa, couch, settee\nrug => mat\n", [*GROUP, "rug Synonym mat"]),
    ],
)
def test_rules_are_recognized_under_any_name(write_file, text, expected):
    assert read_statements(write_file(text, "rules.txt"))[0] == expected


def test_a_rule_without_two_terms_is_counted(write_file):
    statements, report = read_statements(write_file("tv => TV\nrug\na => b\n", "synonyms.txt"))
    assert statements == ["a Synonym b"]
    assert report.skipped == {"rule without two different terms": 2}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sofa,synonym,couch\n", "sofa Synonym couch"),
        ("start,end\nsofa,couch\n", "sofa RelatedTo couch"),
        ("=>,IsA,arrow\n", "=> IsA arrow"),
    ],
)
def test_a_table_of_edges_is_not_read_as_synonyms(write_file, text, expected):
    assert read_statements(write_file(text, "synonyms.txt"))[0] == [expected]


@pytest.mark.parametrize("name", ["words.txt", "synonyms.csv"])
def test_three_terms_under_another_name_are_ambiguous(write_file, name):
    with pytest.raises(InputError, match=r"name the file synonyms\.txt") as caught:
        read_statements(write_file("sofa, couch, settee\nrug, carpet, mat\n", name))
    assert "start,relation,end" not in str(caught.value)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("a => b => c", "is not a rule"),
        ("=> b", "is not a rule"),
        ("rug =>", "has no terms after"),
        ("rug => carpet|0,7", "decimal comma"),
        ("rug;carpet, mat", "separate terms by commas"),
    ],
)
def test_an_invalid_rule_is_rejected_with_its_line(write_file, rule, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read_statements(write_file(f"sofa => couch\n{rule}\n", "synonyms.txt"))


def test_a_header_with_a_column_of_other_data_is_rejected(write_file):
    with pytest.raises(InputError, match="the column 'language' may not contain terms"):
        read_statements(write_file("term,synonym,language\nsofa,couch,en\n", "synonyms.txt"))
