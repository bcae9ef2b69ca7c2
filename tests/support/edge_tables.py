"""Read edge files into rows that are easy to compare."""

from pathlib import Path

from lm4kg.core.terms import get_term
from lm4kg.loaders.edge_files import ReadOptions, read_edges
from lm4kg.loaders.report import LoadReport

TABLES_DIRECTORY = Path(__file__).parents[1] / "data" / "tables"
UNWEIGHTED_ROWS = [("IsA", "otter", "mammal", 1), ("UsedFor", "ladle", "serve soup", 1)]
WEIGHTED_ROWS = [("IsA", "otter", "mammal", 2), ("UsedFor", "ladle", "serve soup", 1.5)]


def read_rows(source, columns=(), **options):
    """Return the (relation, start, end, weight) rows of `source`, and the load report."""
    report = LoadReport()
    edges = read_edges(source, ReadOptions(columns, **options), report=report)
    rows = [(e.relation, get_term(e.start), get_term(e.end), e.source_weight) for e in edges]
    return rows, report


def make_unweighted_rows(*triples):
    return [(*triple.split("/"), 1) for triple in triples]
