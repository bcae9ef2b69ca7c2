"""Review sheets as spreadsheet programs open and save them, and the times of `--since`."""

import csv
import io
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import openpyxl
import pytest

from lm4kg.core.errors import InputError
from lm4kg.core.terms import make_concept_uri
from lm4kg.core.timestamps import get_timestamp, parse_time
from lm4kg.cypher.scores.corrections import Statement
from lm4kg.review.sheets import (
    DoubtedEdge,
    encode_statement,
    format_text_sheet,
    read_sheet,
    write_sheet,
)

CONVERTIBLE_TERMS = ["=1+1", "@sum(a1)", "+44", "-ing", "007", "1/2", "may 5", "1e5", "true"]
PLAIN_TERMS = ["dog", "4 wheel drive", "may", 'say "a, b"; c', "crème brûlée", "狗"]
TERMS = CONVERTIBLE_TERMS + PLAIN_TERMS
STATEMENTS = [Statement(make_concept_uri(term), "IsA", "/c/fr/chat") for term in TERMS]
EDGES = [
    DoubtedEdge(
        0.25, term, "IsA", "chat", None, None, None, "en", "fr", encode_statement(statement)
    )
    for term, statement in zip(TERMS, STATEMENTS, strict=True)
]


def parse_csv(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def read_verdicts(path):
    return [(row.statement, row.verdict) for row in read_sheet(path)]


def test_workbook_keeps_terms_as_text(tmp_path):
    write_sheet(path := tmp_path / "sheet.xlsx", EDGES)
    workbook = openpyxl.load_workbook(path)
    rows = list(workbook.active.iter_rows(min_row=2))
    assert [(row[1].value, row[1].data_type) for row in rows] == [(term, "s") for term in TERMS]
    assert read_verdicts(path) == []
    for row in rows:
        row[5].value = "reject"
    workbook.save(path)
    assert read_verdicts(path) == [(statement, "reject") for statement in STATEMENTS]


def test_csv_marks_convertible_terms_as_text():
    cells = [row["start"] for row in parse_csv(format_text_sheet((edge, "") for edge in EDGES))]
    assert cells == [f"'{term}" for term in CONVERTIBLE_TERMS] + PLAIN_TERMS


@pytest.mark.parametrize("delimiter", ",;\t")
def test_cells_that_a_spreadsheet_converted_do_not_matter(write_file, delimiter):
    rows = parse_csv(format_text_sheet((edge, "reverse") for edge in EDGES))
    converted = ["2", "#NAME?", "44", "#NAME?", "7", "02-Jan", "05-Mai", "1,00E+05", "WAHR"]
    for row, cell in zip(rows, converted, strict=False):
        row.update(start=cell, plausibility="0,25", notes="mine")
    text = io.StringIO("Review of Tuesday\n\n")
    text.seek(0, io.SEEK_END)
    writer = csv.DictWriter(text, list(rows[0])[::-1], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    assert read_verdicts(write_file(text.getvalue())) == [(s, "reverse") for s in STATEMENTS]


def test_edited_statement_is_an_error(write_file):
    edge = EDGES[TERMS.index("dog")]
    for change in {"relation": "PartOf"}, {"start": "cat"}:
        path = write_file(format_text_sheet([(replace(edge, **change), "accept")]))
        with pytest.raises(InputError, match=r"line 2: the \w+ is '\w+', but the id has"):
            read_sheet(path)
    with pytest.raises(InputError, match="no header with the columns verdict"):
        read_sheet(write_file("IsA,dog,cat\n"))


def test_times_are_parsed():
    midnight = int(datetime(2027, 1, 9).timestamp() * 1000)
    assert parse_time("since", "2027-01-09") == parse_time("since", date(2027, 1, 9)) == midnight
    assert parse_time("since", "1970-01-01T01:00:02+01:00") == 2000
    assert parse_time("since", datetime.fromtimestamp(1.5, UTC)) == 1500
    for span in "2h", "120 minutes ago", timedelta(hours=2):
        start_time = get_timestamp()
        assert start_time <= parse_time("since", span) + 7_200_000 <= get_timestamp()
    assert parse_time("since", "yesterday") < parse_time("since", "Today") <= get_timestamp()
    with pytest.raises(InputError, match=r"until must be .* got '01/02/2027'"):
        parse_time("until", "01/02/2027")
