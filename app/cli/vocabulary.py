"""Commands that manage the vocabulary and the term lists of query expansion."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import lm4kg
from lm4kg.cli.output import Json, print_json, print_record, print_table
from lm4kg.core.files import read_lines

app = typer.Typer(help="Adapt query expansion to your own documents.", no_args_is_help=True)

Terms = Annotated[list[str] | None, Argument(help="Words or phrases. With none, print the list.")]
TermFile = Annotated[Path | None, Option(help="More terms, one per line.")]
Remove = Annotated[bool, Option("--remove", help="Remove the terms from the list.")]


@app.command("add")
def add_documents(
    files: Annotated[
        list[Path], Argument(help="Text, CSV or JSON: one document per line or record.")
    ],
    as_json: Json = False,
) -> None:
    """Add the words and phrases of your documents, so that expansions can match them."""
    with lm4kg.connect() as graph:
        print_record(graph.add_vocabulary(*files, progress=True), as_json)


@app.command("remove")
def remove_vocabulary(as_json: Json = False) -> None:
    """Delete the vocabulary. The never-offer and never-expand lists are kept."""
    with lm4kg.connect() as graph:
        print_record({"removed": graph.remove_vocabulary()}, as_json)


@app.command("never-offer")
def edit_never_offer(
    terms: Terms = None, file: TermFile = None, remove: Remove = False, as_json: Json = False
) -> None:
    """Edit or print the terms that expansions and synonym files never include."""
    all_terms = _collect_terms(terms, file)
    with lm4kg.connect() as graph:
        _print_terms(graph.never_offer(all_terms, remove=remove), as_json)


@app.command("never-expand")
def edit_never_expand(
    terms: Terms = None, file: TermFile = None, remove: Remove = False, as_json: Json = False
) -> None:
    """Edit or print the terms, such as brands, that are never expanded or corrected."""
    all_terms = _collect_terms(terms, file)
    with lm4kg.connect() as graph:
        _print_terms(graph.never_expand(all_terms, remove=remove), as_json)


def _collect_terms(terms: list[str] | None, file: Path | None) -> list[str]:
    return [*(terms or ()), *(read_lines(file) if file else ())]


def _print_terms(terms: list[str], as_json: bool) -> None:
    if as_json:
        print_json(terms)
    else:
        print_table([{"term": term} for term in terms])
