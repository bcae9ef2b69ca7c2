"""Inference of the relation column and of a header row from the values of a table."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from string import digits

from lm4kg.loaders.columns.cells import (
    compute_fraction,
    has_relation_form,
    is_exact_relation,
    is_heading_word,
    is_id,
    is_known_relation,
    is_number,
    may_be_verb,
)
from lm4kg.loaders.columns.headers import RELATION_HEADINGS
from lm4kg.loaders.rows import Cells, get_column

Vote = tuple[int, int] | None
"""The index of one of the three columns, and `_WEAK_VOTE` or `_STRONG_VOTE`."""

_WEAK_VOTE, _STRONG_VOTE = 1, 2
_MIN_VOTE_RATIO = 3  # the winning column needs this many times the votes of the others
_MIN_ROWS_FOR_WEAK_VOTE, _MIN_ROWS_FOR_STRONG_VOTE = 3, 12
_TYPICAL_RELATION_COUNT = 40


def infer_relation_column(columns: Sequence[Cells]) -> int | None:
    """Return the index of the relation among three `columns`, or None if it is ambiguous.

    Known relation names decide it. Otherwise each heuristic votes: a column needs one strong or two
    weak votes, and `_MIN_VOTE_RATIO` times the votes of the other columns.
    """
    for is_known in is_exact_relation, is_known_relation:
        if (vote := _vote_by_predicate(is_known, columns)) and vote[1] == _STRONG_VOTE:
            return vote[0]
    votes = [
        _vote_by_predicate(is_known_relation, columns),
        _vote_by_predicate(has_relation_form, columns),
    ]
    # Beside two columns of words, a numeric column may be the weight of a pair.
    may_be_pairs = sum(compute_fraction(is_number, cells) > 0.9 for cells in columns) == 1
    if len(columns[0]) >= _MIN_ROWS_FOR_WEAK_VOTE and not may_be_pairs:
        votes += [_vote_by_verbs(columns), _vote_by_cardinality(columns), _vote_by_overlap(columns)]
    totals = Counter[int]()
    for column_index, strength in filter(None, votes):
        totals[column_index] += strength
    for column_index, strength in totals.most_common(1):
        if strength >= max(_STRONG_VOTE, _MIN_VOTE_RATIO * (totals.total() - strength)):
            return column_index
    return None


def _find_top_two(scores: Sequence[float]) -> tuple[int, float, float]:
    """Return the index of the highest of `scores`, that score, and the second highest."""
    best, second, *_ = sorted(scores, reverse=True)
    return scores.index(best), best, second


def _vote_by_predicate(predicate: Callable[[str], bool], columns: Sequence[Cells]) -> Vote:
    column_index, best, second = _find_top_two(
        [compute_fraction(predicate, cells) for cells in columns]
    )
    if best < 0.1 or best < 2 * second:
        return None
    return column_index, _STRONG_VOTE if best >= 0.5 else _WEAK_VOTE


def _vote_by_verbs(columns: Sequence[Cells]) -> Vote:
    column_index, best, second = _find_top_two(
        [compute_fraction(_is_verbal, cells) for cells in columns]
    )
    verbs = {cell for cell in columns[column_index] if may_be_verb(cell)}
    # In a small table, a single such word in an outer column may be a plural subject or object.
    min_verb_count = 1 if column_index == 1 or len(columns[0]) >= _MIN_ROWS_FOR_STRONG_VOTE else 2
    return (
        (column_index, _WEAK_VOTE)
        if best >= max(2 / 3, 2 * second) and len(verbs) >= min_verb_count
        else None
    )


def _vote_by_cardinality(columns: Sequence[Cells]) -> Vote:
    """Vote for the column with the fewest distinct values, which may also be a repeated subject."""
    counts = [len(set(cells)) for cells in columns]
    min_count, median_count, max_count = sorted(counts)
    column_index, row_count = counts.index(min_count), len(columns[0])
    if min_count == median_count or 3 * min_count > 2 * median_count:
        return None
    if column_index == 1:
        # Unless both others are varied, this may be a single repeated term.
        is_varied = (
            4 * median_count > 3 * row_count
            or median_count > _TYPICAL_RELATION_COUNT
            or min_count > 2
        )
        is_strong = median_count >= max(2 * min_count, 3) and is_varied
    else:
        # A few subjects with the same attributes look just like a few relations of the same
        # subjects. They differ only if the middle column is as varied as a column of terms.
        is_varied = 2 * counts[1] > row_count or (counts[1] >= 100 and 2 * counts[1] >= max_count)
        is_strong = (
            row_count >= _MIN_ROWS_FOR_STRONG_VOTE
            and min_count > 1
            and median_count >= 4 * min_count
            and is_varied
        )
    return column_index, _STRONG_VOTE if is_strong else _WEAK_VOTE


def _vote_by_overlap(columns: Sequence[Cells]) -> Vote:
    """Vote for the column whose values occur in no other, as terms recur at both ends."""
    first, middle, last = map(set, columns)
    overlaps = [len(middle & last), len(first & last), len(first & middle)]
    column_index, best, second = _find_top_two(overlaps)
    if not best or best < 4 * second:
        return None
    return column_index, _STRONG_VOTE if best >= 5 else _WEAK_VOTE


class FirstRowKind(Enum):
    """The classification of a table's first row."""

    EDGE = auto()
    HEADER = auto()
    OUTLIER = auto()


