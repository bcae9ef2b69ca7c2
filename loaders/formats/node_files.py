"""A reader for the files given to `--nodes`, which map ids to names."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from lm4kg.core.errors import InputError
from lm4kg.loaders.columns.cells import compute_fraction, is_id
from lm4kg.loaders.columns.headers import normalize_heading
from lm4kg.loaders.columns.layout import count_title_rows
from lm4kg.loaders.columns.node_names import ID_HEADING, KIND_HEADING, NAME_HEADING, NodeTable
from lm4kg.loaders.formats.delimited import read_rows
from lm4kg.loaders.formats.detection import TextFile, open_file, reject_unsupported_format
from lm4kg.loaders.formats.json_files import parse_json, read_json_nodes
from lm4kg.loaders.rows import Cells, Row, SourceTable, create_extra_cells_error, get_column

_SAMPLE_ROW_COUNT = 100
_RELATION_FILENAME = re.compile(r"relation|predicate|propert(y|ies)|(?<![a-z])rels?(?![a-z])")
_NODE_SHEET = re.compile(r", sheet (nodes|vertices|entities|elements)$", re.IGNORECASE)


def read_node_file(path: Path) -> NodeTable:
    """Read the table of ids and names at `path`. Its file name may mark it as one of relations."""
    table = _open_node_table(path)
    if table.headings is None:
        table = _split_header(table)
    headings = [
        # In the headers of neo4j-admin, `:LABEL` is the node type and `NAME:ID(Space)` the id.
        re.sub(r".*:ID(\(.*\))?$", "id", heading).replace(":LABEL", "type")
        for heading in table.headings or ()
    ]
    names = list(map(normalize_heading, headings))
    has_other_role = any(
        NAME_HEADING.fullmatch(name) or KIND_HEADING.fullmatch(name) for name in names
    )
    if len(headings) == 2 and not has_other_role:
        headings = [name if ID_HEADING.fullmatch(name) else "label" for name in names]
    is_relations = _RELATION_FILENAME.search(path.name.lower()) is not None
    return NodeTable(
        replace(table, headings=headings), is_embedded=False, is_relations=is_relations
    )


def _open_node_table(path: Path) -> SourceTable:
    opened = open_file(path)
    if not isinstance(opened, TextFile):
        tables = [table for table in opened if len(opened) == 1 or _NODE_SHEET.search(table.name)]
        if len(tables) != 1:
            raise InputError(f"{path} has {len(opened)} sheets; name the node table `nodes`")
        return tables[0]
    if opened.is_json():
        return read_json_nodes(path, parse_json(path, opened.lines))
    reject_unsupported_format(opened)
    return SourceTable(str(path), read_rows(path, opened.lines, "\t;,|", 2), row_unit="line")


def _split_header(table: SourceTable) -> SourceTable:
    """Return `table` with its header as headings, or else with its first two columns only."""
    sample_rows = list(islice(table.rows, _SAMPLE_ROW_COUNT))
    sample_rows = sample_rows[count_title_rows([cells for _, cells in sample_rows]) :]
    sample = [cells for _, cells in sample_rows]
    if 2 * sum(sum(map(bool, cells)) > 1 for cells in sample) <= len(sample):
        raise InputError(
            f"{table.name}: each row needs an id and a name, separated by a tab, comma or semicolon"
        )
    names = list(map(normalize_heading, sample[0]))
    has_heading = any(ID_HEADING.fullmatch(name) or NAME_HEADING.fullmatch(name) for name in names)
    if has_heading and not any(map(is_id, sample[0])):
        rows = _pad_rows(table, chain(sample_rows[1:], table.rows), sample[0])
        return replace(table, rows=rows, headings=sample[0])

    def rate_as_ids(column_index: int) -> tuple[float, float]:
        cells = get_column(sample, column_index)
        return compute_fraction(is_id, cells), compute_fraction(str.isdigit, cells)

    # Further columns are usually aliases. The heading `label` rejects a second column of types.
    headings = ["id", "label" if any(any(cells[2:]) for cells in sample) else "name"]
    first = min(next(n for n, cell in enumerate(cells) if cell) for cells in sample)
    if rate_as_ids(first + 1) > rate_as_ids(first):
        headings.reverse()
    rows = (
        (row_number, [*cells, "", ""][first : first + 2])
        for row_number, cells in chain(sample_rows, table.rows)
    )
    return replace(table, rows=rows, headings=headings)


def _pad_rows(table: SourceTable, rows: Iterator[Row], header: Cells) -> Iterator[Row]:
    for row_number, cells in rows:
        if any(cells[len(header) :]):
            raise table.create_error(row_number, create_extra_cells_error(header))
        if cells != header:
            yield row_number, cells + [""] * (len(header) - len(cells))
