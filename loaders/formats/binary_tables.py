"""Readers for spreadsheets and Parquet files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from lm4kg.core.errors import InputError
from lm4kg.core.files import create_corrupt_file_error
from lm4kg.loaders.columns.layout import has_known_header
from lm4kg.loaders.report import LoadReport
from lm4kg.loaders.rows import Row, SourceTable, enumerate_rows

_MAX_HEADER_ROWS = 50


def read_sheet_tables(path: Path) -> list[SourceTable]:
    """Return a table for each non-empty sheet of the workbook at `path`."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = {
                name: _read_sheet_rows(workbook.get_sheet_by_name(name, load_merged_cells=False))
                for name in workbook.sheet_names
            }
    except CalamineError as error:
        raise InputError(f"{path} is not a spreadsheet that can be read ({error})") from error
    return [
        SourceTable(f"{path}, sheet {name}", iter(rows)) for name, rows in sheets.items() if rows
    ]


def _read_sheet_rows(sheet: Any) -> list[Row]:
    from python_calamine import CellError

    # Empty leading rows are read so that the row numbers are the spreadsheet's.
    records = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return list(
        enumerate_rows(
            (cell.value if isinstance(cell, CellError) else cell for cell in record)
            for record in records
        )
    )


def select_edge_sheets(
    path: Path, tables: list[SourceTable], report: LoadReport
) -> list[SourceTable]:
    """Return the only one of the `tables` of `path`, or else the sheets that contain edges.

    Those are the sheets named `edges` or with a known header. The others are listed in `report`.
    """
    if len(tables) < 2:
        return tables
    selected_tables, ignored_names = [], []
    for table in tables:
        rows, name = list(table.rows), table.name.removeprefix(f"{path}, sheet ")
        if name.lower() == "edges" or has_known_header([row for _, row in rows[:_MAX_HEADER_ROWS]]):
            selected_tables.append(replace(table, rows=iter(rows)))
        else:
            ignored_names.append(name)
    listing = ", ".join(ignored_names)
    if not selected_tables:
        raise InputError(f"{path} has the sheets {listing}; name the one to read `edges`")
    if ignored_names:
        report.add_remark(f"{path}: not read as edges, having no header of edges: sheet {listing}")
    return selected_tables


def read_parquet_table(path: Path) -> SourceTable:
    """Return the Parquet file at `path` as a streamed table."""
    import pyarrow as arrow
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(path)
    except (arrow.ArrowException, OSError) as error:
        raise create_corrupt_file_error(str(path), error) from error
    names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]

    def read_records() -> Iterator[tuple[Any, ...]]:
        try:
            with file:
                for batch in file.iter_batches(10_000, columns=names):
                    yield from zip(*(cells.to_pylist() for cells in batch.columns), strict=True)
        except (arrow.ArrowException, OSError) as error:
            raise create_corrupt_file_error(str(path), error) from error

    return SourceTable(str(path), enumerate_rows(read_records()), names)