def classify_first_row(rows: Sequence[Cells], roles: Mapping[str, int]) -> FirstRowKind:
    """Classify the first of `rows`, which is not a known header, given the column `roles`."""
    first_cells = {
        role: "".join(get_column(rows[:1], column_index)) for role, column_index in roles.items()
    }
    other_rows = [cells for cells in rows[1:] if cells != rows[0]]
    other_cells = {
        role: get_column(other_rows, column_index) for role, column_index in roles.items()
    }
    relation, relations = first_cells.get("relation", ""), Counter(other_cells.get("relation", ()))
    if relation in relations or is_known_relation(relation):
        return FirstRowKind.EDGE
    weight = first_cells.get("weight")
    if (
        weight
        and not is_number(weight)
        and compute_fraction(is_number, other_cells["weight"]) > 0.5
    ):
        return FirstRowKind.HEADER

    ends = first_cells["start"], first_cells["end"]
    ends_recur = not {*ends}.isdisjoint(other_cells["start"] + other_cells["end"])
    heading_count = sum(map(is_heading_word, (relation, *ends)))
    if heading_count == 3 or (heading_count == 2 and not ends_recur and not _is_verbal(relation)):
        return FirstRowKind.HEADER
    if ends_recur:
        return FirstRowKind.EDGE
    for has_form in is_id, lambda cell: cell.startswith("/c/"):
        if (
            not any(map(has_form, ends))
            and compute_fraction(has_form, other_cells["start"] + other_cells["end"]) == 1
        ):
            return FirstRowKind.HEADER
    if _is_verbal(relation) or any(map(is_id, ends)):
        return FirstRowKind.EDGE

    def is_typical_relation(cell: str) -> bool:
        is_verbal = len(other_rows) > 1 and _is_verbal(cell)
        return relations[cell] > 1 or is_known_relation(cell) or is_verbal

    is_only_capitalized_row = all(cell[:1].isupper() for cell in first_cells.values()) and any(
        len(cells) > 1 and compute_fraction(str.islower, cells) == 1
        for cells in other_cells.values()
    )
    if (
        is_only_capitalized_row
        or compute_fraction(is_typical_relation, other_cells.get("relation", ())) > 0.8
    ):
        return FirstRowKind.OUTLIER
    return FirstRowKind.EDGE


def is_section_header(rows: Sequence[Cells], roles: Mapping[str, int], is_after_gap: bool) -> bool:
    """Return whether the first of `rows`, in the middle of a table with `roles`, is a header.

    Less evidence is needed if `is_after_gap`, which means that an empty row precedes it.
    """
    cells = [rows[0][roles[role]] for role in ("relation", "start", "end") if role in roles]
    if is_after_gap and len(cells) > 2:
        return classify_first_row(rows, roles) is not FirstRowKind.EDGE
    if len(cells) > 2 and (is_known_relation(cells[0]) or _is_verbal(cells[0])):
        return False
    # Single letters, also with a number, are common as terms.
    is_abbreviated = "".join(sorted(cells)).lower() in ("ops", "hrt")
    heading_count = sum(len(cell.rstrip(digits)) > 1 and is_heading_word(cell) for cell in cells)
    return is_abbreviated or heading_count >= (
        2 if cells[0].lower() in RELATION_HEADINGS else len(cells)
    )


def _is_verbal(cell: str) -> bool:
    return (has_relation_form(cell) or may_be_verb(cell)) and not is_heading_word(cell)
