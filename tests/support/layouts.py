"""Read the files in the layouts of thesauri, ontologies and published graphs."""

from pathlib import Path

from lm4kg.core.terms import get_language, get_term
from lm4kg.loaders.edge_files import ReadOptions, read_edges
from lm4kg.loaders.report import LoadReport

LAYOUT_DIRECTORY = Path(__file__).parents[1] / "data" / "layouts"


def format_edge(edge):
    """Return `start Relation end`, with `@language` and a weight unless they are the defaults."""
    start, end = (f"{get_term(uri)}@{get_language(uri)}".removesuffix("@en") for uri in edge[1:3])
    return f"{start} {edge.relation} {end} {edge.source_weight:g}".removesuffix(" 1")


def read_statements(source, **options):
    """Return the formatted edges of `source`, and the report."""
    report = LoadReport()
    return list(map(format_edge, read_edges(source, ReadOptions(**options), report=report))), report
