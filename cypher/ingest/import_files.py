"""The offline importer's input: numbered concepts, and the edges between those numbers.

Given numbers, the importer need not sort and look up URIs, which is much of its work. The edges
wait in a file that is mapped into memory, so that no Python object lasts longer than its batch.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip
from numpy.typing import NDArray

from lm4kg.core.edges import Edges
from lm4kg.core.terms import get_language, get_term
from lm4kg.core.timestamps import get_timestamp
from lm4kg.cypher.connection.state import FORMAT_VERSION
from lm4kg.cypher.ingest.insert import iter_edge_keys

ARGUMENTS = (
    # The importer rejects a path that has no parent directory.
    "--nodes=Lm4kgState=./state.tsv",
    "--nodes=Concept=./concepts.tsv",
    "--relationships=./edges.tsv.gz",
    *("--id-type=actual", "--bad-tolerance=0", "--max-off-heap-memory=25%"),
    # No field holds a tab, a line break or this control character: nothing is quoted.
    *("--delimiter=TAB", "--quote=U+0001"),
)

Strings = Any
"""A pyarrow array of strings, whole or in chunks."""

_STATE = f":ID\tkey\tformat:long\town_writes:long\n0\tgraph\t{FORMAT_VERSION}\t1\n"
_FIRST_CONCEPT = 1
_CONCEPT_HEADER = ":ID\turi\tterm\tlanguage\tlm4kg_uri\n"
# A new edge's weight is its source weight, and so is the weight that lm4kg last wrote.
_EDGE_HEADER = (
    ":START_ID\t:END_ID\t:TYPE\tstart_sense\tend_sense\t"
    "weight:double\tsource_weight:double\tlm4kg_weight:double\tprovenance\tlm4kg_added_at:long\n"
)
_TEXT = pa.large_string()
_SPOOL = pa.schema(
    {
        "start": _TEXT,
        "end": _TEXT,
        "kind": _TEXT,  # the relation and the two senses
        "weight": pa.float64(),
        "provenance": pa.dictionary(pa.int32(), _TEXT),
    }
)
# URIs are numbered one alphabetical range at a time, which keeps the hash table small.
_RANGE_COUNT = 12
_URIS_PER_SAMPLE = 500
_CONCEPTS_PER_WRITE = 50_000


def write_import_files(directory: Path, batches: Iterable[Edges]) -> int:
    """Write `batches` into `directory` without repeated edges, and return the edge count."""
    spool = directory / "edges.arrow"
    with pa.OSFile(str(spool), "w") as file, pa.ipc.new_stream(file, _SPOOL) as writer:
        for edges in batches:
            writer.write_batch(_build_columns(edges))
    (directory / "state.tsv").write_text(_STATE)
    with pa.memory_map(str(spool)) as file:
        count = _write_graph(directory, pa.ipc.open_stream(file).read_all())
    spool.unlink()
    pa.default_memory_pool().release_unused()
    return count


def _build_columns(edges: Edges) -> Any:
    start, end, *kind = (pa.array(c, _TEXT) for c in zip(*iter_edge_keys(edges), strict=True))
    weight = pa.array(edges.source_weight, pa.float64())
    provenance = pa.array(edges.provenance, _TEXT).dictionary_encode()
    return pa.record_batch([start, end, _join_fields(*kind), weight, provenance], _SPOOL)


def _write_graph(directory: Path, table: Any) -> int:
    uris = pa.chunked_array(table["start"].chunks + table["end"].chunks, _TEXT)
    ids = np.empty(len(uris), np.uint32)
    with (
        (directory / "concepts.tsv").open("w", encoding="utf-8", newline="\n") as file,
        ThreadPoolExecutor(1) as writer,  # Python writes the concepts while Arrow goes on
    ):
        file.write(_CONCEPT_HEADER)
        writes, first = [], _FIRST_CONCEPT
        for rows in _partition_uris(uris):
            encoded = uris.filter(rows).combine_chunks().dictionary_encode()
            order = pc.sort_indices(encoded.dictionary).to_numpy()
            id_of_code = np.empty(len(order), np.uint32)
            id_of_code[order] = np.arange(first, first + len(order))
            ids[rows] = id_of_code[encoded.indices.to_numpy()]
            lines = _format_concept_lines(encoded.dictionary.take(order), first)
            writes.append(writer.submit(file.writelines, lines))
            first += len(order)
        count = _write_edges(directory / "edges.tsv.gz", table, *np.split(ids, 2))
        for write in writes:
            write.result()
    return count


def _partition_uris(uris: Strings) -> Iterator[NDArray[np.bool_]]:
    """Yield masks of `uris` by alphabetical range, which keeps a language's nodes together."""
    sample = pa.concat_arrays([chunk[::_URIS_PER_SAMPLE] for chunk in uris.chunks]).sort()
    remaining = np.ones(len(uris), bool)
    for n in range(1, _RANGE_COUNT):
        rows = remaining & pc.less(uris, sample[len(sample) * n // _RANGE_COUNT]).to_numpy()
        remaining ^= rows
        yield rows
    yield remaining


def _format_concept_lines(uris: Strings, first: int) -> Iterator[str]:
    for offset in range(0, len(uris), _CONCEPTS_PER_WRITE):
        batch = enumerate(uris.slice(offset, _CONCEPTS_PER_WRITE).to_pylist(), first + offset)
        yield "".join([f"{n}\t{u}\t{get_term(u)}\t{get_language(u)}\t{u}\n" for n, u in batch])


def _write_edges(path: Path, table: Any, start: NDArray[np.uint32], end: NDArray[np.uint32]) -> int:
    kept, first = _mask_first_occurrences(start, end, table["kind"]), 0
    added_at = pa.scalar(str(get_timestamp()), _TEXT)
    # The provenance repeats, so compressing it is faster than writing it to most disks.
    with igzip.open(path, "wb", compresslevel=1) as file:
        file.write(_EDGE_HEADER.encode())
        for batch in table.to_batches():
            rows = slice(first, first := first + len(batch))
            ends = (pa.array(ids[rows]).cast(_TEXT) for ids in (start, end))
            weight, provenance = batch["weight"].cast(_TEXT), batch["provenance"].cast(_TEXT)
            lines = _join_fields(*ends, batch["kind"], weight, weight, weight, provenance, added_at)
            if len(lines := lines.filter(kept[rows])):
                line_list = pa.LargeListArray.from_arrays([0, len(lines)], lines)
                file.write(pc.binary_join(line_list, pa.scalar("\n", _TEXT))[0].as_buffer())
                file.write(b"\n")
    return int(kept.sum())


def _mask_first_occurrences(
    start: NDArray[np.uint32], end: NDArray[np.uint32], kinds: Strings
) -> NDArray[np.bool_]:
    """Return a mask of the rows that repeat no earlier one."""
    pair = start.astype(np.uint64) << np.uint64(32) | end
    kind = np.concatenate([chunk.indices for chunk in kinds.dictionary_encode().chunks])
    order = np.lexsort((kind, pair))  # stable
    pair, kind = pair[order], kind[order]
    kept = np.ones(len(order), bool)
    kept[order[1:]] = (pair[1:] != pair[:-1]) | (kind[1:] != kind[:-1])
    return kept


def _join_fields(*columns: Strings) -> Strings:
    """Join `columns` with tabs, writing a null as an empty field."""
    return pc.binary_join_element_wise(*columns, pa.scalar("\t", _TEXT), null_handling="replace")
