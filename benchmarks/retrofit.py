"""Retrofitting time against ConceptNet's: `python -m benchmarks.retrofit EDGES VECTORS`.

Requires `pip install --no-deps conceptnet==5.7.0`, and that package's dependencies:
`pip install ordered-set 'pandas<3' 'setuptools<81'`.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import typer

from benchmarks.common import EdgeFile, run_in_subprocess
from lm4kg.core.edges import Edges
from lm4kg.core.subgraph import Subgraph
from lm4kg.loaders.edge_files import read_edges
from lm4kg.vectors.files import read_vectors, write_vectors
from lm4kg.vectors.key_graph import KeyGraph
from lm4kg.vectors.retrofit.expanded import build_transition_matrix
from lm4kg.vectors.retrofit.numberbatch import retrofit_table
from lm4kg.vectors.table import Vectors, normalize_rows


def _prepare_inputs(edges: Path, vectors: Path, directory: Path) -> None:
    """Write the same pruned `edges` and `vectors` to `directory` in each system's format."""
    network = KeyGraph.from_subgraph(Subgraph.from_edges(Edges.from_rows(read_edges(edges))))
    source, weights = read_vectors(vectors), network.graph.columns["weight"] * network.core
    write_vectors(directory / "vectors.bin", source)
    positive = weights > 0
    start, end, weights = network.start[positive], network.end[positive], weights[positive]
    np.savez(
        directory / "edges", keys="\n".join(network.keys), start=start, end=end, weights=weights
    )
    with (directory / "edges.csv").open("w", encoding="utf-8") as file:
        for a, b, weight in zip(start, end, weights, strict=True):
            file.write(f"{network.keys[a]}\t{network.keys[b]}\t{weight}\t/d/any\t/r/RelatedTo\n")


def _measure_lm4kg(directory: Path) -> float:
    source, edges = read_vectors(directory / "vectors.bin"), dict(np.load(directory / "edges.npz"))
    keys, start_time = str(edges["keys"]).split("\n"), time.perf_counter()
    empty = np.zeros(0, np.int64)
    network = KeyGraph(
        Subgraph([], [], empty, empty, empty, {}), keys, edges["start"], edges["end"]
    )
    adjacency = network.build_adjacency(edges["weights"])
    kept = np.flatnonzero(np.diff(adjacency.indptr))
    result = retrofit_table(
        source, [keys[n] for n in kept], build_transition_matrix(adjacency[kept][:, kept])
    )
    seconds = time.perf_counter() - start_time
    write_vectors(directory / "lm4kg.bin", result)
    return seconds


def _measure_conceptnet(directory: Path, shard_count: int) -> float:
    """Run ConceptNet's `sharded_retrofit` and `join_shards` without writing the shards."""
    import pandas
    from conceptnet5.vectors.retrofit import retrofit
    from conceptnet5.vectors.sparse_matrix_builder import build_from_conceptnet_table

    source, start_time = read_vectors(directory / "vectors.bin"), time.perf_counter()
    adjacency, labels = build_from_conceptnet_table(directory / "edges.csv", source.keys)
    result = np.zeros((len(labels), source.dimensions), np.float32)
    for columns in np.array_split(np.arange(source.dimensions), shard_count):
        frame = pandas.DataFrame(source.matrix[:, columns], index=source.keys)
        result[:, columns] = retrofit(labels, frame, adjacency).to_numpy()
    normalize_rows(result)
    seconds = time.perf_counter() - start_time
    write_vectors(directory / "conceptnet.bin", Vectors(list(labels), result))
    return seconds


def main(edges: EdgeFile, vectors: Path) -> None:
    """Retrofit `vectors` to `edges` with both systems, and compare time, memory and results."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        run_in_subprocess(_prepare_inputs, edges, vectors, directory)
        seconds, memory = run_in_subprocess(_measure_lm4kg, directory)
        print(f"lm4kg: {seconds:.1f} s, {memory} MB")
        for shard_count in (1, 6):
            peer_seconds, peer_memory = run_in_subprocess(
                _measure_conceptnet, directory, shard_count
            )
            print(
                f"conceptnet, {shard_count} shards: {peer_seconds:.1f} s "
                f"({peer_seconds / seconds:.1f}x), {peer_memory} MB"
            )
        actual, expected = (
            read_vectors(directory / f"{side}.bin").drop_zero_rows()
            for side in ("lm4kg", "conceptnet")
        )
        aligned = normalize_rows(actual.get_vectors(expected.keys))
        cosines = (aligned * normalize_rows(expected.matrix)).sum(1)
        print(f"{len(actual):,} and {len(expected):,} vectors; lowest cosine {cosines.min():.6f}")


if __name__ == "__main__":
    typer.run(main)
