"""The input files and the attached graph for the benchmark's steps."""

import csv
import random
from collections import defaultdict
from itertools import batched
from pathlib import Path

import numpy as np

import lm4kg
from benchmarks.common import write_graph
from benchmarks.width.steps import TermPair
from lm4kg.core.terms import get_term
from lm4kg.cypher.connection.schema_mapping import quote_name
from lm4kg.loaders.edge_files import read_edges
from lm4kg.vectors.files import write_vectors
from lm4kg.vectors.table import Vectors, normalize_key

_NEW_EDGE_COUNT, _PAIR_COUNT, _DOCUMENT_COUNT, _TERMS_PER_DOCUMENT = 1000, 200, 2000, 10
_EDGES_PER_TRANSACTION = 20_000


def write_inputs(file: Path, count: int, directory: Path) -> TermPair:
    """Write `count` edges of `file` and the steps' input files to `directory`.

    Half of the start terms get a random vector. Return two terms that an edge joins.
    """
    edges = list(read_edges(write_graph(file, count, directory / "edges.csv")))
    keys = sorted({normalize_key(edge.start) for edge in edges})[::2]
    matrix = np.random.default_rng().standard_normal((len(keys), 300), np.float32)
    write_vectors(directory / "words.bin", Vectors(keys, matrix))

    def sample_terms(count: int) -> list[str]:
        return [get_term(edge.end) for edge in random.choices(edges, k=count)]

    def write_table(name: str, rows: list[list[str]]) -> None:
        with (directory / name).open("w", encoding="utf-8", newline="") as table:
            csv.writer(table).writerows(rows)

    for name in "more-1.csv", "more-2.csv":
        rows = [["RelatedTo", *sample_terms(2)] for _ in range(_NEW_EDGE_COUNT)]
        write_table(name, [["relation", "start", "end"], *rows])
    write_table("pairs.csv", [["start", "end"], *(sample_terms(2) for _ in range(_PAIR_COUNT))])
    documents = (" ".join(sample_terms(_TERMS_PER_DOCUMENT)) + "\n" for _ in range(_DOCUMENT_COUNT))
    (directory / "documents.txt").write_text("".join(documents), "utf-8")
    pairs = (TermPair(get_term(edge.start), get_term(edge.end)) for edge in edges)
    return next(pair for pair in pairs if "".join(pair).isalpha() and pair.one != pair.other)


def create_entities(file: Path) -> None:
    """Store the edges of `file` between `(:Entity {id})` nodes, as another program would."""
    with lm4kg.connect() as graph:
        graph.cypher("CREATE CONSTRAINT FOR (entity:Entity) REQUIRE entity.id IS UNIQUE")
        for batch in batched(read_edges(file), _EDGES_PER_TRANSACTION):
            pairs = defaultdict(list)
            for edge in batch:
                pairs[edge.relation].append([get_term(edge.start), get_term(edge.end)])
            for relation, rows in pairs.items():
                graph.cypher(
                    "UNWIND $rows AS row "
                    "MERGE (a:Entity {id: row[0]}) MERGE (b:Entity {id: row[1]}) "
                    f"CREATE (a)-[:{quote_name(relation)}]->(b)",
                    rows=rows,
                )
