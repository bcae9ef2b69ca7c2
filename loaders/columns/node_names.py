"""Names for the ids in an edge table, from node tables or from a graph's own node list."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from lm4kg.core.errors import InputError
from lm4kg.core.terms import is_concept_uri
from lm4kg.loaders.columns.cells import compute_fraction, has_relation_form, is_id
from lm4kg.loaders.columns.headers import normalize_heading
from lm4kg.loaders.columns.unique_names import UniqueNames
from lm4kg.loaders.report import LoadReport
from lm4kg.loaders.rows import SourceTable, get_column, require_cells

ID_HEADING = re.compile(r"(.* )?(q?id|uu?id|identifier|key|index|idx|uri|iri)")
# In order of priority. A `label` may be a node's type, and a `title` or `text` its description.
_NAME_HEADINGS = ("term", "name", r"(?!first|last|file|type|class)\w+ name")
_WEAK_NAME_HEADINGS = ("(pref|preferred) label", "label|lbl", r"\w+ label", "title", "text")
NAME_HEADING = re.compile("|".join(_NAME_HEADINGS + _WEAK_NAME_HEADINGS))
KIND_HEADING = re.compile(r"(\w+ )?(kind|type|category)|labels?")
_WORD_ID = re.compile(r"[^\d:/#]{2,}")


class NodeTable:
    """The rows of a table of nodes, and the columns that may contain their ids and names."""

    def __init__(self, table: SourceTable, *, is_embedded: bool, is_relations: bool = False):
        """Read `table`, which must have headings.

        `is_embedded` is true for the node list inside a graph file, which need not have names.
        `is_relations` is true for a table that names only relations.
        """
        self.table, self.is_embedded, self.is_relations = table, is_embedded, is_relations
        self._rows = list(table.rows)
        self._headings = list(map(normalize_heading, table.headings or ()))
        indices = [index for index, heading in enumerate(self._headings) if heading]
        self._id_indices = [n for n in indices if ID_HEADING.fullmatch(self._headings[n])] or [
            n for n in indices if not (is_embedded or NAME_HEADING.fullmatch(self._headings[n]))
        ]

    def list_node_ids(self) -> set[str]:
        """Return every value by which an edge may refer to one of the nodes."""
        if self.is_relations:
            return set()
        ids = {cell for index in self._id_indices for cell in self._get_values(index)}
        return ids.union(str(number - 1) for number, _ in self._rows if self.is_embedded)

    def map_ids(self, references: Collection[str]) -> dict[str, tuple[str, str]]:
        """Return the name and kind of each node, by the id column that has most of `references`.

        If no id column of an embedded list has any, the ids are list indices, as in D3.
        """
        id_index = self._select_id_column(references)
        ids = [] if id_index is None else self._get_values(id_index)
        are_words = compute_fraction(_WORD_ID.fullmatch, ids) > 0.5
        if (name_index := self._select_name_column(id_index, are_words)) is None:
            return {}
        kind_indices = [
            index
            for index, heading in enumerate(self._headings)
            if KIND_HEADING.fullmatch(heading) and index != name_index
        ]
        nodes: dict[str, tuple[str, str]] = {}
        for row_number, cells in self._rows:
            node_id = str(row_number - 1) if id_index is None else cells[id_index]
            name = cells[name_index] or (node_id if are_words else "")
            if not (node_id and name) or is_concept_uri(node_id):
                continue
            kind = next((cells[n] for n in kind_indices if _WORD_ID.fullmatch(cells[n])), "")
            try:
                if not self.is_embedded:
                    require_cells({"name": name}, ["name"])
                _add_node(nodes, node_id, (name, kind.strip('[]"')))
            except InputError as error:
                raise self.table.create_error(row_number, error) from error
        return nodes

    def _get_values(self, column_index: int) -> list[str]:
        return get_column((cells for _, cells in self._rows), column_index)

    def _select_id_column(self, references: Collection[str]) -> int | None:
        match_counts = {n: len({*references} & {*self._get_values(n)}) for n in self._id_indices}
        max_count = max(match_counts.values(), default=0)
        if self.is_embedded and not max_count:
            return None
        best = [index for index, count in match_counts.items() if count == max_count]
        best = [index for index in best if self._headings[index] == "id"] or best
        if not best or (max_count and len({tuple(self._get_values(n)) for n in best}) > 1):
            raise self._create_column_error("id")
        return best[0]

    def _select_name_column(self, id_index: int | None, are_ids_words: bool) -> int | None:
        patterns: Sequence[str] = _NAME_HEADINGS
        if not (self.is_embedded and are_ids_words):
            patterns = (*patterns, *_WEAK_NAME_HEADINGS, *["id"] * (id_index is None))
        for pattern in patterns:
            for index, heading in enumerate(self._headings):
                if index == id_index or not re.fullmatch(pattern, heading):
                    continue
                names = self._get_values(index)
                is_distinct = pattern in _NAME_HEADINGS or 2 * len(set(names)) > len(names)
                is_filled = 2 * len(names) >= len(self._rows) or not self.is_embedded
                if names and is_distinct and is_filled:
                    return index
        if self.is_embedded:
            return None
        raise self._create_column_error("name")

    def _create_column_error(self, heading: str) -> InputError:
        return InputError(
            f"{self.table.name}: cannot tell which column contains each node's {heading}; "
            f"give that column the heading `{heading}`"
        )


def _add_node(nodes: dict[str, tuple[str, str]], node_id: str, node: tuple[str, str]) -> None:
    if (name := nodes.setdefault(node_id, node)[0]) != node[0]:
        raise InputError(f"the id {node_id!r} has two names, {name!r} and {node[0]!r}; keep one")


@dataclass(frozen=True)
class NodeNames:
    """The term of each node id, and the name of each relation id."""

    terms: Mapping[str, str] = field(default_factory=dict)
    relations: Mapping[str, str] = field(default_factory=dict)


def resolve_node_names(
    tables: Sequence[NodeTable],
    ends: Iterable[str],
    relations: Iterable[str],
    source_name: str,
    report: LoadReport,
) -> NodeNames:
    """Return the names that `tables` give to ids, of which `ends` and `relations` are a sample.

    Nodes with equal names get distinct terms, with a remark about `source_name` in `report`.
    """
    end_ids, relation_ids = set(ends), set(relations)
    nodes: dict[str, tuple[str, str]] = {}
    relation_names: dict[str, str] = {}
    for table in tables:
        if table.is_relations:
            relation_names |= {key: name for key, (name, _) in table.map_ids(relation_ids).items()}
            continue
        for node_id, node in table.map_ids(end_ids).items():
            try:
                _add_node(nodes, node_id, node)
            except InputError as error:
                raise InputError(
                    f"{table.table.name}: {error}, or put `relation` in the name of a file "
                    "that names relations"
                ) from error
    node_files = [table.table.name for table in tables if not table.is_embedded]
    is_used = (end_ids | relation_ids) & nodes.keys() or relation_ids & relation_names.keys()
    if node_files and end_ids and not is_used:
        raise InputError(
            f"{source_name}: its ends, such as {min(end_ids)[:40]!r}, are not among the ids in "
            f"{', '.join(node_files)}; check --nodes"
        )
    registry, terms = UniqueNames(), {}
    for node_id, (name, kind) in nodes.items():
        # Nodes and relations are often numbered separately, so a number must not name both.
        is_relation = not node_id.isdigit() and node_id not in end_ids
        if is_relation and (node_id in relation_ids or has_relation_form(node_id)):
            relation_names.setdefault(node_id, name)
            terms[node_id] = name
        else:
            terms[node_id] = registry.assign_name(node_id, name, kind)
            if is_id(node_id) and not node_id.isdigit():
                relation_names.setdefault(node_id, name)
    for remark in registry.describe_collisions():
        report.add_remark(f"{source_name}: {remark}")
    return NodeNames(terms, relation_names)
