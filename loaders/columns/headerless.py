"""Layout inference for a table without a known header."""

import re
from collections.abc import Collection, Sequence

from lm4kg.core.errors import InputError
from lm4kg.loaders.columns.cells import (
    compute_fraction,
    has_letters,
    is_number,
)
from lm4kg.loaders.columns.column_inference import (
    FirstRowKind,
    classify_first_row,
    infer_relation_column,
)
from lm4kg.loaders.columns.headers import normalize_heading
from lm4kg.loaders.columns.layout import (
    ROLE_BY_NAME,
    TRIPLE_ROLES,
    AmbiguousLayoutError,
    Layout,
    count_title_rows,
    format_row,
    has_numbered_header,
    is_comment,
)
from lm4kg.loaders.rows import Cells, get_column


def infer_layout_from_rows(
    rows: Sequence[Cells], has_header: bool, allow_ids: bool, node_ids: Collection[str]
) -> Layout:
    """Infer the layout from the values of `rows`, or raise `AmbiguousLayoutError`.

    `has_header` is true if the first row is a header. `allow_ids` accepts an all-numeric table.
    If exactly two columns consist of `node_ids`, they are the ends.
    """
    title_row_count = 0 if has_header else count_title_rows(rows)
    is_numbered = has_numbered_header(rows[title_row_count:])
    first_index = title_row_count + 1 if has_header or is_numbered else title_row_count
    data_rows = [cells for cells in rows[first_index:] if not is_comment(cells)]
    used_indices = _find_used_columns(data_rows)
    if len(used_indices) < 2:
        raise InputError("no row has two terms, separated by a tab, comma, semicolon or bar")
    if all(row[0][:1] + row[-1][-1:] in ("()", "[]", "''") for row in data_rows):
        raise InputError(
            f"each row is in brackets or single quotes: {format_row(data_rows[0])}; remove them"
        )
    columns = [get_column(data_rows, column_index) for column_index in used_indices]
    are_nodes = [compute_fraction(node_ids.__contains__, cells) >= 0.5 for cells in columns[:3]]
    relation_index = None
    if len(columns) > 2:
        has_node_ends = sum(are_nodes) == 2
        relation_index = (
            are_nodes.index(False) if has_node_ends else infer_relation_column(columns[:3])
        )
    roles = dict(zip(_guess_role_order(columns, relation_index), used_indices, strict=False))

    def create_error(cause: str) -> AmbiguousLayoutError:
        return AmbiguousLayoutError(cause, title_row_count)

    starts_with_edge = is_numbered or sum(cell in node_ids for cell in data_rows[0]) > 1
    if (has_header and not is_numbered) or not (
        starts_with_edge or classify_first_row(data_rows, roles) is FirstRowKind.EDGE
    ):
        raise create_error(_describe_unknown_header(rows[title_row_count]))
    have_letters = [any(map(has_letters, cells)) for cells in columns]
    if not (allow_ids or node_ids or any(have_letters)):
        raise create_error("the table holds ids, not words (--nodes gives their names)")
    has_relation = relation_index is not None and (allow_ids or have_letters[relation_index])
    if not has_relation and are_nodes != [True, True]:
        hint = " (if they are synonyms, name the file synonyms.txt)" * (
            all(have_letters) and not node_ids
        )
        raise create_error(f"the rows do not show which column is the relation, if any{hint}")
    if len(used_indices) > 4:
        raise create_error("more cells than a relation, two terms and a weight, and no header")
    if len(used_indices) > len(roles):
        cell = columns[3][0]
        kind = "looks like a time" if is_number(cell) else "is not a plain number"
        raise create_error(f"{cell[:40]!r} {kind}, so the last column is no weight")
    roles = {"weight": used_indices[-1] + 1} | roles  # most rows may leave the weight out
    header = rows[title_row_count] if is_numbered else None
    return Layout(roles, max(roles.values()) + 1, header=header, first_row_index=first_index)


def _guess_role_order(columns: Sequence[Cells], relation_index: int | None) -> list[str]:
    order = ["start", "end"]
    has_weights = len(columns) in (3, 4) and _may_be_weights(columns[-1])
    if relation_index is not None:
        order.insert(relation_index, "relation")
    elif len(columns) > 2 + has_weights:
        order.insert(1, "relation")
    return [*order, "weight"] if has_weights else order


def _find_used_columns(rows: Sequence[Cells]) -> list[int]:
    """Return the indices of the columns that half of `rows` fill, except a leading row index."""
    width = max(map(len, rows[:100]), default=0)
    used_indices = [n for n in range(width) if 2 * len(get_column(rows, n)) >= len(rows)]
    used_indices = [n for n in range(max(used_indices, default=-1) + 1) if get_column(rows, n)]
    if len(used_indices) > 3:
        leading_numbers = [
            int(cell)
            for cell in get_column(rows, used_indices[0])
            if re.fullmatch("[0-9]{1,9}", cell)
        ]
        is_row_index = (
            len(leading_numbers) == len(rows)
            and leading_numbers[0] <= 1
            and leading_numbers == sorted(set(leading_numbers))
        )
        if is_row_index and not (
            len(used_indices) == 4 and _may_be_weights(get_column(rows, used_indices[3]))
        ):
            return used_indices[1:]
    return used_indices


def _may_be_weights(cells: Cells) -> bool:
    """Return whether `cells` are numbers other than years or Unix times."""
    are_times = all(re.fullmatch(r"(1\d|20)\d\d|1\d{9}", cell) for cell in cells)
    return compute_fraction(is_number, cells) >= 0.5 and not are_times


def _describe_unknown_header(cells: Cells) -> str:
    names = {ROLE_BY_NAME.get(normalize_heading(cell)) for cell in cells}
    if len(missing := [role for role in TRIPLE_ROLES if role not in names]) == 1:
        return f"the header has no column named {missing[0]}"
    return "the first row may be a header, but not one that is known"
