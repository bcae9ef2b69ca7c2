"""Readers for benchmark directories: link prediction, SNLI and BEIR retrieval collections."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from lm4kg.core.edges import Edge
from lm4kg.core.errors import InputError
from lm4kg.core.files import list_files, read_lines
from lm4kg.loaders.columns.cells import BOOLEANS
from lm4kg.loaders.columns.layout import Layout
from lm4kg.loaders.columns.triples import NamedCells, open_triple_table
from lm4kg.loaders.formats.detection import open_tables
from lm4kg.loaders.formats.fixed_columns import ColumnSchema, read_table
from lm4kg.loaders.report import LoadReport
from lm4kg.loaders.rows import parse_number

LABELS = ("entailment", "neutral", "contradiction")

_SPLIT_PATTERNS = {"train": "train", "valid": "valid|validation|dev", "test": "test"}
_SENTENCE_COLUMNS = ColumnSchema(
    {"premise": ("sentence1",), "hypothesis": ("sentence2",), "label": ("gold label",)}, 3
)
_JUDGMENT_COLUMNS = ColumnSchema({"query id": (), "corpus id": (), "score": ("relevance",)}, 3)


def _find_file(directory: Path, name_pattern: str) -> Path:
    """Return the file in `directory` that matches `name_pattern`, preferring JSON lines."""
    pattern = re.compile(f"(?<![a-z])({name_pattern})(?![a-z0-9])")
    if not (paths := [path for path in list_files(directory) if pattern.search(path.name.lower())]):
        raise InputError(
            f"{directory} has no file with `{name_pattern.partition('|')[0]}` in its name"
        )
    return max(paths, key=lambda path: (".jsonl" in path.name, path.stat().st_size))


def _read_splits[T](directory: Path, read: Callable[[Path], Iterator[T]]) -> dict[str, list[T]]:
    splits = {
        name: list(read(_find_file(directory, name_pattern)))
        for name, name_pattern in _SPLIT_PATTERNS.items()
    }
    if empty_splits := [name for name, rows in splits.items() if not rows]:
        raise InputError(f"the {empty_splits[0]} file in {directory} has no rows")
    return splits


def _parse_records[T](
    path: Path, lines: Iterable[tuple[int, str]], parse: Callable[[str], T]
) -> Iterator[T]:
    for line_number, line in lines:
        try:
            if not line.isspace():
                yield parse(line)
        except KeyError as error:
            raise InputError(f"{path}, line {line_number}: no field named {error}") from error
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path}, line {line_number}: not a JSON object on one line"
            ) from error
        except InputError as error:
            raise InputError(f"{path}, line {line_number}: {error}") from error


def _read_json_lines[T](path: Path, build: Callable[[dict[str, Any]], T]) -> Iterator[T]:
    return _parse_records(
        path, enumerate(read_lines(path), 1), lambda line: build(orjson.loads(line))
    )


def read_link_splits(
    directory: Path, report: LoadReport | None = None
) -> dict[str, list[tuple[str, str, str]]]:
    """Return the (head, relation, tail) triples of each split in `directory`.

    A file without a header has the columns of the training file. `report` receives remarks.
    """
    report = LoadReport() if report is None else report
    remedy = "put a header above the rows that names them: head, relation and tail"
    layouts: list[Layout] = []

    def build_triple(named_cells: NamedCells, _: NamedCells) -> tuple[str, str, str]:
        if not BOOLEANS.get(named_cells.get("label", named_cells.get("weight", "1")).lower(), True):
            raise InputError("the row is labelled false; keep only the true triples")
        return named_cells["start"], named_cells["relation"], named_cells["end"]

    def read_triples(path: Path) -> Iterator[tuple[str, str, str]]:
        for table in open_tables(path, report):
            reference_layout = layouts[0] if layouts else None
            triples = open_triple_table(
                table, (), report, remedy=remedy, allow_ids=True, reference_layout=reference_layout
            )
            if triples.sample_rows and "relation" not in triples.layout.roles:
                raise InputError(f"{table.name} has no column of relations; {remedy}")
            layouts.append(triples.layout)
            yield from triples.read(build_triple, report)

    splits = _read_splits(directory, read_triples)
    start, relation, end = splits["train"][0]
    report.record_first_edge(str(directory), Edge(relation, start, end))
    return splits


class SentencePair(NamedTuple):
    """A premise, a hypothesis, and the index of their label in `LABELS`."""

    premise: str
    hypothesis: str
    label: int


def _build_sentence_pair(record: dict[str, Any]) -> SentencePair | None:
    """Return the pair in `record`, or None if SNLI's annotators did not agree on a label."""
    premise, hypothesis, label = (
        str(record[snli_name if snli_name in record else name]).strip()
        for name, snli_name in (
            ("premise", "sentence1"),
            ("hypothesis", "sentence2"),
            ("label", "gold_label"),
        )
    )
    if label in ("-", "-1"):
        return None
    if (label := LABELS[int(label)] if label in ("0", "1", "2") else label.lower()) not in LABELS:
        raise InputError(f"the label {label!r} is not one of {', '.join(LABELS)}")
    return SentencePair(premise, hypothesis, LABELS.index(label))


def _read_sentence_pairs(path: Path) -> Iterator[SentencePair | None]:
    lines = ((n, line) for n, line in enumerate(read_lines(path), 1) if not line.isspace())
    first_line = next(lines, (0, ""))[1].strip()
    if first_line.startswith("{"):
        return _read_json_lines(path, _build_sentence_pair)
    if not {"premise", "sentence1"} & set(header := first_line.split("\t")):
        return read_table(path, read_lines(path), _SENTENCE_COLUMNS, _build_sentence_pair)
    # SNLI's own text files do not use CSV quoting.
    return _parse_records(
        path,
        lines,
        lambda line: _build_sentence_pair(dict(zip(header, line.split("\t"), strict=False))),
    )


def read_nli_splits(directory: Path) -> dict[str, list[SentencePair]]:
    """Return the labelled sentence pairs of each split in `directory`."""
    return _read_splits(directory, lambda path: filter(None, _read_sentence_pairs(path)))


@dataclass(frozen=True)
class RetrievalCollection:
    """Documents and queries by id, and relevance grades by query id and document id."""

    documents: dict[str, str]
    queries: dict[str, str]
    """Only the queries that have a relevant document."""
    judgments: dict[str, dict[str, int]]


def read_collection(directory: Path) -> RetrievalCollection:
    """Read the retrieval collection in `directory`, which has BEIR's layout."""

    def build_text(record: dict[str, Any]) -> tuple[str, str]:
        return str(record["_id"]), f"{record.get('title') or ''} {record['text'] or ''}".strip()

    def build_judgment(cells: dict[str, str]) -> tuple[str, str, int]:
        return cells["query id"], cells["corpus id"], int(parse_number(cells["score"]))

    documents, queries = (
        dict(_read_json_lines(_find_file(directory, n), build_text)) for n in ("corpus", "queries")
    )
    has_qrels_directory = (directory / "qrels").is_dir()
    path = (
        _find_file(directory / "qrels", "test")
        if has_qrels_directory
        else _find_file(directory, "qrels")
    )
    judgments: dict[str, dict[str, int]] = defaultdict(dict)
    for query, document, score in read_table(
        path, read_lines(path), _JUDGMENT_COLUMNS, build_judgment
    ):
        judgments[query][document] = score
    queries = {q: text for q, text in queries.items() if max(judgments[q].values(), default=0) > 0}
    if not (queries and documents):
        raise InputError(f"{directory} has no query with a relevant document; check the ids")
    return RetrievalCollection(documents, queries, {query: judgments[query] for query in queries})
