"""Time from an empty directory to a loaded, indexed and running database, against py2neo."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median

import typer

import lm4kg
from benchmarks.common import (
    EdgeFile,
    create_temporary_home,
    measure_seconds,
    run_in_subprocess,
    write_graph,
)
from lm4kg.cli.output import print_table
from lm4kg.core.terms import get_language, get_term
from lm4kg.cypher.connect import open_database
from lm4kg.cypher.local.server import LocalServer
from lm4kg.loaders.edge_files import batch_edges, read_edges


def load_into_new_home(home: Path, file: Path) -> None:
    """Load `file` as the first command in `home`."""
    with lm4kg.connect(home=home) as graph:
        graph.load(file)


def load_into_running_server(home: Path, file: Path) -> None:
    """Load `file` after starting the server in `home`.

    A large file replaces the empty database; a small one is inserted with Cypher.
    """
    with lm4kg.connect(home=home) as graph:
        graph.database.ensure_schema()
        graph.load(file)


def load_with_cypher(home: Path, file: Path) -> None:
    """Load `file` into the server in `home` as if it were an external server."""
    with lm4kg.Graph(open_database(LocalServer(home).start())) as graph:
        graph.load(file)


def load_with_py2neo(home: Path, file: Path) -> None:
    """Load `file` into `home` with py2neo's bulk merge, using lm4kg's reader and indexes."""
    from py2neo import Graph
    from py2neo.bulk import merge_nodes, merge_relationships

    with lm4kg.connect(home=home) as lm4kg_graph:
        lm4kg_graph.database.ensure_schema()
        address = lm4kg_graph.database.address
    graph, key = Graph(address.uri, auth=(address.username, address.password)), ("Concept", "uri")
    for edges in batch_edges(read_edges(file), 20_000):
        nodes = [[uri, get_term(uri), get_language(uri)] for uri in {*edges.start, *edges.end}]
        merge_nodes(graph.auto(), nodes, key, keys=["uri", "term", "language"])
        by_relation = defaultdict(list)
        for relation, start, end, weight, provenance, *_ in zip(*vars(edges).values(), strict=True):
            by_relation[relation].append((start, [weight, weight, provenance], end))
        for relation, rows in by_relation.items():
            keys = ["weight", "source_weight", "provenance"]
            merge_relationships(graph.auto(), rows, relation, key, key, keys)


def main(file: EdgeFile, edges: int = 600_000, rounds: int = 3) -> None:
    """Print each loading method's median time over `rounds`, for `edges` edges of `file`."""
    rows = []
    with create_temporary_home() as directory:
        rows_file = write_graph(file, edges, directory / "edges.csv")
        for load in (
            load_with_py2neo,
            load_with_cypher,
            load_into_running_server,
            load_into_new_home,
        ):
            runs = []
            for _ in range(rounds):
                with create_temporary_home() as home:
                    runs.append(run_in_subprocess(measure_seconds, partial(load, home, rows_file)))
            elapsed, peak = median(run[0] for run in runs), max(run[1] for run in runs)
            rows.append(
                {
                    "method": load.__name__,
                    "seconds": elapsed,
                    "edges/s": edges / elapsed,
                    "peak MB": peak,
                }
            )
    print_table(rows)


if __name__ == "__main__":
    typer.run(main)
