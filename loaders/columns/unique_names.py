"""Distinct terms for distinct nodes that have the same name."""

from collections import Counter
from collections.abc import Iterator

from lm4kg.core.terms import WORD_BREAK, is_concept_uri


def _fold_name(name: str) -> str:
    return " ".join(filter(None, WORD_BREAK.split(name))).casefold()


class UniqueNames:
    """A registry in which the first node with a name keeps it, and later ones get a qualifier."""

    def __init__(self) -> None:
        """Create an empty registry."""
        self._name_by_id: dict[str, str] = {}
        self._counts = Counter[str]()
        self._qualified_names: list[str] = []

    def assign_name(self, node_id: str, name: str, qualifier: str = "") -> str:
        """Return the term for `node_id`: `name`, else `name (qualifier)`, else `name (2)`."""
        if node_id in self._name_by_id:
            return self._name_by_id[node_id]
        key, unique_name = _fold_name(name), name
        if key in self._counts and not is_concept_uri(name):
            unique_name = f"{name} ({qualifier})" if qualifier else name
            while _fold_name(unique_name) in self._counts:
                self._counts[key] += 1
                unique_name = f"{name} ({self._counts[key]})"
            self._qualified_names.append(unique_name)
            key = _fold_name(unique_name)
        self._counts[key] = 1
        self._name_by_id[node_id] = unique_name
        return unique_name

    def describe_collisions(self) -> Iterator[str]:
        """Yield a remark if any name has received a qualifier."""
        if self._qualified_names:
            yield (
                f"nodes that have another node's name get a qualifier: "
                f"{len(self._qualified_names)}, such as {self._qualified_names[0][:80]!r}"
            )
