"""Printing of results to standard output, as JSON or as text."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer

from lm4kg.core.formatting import as_dict as as_dict
from lm4kg.core.formatting import format_record_lines
from lm4kg.core.formatting import format_value as format_value

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def print_json(result: Any) -> None:
    """Print `result` as JSON. Dataclasses become objects, and other unknown types strings."""

    def serialize_value(value: Any) -> Any:
        return as_dict(value) if dataclasses.is_dataclass(value) else str(value)

    print(json.dumps(result, default=serialize_value, ensure_ascii=False, indent=2))


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """Print `rows` as aligned columns, using the keys of the first row as the header."""
    if not rows:
        print("(no rows)")
        return
    columns = []
    for name in rows[0]:
        cells = [format_value(name), *(format_value(row.get(name)) for row in rows)]
        width = max(map(len, cells))
        is_numeric = any(type(row.get(name)) in (int, float) for row in rows)
        columns.append([text.rjust(width) if is_numeric else text.ljust(width) for text in cells])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def print_rows(rows: Sequence[Any], as_json: bool) -> None:
    """Print the dataclasses or mappings in `rows` as a table, or as JSON if `as_json`."""
    if as_json:
        print_json(rows)
    else:
        print_table([as_dict(row) for row in rows])


def print_metrics(results: Mapping[str, Mapping[str, Any]], as_json: bool) -> None:
    """Print the metrics in `results` with one row per system, or as JSON if `as_json`."""
    if as_json:
        print_json(results)
    else:
        print_table([{"system": name, **metrics} for name, metrics in results.items()])


def print_record(result: Any, as_json: bool) -> None:
    """Print the record `result` with one line per field, or as JSON if `as_json`."""
    if as_json:
        print_json(result)
    else:
        for line in format_record_lines(result):
            print(line)
