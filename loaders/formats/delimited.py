"""Parsing of delimited text into rows of cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from lm4kg.core.errors import InputError
from lm4kg.loaders.rows import Cells, Row

_SAMPLE_LINE_COUNT = 50
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_MARKDOWN_RULE = re.compile(r":?-{3,}:?")


def read_rows(
    path: Path, lines: Iterable[str], delimiters: str, expected_width: int
) -> Iterator[Row]:
    """Return the non-empty rows of `lines`, split at the best of `delimiters`.

    A delimiter that gives `expected_width` cells is preferred. `path` names the file in errors.
    """
    lines = iter(lines)
    sample_lines = list(islice(lines, _SAMPLE_LINE_COUNT))
    if sample_lines and (hint := _EXCEL_HINT.fullmatch(sample_lines[0])) and hint[1] in delimiters:
        return _parse_rows(path, chain(["\n"], sample_lines[1:], lines), hint[1])
    data_lines = [line for line in sample_lines if line.strip() and not line.startswith("# ")]
    return _parse_rows(
        path, chain(sample_lines, lines), _detect_delimiter(data_lines, delimiters, expected_width)
    )


def _detect_delimiter(lines: list[str], delimiters: str, expected_width: int) -> str:
    widths = {delimiter: _count_cells(lines, delimiter) for delimiter in delimiters}
    split_counts = {d: sum(width > 1 for width in widths[d]) for d in delimiters}
    full_counts = {d: sum(width >= expected_width for width in widths[d]) for d in delimiters}
    # A tab is seldom part of a cell's text, and a space often is.
    if 2 * split_counts.get("\t", 0) > len(lines):
        return "\t"
    best = max(delimiters.replace(" ", ""), key=lambda d: split_counts[d] + full_counts[d])
    is_space_delimited = 2 * split_counts[best] < len(lines) <= split_counts.get(" ", -1) + 1
    return " " if is_space_delimited else best


def _count_cells(lines: list[str], delimiter: str) -> list[int]:
    try:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return [sum(bool(cell.strip()) for cell in row) for row in rows]
    except csv.Error:  # the strict reader will name the line
        return []


def _parse_rows(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    row_lines: list[str] = []  # the lines of the row being read

    def record_lines() -> Iterator[str]:
        for line in lines:
            row_lines.append(line := line.lstrip("\ufeff"))  # concatenated files contain BOMs
            yield line

    reader = csv.reader(record_lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        try:
            for row in reader:
                if any(cells := [cell.strip() for cell in row]) and not _is_comment_or_rule(
                    cells, row_lines[0]
                ):
                    yield reader.line_num, cells
                row_lines.clear()
            return
        except csv.Error as error:
            if delimiter != "\t":
                raise InputError(
                    f"{path}, line {reader.line_num}: {error}; "
                    'write a quote inside a quoted cell as ""'
                ) from error
            # Most programs that write tabs quote nothing, so these quotes are text.
            for line_number, line in enumerate(row_lines, reader.line_num - len(row_lines) + 1):
                if not line.isspace():
                    yield line_number, [cell.strip() for cell in line.split("\t")]
            row_lines.clear()


def _is_comment_or_rule(cells: Cells, line: str) -> bool:
    if line[0] == "|":
        return all(_MARKDOWN_RULE.fullmatch(cell) for cell in cells if cell)
    return cells[0].startswith("#") and not any(cells[1:])
