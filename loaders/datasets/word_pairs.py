"""Readers for word similarity benchmarks, in their publishers' formats."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lm4kg.core.errors import InputError
from lm4kg.core.files import list_files, read_lines, strip_compression_suffix
from lm4kg.loaders.formats.fixed_columns import ColumnSchema, read_table
from lm4kg.loaders.rows import parse_number

# In the order of the paper's tables.
_FILE_PATTERN_BY_SET = {
    "MEN": r"men(?![a-z])",
    "RW": r"rw(?![a-z])|rare.?words?",
    "MTurk": r"mturk.?771",
    "WS353": r"(wordsim|ws).?353(?!.*(sim|rel))|combined\.",
    "SemEval": r"semeval.?(20)?17|en\.test\.data",
    "SimLex": r"simlex",
}
_DEV = re.compile(r"(?<![a-z])dev(?![a-z])")
_NOT_DATA = re.compile(r"readme|licen[cs]e|instructions|\.gold\.|\.(md|pdf|html|zip)$")
_PART_OF_SPEECH = re.compile(r"-[nvj]$")
_MIN_PAIR_COUNT = 4


class RatedPair(NamedTuple):
    """Two words and their human similarity rating."""

    word1: str
    word2: str
    rating: float

    @property
    def words(self) -> tuple[str, str]:
        """The two words."""
        return self.word1, self.word2


def _guess_order(rows: list[list[str]]) -> list[str]:
    """Return column names for `rows`, taking the first number after the words as the rating."""
    for column_index, cell in enumerate(rows[0][2:] if rows else ()):
        with suppress(InputError):
            parse_number(cell)
            return ["word1", "word2", *["ignored"] * column_index, "rating"]
    return ["word1", "word2", "rating"]


_COLUMNS = ColumnSchema(
    {
        "word1": ("word 1", "term1", "term 1"),
        "word2": ("word 2", "term2", "term 2"),
        "rating": ("human (mean)", "simlex999", "similarity", "relatedness", "score", "mean"),
    },
    required=3,
    guess_order=_guess_order,
    delimiters="\t;,| ",
    allows_extra_cells=True,
)


def read_pairs(path: Path) -> list[RatedPair]:
    """Return the rated pairs in the file at `path`."""
    lines: Iterable[str] = read_lines(path)
    if (gold_path := path.with_name(path.name.replace(".data.", ".gold."))) != path:  # SemEval
        words, ratings = (
            [t.strip() for t in read_lines(p) if t.strip()] for p in (path, gold_path)
        )
        if len(words) != len(ratings):
            raise InputError(
                f"{path} has {len(words)} pairs and {gold_path} {len(ratings)} ratings"
            )
        lines = map("{}\t{}\n".format, words, ratings)

    def build_pair(cells: dict[str, str]) -> RatedPair:
        return RatedPair(cells["word1"], cells["word2"], parse_number(cells["rating"]))

    pairs = list(read_table(path, lines, _COLUMNS, build_pair))
    if len(pairs) < _MIN_PAIR_COUNT:
        raise InputError(
            f"{path} has {len(pairs)} rated pairs; a correlation needs at least {_MIN_PAIR_COUNT}"
        )
    if all(_PART_OF_SPEECH.search(word) for pair in pairs for word in pair.words):  # MEN's lemmas
        return [RatedPair(word1[:-2], word2[:-2], rating) for word1, word2, rating in pairs]
    return pairs


def read_pair_sets(directory: Path, *, dev: bool = False) -> dict[str, list[RatedPair]]:
    """Return the test sets in `directory` by name, or the development sets if `dev` is set.

    If a known set has several files, the largest is used.
    """
    pairs_by_set: dict[str, list[RatedPair]] = {}
    for path in list_files(directory):
        filename = strip_compression_suffix(path).lower().removeprefix("en-")
        if not _NOT_DATA.search(filename) and bool(_DEV.search(filename)) == dev:
            known_names = (
                name
                for name, pattern in _FILE_PATTERN_BY_SET.items()
                if re.match(pattern, filename)
            )
            name = next(known_names, Path(strip_compression_suffix(path)).stem)
            pairs_by_set[name] = max(pairs_by_set.get(name, []), read_pairs(path), key=len)
    if not pairs_by_set:
        raise InputError(f"{directory} has no {'dev ' * dev}file of rated word pairs")
    return {
        name: pairs_by_set[name]
        for name in [*_FILE_PATTERN_BY_SET, *pairs_by_set]
        if name in pairs_by_set
    }


def read_held_out_sets(directory: Path) -> dict[str, list[RatedPair]]:
    """Return the test sets in `directory`, without the pairs that occur in its development sets."""
    dev_pairs = {
        frozenset(pair.words)
        for pairs in read_pair_sets(directory, dev=True).values()
        for pair in pairs
    }
    sets = {
        name: [pair for pair in pairs if frozenset(pair.words) not in dev_pairs]
        for name, pairs in read_pair_sets(directory).items()
    }
    for name, pairs in sets.items():
        if len(pairs) < _MIN_PAIR_COUNT:
            raise InputError(
                f"{name} has {len(pairs)} pairs outside the dev files of {directory}; "
                f"a correlation needs at least {_MIN_PAIR_COUNT}"
            )
    return sets
