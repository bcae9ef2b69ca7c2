"""Conversion of table rows to triples and edges."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import orjson

from lm4kg.core.edges import DEFAULT_WEIGHT, Edge
from lm4kg.core.errors import InputError
from lm4kg.core.languages import normalize_language
from lm4kg.core.terms import is_concept_uri, make_concept_uri, normalize_relation
from lm4kg.loaders.columns.cells import (
    BOOLEANS,
    compute_fraction,
    get_local_name,
    is_id,
    is_iri,
    is_known_relation,
    is_nested,
    is_number,
    is_relation_id,
    is_unambiguous_relation,
)
from lm4kg.loaders.columns.column_inference import is_section_header
from lm4kg.loaders.columns.given_columns import (
    build_layout_from_headings,
    build_layout_from_positions,
)
from lm4kg.loaders.columns.headerless import infer_layout_from_rows
from lm4kg.loaders.columns.headers import END_HEADINGS, START_HEADINGS
from lm4kg.loaders.columns.layout import (
    TRIPLE_ROLES,
    AmbiguousLayoutError,
    Layout,
    find_header,
    format_row,
    infer_layout_from_header,
    is_comment,
)
from lm4kg.loaders.columns.node_names import NodeNames, NodeTable, resolve_node_names
from lm4kg.loaders.columns.unique_names import UniqueNames
from lm4kg.loaders.report import LoadReport
from lm4kg.loaders.rows import (
    Cells,
    Row,
    SourceTable,
    create_extra_cells_error,
    get_column,
    parse_number,
    require_cells,
)

NamedCells = dict[str, str]
"""The non-empty cells of a row, by role or by heading."""

SAMPLE_ROW_COUNT = 10_000
_SECTION_ROW_COUNT = 100
_NEGATIVE_SIGNS = frozenset({"negative", "neg", "not"})
_END_HEADINGS = frozenset(START_HEADINGS + END_HEADINGS)
_ID_CHARACTER = re.compile(r"[\d:]")
# It gives no example: for a table whose roles are unknown, any order may store wrong edges.
_COLUMNS_REMEDY = (
    "give --columns the role of each column (start, relation, end, weight, or - for none), "
    "in order or as ROLE=HEADING, separated by commas"
)


@dataclass(frozen=True)
class TripleTable:
    """A table of triples with its inferred layout."""

    table: SourceTable
    layout: Layout
    sample_rows: Sequence[Row]
    """The first data rows, already consumed from `table.rows`."""
    names: NodeNames = field(default_factory=NodeNames)

    def get_values(self, role: str) -> Cells:
        """Return the non-empty cells of the column with `role` in the sample rows."""
        if role not in self.layout.roles:
            return []
        return get_column((cells for _, cells in self.sample_rows), self.layout.roles[role])

    def get_names(self, role: str) -> Cells:
        """Return the values of `role` in the sample rows, with each known id replaced by a name."""
        names = self.names.relations if role == "relation" else self.names.terms
        values = self.get_values(f"{role} name") or self.get_values(role)
        return [names.get(value, value) for value in values]

    def read[T](
        self, build: Callable[[NamedCells, NamedCells], T], report: LoadReport
    ) -> Iterator[T]:
        """Yield `build(cells by role, extra cells)` for each row; `report` counts skipped rows."""
        roles, width = self.layout.roles, self.layout.width
        extra_columns = self.layout.extra_columns.items()
        required = [role for role in ("relation", "start", "end") if role in roles]
        roles_with_names = [role for role in required if f"{role} name" in roles]
        id_roles = [
            role
            for role in ("start", "end")
            if not self.names.terms.keys().isdisjoint(self.get_values(role))
        ]
        has_names = bool(self.names.terms or self.names.relations)
        seen_relations: set[str | None] = set()
        row_number = step = 0
        for index, (next_row_number, cells) in enumerate(chain(self.sample_rows, self.table.rows)):
            last_step, step, row_number = step, next_row_number - row_number, next_row_number
            if cells == self.layout.header:
                continue
            if self.table.row_unit == "line" and is_comment(cells):
                if sum(map(bool, cells)) >= len(required):
                    report.record_skipped_row("comment")
                continue
            try:
                if len(cells) < width:
                    cells = cells + [""] * (width - len(cells))
                elif any(cells[width:]):
                    raise create_extra_cells_error(self.layout.get_column_names())
                named_cells = {role: cells[n] for role, n in roles.items() if cells[n]}
                require_cells(named_cells, required)
                relation = named_cells.get("relation")
                if relation is None or relation not in seen_relations:
                    # In some files an empty row follows every row.
                    self._reject_header(index, cells, step > (last_step if index > 1 else 1))
                    seen_relations.add(relation)
                self._require_same_order(named_cells)
                for role in roles_with_names:
                    _prefer_name(named_cells, role)
                if _is_negated(named_cells):
                    report.record_skipped_row("negated")
                elif has_names and not self._replace_ids(named_cells, id_roles):
                    report.record_skipped_row("id without a name")
                else:
                    extra_cells = {name: cells[n] for name, n in extra_columns if cells[n]}
                    yield build(named_cells, extra_cells)
            except InputError as error:
                raise self.table.create_error(row_number, error) from error

    def _reject_header(self, index: int, cells: Cells, is_after_gap: bool) -> None:
        """Reject the header of a second section, such as a node table or another file's rows."""
        roles = self.layout.roles
        if (
            not index
            or self.table.headings
            or ("weight" in roles and is_number(cells[roles["weight"]]))
        ):
            return
        is_after_gap = is_after_gap and "\n" not in "".join(cells)
        if is_after_gap or "relation" in roles or cells[roles["start"]].lower() in _END_HEADINGS:
            next_rows = [row for _, row in self.sample_rows[index + 1 : index + _SECTION_ROW_COUNT]]
            if is_section_header([cells, *next_rows], roles, is_after_gap):
                raise InputError(
                    f"a second header, unlike the first: {format_row(cells)}; split the file here"
                    + ", or remove the empty row above an edge" * is_after_gap
                )

    def _require_same_order(self, named_cells: NamedCells) -> None:
        """Reject a row whose column order differs, as happens in concatenated files."""
        start, end = named_cells["start"], named_cells["end"]
        if is_unambiguous_relation(start) or is_unambiguous_relation(end):
            relation = named_cells.get("relation", "RelatedTo")
            if not (self.layout.is_user_specified or is_known_relation(relation)):
                raise InputError(
                    f"the relation is not in its column in {format_row([start, relation, end])}; "
                    "give all rows one order, and name it in a header"
                )

    def _replace_ids(self, named_cells: NamedCells, id_roles: Sequence[str]) -> bool:
        """Replace the ids in `named_cells` with names. Return False if an end's id has no name."""
        for role in id_roles:
            if name := self.names.terms.get(named_cells[role]):
                named_cells[role] = name
            elif is_id(named_cells[role]):
                return False
        if name := self.names.relations.get(named_cells.get("relation", "")):
            named_cells["relation"] = name
        return True


