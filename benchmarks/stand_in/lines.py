"""Formatting of the synthetic graph as the lines of a dump, in the dump's order."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.stand_in.graph import EdgeArrays, SyntheticGraph
from benchmarks.stand_in.real import MAX_SENSES, RowPatterns
from benchmarks.stand_in.words import Strings, concatenate_strings
from lm4kg.core.arrays import Ints, iter_slices

_ROW_BATCH_SIZE = 100_000


def generate_dump_lines(
    graph: SyntheticGraph, patterns: RowPatterns, *, include_links: bool
) -> Iterator[Strings]:
    """Yield batches of the lines of `graph`, with metadata from `patterns`.

    Like the dump, they are sorted by assertion URI: relation, start and end, each followed by `/`.
    `include_links` adds the `ExternalURL` rows.
    """
    rank = (
        pc.rank(concatenate_strings(graph.uris, "/"), tiebreaker="first")
        .to_numpy()
        .astype(np.int64)
        - 1
    )
    relations = graph.relations | ({"ExternalURL"} if include_links else set())
    for relation in sorted(relations, key=lambda name: f"{name}/"):
        parts = (
            [graph.generate_external_links()]
            if relation == "ExternalURL"
            else list(graph.generate_edges(relation))
        )
        yield from _format_relation_lines(relation, parts, graph.uris, rank, patterns)


def _format_relation_lines(
    relation: str, parts: list[EdgeArrays], uris: Strings, rank: Ints, patterns: RowPatterns
) -> Iterator[Strings]:
    start = np.concatenate([part.start for part in parts])
    end = np.concatenate([part.end for part in parts])
    pattern = np.concatenate([part.pattern for part in parts])
    weight = pa.concat_arrays([_get_weights(part, patterns) for part in parts])
    is_synthetic = np.concatenate([np.full(len(p.start), p.real_weight is None) for p in parts])
    start_sense = patterns.start_sense[pattern] * is_synthetic
    end_sense = patterns.end_sense[pattern] * is_synthetic
    key = (rank[start] * MAX_SENSES + start_sense).astype(np.uint64)
    key *= np.uint64(len(rank) * MAX_SENSES)
    key += (rank[end] * MAX_SENSES + end_sense).astype(np.uint64)
    _, order = np.unique(key, return_index=True)
    for batch in iter_slices(len(order), _ROW_BATCH_SIZE):
        rows = order[batch]
        starts, ends = uris.take(start[rows]), uris.take(end[rows])
        phrases = patterns.phrases.take(pattern[rows])
        details = concatenate_strings(
            patterns.sources.take(pattern[rows]),
            _format_surface_text(starts, phrases, ends) if phrases.null_count < len(rows) else "",
            ', "weight": ',
            weight.take(rows),
        )
        if relation == "ExternalURL":
            ends = _format_external_urls(starts)
        starts = concatenate_strings(starts, patterns.suffixes.take(start_sense[rows]))
        ends = concatenate_strings(ends, patterns.suffixes.take(end_sense[rows]))
        yield concatenate_strings(
            *(f"/a/[/r/{relation}/,", starts, "/,", ends, f"/]\t/r/{relation}\t"),
            *(starts, "\t", ends, "\t", details, "}\n"),
        )


def _get_weights(rows: EdgeArrays, patterns: RowPatterns) -> Strings:
    return patterns.weights.take(rows.pattern) if rows.real_weight is None else rows.real_weight


def _get_uri_segment(uris: Strings, index: int) -> Strings:
    return pc.list_element(pc.split_pattern(uris, "/"), index)


def _format_external_urls(uris: Strings) -> Strings:
    return concatenate_strings(
        "http://", _get_uri_segment(uris, 2), ".dbpedia.org/resource/", _get_uri_segment(uris, 3)
    )


def _format_surface_text(starts: Strings, phrases: Strings, ends: Strings) -> Strings:
    """Return the JSON surface-text fields, or an empty string where `phrases` is null."""
    start, end = _get_uri_segment(starts, 3), _get_uri_segment(ends, 3)
    for old, new in (("_", " "), ("\\", "\\\\"), ('"', '\\"')):
        start, end = pc.replace_substring(start, old, new), pc.replace_substring(end, old, new)
    keys = (', "surfaceEnd": "', end, '", "surfaceStart": "', start)
    text = ('", "surfaceText": "[[', start, "]]", phrases, "[[", end, ']]"')
    return concatenate_strings(*keys, *text).fill_null("")
