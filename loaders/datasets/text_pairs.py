"""A reader for pairs of texts, such as questions and answers, in a table or JSON."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from lm4kg.core.errors import InputError
from lm4kg.core.files import get_format_suffix, read_lines
from lm4kg.loaders.formats.fixed_columns import ColumnSchema, read_table
from lm4kg.loaders.formats.json_files import parse_json
from lm4kg.loaders.rows import format_cell

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_HEADINGS = {
    "start": ("from", "question", "query", "premise", "sentence1", "source", "text"),
    "end": ("to", "answer", "choice", "hypothesis", "sentence2", "target"),
}
_COLUMNS = ColumnSchema(_HEADINGS, required=2)


def read_text_pairs(path: Path) -> list[tuple[str, str]]:
    """Return the pairs in the file at `path`, with one for each choice of a question."""
    lines = read_lines(path)
    pairs: Iterable[tuple[str, str]]
    if get_format_suffix(path) in _JSON_SUFFIXES:
        pairs = _extract_json_pairs(path, parse_json(path, lines))
    else:
        pairs = read_table(path, lines, _COLUMNS, lambda cells: (cells["start"], cells["end"]))
    if not (pairs := list(pairs)):
        raise InputError(f"{path} has no pairs; give it the columns start and end")
    return pairs


def read_texts(path: Path) -> list[str]:
    """Return the non-empty lines of the file at `path`."""
    if not (texts := [line.rstrip() for line in read_lines(path) if line.strip()]):
        raise InputError(f"{path} has no text; write one on each line")
    return texts


def _extract_json_pairs(path: Path, document: Any) -> Iterator[tuple[str, str]]:
    is_list = isinstance(document, list) and not any(isinstance(item, str) for item in document)
    for record_number, record in enumerate(document if is_list else [document], 1):
        start, ends = _extract_texts(record)
        if not ends or not all(isinstance(text, str | int | float) for text in (start, *ends)):
            raise InputError(
                f"{path}, record {record_number}: no pair of texts; write "
                '{"start": "...", "end": "..."}, or a question with its choices'
            )
        yield from ((format_cell(start), format_cell(end)) for end in ends)


def _extract_texts(record: Any) -> tuple[Any, list[Any]]:
    match record:
        case [start, end]:
            return start, [end]
        # CommonsenseQA, OpenBookQA and ARC, as their authors publish them and as the hub has them.
        case {"question": {"stem": stem, "choices": list(choices)}}:
            return stem, [c.get("text") if isinstance(c, dict) else c for c in choices]
        case {"choices": {"text": list(choices)}} | {"choices": list(choices)}:
            return record.get("question", record.get("question_stem")), choices
        case dict():
            values, index_by_name = list(record.values()), _COLUMNS.find_columns(list(record))
            if len(index_by_name) == len(_HEADINGS):
                return values[index_by_name["start"]], [values[index_by_name["end"]]]
    return None, []