def _prefer_name(named_cells: NamedCells, role: str) -> None:
    """Replace the id of `role` with its name, such as KGTK's `node1` with `node1;label`."""
    cell = named_cells[role]
    has_id = not is_known_relation(cell) if role == "relation" else _ID_CHARACTER.search(cell)
    if has_id and not cell.startswith("/c/") and (name := named_cells.get(f"{role} name")):
        name = name.partition("|")[0]
        quoted = re.fullmatch(r"'(.+)'@[\w-]+", name)
        named_cells[role] = quoted[1] if quoted else name


def _is_negated(named_cells: NamedCells) -> bool:
    if (mark := named_cells.get("negated")) is None:
        return "sign" in named_cells and named_cells["sign"].lower() in _NEGATIVE_SIGNS
    if (negated := BOOLEANS.get(mark.lower())) is None:
        raise InputError(f"{mark!r} does not say whether the row is negated; write 1 or 0")
    return negated


def open_triple_table(
    table: SourceTable,
    columns: Sequence[str],
    report: LoadReport,
    *,
    node_tables: Sequence[NodeTable] = (),
    remedy: str = _COLUMNS_REMEDY,
    allow_ids: bool = False,
    reference_layout: Layout | None = None,
) -> TripleTable:
    """Infer the layout of `table` from `columns` or its first rows, and add remarks to `report`.

    An ambiguous layout raises `InputError` with `remedy`. `allow_ids` accepts an all-numeric table.
    `reference_layout`, from another table of the same source, applies if there is no header.
    `node_tables`, or else the table's own node list, give names to ids.
    """
    if table.nodes and not node_tables:
        node_tables = [NodeTable(table.nodes, is_embedded=True)]
    sample_rows = list(islice(table.rows, SAMPLE_ROW_COUNT))
    if all(is_comment(cells) for _, cells in sample_rows):
        return TripleTable(table, Layout({}, 0), [])
    if table.headings is not None:
        sample_rows.insert(0, (0, table.headings))
    rows, has_header = [cells for _, cells in sample_rows], table.headings is not None
    try:
        if reference_layout and reference_layout.roles and not find_header(rows, has_header):
            columns = reference_layout.get_column_names()
        layout = _infer_layout(rows, has_header, columns, allow_ids, node_tables)
    except AmbiguousLayoutError as ambiguity:
        row_number, cells = sample_rows[ambiguity.row_index]
        message = f"{ambiguity}: {format_row(cells)}; {remedy}"
        if row_number:
            raise table.create_error(row_number, message) from ambiguity
        raise InputError(f"{table.name}: {message}") from ambiguity
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from error
    if reference_layout and not reference_layout.header and layout.is_header_uncertain:
        layout = replace(reference_layout, first_row_index=layout.first_row_index - 1)
    for remark in layout.remarks:
        report.add_remark(f"{table.name}: {remark}")
    if layout.is_header_uncertain:
        report.record_skipped_row("taken for a header")
    for _, cells in sample_rows[: max(layout.first_row_index - 1, 0)]:
        if sum(map(bool, cells)) > 2 and not is_comment(cells):
            report.record_skipped_row("above the header")
    triples = TripleTable(table, layout, sample_rows[layout.first_row_index :])
    ends = chain(triples.get_values("start"), triples.get_values("end"))
    names = resolve_node_names(
        node_tables, ends, triples.get_values("relation"), table.name, report
    )
    return replace(triples, names=names)


