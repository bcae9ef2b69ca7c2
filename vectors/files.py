"""Readers for GloVe, word2vec, fastText and Numberbatch files, and a word2vec writer."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import batched, chain, islice
from pathlib import Path
from typing import IO

import numpy as np
from scipy import sparse

from lm4kg.core.arrays import iter_slices
from lm4kg.core.errors import InputError
from lm4kg.core.files import (
    READ_ERRORS,
    create_corrupt_file_error,
    open_atomic_binary,
    read_lines,
    require_files,
    strip_compression_suffix,
    wrap_codec,
)
from lm4kg.vectors.table import Matrix, Vectors, format_rows, normalize_key

_Batch = tuple[list[str], Matrix]

_ROW_BATCH_SIZE = 2000
_MAX_KEY_BYTES = 10_000
_HEADER_PATTERN = re.compile(r"\s*(\d{1,12})[ \t]+([1-9]\d{0,5})\s*", re.ASCII)
_LETTER_PATTERN = re.compile(r"[^\W\d_]")
_BINARY_BYTE_PATTERN = re.compile(rb"[\x00-\x08\x0e-\x1f\xf8-\xff]")


def read_vectors(
    path: Path, *, key_filter: Callable[[str], bool] | None = None, progress: bool = False
) -> Vectors:
    """Read the vectors in `path` whose key passes `key_filter`, in file order.

    Spellings that share a key are averaged. The spelling that equals the key has the same weight as
    all others together: `polish` has 0.5, and `Polish` and `POLISH` 0.25 each. `progress` shows a
    progress bar.
    """
    spellings: list[str] = []
    matrix = np.empty((0, 0), np.float32)
    for words, batch in _read_binary_batches(path, key_filter) or _read_text_batches(
        path, key_filter, progress
    ):
        offset = len(spellings)
        spellings += words
        # Resize in place: concatenating the batches would double peak memory.
        matrix.resize((len(spellings), batch.shape[1]), refcheck=False)
        matrix[offset:] = batch
    if not matrix.shape[1]:
        raise InputError(f"{path} contains no vectors; expected a word and its numbers per line")
    if not key_filter and not any(map(_LETTER_PATTERN.search, spellings)):
        raise _make_no_words_error(path)
    if len(non_finite := np.flatnonzero(~np.isfinite(matrix.sum(1)))):
        raise InputError(
            f"{path}: the vector of {spellings[non_finite[0]]!r} is not finite; remove it"
        )
    return _average_duplicate_keys(spellings, matrix)


def _make_no_words_error(path: Path) -> InputError:
    return InputError(f"{path} contains numbers but no words; start each line with its word")


def _average_duplicate_keys(spellings: list[str], matrix: Matrix) -> Vectors:
    keys = list(map(normalize_key, spellings))
    index: dict[str, int] = {}
    row = np.array([index.setdefault(key, len(index)) for key in keys], np.int64)
    if len(index) == len(keys):
        return Vectors(keys, matrix)
    group = 2 * row + [key == spelling for key, spelling in zip(keys, spellings, strict=True)]
    weight = 1 / np.bincount(group)[group]
    weight /= np.bincount(row, weight)[row]
    averaging_matrix = sparse.csr_array((weight.astype(np.float32), (row, np.arange(len(row)))))
    return Vectors(list(index), averaging_matrix @ matrix)


def _read_text_batches(
    path: Path, key_filter: Callable[[str], bool] | None, progress: bool
) -> Iterator[_Batch]:
    numbered = enumerate(read_lines(path, progress=progress), 1)
    lines = ((n, line.rstrip().replace("\t", " ")) for n, line in numbered if not line.isspace())
    sample_lines = list(islice(lines, 50))
    if not sample_lines:
        return
    declared_count = None
    if header := _HEADER_PATTERN.fullmatch(sample_lines[0][1]):
        declared_count, dimensions, sample_lines = int(header[1]), int(header[2]), sample_lines[1:]
    else:  # use the most common count, because some keys may contain spaces
        space_counts = Counter(line.count(" ") for _, line in sample_lines)
        dimensions = max(space_counts, key=lambda count: (space_counts[count], -count))
        if dimensions > 2 and sample_lines[0][1].split(" ")[1:] == list(
            map(str, range(dimensions))
        ):
            del sample_lines[0]  # a pandas header of column indices
    keys = [line.partition(" ")[0] for _, line in sample_lines]
    if dimensions and 2 * sum(not key or _is_decimal(key) for key in keys) > len(keys):
        raise _make_no_words_error(path)
    row_count = 0
    for batch in batched(chain(sample_lines, lines) if dimensions else (), _ROW_BATCH_SIZE):
        row_count += len(batch)
        rows = [(n, *_split_line(path, n, line, dimensions)) for n, line in batch]
        rows = [row for row in rows if not key_filter or key_filter(normalize_key(row[1]))]
        yield [key for _, key, _ in rows], _parse_rows(path, rows, dimensions)
    if declared_count not in (None, row_count):
        raise InputError(
            f"{path} has {row_count:,} vectors but its header line declares {declared_count:,}; "
            "download the file again, or remove the header line"
        )


def _split_line(path: Path, line_number: int, line: str, dimensions: int) -> tuple[str, str]:
    if (space_count := line.count(" ")) == dimensions:
        key, _, numbers = line.partition(" ")
        return key, numbers
    *words, numbers = line.split(" ", max(space_count - dimensions, 0) + 1)
    if space_count < dimensions or _is_decimal(words[-1]):
        raise InputError(
            f"{path}, line {line_number}: expected {dimensions} numbers, got {space_count}"
        )
    return " ".join(words), numbers


def _is_decimal(text: str) -> bool:
    return re.fullmatch(r"-?\d+\.\d+([eE][+-]?\d+)?", text) is not None


def _parse_rows(path: Path, rows: list[tuple[int, str, str]], dimensions: int) -> Matrix:
    if not rows:
        return np.empty((0, dimensions), np.float32)
    try:
        lines = [numbers for _, _, numbers in rows]
        return np.loadtxt(lines, np.float32, comments=None, delimiter=" ", ndmin=2)
    except ValueError as error:
        if len(rows) > 1:
            return np.concatenate([_parse_rows(path, [row], dimensions) for row in rows])
        raise InputError(
            f"{path}, line {rows[0][0]}: expected a word and {dimensions} numbers such as -0.25, "
            "separated by single spaces"
        ) from error


def _read_binary_batches(
    path: Path, key_filter: Callable[[str], bool] | None
) -> Iterator[_Batch] | None:
    """Return the batches of the binary word2vec file `path`, or None if it is a text file."""
    require_files(path)
    if not path.is_file():  # a pipe can be read only once
        return None
    try:
        with path.open("rb") as raw, wrap_codec(raw, path, "rb") as file:
            header = _HEADER_PATTERN.fullmatch(file.readline(100).decode("latin-1"))
            if not header or not _BINARY_BYTE_PATTERN.search(file.read(4 * int(header[2]) + 100)):
                return None
    except READ_ERRORS as error:
        raise create_corrupt_file_error(str(path), error) from error

    def iter_batches() -> Iterator[_Batch]:
        dimensions = int(header[2])
        try:
            with path.open("rb") as raw, wrap_codec(raw, path, "rb") as file:
                file.readline()
                records = _read_records(file, int(header[1]), 4 * dimensions)
                for batch in batched(records, _ROW_BATCH_SIZE):
                    kept = [
                        record
                        for record in batch
                        if not key_filter or key_filter(normalize_key(record[0]))
                    ]
                    matrix = np.frombuffer(b"".join(numbers for _, numbers in kept), "<f4")
                    yield [key for key, _ in kept], matrix.reshape(-1, dimensions)
        except READ_ERRORS as error:
            raise create_corrupt_file_error(str(path), error) from error

    return iter_batches()


def _read_records(file: IO[bytes], count: int, vector_bytes: int) -> Iterator[tuple[str, bytes]]:
    buffer, offset = b"", 0
    for read_count in range(count):
        if len(buffer) - offset < vector_bytes + _MAX_KEY_BYTES:
            buffer, offset = buffer[offset:] + file.read(vector_bytes + (1 << 20)), 0
        space_index = buffer.find(b" ", offset, offset + _MAX_KEY_BYTES)
        if space_index < 0 or space_index + vector_bytes >= len(buffer):
            raise EOFError(f"{read_count:,} of {count:,} vectors")
        # word2vec truncates long words, possibly within a multi-byte character.
        key = buffer[offset:space_index].lstrip(b"\n").decode(errors="replace")
        offset = space_index + 1 + vector_bytes
        yield key, buffer[space_index + 1 : offset]
    if (buffer[offset:] + file.read(1)).strip():
        raise EOFError(f"more than the {count:,} vectors that its header line declares")


def write_vectors(path: Path, vectors: Vectors) -> None:
    """Write `vectors` to `path` in word2vec's text format, or its binary format for `.bin`."""
    binary = strip_compression_suffix(path).endswith(".bin")
    with open_atomic_binary(path) as file:
        file.write(b"%d %d\n" % vectors.matrix.shape)
        for batch in iter_slices(len(vectors), _ROW_BATCH_SIZE):
            block = np.ascontiguousarray(vectors.matrix[batch], "<f4")
            if binary:
                rows = [row.tobytes() for row in block]
            else:
                rows = format_rows(block.round(5), b" ").splitlines()
            keys = (key.encode() for key in vectors.keys[batch])
            file.write(b"".join(b"%s %s\n" % pair for pair in zip(keys, rows, strict=True)))
