"""Layouts for tables whose columns are specified with `--columns`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches

from lm4kg.core.errors import InputError
from lm4kg.loaders.columns import headers
from lm4kg.loaders.columns.column_inference import FirstRowKind, classify_first_row
from lm4kg.loaders.columns.headers import Header, Roles, normalize_heading
from lm4kg.loaders.columns.layout import (
    MAX_ROWS_ABOVE_HEADER,
    ROLE_BY_NAME,
    TRIPLE_ROLES,
    AmbiguousLayoutError,
    Layout,
    build_header_layout,
    count_title_rows,
    find_header,
    format_row,
    has_numbered_header,
)
from lm4kg.loaders.rows import Cells, get_column

_IGNORED_COLUMN_NAMES = frozenset({"", "skip", "ignore"})  # `-` and `_` have no words


def build_layout_from_headings(rows: Sequence[Cells], columns: Sequence[str]) -> Layout:
    """Return the layout of `rows` for `columns` given by heading, as in `start=drug`."""
    heading_by_role = {}
    for name, equals, heading in (entry.partition("=") for entry in columns):
        if not equals or not (role := _parse_role(name)) or role in heading_by_role:
            raise InputError(
                f"--columns cannot take {name + equals + heading!r}; give each of start, "
                "relation, end and weight at most once, as in start=drug,end=disease"
            )
        heading_by_role[role] = heading.strip().casefold()
    first_index = count_title_rows(rows)
    for index, cells in enumerate(rows[: first_index + MAX_ROWS_ABOVE_HEADER]):
        folded = [cell.casefold() for cell in cells]
        if set(heading_by_role.values()) <= set(folded):
            roles = _validate_roles(
                {role: folded.index(name) for role, name in heading_by_role.items()}, columns
            )
            header = Header(cells, rows[index + 1 :])
            if "relation" not in roles and set(header.names) & {*headers.RELATION_HEADINGS}:
                roles |= header.find_relation(roles.values())
            return build_header_layout(roles, header, index)
    missing = set(heading_by_role.values()) - {cell.casefold() for cell in rows[first_index]}
    raise InputError(
        f"no column is headed {min(missing)!r}; the first row is {format_row(rows[first_index])}"
    )


def build_layout_from_positions(
    rows: Sequence[Cells], has_header: bool, columns: Sequence[str]
) -> Layout:
    """Return the layout of `rows` for `columns` given in order, as in `start,relation,end`.

    `has_header` is true if the format guarantees that the first row is a header.
    """
    roles: Roles = {}
    extra_columns: dict[str, int] = {}
    # A role's name has priority over its aliases: in `start,end,source` the last has no role.
    for column_index, name in sorted(
        enumerate(columns), key=lambda entry: entry[1] not in TRIPLE_ROLES
    ):
        role = _parse_role(name)
        if name in roles or name in extra_columns:
            raise InputError(f"--columns has {name} twice; write - to ignore a column")
        if role and role not in roles:
            roles[role] = column_index
        elif normalize_heading(name) not in _IGNORED_COLUMN_NAMES:
            extra_columns[name] = column_index
    roles = _validate_roles(roles, columns)

    try:
        header_match = find_header(rows, has_header)
    except AmbiguousLayoutError as ambiguity:  # the row is a header, with unknown roles
        header_match = (
            ambiguity.row_index,
            Header(rows[ambiguity.row_index], rows[ambiguity.row_index + 1 :]),
            {},
        )
    if header_match:
        index, header, ends = header_match
        layout = build_header_layout(roles, header, index, extra_columns, len(columns))
        if all(ends.get(role, roles[role]) == roles[role] for role in ("start", "end")):
            return layout
        return replace(
            layout, remarks=[f"--columns overrides the header {format_row(header.cells)}"]
        )
    first_index = 0 if has_header else count_title_rows(rows)
    is_header = has_header or has_numbered_header(rows[first_index:])
    first_row_kind = (
        FirstRowKind.HEADER if is_header else classify_first_row(rows[first_index:], roles)
    )
    width = max(_get_modal_width(len(cells) for cells in rows[first_index:]), len(columns))
    remarks = []
    if first_row_kind is FirstRowKind.EDGE:
        if any(
            get_column(rows[first_index:], column_index)
            for column_index in range(len(columns), width)
        ):
            remarks.append(f"the columns after the first {len(columns)} were ignored")
        return Layout(roles, width, extra_columns, None, first_index, remarks)
    header = Header(
        rows[first_index] + [""] * (width - len(rows[first_index])), rows[first_index + 1 :]
    )
    layout = build_header_layout(roles, header, first_index, extra_columns, len(columns))
    if not is_header:
        remarks.append(
            f"{format_row(rows[first_index])} was taken for a header; "
            "if it is an edge, put a header above it"
        )
    is_uncertain = first_row_kind is FirstRowKind.OUTLIER
    return replace(
        layout, header=rows[first_index], remarks=remarks, is_header_uncertain=is_uncertain
    )


def _parse_role(name: str) -> str | None:
    normalized = normalize_heading(name)
    if normalized not in ROLE_BY_NAME and (
        close_matches := get_close_matches(normalized, [*TRIPLE_ROLES, "weight"], 1, 0.8)
    ):
        raise InputError(
            f"--columns has {name!r}; write {close_matches[0]}, or a name less like it"
        )
    return ROLE_BY_NAME.get(normalized)


def _validate_roles(roles: Roles, columns: Sequence[str]) -> Roles:
    if not {"start", "end"} <= roles.keys():
        raise InputError(
            f"--columns {','.join(columns)} lacks start or end; give the role of each column: "
            "start, relation, end, weight, or - for none"
        )
    if (language_index := roles.pop("language", None)) is not None:
        return {"start language": language_index, "end language": language_index} | roles
    return roles


def _get_modal_width(widths: Iterable[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width), default=0)
