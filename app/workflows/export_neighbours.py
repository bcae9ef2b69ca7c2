"""Export of each term's best neighbours, for an application that runs without Neo4j."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched, chain, islice
from operator import attrgetter
from pathlib import Path

import orjson
from tqdm import tqdm

from lm4kg.core.errors import InputError
from lm4kg.core.files import (
    create_atomically,
    get_format_suffix,
    open_atomic_binary,
    require_writable,
)
from lm4kg.cypher.connection.transactions import Read
from lm4kg.cypher.retrieval import lookups
from lm4kg.cypher.retrieval.lookups import Neighbour, NeighbourQuery
from lm4kg.cypher.retrieval.paging import prefetch_pages
from lm4kg.cypher.retrieval.term_resolution import find_match, resolve_language
from lm4kg.loaders.datasets.text_pairs import read_texts

DEFAULT_TERM_COUNT = 50_000

_TERMS_PER_QUERY = 500
_SQLITE_SUFFIXES = (".sqlite", ".sqlite3", ".db")
_CREATE_TABLE = """CREATE TABLE neighbours (
    term TEXT NOT NULL, rank INTEGER NOT NULL, neighbour TEXT NOT NULL, language TEXT NOT NULL,
    relation TEXT NOT NULL, outgoing INTEGER NOT NULL, weight REAL NOT NULL, plausibility REAL,
    PRIMARY KEY (term, rank)
) WITHOUT ROWID"""
_FIELDS = ("term", "language", "relation", "outgoing", "weight", "plausibility")
_get_values = attrgetter(*_FIELDS)

type _Entry = tuple[str, list[Neighbour]]


@dataclass(frozen=True)
class NeighbourExportReport:
    """What `export neighbours` wrote."""

    terms: int
    neighbours: int
    missing: list[str]
    """The listed terms that are not in the file, because they are unknown or have no neighbour."""


def export_neighbours(
    read: Read,
    path: Path,
    query: NeighbourQuery,
    terms: Iterable[str] | str | Path | None,
    top: int | None,
    progress: bool,
) -> NeighbourExportReport:
    """Write the result of `query` to `path` for `terms`, a list or a file, or the `top` terms."""
    if terms is not None and top is not None:
        raise InputError("give only one of terms and top")
    if top is not None and top < 1:
        raise InputError(f"top must be at least 1, got {top}")
    is_sqlite = path.suffix.lower() in _SQLITE_SUFFIXES
    if not is_sqlite and get_format_suffix(path) not in (".jsonl", ".ndjson"):
        raise InputError(f"the file must end in .jsonl, .jsonl.gz, .sqlite or .db, got {path.name}")
    require_writable(path)
    query = replace(query.resolve_options(read), language=resolve_language(read, query.language))
    if terms is None:
        # The terms that have no neighbour to show do not count toward `top`.
        candidates = lookups.read_terms_by_degree(read, query.language)
        find_entries, total = partial(_find_stored_entries, read, query), top or DEFAULT_TERM_COUNT
    else:
        listed = read_texts(Path(terms)) if isinstance(terms, str | Path) else terms
        candidates = list(dict.fromkeys(map(str.strip, listed)))
        find_entries, total = partial(_find_listed_entries, read, query), len(candidates)
    pages = prefetch_pages(find_entries, batched(candidates, _TERMS_PER_QUERY))
    counts: dict[str, int] = {}

    def iter_entries() -> Iterator[_Entry]:
        entries = islice((entry for entry in chain.from_iterable(pages) if entry[1]), total)
        for term, neighbours in tqdm(entries, total=total, unit=" terms", disable=not progress):
            counts[term] = len(neighbours)
            yield term, neighbours

    (_write_sqlite if is_sqlite else _write_json_lines)(path, iter_entries())
    missing = [] if terms is None else [term for term in candidates if term not in counts]
    return NeighbourExportReport(len(counts), sum(counts.values()), missing)


def _find_stored_entries(read: Read, query: NeighbourQuery, terms: Sequence[str]) -> list[_Entry]:
    requests = [query.get_parameters(term, query.language) for term in terms]
    return list(zip(terms, lookups.find_strongest(read, requests), strict=True))


def _find_listed_entries(read: Read, query: NeighbourQuery, texts: Sequence[str]) -> list[_Entry]:
    """Return the neighbours of `texts`, each resolved as a lookup resolves it."""

    def resolve_and_find(text: str) -> list[Neighbour]:
        if not (match := find_match(read, text, query.language)):
            return []
        term, language, _ = match.concept
        return lookups.find_strongest(read, [query.get_parameters(term, language)])[0]

    results = lookups.find_strongest(read, list(map(query.guess_parameters, texts)))
    return [(t, rows or resolve_and_find(t)) for t, rows in zip(texts, results, strict=True)]


def _write_json_lines(path: Path, entries: Iterable[_Entry]) -> None:
    with open_atomic_binary(path, private=False) as file:
        for term, neighbours in entries:
            rows = [dict(zip(_FIELDS, _get_values(row), strict=True)) for row in neighbours]
            line = {"term": term, "neighbours": rows}
            file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))


def _write_sqlite(path: Path, entries: Iterable[_Entry]) -> None:
    rows = (
        (term, rank, *_get_values(neighbour))
        for term, neighbours in entries
        for rank, neighbour in enumerate(neighbours, 1)
    )
    with (
        create_atomically(path, private=False) as temporary_path,
        closing(sqlite3.connect(temporary_path)) as connection,
        connection,
    ):
        connection.execute(_CREATE_TABLE)
        connection.executemany("INSERT INTO neighbours VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
