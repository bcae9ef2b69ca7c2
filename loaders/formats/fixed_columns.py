"""A reader for delimited tables whose columns have fixed names."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from lm4kg.core.errors import InputError
from lm4kg.loaders.formats.delimited import read_rows
from lm4kg.loaders.rows import create_extra_cells_error, require_cells

_SAMPLE_ROW_COUNT = 50


@dataclass(frozen=True)
class ColumnSchema:
    """The columns of a table, in the order that applies if there is no header."""

    names: Mapping[str, Sequence[str]]
    """The alternative headings of each column."""
    required: int
    """The number of leading columns that every row must fill."""
    guess_order: Callable[[list[list[str]]], Sequence[str]] | None = None
    delimiters: str = "\t;,|"
    allows_extra_cells: bool = False
    """Whether a row may have cells after the named columns."""

    def find_columns(self, cells: Sequence[str]) -> dict[str, int]:
        """Return the index of each column whose name or alias is among the headings `cells`."""
        headings = [re.sub(r"[\s_#-]+", " ", cell).strip().casefold() for cell in cells]
        index_by_name = {}
        for name, aliases in self.names.items():
            if heading := next((h for h in (name, *aliases) if h in headings), None):
                index_by_name[name] = headings.index(heading)
        return index_by_name


def read_table[T](
    path: Path, lines: Iterable[str], columns: ColumnSchema, build: Callable[[dict[str, str]], T]
) -> Iterator[T]:
    """Yield `build(cells by column name)` for each data row in `lines` of the file at `path`.

    The names come from `columns`; any other column keeps its heading.
    """
    rows = read_rows(path, lines, columns.delimiters, columns.required)
    sample_rows = list(islice(rows, _SAMPLE_ROW_COUNT))
    try:
        header_index, names = _infer_column_names([cells for _, cells in sample_rows], columns)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    header = sample_rows[header_index][1] if header_index >= 0 else None
    for line_number, cells in chain(sample_rows[header_index + 1 :], rows):
        try:
            if cells != header:
                yield build(_name_cells(cells, names, columns))
        except InputError as error:
            raise InputError(f"{path}, line {line_number}: {error}") from error


def _name_cells(cells: list[str], names: list[str], columns: ColumnSchema) -> dict[str, str]:
    if any(cells[len(names) :]) and not columns.allows_extra_cells:
        raise create_extra_cells_error(names)
    named_cells = {name: cell for name, cell in zip(names, cells, strict=False) if cell}
    require_cells(named_cells, list(columns.names)[: columns.required])
    return named_cells


def _infer_column_names(rows: list[list[str]], columns: ColumnSchema) -> tuple[int, list[str]]:
    """Return the index of the last of `rows` before the data, and the name of each column."""
    required = list(columns.names)[: columns.required]
    # Rows of a single cell above the header or the data are titles.
    title_row_count = next((i for i, cells in enumerate(rows) if sum(map(bool, cells)) > 1), 0)
    for index, cells in enumerate(rows[: title_row_count + 10]):
        index_by_name = columns.find_columns(cells)
        if all(name in index_by_name for name in required):
            headings = [cell.casefold() for cell in cells]
            if duplicates := [
                name
                for name, column_index in index_by_name.items()
                if headings.count(headings[column_index]) > 1
            ]:
                raise InputError(f"the header has two columns for {duplicates[0]}; rename one")
            names = [cell or f"column {n + 1}" for n, cell in enumerate(cells)]
            for name, column_index in index_by_name.items():
                names[column_index] = name
            return index, names
    if rows and required[0] in map(str.casefold, rows[title_row_count]):
        index_by_name = columns.find_columns(rows[title_row_count])
        missing = next(name for name in required if name not in index_by_name)
        raise InputError(
            f"the header has no column named {missing}; it needs {', '.join(required)}"
        )
    order = columns.guess_order(rows[title_row_count:]) if columns.guess_order else columns.names
    return title_row_count - 1, list(order)
