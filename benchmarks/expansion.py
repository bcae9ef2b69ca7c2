"""Query expansion latency on the configured graph: `python -m benchmarks.expansion`."""

import http.client
import random
import subprocess
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import numpy as np
import typer

import lm4kg
from benchmarks.common import (
    COMMAND,
    measure_command,
    measure_seconds,
    request_path,
    start_http_server,
)
from lm4kg.expansion.document_index import MAX_DOCUMENTS, MAX_WORD_IDS, DocumentIndex
from lm4kg.expansion.encoder import quantize_vectors
from lm4kg.expansion.expander import Expander
from lm4kg.expansion.store import ExpansionStore
from lm4kg.loaders.datasets.documents import read_documents

_DOCUMENT_COUNT = 50_000
_WARMUP_COUNT = 50


def _time_lookups(name: str, words: list[str], requests: int) -> None:
    with start_http_server() as port:
        connection = http.client.HTTPConnection("127.0.0.1", port)

        def send_request() -> None:
            request_path(connection, f"/expand?query={quote(' '.join(random.sample(words, 5)))}")

        times = [measure_seconds(send_request) for _ in range(2 * requests)][
            requests:
        ]  # the first half warms up
    p50, p99 = 1000 * np.percentile(times, [50, 99])
    command_seconds = measure_command(["expand", "cheap sofa"], 7)
    print(
        f"{name}: five words p50 {p50:.1f} ms, p99 {p99:.1f} ms; command {command_seconds:.2f} s",
        flush=True,
    )


def _replicate_index(index: DocumentIndex, document_count: int) -> DocumentIndex:
    """Return copies of `index` with perturbed vectors, up to `document_count` or its limits."""
    rows = np.arange(document_count) % len(index)
    offsets = np.append(0, np.cumsum(np.diff(index.offsets)[rows]))
    offsets = offsets[offsets <= MAX_WORD_IDS].astype(np.int32)
    rows, generator = rows[: len(offsets) - 1], np.random.default_rng(0)
    vectors = index.vectors[rows]
    for start in range(len(index), len(rows), len(index)):
        copy = vectors[start : start + len(index)]
        copy[:] = quantize_vectors(copy + 10 * generator.standard_normal(copy.shape, np.float32))
    word_ids, counts = (np.resize(array, offsets[-1]) for array in (index.word_ids, index.counts))
    return DocumentIndex(index.digests[rows], offsets, word_ids, counts, index.norms[rows], vectors)


def time_index_sizes(expander: Expander, requests: int) -> None:
    """Print the CPU time of `expander` in this process, with its document index replicated."""
    assert expander.vocabulary
    words = [term for term in expander.vocabulary.terms[:5000] if term.isalpha()]
    for document_count in _DOCUMENT_COUNT, MAX_DOCUMENTS:
        index = _replicate_index(expander.vocabulary.index, document_count)
        larger = replace(expander, vocabulary=replace(expander.vocabulary, index=index))
        times = []
        for _ in range(_WARMUP_COUNT + requests):
            start_time = time.thread_time()
            larger.expand_queries([" ".join(random.sample(words, 5))])
            times.append(time.thread_time() - start_time)
        p50, p99 = 1000 * np.percentile(times[_WARMUP_COUNT:], [50, 99])
        arrays = [getattr(index, name) for name in index.__dataclass_fields__]
        size = sum(array.nbytes for array in arrays) + index.word_ids.nbytes  # And their weights.
        print(
            f"{len(index):,} documents, {size / 1e6:.0f} MB: "
            f"CPU time p50 {p50:.1f} ms, p99 {p99:.1f} ms",
            flush=True,
        )


def main(
    files: Annotated[list[Path] | None, typer.Argument(help="Documents for a vocabulary.")] = None,
    requests: int = 1000,
) -> None:
    """Time `requests` expansions, and again with a temporary vocabulary if `files` are given.

    The vocabulary has 50,000 documents, each one from `files` with a serial number.
    """
    from wordfreq import top_n_list

    words = top_n_list("en", 10_000)
    _time_lookups("Current graph", words, requests)
    if not files:
        return
    texts = [" ".join(text.split()) for file in files for text in read_documents(file)]
    with tempfile.TemporaryDirectory() as directory, lm4kg.connect() as graph:
        if ExpansionStore(graph.database).create_expander().vocabulary:
            raise SystemExit("this graph has a vocabulary, which would be lost; use another")
        path = Path(directory, "documents.txt")
        path.write_text("".join(f"{texts[n % len(texts)]} {n}\n" for n in range(_DOCUMENT_COUNT)))
        elapsed = measure_seconds(
            partial(subprocess.run, [*COMMAND, "vocabulary", "add", path], check=True)
        )
        print(f"{path.stat().st_size >> 20} MB of documents added in {elapsed:.0f} s", flush=True)
        try:
            _time_lookups("With the vocabulary", words, requests)
            time_index_sizes(ExpansionStore(graph.database).create_expander(), requests)
        finally:
            graph.remove_vocabulary()


if __name__ == "__main__":
    typer.run(main)
