"""The `export graph` and `export triples` commands."""

from pathlib import Path
from typing import Any

from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.ingest.exports import read_all_edges
from lm4kg.cypher.retrieval.lookups import check_plausibility
from lm4kg.loaders.formats.dump_writer import write_dump
from lm4kg.vectors.graph_embeddings.triple_files import write_triples
from lm4kg.workflows.triples import read_distinct_triples


def export_graph(database: Database, file: Path, min_plausibility: float | None) -> int:
    """Write the edges that reach `min_plausibility` to `file`, and return their number."""
    return write_dump(file, read_all_edges(database, check_plausibility(min_plausibility)))


def export_triples(database: Database, directory: Path, **options: Any) -> int:
    """Write the distinct triples that `options` select to `directory`, and return their number."""
    distinct = read_distinct_triples(database, scores=["plausibility"], **options)
    write_triples(
        directory,
        distinct.triples,
        distinct.sum_column("weight"),
        distinct.compute_maxima("plausibility"),
    )
    return len(distinct.triples.rows)
