"""Readers for human judgments: labelled triples and free associations."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from lm4kg.core.edges import Edge
from lm4kg.core.errors import InputError
from lm4kg.core.files import read_lines
from lm4kg.core.terms import DEFAULT_LANGUAGE, get_term, make_concept_uri
from lm4kg.loaders.columns.cells import BOOLEANS, is_number
from lm4kg.loaders.columns.triples import NamedCells, create_edge_builder, open_triple_table
from lm4kg.loaders.formats.detection import open_tables
from lm4kg.loaders.formats.fixed_columns import ColumnSchema, read_table
from lm4kg.loaders.report import LoadReport
from lm4kg.loaders.rows import SourceTable, parse_number

_ASSOCIATION_COLUMNS = ColumnSchema(
    {"cue": (), "target": ("response",), "strength": ("fsg",)}, required=3
)


def read_labelled_triples(path: Path, report: LoadReport | None = None) -> list[tuple[Edge, bool]]:
    """Return each triple in the file at `path` with its label, adding remarks to `report`.

    The label is 1 or 0, in the column `label` or else in the fourth column. Other named columns,
    such as `kind`, are stored in the edge's provenance under `columns`.
    """
    report = LoadReport() if report is None else report
    rows = [
        row for table in open_tables(path, report) for row in _read_labelled_table(table, report)
    ]
    if rows:
        report.record_first_edge(str(path), rows[0][0])
    return rows


def _read_labelled_table(table: SourceTable, report: LoadReport) -> Iterator[tuple[Edge, bool]]:
    remedy = "put a header above the rows that names them: start, relation, end and label"
    triples = open_triple_table(table, (), report, remedy=remedy)
    roles, extra_columns = triples.layout.roles, triples.layout.extra_columns
    role = "label" if "label" in roles else "weight"
    if triples.sample_rows and not {"relation", role} <= roles.keys():
        raise InputError(f"{table.name}: each row needs start, relation, end and label")
    heading = next(
        (name for name, column_index in extra_columns.items() if column_index == roles.get(role)),
        "",
    )
    build_edge = create_edge_builder(triples, DEFAULT_LANGUAGE)

    def build_labelled_edge(named_cells: NamedCells, extra_cells: NamedCells) -> tuple[Edge, bool]:
        label = named_cells.pop(role, "")
        extra_cells.pop(heading, None)
        if (
            truth := BOOLEANS.get(str(parse_number(label)) if is_number(label) else label.lower())
        ) is None:
            raise InputError(f"the label {label!r} is neither 1 nor 0")
        return build_edge(named_cells, extra_cells), truth

    return triples.read(build_labelled_edge, report)


def read_associations(path: Path) -> dict[str, dict[str, float]]:
    """Return, for each cue in the file at `path`, the fraction of people who gave each response."""

    def build_association(cells: dict[str, str]) -> tuple[str, str, float]:
        cue, target = (get_term(make_concept_uri(cells[name])) for name in ("cue", "target"))
        return cue, target, parse_number(cells["strength"])

    strengths: dict[str, dict[str, float]] = defaultdict(dict)
    for cue, target, strength in read_table(
        path, read_lines(path), _ASSOCIATION_COLUMNS, build_association
    ):
        strengths[cue][target] = strengths[cue].get(target, 0.0) + strength
    return dict(strengths)
