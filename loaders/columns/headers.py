"""The headers of published graphs and graph tools, and the role of each of their columns."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from lm4kg.core.errors import InputError
from lm4kg.core.languages import normalize_language
from lm4kg.loaders.columns.cells import (
    BOOLEANS,
    compute_fraction,
    has_letters,
    is_known_relation,
    is_number,
    is_relation_id,
    split_words,
)
from lm4kg.loaders.rows import Cells, get_column

Roles = dict[str, int]
"""The column index of each role: `start`, `relation`, `weight` and so on."""


def _split_list(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


# Each list of headings is in order of priority.
START_HEADINGS = _split_list("start, node1, subject, subj, sub, head, arg1, from, src, source")
END_HEADINGS = _split_list(
    "end, node2, object, obj, tail, arg2, to, dst, dest, destination, tgt, target"
)
RELATION_HEADINGS = _split_list(
    "display relation, relation, rel, predicate, pred, relationship, relation type, "
    "relationship type, rel type, reltype, edge type, link type, edge label, metaedge, type r"
)
WEIGHT_HEADINGS = _split_list("weight, source weight, score, edge weight")
NEGATION_HEADINGS = _split_list("negated, is negated, is negative, negative, negation")

# These headings have a role only as a pair, or if the column's values match the role.
_TERM_WORDS = "node entity ent e concept term word item protein gene drug"
_END_HEADING_PAIRS = [
    *map(str.split, _split_list("h t, s o, x y, u v, a b, n m, left right, lhs rhs, entity value")),
    *([f"{stem}1", f"{stem}2"] for stem in _TERM_WORDS.split()),
    *([f"{stem} a", f"{stem} b"] for stem in _TERM_WORDS.split()),
]
_POSSIBLE_RELATION_HEADINGS = _split_list(
    "type, label, interaction, interaction type, property, prop, attribute, verb, link, edge, "
    "label e, r, p"
)
_POSSIBLE_WEIGHT_HEADINGS = _split_list(
    "confidence, conf, strength, probability, prob, value, combined score, w"
)
_SIGN_HEADINGS = _split_list("polarity, qualifier")
_LABEL_HEADINGS = _split_list("label, true, plausible, truth, is true")
_LANGUAGE_HEADINGS = _split_list("language, lang")
_NON_RELATION_HEADING = re.compile(
    r"(.* )?(id|ids|index|description|keywords|notes?|comments?|date|time|timestamp|colou?r"
    r"|dataset|source|sources|origin|provenance|url|sentence|directed|arrows|language|lang"
    r"|path|file|truncate)|text"
    r"|(start|end|source|target|head|tail|from|to|subject|object|node1|node2|x|y) .*"
)
_TERM_HEADING = re.compile(rf"({_TERM_WORDS.replace(' ', '|')}|lemma)\d?( name)?")
_EDGE_KINDS = frozenset({"directed", "undirected", "mixed", "mutual", "edge", "relationship"})

_NODE_SUFFIX = "( (node|entity|concept|term|word|vertex|event))?"
_NAME_SUFFIX = " (name|label|text|title)"
_ID_SUFFIX = " (id|uri|iri|index|idx|key)"
_ADMIN_ROLE = re.compile(r".*:(START_ID|END_ID|TYPE)(\(.*\))?")
_ADMIN_TYPE = re.compile(r":(string|double|float|int|long|boolean)(\[\])?$", re.IGNORECASE)


def normalize_heading(cell: str) -> str:
    """Return the lowercase words of `cell`: `:START_ID(Person)` gives `start id`."""
    cell = role[1] if (role := _ADMIN_ROLE.fullmatch(cell)) else _ADMIN_TYPE.sub("", cell)
    return re.sub(r" (?=\d)", "", " ".join(split_words(cell)))


def is_end_heading(cell: str) -> bool:
    """Return whether `cell` names either end of an edge, as `source` and `target_id` do."""
    return normalize_heading(cell).removesuffix(" id") in START_HEADINGS + END_HEADINGS


def is_numbering(cells: Cells) -> bool:
    """Return whether `cells` only number the columns, as `0,1,2`, `V1,V2,V3` and `A,B,C` do."""
    names = [normalize_heading(cell) for cell in cells if cell]
    stem = names[0].rstrip("01") if names else ""
    counts = [[f"{stem}{first + n}" for n in range(len(names))] for first in (0, 1)]
    return len(names) > 2 and names in [*counts, list("abcdefgh"[: len(names)])]


class Header:
    """A candidate header row, and the rows below it."""

    def __init__(self, cells: Cells, rows: Sequence[Cells]) -> None:
        """Normalize the headings in `cells`, and keep `rows` to test their values."""
        self.cells = cells
        self.names = list(map(normalize_heading, cells))
        self.rows = rows

    def get_values(self, column_index: int) -> Cells:
        """Return the non-empty cells below the heading at `column_index`."""
        return get_column(self.rows, column_index)

    def find_ends(self) -> Roles:
        """Return the roles of the two term columns, or no roles if the header is unknown."""
        if is_numbering(self.cells):
            return {}
        starts, ends = self._find_text_stems(START_HEADINGS), self._find_text_stems(END_HEADINGS)
        if len(starts) > 1 and ends != ["target"]:
            starts = [stem for stem in starts if stem != "source"]  # it is the provenance
        if starts and ends and len(starts + ends) > 2:
            ambiguous_stems = starts if len(starts) > 1 else ends
            raise InputError(
                f"{' and '.join(ambiguous_stems)} could each be the same end of an edge"
            )
        for start, end in [starts + ends] if starts and ends else _END_HEADING_PAIRS:
            roles = self._find_role("start", start) | self._find_role("end", end)
            if {"start", "end"} <= roles.keys():
                if start == "source":
                    self._require_source_is_start(roles)
                return roles
        return {}

    def _require_source_is_start(self, roles: Roles) -> None:
        """Reject a header in which `source` may be the provenance, and another column the start."""
        for index in self._find_text_columns(roles.values()):
            name, is_before_ends = self.names[index], index < roles["end"] < roles["start"]
            is_relation = name in RELATION_HEADINGS + _POSSIBLE_RELATION_HEADINGS
            has_other_role = is_relation or _NON_RELATION_HEADING.fullmatch(name)
            if _TERM_HEADING.fullmatch(name) or (is_before_ends and not has_other_role):
                raise InputError(
                    f"{self.cells[index]!r} and {self.cells[roles['start']]!r} could each be the "
                    "start of an edge"
                )

    def find_relation(self, used_indices: Collection[int]) -> Roles:
        """Return the relation's role outside `used_indices`, or no role if the table has none.

        Of several such columns, one of names is preferred to one of ids.
        """
        unused_indices = self._find_text_columns(used_indices)
        certain, possible = (
            [roles for stem in stems if (roles := self._find_role("relation", stem))]
            for stems in (RELATION_HEADINGS, _POSSIBLE_RELATION_HEADINGS)
        )
        certain = [
            roles for roles in certain if self.get_values(roles["relation"]) or not self.rows
        ]
        possible = [roles for roles in possible if roles["relation"] in unused_indices]
        if certain:
            ids = self.get_values(certain[0]["relation"])
            for roles in certain + possible:
                values = self.get_values(roles.get("relation name", roles["relation"]))
                # A column with a vaguer heading must have exactly one value for each id.
                is_name = roles in certain or (
                    len({*ids}) == len({*values}) == len({*zip(ids, values, strict=False)})
                )
                if is_name and compute_fraction(is_relation_id, values) <= 0.5:
                    return roles
            return certain[0]
        for index in unused_indices:
            if compute_fraction(is_known_relation, self.get_values(index)) >= 0.5:
                return {"relation": index}
        if possible:
            return possible[0]
        numeric_indices = [
            index
            for index in self._match_headings("type|label")
            if index not in used_indices
            and compute_fraction(str.isdigit, values := self.get_values(index)) == 1
            and not {*values} <= BOOLEANS.keys()
        ]
        for index in unused_indices + numeric_indices:
            if not _NON_RELATION_HEADING.fullmatch(self.names[index]):
                raise InputError(f"the column {self.cells[index]!r} may be the relation")
        return {}

    def find_optional_roles(self, used_indices: Collection[int]) -> Roles:
        """Return the weight, negation, label, text and language roles outside `used_indices`."""

        def find_columns(names: Sequence[str]) -> list[int]:
            found = [n for name in names for n in self._match_headings(name, "weight" in names)]
            return [column_index for column_index in found if column_index not in used_indices]

        def find_language_columns(stems: Sequence[str]) -> list[int]:
            names = [
                f"{stem} {word}" for stem in stems for word in _LANGUAGE_HEADINGS
            ] + _LANGUAGE_HEADINGS
            return [
                n
                for n in find_columns(names)
                if compute_fraction(_is_language, self.get_values(n)) >= 0.5
            ]

        numeric = [
            n
            for n in find_columns(_POSSIBLE_WEIGHT_HEADINGS)
            if compute_fraction(is_number, self.get_values(n)) == 1
        ]
        candidates = {
            "weight": find_columns(WEIGHT_HEADINGS) + numeric,
            "negated": find_columns(NEGATION_HEADINGS),
            "sign": find_columns(_SIGN_HEADINGS),
            "label": find_columns(_LABEL_HEADINGS),
            "text": find_columns(["text"]),
            "start language": find_language_columns(START_HEADINGS),
            "end language": find_language_columns(END_HEADINGS),
        }
        return {role: indices[0] for role, indices in candidates.items() if indices}

    def _match_headings(self, pattern: str, must_be_unique: bool = False) -> list[int]:
        found = [n for n, name in enumerate(self.names) if re.fullmatch(pattern, name)]
        if must_be_unique and len({self.cells[n].casefold() for n in found}) < len(found):
            raise InputError(f"the header has two columns for {self.names[found[0]]}")
        return found

    def _find_role(self, role: str, stem: str) -> Roles:
        """Assign `role` to the column of `stem`, preferring `head_name` to `head_id`."""
        plain, names, ids = (
            self._match_headings(stem + _NODE_SUFFIX + suffix, must_be_unique=True)
            for suffix in ("", _NAME_SUFFIX, _ID_SUFFIX)
        )
        if names and (keys := plain or ids) and role != "relation":
            # In Neo4j exports `label` is the node type, which does not identify a node.
            distinct_count = len(set(self.get_values(keys[0])))
            names = [n for n in names if 2 * len(set(self.get_values(n))) > distinct_count]
        if plain and names:
            return {role: plain[0], f"{role} name": names[0]}
        return {role: found[0]} if (found := plain or names or ids) else {}

    def _find_text_stems(self, stems: Sequence[str]) -> list[str]:
        """Return the `stems` that head a column, preferring text columns to numbers and dates."""
        found = {stem: roles["it"] for stem in stems if (roles := self._find_role("it", stem))}
        text_stems = [
            stem
            for stem, column_index in found.items()
            if compute_fraction(lambda cell: not cell[0].isdigit(), self.get_values(column_index))
            >= 0.5
        ]
        return text_stems or list(found)

    def _find_text_columns(self, used_indices: Collection[int]) -> list[int]:
        """Return the columns outside `used_indices` whose values may be relations or terms."""

        def is_text(cell: str) -> bool:
            folded = cell.casefold()
            return has_letters(cell) and folded not in BOOLEANS and folded not in _EDGE_KINDS

        return [
            index
            for index in range(len(self.names))
            if index not in used_indices
            and compute_fraction(is_text, self.get_values(index)) >= 0.5
        ]


def _is_language(cell: str) -> bool:
    with suppress(InputError):
        return bool(normalize_language(cell))
    return False