def _infer_layout(
    rows: Sequence[Cells],
    has_header: bool,
    columns: Sequence[str],
    allow_ids: bool,
    node_tables: Sequence[NodeTable],
) -> Layout:
    layout: Layout | None
    if any("=" in name for name in columns):
        layout = build_layout_from_headings(rows, columns)
    elif columns:
        layout = build_layout_from_positions(rows, has_header, columns)
    elif not (layout := infer_layout_from_header(rows, has_header)):
        node_ids = {cell for table in node_tables for cell in table.list_node_ids()}
        layout = infer_layout_from_rows(rows, has_header, allow_ids, node_ids)
    for role in filter(layout.roles.__contains__, TRIPLE_ROLES):
        cells = get_column(rows[layout.first_row_index :], layout.roles[role])
        if compute_fraction(is_nested, cells) > 0.5:
            raise InputError(f"the {role} is a list or an object, {cells[0][:40]}; give one a row")
    return replace(layout, is_user_specified=bool(columns))


def create_edge_builder(
    triples: TripleTable, term_language: str, *, keep_case: bool = False
) -> Callable[[NamedCells, NamedCells], Edge]:
    """Return a function that converts a row of `triples` to an `Edge`.

    Plain terms are in `term_language`, and are case-folded unless `keep_case` is set.
    """
    # A term may be a URL, so the table is RDF only if its relations are IRIs too.
    is_rdf = all(
        compute_fraction(is_iri, triples.get_values(role)) > 0.5 for role in ("start", "relation")
    )
    registry = UniqueNames()

    def make_uri(text: str, language: str | None) -> str:
        if is_rdf and is_iri(text):
            text = registry.assign_name(text.strip("<>"), get_local_name(text))
        if language is None or is_concept_uri(text):
            return make_concept_uri(text, term_language, keep_case=keep_case)
        return make_concept_uri(text, normalize_language(language), keep_case=keep_case)

    def build_edge(named_cells: NamedCells, extra_cells: NamedCells) -> Edge:
        relation = named_cells.get("relation", "RelatedTo")
        return Edge(
            normalize_relation(
                get_local_name(relation) if is_rdf or "://" in relation else relation
            ),
            make_uri(named_cells["start"], named_cells.get("start language")),
            make_uri(named_cells["end"], named_cells.get("end language")),
            parse_number(named_cells["weight"]) if "weight" in named_cells else DEFAULT_WEIGHT,
            orjson.dumps({"columns": extra_cells}).decode() if extra_cells else None,
            texts=(named_cells["text"],) if "text" in named_cells else (),
        )

    return build_edge


def describe_assumptions(triples: TripleTable) -> Iterator[str]:
    """Yield a remark for each assumption that is made in reading `triples`."""
    roles, extra_columns = triples.layout.roles, triples.layout.extra_columns
    if not triples.sample_rows:
        return
    if "relation" not in roles:
        yield "no column names a relation, so every edge is RelatedTo"
    terms = triples.get_values("start") + triples.get_values("end")
    yield from describe_ids(*map(triples.get_names, ("start", "end", "relation")))
    if any(BOOLEANS.get(label.lower()) is False for label in triples.get_values("label")):
        yield "some rows are labelled false, and are read like the rest"
    elif {*triples.get_values("weight")} in ({"0", "1"}, {"-1", "1"}) and not triples.layout.header:
        yield "the last column is read as the weight, though it may label rows true or false"
    if {"language", "lang"} & {*map(str.lower, extra_columns)} and not any(
        map(is_concept_uri, terms)
    ):
        yield "the column of languages holds no language codes such as fr, and is not used"
    if triples.layout.header and 0 < len(triples.get_values("weight")) < len(triples.sample_rows):
        yield "some rows have no weight, and get 1"
    if "weight" not in roles:
        for heading, column_index in extra_columns.items():
            cells = get_column((cells for _, cells in triples.sample_rows), column_index)
            if compute_fraction(is_number, cells) == 1 and compute_fraction(str.isdigit, cells) < 1:
                yield f"every weight is 1; to use the column {heading!r}, name it in --columns"
                break


def describe_ids(starts: Cells, ends: Cells, relations: Cells) -> Iterator[str]:
    """Yield a remark if most of the `starts`, of the `ends` or of the `relations` look like ids."""
    examples = {
        description: next(filter(predicate, cells))[:40]
        for description, predicate, cells in (
            ("starts", is_id, starts),
            ("ends", is_id, ends),
            ("relations", is_relation_id, relations),
        )
        if compute_fraction(predicate, cells) > 0.5
    }
    if examples:
        yield (
            f"the {' and the '.join(examples)} look like ids ({', '.join(examples.values())}), "
            "which a language model cannot judge; --nodes takes a file of their names"
        )
