"""Review sheets: tables of doubted edges, with a column for verdicts.

A spreadsheet program may rewrite any cell that resembles a number or a date, so a row is identified
by its `id` cell, which is ASCII text that resembles neither.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from lm4kg.core.errors import InputError
from lm4kg.core.files import open_atomic_binary
from lm4kg.core.terms import DEFAULT_LANGUAGE, get_term
from lm4kg.cypher.scores.corrections import Statement
from lm4kg.loaders.formats.detection import TextFile, open_file, read_text_table
from lm4kg.loaders.rows import Cells, SourceTable

VERDICTS = ("accept", "reject", "reverse")
SUFFIXES = (".xlsx", ".csv", ".tsv")

_COLUMN_WIDTHS = {
    **{"plausibility": 12, "start": 26, "relation": 18, "end": 26, "likely_mistake": 16},
    **{"verdict": 16, "evidence": 60, "added": 26, "source": 20, "language": 10, "id": 50},
}
_STATEMENT_COLUMNS = ("start", "relation", "end")
_ID = re.compile(r"/r/(\S+) (\d*/c/[^/\s]+/\S+) (\d*/c/[^/\s]+/\S+)")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# Text that a spreadsheet would read as a formula, an error, a boolean, a number, a date or a time.
_CONVERTIBLE = re.compile(
    rf"\s*[=+\-@#']|(true|false)$|(?=.*\d)([\W\d]|[ap]m?\b|(?<=\d)e|{_MONTH})*+$", re.IGNORECASE
)


@dataclass(frozen=True)
class DoubtedEdge:
    """An edge that awaits a verdict."""

    plausibility: float
    start: str
    relation: str
    end: str
    likely_mistake: str | None
    """`not in the text`, `reversed`, `wrong relation`, `unrelated`, `self-loop` or None."""
    added: str | None
    """When it was added, in ISO 8601; None if that was not recorded."""
    source: str | None
    start_language: str
    end_language: str
    id: str
    """Its statement, as a sheet identifies it."""
    evidence: str | None = None
    """The excerpt of its source text that comes closest to stating it."""

    @property
    def language(self) -> str:
        """The language of its ends, or both if they differ."""
        return " ".join(dict.fromkeys([self.start_language, self.end_language]))


class SheetRow(NamedTuple):
    """A row that has a verdict."""

    location: str
    verdict: str
    statement: Statement
    """With keys if `has_id`, and otherwise with the terms in its cells."""
    has_id: bool
    languages: tuple[str, str]


def encode_statement(statement: Statement) -> str:
    """Return the `id` cell for `statement`: `/r/IsA /c/en/dog /c/en/cat`."""
    return "/r/" + " ".join(map(quote, (statement.relation, statement.start, statement.end)))


def write_sheet(path: Path, edges: Sequence[DoubtedEdge]) -> None:
    """Write `edges` to `path`, with empty verdicts, in the format that its suffix names."""
    rows, suffix = [(edge, "") for edge in edges], path.suffix.lower()
    content = _format_workbook(rows) if suffix == ".xlsx" else format_text_sheet(rows, suffix)
    with open_atomic_binary(path) as file:
        file.write(content)


def format_text_sheet(rows: Iterable[tuple[DoubtedEdge, str]], suffix: str = ".csv") -> bytes:
    """Return a `.csv` or `.tsv` file, as `suffix` says, for `rows` of an edge and its verdict."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",", quoting=csv.QUOTE_ALL)
    writer.writerow(_COLUMN_WIDTHS)
    for plausibility, *cells in map(_format_cells, rows):
        writer.writerow([plausibility, *(f"'{c}" if _CONVERTIBLE.match(c) else c for c in cells)])
    return text.getvalue().encode("utf-8-sig")  # without the BOM, Excel assumes a legacy encoding


def _format_cells(row: tuple[DoubtedEdge, str]) -> Cells:
    edge, verdict = row
    special = {"plausibility": f"{edge.plausibility:.3f}", "verdict": verdict}
    return [special[n] if n in special else getattr(edge, n) or "" for n in _COLUMN_WIDTHS]


