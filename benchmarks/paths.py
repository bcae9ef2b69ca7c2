"""Path and subgraph extraction on the configured graph: `python -m benchmarks.paths`."""

import http.client
import itertools
import json
import pickle
import random
import subprocess
import tempfile
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

import networkx as nx
import numpy as np
import typer

import lm4kg
from benchmarks.common import (
    COMMAND,
    measure_command,
    measure_seconds,
    request_path,
    run_in_subprocess,
    start_http_server,
)
from lm4kg.core.terms import DEFAULT_LANGUAGE, is_negative
from lm4kg.cypher.retrieval.paths import PathNode, PathReader, read_overview
from lm4kg.loaders.datasets.text_pairs import read_text_pairs
from lm4kg.paths.linking import Linker
from lm4kg.paths.search_graph import compute_edge_strength

_QUESTION_WORDS, _ANSWER_WORDS, _MAX_NODES = 15, 2, 200

Pair = tuple[str, str]


def _read_question_pairs(file: Path) -> list[Pair]:
    """Return shuffled pairs from `file`: 15 words of a premise and the end of its hypothesis."""
    pairs = {
        " ".join(words[:_QUESTION_WORDS]): " ".join(second.rstrip(". ").split()[-_ANSWER_WORDS:])
        for first, second in read_text_pairs(file)
        if len(words := first.split()) >= _QUESTION_WORDS
    }
    return random.sample(list(pairs.items()), len(pairs))


