"""The column layout of a table, and its inference from a known header."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lm4kg.core.errors import InputError
from lm4kg.loaders.columns import headers
from lm4kg.loaders.columns.cells import (
    is_exact_relation,
    is_known_relation,
    is_number,
)
from lm4kg.loaders.columns.headers import Header, Roles, is_numbering
from lm4kg.loaders.rows import Cells, get_column

TRIPLE_ROLES = ("start", "relation", "end")

MAX_ROWS_ABOVE_HEADER = 20
ROLE_BY_NAME = {
    **dict.fromkeys(headers.START_HEADINGS, "start"),
    **dict.fromkeys(headers.END_HEADINGS, "end"),
    **dict.fromkeys([*headers.RELATION_HEADINGS, "type"], "relation"),
    **dict.fromkeys(headers.WEIGHT_HEADINGS, "weight"),
    **dict.fromkeys(headers.NEGATION_HEADINGS, "negated"),
    **{role: role for role in ("label", "text", "language", "start language", "end language")},
}
_COMMENT = re.compile(r"(#+|%+|//)\s|##")


@dataclass(frozen=True)
class Layout:
    """The role of each column of a table, and the position of its data."""

    roles: Roles
    width: int
    extra_columns: Mapping[str, int] = field(default_factory=dict)
    """The index, by heading, of each other column. These are stored as provenance."""
    header: Cells | None = None
    first_row_index: int = 0
    """The index of the first row of data."""
    remarks: Sequence[str] = ()
    is_header_uncertain: bool = False
    is_user_specified: bool = False

    def get_column_names(self) -> list[str]:
        """Return the name of each column, in the syntax of `--columns`."""
        name_by_index = {
            column_index: name
            for name, column_index in (*self.extra_columns.items(), *self.roles.items())
        }
        return [name_by_index.get(column_index, "-") for column_index in range(self.width)]


class AmbiguousLayoutError(InputError):
    """The roles of the columns are ambiguous. The caller adds the remedy to the message."""

    def __init__(self, cause: str, row_index: int) -> None:
        """Record `cause`, and the `row_index` of the row to quote."""
        super().__init__(cause)
        self.row_index = row_index


def is_comment(cells: Cells) -> bool:
    """Return whether the row `cells` starts with a comment marker."""
    return _COMMENT.match(cells[0]) is not None


def _count_filled_cells(cells: Cells) -> int:
    return sum(map(bool, cells))


def count_title_rows(rows: Sequence[Cells]) -> int:
    """Return the number of leading `rows` that are comments or have a single cell."""
    return next(
        (n for n, row in enumerate(rows) if _count_filled_cells(row) > 1 and not is_comment(row)), 0
    )


def find_header(rows: Sequence[Cells], has_header: bool) -> tuple[int, Header, Roles] | None:
    """Return the index, the `Header` and the term roles of a known header in `rows`, or None.

    `has_header` is true if the format guarantees that the first row is a header.
    """
    title_row_count = count_title_rows(rows)
    for index in range(
        1 if has_header else min(len(rows), title_row_count + MAX_ROWS_ABOVE_HEADER)
    ):
        header = Header(rows[index], rows[index + 1 :])
        is_certain = has_header or not set(header.names).isdisjoint(headers.RELATION_HEADINGS)
        if any(map(is_exact_relation, header.cells)) and not (
            is_certain or is_comment(header.cells)
        ):
            return None  # the data has begun, perhaps with `Antonym,start,end`
        try:
            ends = header.find_ends()
        except InputError as error:
            raise AmbiguousLayoutError(str(error), index) from error
        if not ends:
            continue
        is_below_data = any(
            _count_filled_cells(row) >= _count_filled_cells(rows[index])
            for row in rows[title_row_count:index]
        )
        if is_certain or not (is_below_data or _contains_relation(header, ends)):
            return index, header, ends
    return None


def _contains_relation(header: Header, ends: Roles) -> bool:
    """Return whether `header` has a relation, and so is a data row like `head,opposite,tail`."""
    other_rows = [cells for cells in header.rows if cells != header.cells]
    return any(
        is_known_relation(cell) or cell in get_column(other_rows, column_index)
        for column_index, cell in enumerate(header.cells)
        if column_index not in ends.values()
    )


def has_known_header(rows: Sequence[Cells]) -> bool:
    """Return whether `rows` have a header of edges, even one whose roles are ambiguous."""
    try:
        return find_header(rows, False) is not None
    except AmbiguousLayoutError:
        return True


def infer_layout_from_header(rows: Sequence[Cells], has_header: bool) -> Layout | None:
    """Return the layout that a known header in `rows` gives, or None if there is no such header.

    `has_header` is true if the format guarantees that the first row is a header.
    """
    if not (header_match := find_header(rows, has_header)):
        return None
    index, header, roles = header_match
    if {"_id", "_labels", "_start"} <= set(header.cells):
        raise InputError(
            "this is APOC's export of nodes and relationships, whose ends are ids; export "
            "`MATCH (a)-[r]->(b) RETURN a.name AS start, type(r) AS relation, b.name AS end`"
        )
    try:
        roles |= header.find_relation(roles.values())
        return build_header_layout(roles, header, index)
    except InputError as error:
        raise AmbiguousLayoutError(str(error), index) from error


def build_header_layout(
    roles: Roles,
    header: Header,
    header_index: int,
    extra_columns: Mapping[str, int] | None = None,
    named_count: int = 0,
) -> Layout:
    """Return the layout with `roles` for `header`, which is at `header_index`.

    Each unused column after the first `named_count` gets an optional role, or is added to
    `extra_columns` under its heading.
    """
    roles = header.find_optional_roles({*roles.values(), *range(named_count)}) | roles
    used_indices = {
        column_index for role, column_index in roles.items() if role not in ("label", "sign")
    }
    extra_columns = dict(extra_columns or {})
    for column_index, heading in enumerate(header.cells[named_count:], named_count):
        if column_index not in used_indices:
            is_unique = heading and heading not in extra_columns
            extra_columns[heading if is_unique else f"column {column_index + 1}"] = column_index
    return Layout(
        roles, max(len(header.cells), named_count), extra_columns, header.cells, header_index + 1
    )


def has_numbered_header(rows: Sequence[Cells]) -> bool:
    """Return whether `rows` start with a header such as `0 1 2`, and are not all numeric ids."""
    return is_numbering(rows[0]) and not all(map(is_number, rows[-1]))


def format_row(cells: Cells) -> str:
    """Return the row `cells` abbreviated and quoted for a message."""
    text = " | ".join(cell if len(cell) <= 40 else cell[:37] + "..." for cell in cells[:12])
    return "`" + " ".join(text.split()) + "`"