def _format_workbook(rows: Sequence[tuple[DoubtedEdge, str]]) -> bytes:
    from xlsxwriter import Workbook

    content, verdict_index = io.BytesIO(), list(_COLUMN_WIDTHS).index("verdict")
    with Workbook(content, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet("review")
        sheet.write_row(0, 0, _COLUMN_WIDTHS, workbook.add_format({"bold": True}))
        text_format = workbook.add_format({"num_format": "@"})
        for index, width in enumerate(_COLUMN_WIDTHS.values()):
            sheet.set_column(index, index, width, text_format if index else None)
        for row_index, (plausibility, *cells) in enumerate(map(_format_cells, rows), 1):
            sheet.write_number(row_index, 0, float(plausibility))
            for index, cell in enumerate(cells, 1):
                if cell:
                    sheet.write_string(row_index, index, cell)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), len(_COLUMN_WIDTHS) - 1)
        # The list only suggests: a verdict may also be the name of a relation.
        choices = {"validate": "list", "source": list(VERDICTS), "show_error": False}
        sheet.data_validation(1, verdict_index, max(1, len(rows)), verdict_index, choices)
    return content.getvalue()


def read_sheet(path: Path) -> list[SheetRow]:
    """Return the rows of the sheet at `path` that have a verdict."""
    opened = open_file(path)
    tables = [read_text_table(opened)] if isinstance(opened, TextFile) else opened
    rows: list[SheetRow] = []
    has_header = False
    for table in tables:
        headings = None
        for number, cells in table.rows:
            if _is_header(names := [cell.lower() for cell in cells]):
                headings, has_header = names, True
            elif headings:
                rows += _parse_row(table, number, headings, cells)
    if not has_header:
        raise InputError(
            f"{path} has no header with the columns verdict and id, or verdict, start, relation "
            "and end; `lm4kg review --out FILE` writes a sheet"
        )
    return rows


def _is_header(names: Cells) -> bool:
    return "verdict" in names and ("id" in names or set(names).issuperset(_STATEMENT_COLUMNS))


def _parse_row(table: SourceTable, number: int, headings: Cells, row: Cells) -> Iterator[SheetRow]:
    """Yield the verdict in `row`, if it has one."""
    named_cells = [(name, cell) for name, cell in zip(headings, row, strict=False) if cell]
    if len(verdicts := {cell for name, cell in named_cells if name == "verdict"}) > 1:
        raise table.create_error(number, "the two columns named verdict differ; remove one")
    cells = {name: _strip_text_prefix(cell) for name, cell in named_cells}
    if not verdicts:
        # An unquoted delimiter, or a deleted cell, moves the verdict to another column.
        if any(_ID.fullmatch(cell) and cell != cells.get("id") for cell in row):
            raise table.create_error(number, "its cells are not under their headings")
        return
    typed = Statement(*(cells.get(name, "") for name in _STATEMENT_COLUMNS))
    if match := _ID.fullmatch(cells.get("id", "")):
        relation, start, end = map(unquote, match.groups())
        statement = Statement(start, relation, end)
        expected = get_term(start), relation, get_term(end)
        for name, cell, value in zip(_STATEMENT_COLUMNS, typed, expected, strict=True):
            if cell and _is_edited(cell, value):
                message = f"the {name} is {cell!r}, but the id has {value!r}"
                remedy = "edit only the column verdict, and sort whole rows"
                raise table.create_error(number, f"{message}; {remedy}")
    elif cells.get("id", "").startswith("/r/") or not all(statement := typed):
        message = "a verdict needs the id that `review` wrote, or else a start, relation and end"
        raise table.create_error(number, message)
    languages = cells.get("language", DEFAULT_LANGUAGE).split()
    location = f"{table.name}, {table.row_unit} {number}"
    yield SheetRow(
        location, cells["verdict"], statement, bool(match), (languages[0], languages[-1])
    )


def _strip_text_prefix(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _CONVERTIBLE.match(cell[1:]) else cell


def _is_edited(cell: str, value: str) -> bool:
    """Return whether `cell` differs from `value` by more than a spreadsheet would change."""
    letters, expected = (re.sub(r"[\W_]", "", text.casefold()) for text in (cell, value))
    return (
        letters != expected and value.isascii() and not re.search(r"\d|^\W|^true$|^false$", value)
    )
