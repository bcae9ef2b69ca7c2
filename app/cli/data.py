"""Commands that load, count and export edges."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import lm4kg
from lm4kg.cli import options
from lm4kg.cli.output import Json, print_record
from lm4kg.core.terms import DEFAULT_LANGUAGE

app = typer.Typer()
export_app = typer.Typer(help="Write the graph to a file.", no_args_is_help=True)
app.add_typer(export_app, name="export")


@app.command("load")
def load_edges(
    files: Annotated[list[Path], Argument(help="Dumps, tables, JSON, RDF, GraphML or synonyms.")],
    language: options.Languages = None,
    columns: options.Columns = None,
    nodes: options.NodeFiles = None,
    term_language: options.TermLanguage = DEFAULT_LANGUAGE,
    update: Annotated[
        bool, Option("--update", help="Take the file's weight for an edge that the graph has.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Load the edges that the graph does not have yet."""
    with lm4kg.connect() as graph:
        report = graph.load(
            *files,
            languages=options.parse_languages(language),
            columns=options.split_values(columns),
            nodes=nodes or (),
            term_language=term_language,
            update=update,
            progress=True,
        )
    print_record(report, as_json)


@app.command("status")
def show_status(as_json: Json = False) -> None:
    """Count concepts and edges, and show the progress of scoring."""
    with lm4kg.connect() as graph:
        print_record(graph.status(), as_json)


@export_app.command("triples")
def export_triples(
    directory: Path,
    relation: options.Relations = None,
    language: options.Languages = None,
    negative: options.Negative = True,
    context: options.Context = False,
    min_plausibility: options.MinPlausibility = None,
    as_json: Json = False,
) -> None:
    """Write the triples that `embed` trains on, for PyKEEN and OpenKE."""
    with lm4kg.connect() as graph:
        triple_count = graph.export_triples(
            directory,
            relations=options.split_values(relation),
            languages=options.parse_languages(language),
            negative=negative,
            context=context,
            min_plausibility=min_plausibility,
        )
    print_record({"triples": triple_count, "folder": directory}, as_json)


@export_app.command("graph")
def export_graph(
    file: Annotated[Path, Argument(help="Ending in .gz or .bz2 to compress it.")],
    min_plausibility: options.MinPlausibility = None,
    as_json: Json = False,
) -> None:
    """Write every edge, with its new weight, as a ConceptNet dump."""
    with lm4kg.connect() as graph:
        print_record(
            {"edges": graph.export(file, min_plausibility=min_plausibility), "file": file}, as_json
        )