def _time_pairs(name: str, query: Callable[[str, str], object], pairs: Sequence[Pair]) -> None:
    """Time `query` once on each of `pairs`; the first half is a warm-up."""
    times = [measure_seconds(partial(query, *pair)) for pair in pairs][len(pairs) // 2 :]
    p50, p99 = 1000 * np.percentile(times, [50, 99])
    print(f"{name}: p50 {p50:.1f} ms, p99 {p99:.1f} ms", flush=True)


def _time_questions(graph: lm4kg.Graph, pairs: Sequence[Pair], requests: int) -> None:
    texts = [text for pair in pairs for text in pair]
    linked = dict(zip(texts, graph.link_many(texts), strict=True))
    sample_pairs = partial(
        random.sample, [p for p in pairs if all(map(linked.get, p))], 2 * requests
    )
    _time_pairs("Two-hop subgraph, Python", graph.subgraph, sample_pairs())
    _time_pairs("Three-hop paths, Python", graph.paths, sample_pairs())
    _time_pairs("Linking the question, Python", lambda start, _: graph.link(start), sample_pairs())
    with start_http_server() as port:
        connection = http.client.HTTPConnection("127.0.0.1", port)

        def send_request(route: str, start: str, end: str) -> None:
            request_path(connection, f"{route}?{urlencode({'start': start, 'end': end})}")

        _time_pairs("Two-hop subgraph, HTTP", partial(send_request, "/subgraph"), sample_pairs())
        _time_pairs("Three-hop paths, HTTP", partial(send_request, "/paths"), sample_pairs())
    print(
        f"The paths command: {measure_command(['paths', *sample_pairs()[0]], 5):.2f} s", flush=True
    )


def _prepare_networkx(graph: lm4kg.Graph, pairs: Sequence[Pair], file: Path) -> None:
    """Pickle NetworkX graphs to `file`. This is not timed, as in KagNet and QA-GNN."""
    read = graph.database.read
    reader = PathReader(read, DEFAULT_LANGUAGE, None)
    max_weight = read_overview(read).maximum_weight or 50
    concepts = reader.read_all_nodes()
    terms = dict(zip(concepts.node, concepts.term, strict=True))
    degrees = np.zeros(max(concepts.node) + 1, np.int64)
    degrees[concepts.node] = concepts.degree
    multigraph: Any = nx.MultiDiGraph()
    simple_graph: Any = nx.Graph()
    for rows in reader.iter_edges_from(concepts.node):
        strengths = compute_edge_strength(
            rows.weight, max_weight, degrees[rows.start], degrees[rows.end]
        )
        columns = (rows.start, rows.end, rows.weight, rows.plausibility, strengths)
        for relation, a, b, weight, plausibility, strength in zip(
            rows.relation, *(column.tolist() for column in columns), strict=True
        ):
            if a != b and b in terms and weight > 0 and not is_negative(relation):
                a, b = terms[a], terms[b]
                multigraph.add_edge(a, b, relation, weight=weight, plausibility=plausibility)
                previous_strength = simple_graph.get_edge_data(a, b, {"strength": 0})["strength"]
                simple_graph.add_edge(a, b, strength=max(previous_strength, strength))

    degree_by_term = dict(zip(concepts.term, concepts.degree, strict=True))
    file.write_bytes(pickle.dumps((multigraph, simple_graph, degree_by_term, pairs)))


def _link_pairs(degrees: dict[str, int], pairs: Sequence[Pair]) -> list[list[list[str]]]:
    """Link `pairs` with lm4kg's linker over a dictionary, because NetworkX has no linker."""

    def find_concepts(spellings: Collection[str]) -> dict[str, PathNode]:
        return {term: PathNode(0, term, degrees[term]) for term in spellings if term in degrees}

    concepts = Linker(find_concepts, DEFAULT_LANGUAGE).link_concepts(
        [text for pair in pairs for text in pair]
    )
    linked = []
    for start, end in ([[c.term for c in concepts[text]] for text in pair] for pair in pairs):
        start = [term for term in start if term not in end] or start
        linked.append([start, [term for term in end if term not in start]])
    return linked


def _select_nodes(simple_graph: Any, starts: list[str], ends: list[str]) -> list[str]:
    """Select nodes by QA-GNN's intersection of neighbour sets, with lm4kg's ranking."""
    seeds = starts + ends
    adjacent = {seed: simple_graph[seed] for seed in seeds if seed in simple_graph}
    neighbours = {seed: set(others).difference(seeds) for seed, others in adjacent.items()}
    best: dict[str, tuple[bool, float]] = {}
    for seed_a, seed_b in itertools.combinations(neighbours, 2):
        crossing = seed_a in starts and seed_b in ends
        for middle in neighbours[seed_a] & neighbours[seed_b]:
            weight = adjacent[seed_a][middle]["strength"] * adjacent[seed_b][middle]["strength"]
            best[middle] = max(best.get(middle, (False, 0.0)), (crossing, weight))
    return (seeds + sorted(sorted(best), key=best.__getitem__, reverse=True))[:_MAX_NODES]


def _get_edges_from_view(multigraph: Any, nodes: list[str]) -> Any:
    return multigraph.subgraph(nodes).edges(keys=True, data=True)


def _get_edges_from_adjacency(multigraph: Any, nodes: list[str]) -> Any:
    node_set = set(nodes)
    return (
        (start, end, relation, data)
        for start in filter(multigraph.has_node, nodes)
        for end in node_set.intersection(multigraph.successors(start))
        for relation, data in multigraph.get_edge_data(start, end).items()
    )


def _run_networkx(file: Path, get_edges: Callable[[Any, list[str]], Any]) -> tuple[float, Any]:
    """Return the elapsed seconds, and each subgraph's terms and edge count."""
    start_time = time.perf_counter()
    multigraph, simple_graph, degrees, pairs = pickle.loads(file.read_bytes())
    codes: dict[str, int] = {}
    graphs = []
    for starts, ends in _link_pairs(degrees, pairs):
        nodes = _select_nodes(simple_graph, starts, ends)
        node_index = {node: n for n, node in enumerate(nodes)}
        rows = [
            (
                node_index[a],
                node_index[b],
                codes.setdefault(name, len(codes)),
                data["weight"],
                data["plausibility"],
            )
            for a, b, name, data in get_edges(multigraph, nodes)
        ]
        graphs.append((nodes, np.array(rows, np.float32)))
    file.with_suffix(".out").write_bytes(pickle.dumps(graphs))
    return time.perf_counter() - start_time, [(nodes, len(edges)) for nodes, edges in graphs]


def _time_batch(graph: lm4kg.Graph, pairs: Sequence[Pair], directory: Path) -> None:
    table = directory / "pairs.jsonl"
    arrays = directory / "out.npz"
    prepared = directory / "peer.pickle"
    table.write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    command = [*COMMAND, "export", "subgraph", str(arrays), "--pairs", str(table)]
    lm4kg_seconds = measure_seconds(
        partial(subprocess.run, command, check=True, capture_output=True)
    )
    saved = np.load(arrays)
    terms = np.split(saved["terms"][saved["node_term"]], saved["node_ptr"][1:-1])
    counts = np.diff(saved["edge_ptr"])
    lm4kg_subgraphs = [(nodes.tolist(), count) for nodes, count in zip(terms, counts, strict=True)]
    print(
        f"{len(pairs):,} pairs, the whole command: {lm4kg_seconds:.1f} s; "
        f"{np.mean(list(map(len, terms))):.0f} nodes and {counts.mean():.0f} edges on average",
        flush=True,
    )
    _prepare_networkx(graph, pairs, prepared)
    for name, get_edges in (
        ("Graph.subgraph", _get_edges_from_view),
        ("hand-tuned", _get_edges_from_adjacency),
    ):
        (elapsed, networkx_subgraphs), _ = run_in_subprocess(_run_networkx, prepared, get_edges)
        match_count = sum(
            actual == expected
            for actual, expected in zip(lm4kg_subgraphs, networkx_subgraphs, strict=True)
        )
        print(
            f"NetworkX, {name}: {elapsed:.1f} s, {elapsed / lm4kg_seconds:.1f}x; "
            f"{match_count:,} identical",
            flush=True,
        )


def main(
    sentences: Annotated[Path, typer.Argument(help="Pairs of sentences, such as SNLI's.")],
    requests: Annotated[int, typer.Option(help="Single questions to time; 0 for none.")] = 500,
    pairs: Annotated[int, typer.Option(help="The size of the batch; 0 for none.")] = 5000,
) -> None:
    """Time `requests` single queries and a batch of `pairs` queries, made from `sentences`."""
    sample = _read_question_pairs(sentences)
    if len(sample) < pairs:
        raise SystemExit(
            f"{sentences} has only {len(sample):,} distinct long sentences, but --pairs is {pairs}"
        )
    with lm4kg.connect() as graph, tempfile.TemporaryDirectory() as directory:
        if requests:
            _time_questions(graph, sample, requests)
        if pairs:
            _time_batch(graph, sample[:pairs], Path(directory))


if __name__ == "__main__":
    typer.run(main)
