"""A reader for lexical substitution judgments."""

from pathlib import Path
from typing import NamedTuple

from lm4kg.core.errors import InputError
from lm4kg.core.files import read_lines
from lm4kg.loaders.formats.fixed_columns import ColumnSchema, read_table

_COLUMNS = ColumnSchema(
    {"query": ("context",), "word": ("target",), "substitutes": ()}, 2, delimiters="\t;,"
)


class Substitutes(NamedTuple):
    """A word in its query, and the substitutes that people accepted for it."""

    query: str
    word: str
    accepted: list[str]


def read_substitutes(path: Path) -> list[Substitutes]:
    """Read the rows of query, word and `|`-separated substitutes in the file at `path`."""

    def build_row(cells: dict[str, str]) -> Substitutes:
        query, word, accepted = (cells.get(name, "").casefold() for name in _COLUMNS.names)
        if word not in query:
            raise InputError(f"the word {word!r} is not in its query; check the columns' order")
        return Substitutes(query, word, [term.strip() for term in accepted.split("|") if term])

    if not (rows := list(read_table(path, read_lines(path), _COLUMNS, build_row))):
        raise InputError(f"{path} has no rows of query, word and substitutes")
    return rows
