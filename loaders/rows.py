"""Rows of text cells: the common representation of every table format."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from lm4kg.core.errors import InputError

_AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_SPREADSHEET_ERRORS = frozenset(
    {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!"}
)

Cells = list[str]
Row = tuple[int, Cells]
"""The number of a row in its source, and its cells."""


@dataclass(frozen=True)
class SourceTable:
    """The rows of a file, sheet or data frame, and the name to show in messages."""

    name: str
    rows: Iterator[Row]
    """The non-empty rows. Cells are stripped of whitespace."""
    headings: Cells | None = None
    """Set where the format names its columns. Otherwise a header may be among the rows."""
    row_unit: str = "row"
    nodes: "SourceTable | None" = None
    """The node list of a graph whose edges are the rows."""

    def create_error(self, row_number: int, message: object) -> InputError:
        """Return an `InputError` that locates `message` at `row_number` of this table."""
        return InputError(f"{self.name}, {self.row_unit} {row_number}: {message}")


def format_cell(value: Any) -> str:
    """Return the typed cell `value` as the text that a CSV file would contain."""
    if isinstance(value, str):
        return value.strip()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():  # a spreadsheet has no integers
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | tuple | dict):
        return orjson.dumps(value, default=str, option=orjson.OPT_NON_STR_KEYS).decode()
    return format_cell(value.tolist()) if hasattr(value, "tolist") else str(value)


def enumerate_rows(records: Iterable[Iterable[Any]]) -> Iterator[Row]:
    """Yield each non-empty one of `records` as text cells, with its number from 1."""
    for row_number, record in enumerate(records, 1):
        if any(cells := list(map(format_cell, record))):
            yield row_number, cells


def create_record_table(
    name: str, records: Sequence[Mapping[Any, Any]], row_unit: str
) -> SourceTable:
    """Return the table `name` with a column for every key that occurs in `records`.

    `row_unit` is the word for a record in error messages.
    """
    keys = list(dict.fromkeys(key for record in records for key in record))
    rows = enumerate_rows(map(record.get, keys) for record in records)
    return SourceTable(name, rows, list(map(format_cell, keys)), row_unit)


def get_column(rows: Iterable[Cells], column_index: int) -> Cells:
    """Return the non-empty cells of `rows` at `column_index`."""
    return [
        cells[column_index] for cells in rows if len(cells) > column_index and cells[column_index]
    ]


def parse_number(text: str) -> float:
    """Parse `text` as a finite number with a decimal point or a decimal comma."""
    if _AMBIGUOUS_NUMBER.fullmatch(text):
        raise InputError(
            f"{text!r} is ambiguous; write {text.replace(',', '.')} or {text.replace(',', '')}"
        )
    try:
        value = float(text.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{text!r} is not a plain number such as 1.5")
    return value


def create_extra_cells_error(names: Iterable[str]) -> InputError:
    """Return the `InputError` for a row that has more cells than the columns `names`."""
    return InputError(
        f"more cells than the columns {', '.join(names)}; quote a cell that contains "
        "the delimiter, or name every column in a header"
    )


def require_cells(named_cells: Mapping[str, str], required: Sequence[str]) -> None:
    """Raise `InputError` unless `named_cells` has one line of text for each `required` name."""
    for name in required:
        if name not in named_cells:
            raise InputError(f"no {name}; each row needs {', '.join(required)}")
        if "\n" in named_cells[name]:
            raise InputError(f"the {name} spans several lines; close its quote")
        if named_cells[name] in _SPREADSHEET_ERRORS:
            raise InputError(f"the {name} is the spreadsheet error {named_cells[name]}")
