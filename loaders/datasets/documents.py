"""Extraction of text from a user's documents or catalogue: plain text, tables and JSON."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

from lm4kg.core.errors import InputError
from lm4kg.core.files import get_format_suffix, read_lines
from lm4kg.loaders.columns.cells import BOOLEANS, compute_fraction, is_number, split_words
from lm4kg.loaders.formats.delimited import read_rows
from lm4kg.loaders.formats.json_files import parse_json
from lm4kg.loaders.rows import Cells, get_column

_Record = list[tuple[str, str]]
"""The heading and the value of each non-empty field. A field may have no heading."""

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_SAMPLE_RECORD_COUNT = 1000

_SHORT_HEADING = re.compile(r"|\D\S*( \S+){0,2}")  # empty, or up to three words
_TEXT_HEADING = re.compile(
    r"\b(title|name|description|body|text|summary|tags?|keywords?|categor(y|ies)|product|type"
    r"|brand|vendor|colou?r|material|size|style|value\d*)\b"
)
_CODE_HEADING = re.compile(
    r"(.* )?(id|uuid|guid|sku|url|uri|link|href|src|e ?mail|handle|slug|url key|barcode|gtin|ean"
    r"|upc|isbn|mpn|asin|code|price|quantity|qty|(item|part|model|article) (number|no))s?"
)
_SETTING_HEADING = re.compile(
    r"\b(policy|service|status|tracker|units?|currency|visibility|tax|stock|shipping|inventory"
    r"|fulfill?ment|availability|condition|published|channel|scope|template|layout"
    r"|(option|attribute) ?\d+ name)\b"
)
_SETTING_VALUES = frozenset(BOOLEANS) | {
    *("deny", "continue", "manual", "shopify", "active", "draft", "archived", "enabled"),
    *("disabled", "visible", "hidden", "taxable", "simple", "variable", "variation", "none"),
}
_CODE = re.compile(r"(?=.*\d)[\w./:+-]+|[^\W_]+(_[^\W_]+)+|\S+\.(jpe?g|png|gif|webp|pdf)")
_SHOPIFY_PLACEHOLDER = "Default Title"  # the option of a product that has no variants
_MARKUP = re.compile(
    r"<(style|script)\b[^<]*</\1>|</?[a-zA-Z][^<>]*>|\bhttps?://\S+"
    r"|\b[\w.+-]{1,64}@[\w-]+\.[\w.-]+"
)


def read_documents(path: Path, *, progress: bool = False) -> Iterator[str]:
    """Yield the text of each line, row or record of the file at `path`.

    Headings, codes, settings, markup and addresses are removed. `progress` shows a progress bar.
    """
    suffix, texts = get_format_suffix(path), read_lines(path, progress=progress)
    if suffix in _JSON_SUFFIXES:
        items = _unwrap_items(parse_json(path, texts))
        texts = _join_text_fields(list(_iterate_fields(item, "")) for item in items)
    elif suffix in _TABLE_SUFFIXES:
        texts = _join_text_fields(_read_table_records(path, texts))
    is_empty = True
    for text in texts:
        if text := html.unescape(_MARKUP.sub("\n", text)).strip():
            is_empty = False
            yield text
    if is_empty:
        raise InputError(f"{path} has no text; check the file")


def _join_text_fields(records: Iterator[_Record]) -> Iterator[str]:
    sample_records = list(islice(records, _SAMPLE_RECORD_COUNT))
    values_by_heading = defaultdict[str, list[str]](list)
    for heading, value in chain.from_iterable(sample_records):
        values_by_heading[heading].append(value)
    excluded = {
        heading
        for heading, values in values_by_heading.items()
        if heading and _is_code_or_setting(heading, values)
    }
    for record in chain(sample_records, records):
        yield "\n".join(
            value
            for heading, value in record
            if heading not in excluded and value != _SHOPIFY_PLACEHOLDER
        )


def _is_code_or_setting(heading: str, values: Sequence[str]) -> bool:
    """Return whether the field `heading`, with the sample `values`, is not searchable text."""
    distinct_values = set(map(str.lower, values))
    if distinct_values <= _SETTING_VALUES or compute_fraction(_is_code, values) > 0.8:
        return True
    is_enumeration = len(distinct_values) <= max(len(values) // 2, 1) and all(
        len(value.split()) <= 3 for value in distinct_values
    )
    is_constant = len(distinct_values) == 1 and len(values) > 2
    return is_enumeration and bool(
        _SETTING_HEADING.search(heading) or (is_constant and not _TEXT_HEADING.search(heading))
    )


def _is_code(value: str) -> bool:
    return is_number(value) or _CODE.fullmatch(value) is not None


def _normalize_heading(heading: str) -> str:
    """Return the lowercase words of `heading`, without a note in parentheses."""
    return " ".join(split_words(re.sub(r"\(.*\)", "", heading)))


def _read_table_records(path: Path, lines: Iterator[str]) -> Iterator[_Record]:
    """Yield the rows below the header, and join consecutive rows that have one Shopify handle."""
    rows = (cells for _, cells in read_rows(path, lines, "\t;,|", 2))
    sample_rows = list(islice(rows, _SAMPLE_RECORD_COUNT))
    widths = [sum(map(bool, cells)) for cells in sample_rows]
    wide_indices = [n for n, width in enumerate(widths) if width > 1 and 2 * width >= max(widths)]
    has_columns = 2 * sum(width > 1 for width in widths) > len(widths)
    header_index = wide_indices[0] if has_columns else 0
    header: Cells = []
    if sample_rows and _is_header(sample_rows[header_index], sample_rows[header_index + 1 :]):
        header, sample_rows = sample_rows[header_index], sample_rows[header_index + 1 :]
    headings = dict(enumerate(map(_normalize_heading, header)))
    code_indices = {n for n, heading in headings.items() if _CODE_HEADING.fullmatch(heading)}
    handle_indices = [n for n, heading in headings.items() if heading in ("handle", "url handle")]

    def get_document_key(cells: Cells) -> object:
        return (handle_indices and get_column([cells], handle_indices[0])) or object()

    data_rows = (cells for cells in chain(sample_rows, rows) if cells != header)
    for _, group in groupby(data_rows, get_document_key):
        yield [
            (headings.get(index, ""), cell)
            for cells in group
            for index, cell in enumerate(cells)
            if cell and index not in code_indices
        ]


def _is_header(cells: Cells, rows: Sequence[Cells]) -> bool:
    """Return whether `cells` are headings, by their words or by the types of the `rows` below."""
    if all(map(_SHORT_HEADING.fullmatch, cells)):
        return True
    if len(cells) == 1 or any(is_number(cell) or _MARKUP.search(cell) for cell in cells):
        return False
    headings = [_normalize_heading(cell) for cell in cells if cell]
    if any(_CODE_HEADING.fullmatch(name) or _TEXT_HEADING.fullmatch(name) for name in headings):
        return True
    return compute_fraction(_TEXT_HEADING.search, headings) > 0.5 or any(
        cell and not _is_code(cell) and compute_fraction(_is_code, get_column(rows, index)) == 1
        for index, cell in enumerate(cells)
    )


def _unwrap_items(document: Any) -> list[Any]:
    """Return the items of the list `document`, also if it is wrapped as in `{"products": []}`."""
    if isinstance(document, dict):
        lists = [value for value in document.values() if isinstance(value, list)]
        wrapped = [items for items in lists if items and all(isinstance(v, dict) for v in items)]
        if len(wrapped) == 1:
            return wrapped[0]
    return document if isinstance(document, list) else [document]


def _iterate_fields(value: Any, heading: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            if not _CODE_HEADING.fullmatch(key_heading := _normalize_heading(key)):
                yield from _iterate_fields(item, key_heading)
    elif isinstance(value, list):
        for item in value:
            yield from _iterate_fields(item, heading)
    elif isinstance(value, str) and value.strip():
        yield heading, value
