"""Commands that query the graph and correct its weights."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import lm4kg
from lm4kg.cli import options
from lm4kg.cli.data import export_app
from lm4kg.cli.output import Json, format_value, print_json, print_record, print_rows, print_table
from lm4kg.core.errors import InputError
from lm4kg.core.terms import DEFAULT_LANGUAGE
from lm4kg.cypher.local.server import LocalServer
from lm4kg.cypher.retrieval.builtin_queries import (
    TERM_PARAMETERS,
    get_builtin_query,
    is_query_name,
    load_builtin_queries,
    render_builtin_query,
)
from lm4kg.review.edge_explanation import Explanation
from lm4kg.review.weight_explanation import WeightExplanation

app = typer.Typer()

Language = Annotated[str, Option(help="The language of the term.")]
To = Annotated[str | None, Option(help="The neighbours' language, or `any`.")]
Limit = Annotated[int, Option(help="The number of neighbours.")]
Direction = Annotated[
    str | None,
    Option(help="out: only edges that start at the term. in: only those that end at it."),
]


@app.command("strongest")
def list_strongest(
    terms: Annotated[list[str], Argument(help="Several give what they have in common.")],
    limit: Limit = 10,
    relation: options.Relations = None,
    direction: Direction = None,
    language: Language = DEFAULT_LANGUAGE,
    to: To = None,
    source: Annotated[bool, Option("--source", help="Rank by the source weights.")] = False,
    context: options.Context = False,
    min_plausibility: options.MinPlausibility = None,
    offensive: options.Offensive = False,
    as_json: Json = False,
) -> None:
    """List a term's neighbours, best first."""
    with lm4kg.connect() as graph:
        neighbours = graph.strongest(
            terms,
            limit=limit,
            relation=relation,
            direction=direction,
            language=language,
            to=to,
            source=source,
            context=context,
            min_plausibility=min_plausibility,
            offensive=offensive,
        )
    if as_json or len(terms) > 1:
        print_rows(neighbours, as_json)
    else:  # `of` is the same in every row, and a remark reports it if it differs from the term.
        print_table(
            [
                {name: value for name, value in vars(row).items() if name != "of"}
                for row in neighbours
            ]
        )


@export_app.command("neighbours")
def export_neighbours(
    file: Annotated[Path, Argument(help="Ending in .jsonl, .jsonl.gz, .sqlite or .db.")],
    top: Annotated[
        int | None, Option(help="This many terms, those with most edges. By default 50,000.")
    ] = None,
    terms: Annotated[Path | None, Option(help="A file of terms instead, one per line.")] = None,
    limit: Limit = 10,
    relation: options.Relations = None,
    direction: Direction = None,
    language: Language = DEFAULT_LANGUAGE,
    to: To = None,
    min_plausibility: options.MinPlausibility = None,
    offensive: options.Offensive = False,
    as_json: Json = False,
) -> None:
    """Write each term's best neighbours, for an app that runs without Neo4j."""
    with lm4kg.connect() as graph:
        report = graph.export_neighbours(
            file,
            top=top,
            terms=terms,
            limit=limit,
            relation=relation,
            direction=direction,
            language=language,
            to=to,
            min_plausibility=min_plausibility,
            offensive=offensive,
            progress=True,
        )
    print_record(vars(report) | {"file": file}, as_json)


@app.command("explain")
def explain_edges(
    one: str, other: str, language: Language = DEFAULT_LANGUAGE, as_json: Json = False
) -> None:
    """Show why the edges between two terms have their weights."""
    with lm4kg.connect() as graph:
        explanations = graph.explain(one, other, language=language)
        weight_explanation = graph.explain_weight(one, other, language=language)
    if as_json:
        print_json(explanations)
        return
    for explanation in explanations:
        _print_edge_explanation(explanation)
    _print_weight_explanation(weight_explanation)


def _print_edge_explanation(edge: Explanation) -> None:
    print(format_value(f"{edge.start} {edge.relation} {edge.end}: {edge.sentence or edge.reason}"))
    numbers = {"source_weight": edge.source_weight, "weight": edge.weight} | edge.scores
    if edge.correction is not None:
        numbers["correction"] = edge.correction
    print("  " + ", ".join(f"{name} {format_value(value)}" for name, value in numbers.items()))
    if edge.evidence:
        print(f"  evidence: {format_value(edge.evidence)}")
    if edge.words:
        words = (f"{format_value(w['word'])} {format_value(w['probability'])}" for w in edge.words)
        print("  " + "  ".join(words))
    for name, value in edge.factors.items():
        print(f"  {name}: {format_value(value)}")


def _print_weight_explanation(explanation: WeightExplanation) -> None:
    print(format_value(f"As a neighbour of {explanation.term.term!r}:"))
    for edge, part in zip(explanation.edges, explanation.parts, strict=True):
        print("  " + format_value(f"{edge.start.term} {edge.relation} {edge.end.term}: {part}"))
    for step in explanation.steps:
        print("  " + format_value(step))


@app.command("pin")
def pin_edges(
    start: str,
    end: str,
    relation: options.Relation = None,
    weight: Annotated[float | None, Option(help="By default the top of the scale.")] = None,
    language: Language = DEFAULT_LANGUAGE,
    as_json: Json = False,
) -> None:
    """Fix the weight between two terms. It persists through reloading and rescoring."""
    with lm4kg.connect() as graph:
        print_record(
            {"pinned": graph.pin(start, end, relation=relation, weight=weight, language=language)},
            as_json,
        )


@app.command("reject")
def reject_edges(
    start: str,
    end: str,
    relation: options.Relation = None,
    language: Language = DEFAULT_LANGUAGE,
    as_json: Json = False,
) -> None:
    """Mark the edges between two terms as wrong: weight 0, and excluded from every lookup."""
    with lm4kg.connect() as graph:
        print_record(
            {"rejected": graph.reject(start, end, relation=relation, language=language)}, as_json
        )


@app.command("unpin")
def unpin_edges(
    start: str,
    end: str,
    relation: options.Relation = None,
    language: Language = DEFAULT_LANGUAGE,
    as_json: Json = False,
) -> None:
    """Undo pin or reject."""
    with lm4kg.connect() as graph:
        print_record(
            {"unpinned": graph.unpin(start, end, relation=relation, language=language)}, as_json
        )


@app.command("cypher")
def run_cypher(
    query: Annotated[str | None, Argument(help="Cypher, or a built-in query's name.")] = None,
    param: Annotated[
        list[str] | None, Option("--param", "-p", help="NAME=VALUE. May be repeated.")
    ] = None,
    show: Annotated[bool, Option("--show", help="Print the built-in query instead.")] = False,
    as_json: Json = False,
) -> None:
    """Run a query. Without one, list the built-in queries."""
    queries = load_builtin_queries()
    if not query:
        rows = [
            {"name": name, "finds": builtin.summary, "parameters": " ".join(builtin.defaults)}
            for name, builtin in queries.items()
        ]
        print_rows(rows, as_json)
    elif show:
        # Printing a query must not start the local server.
        if os.environ.get("NEO4J_URI") or LocalServer().find_process():
            with lm4kg.connect() as graph:
                print(render_builtin_query(graph.database, query), end="")
        else:
            print(render_builtin_query(None, query), end="")
    else:
        defaults = get_builtin_query(query).defaults if is_query_name(query) else {}
        with lm4kg.connect() as graph:
            parameters = dict(_parse_parameter(text, defaults) for text in param or ())
            print_rows(graph.cypher(query, **parameters), as_json)


def _parse_parameter(text: str, defaults: dict[str, Any]) -> tuple[str, Any]:
    """Parse `NAME=VALUE` in `text`, decoding the value as JSON if possible.

    A term parameter of a built-in query, whose parameters are in `defaults`, is always a string, so
    that `007` is preserved.
    """
    name, separator, value = text.partition("=")
    if not separator:
        raise InputError(f"--param must have the form NAME=VALUE, got {text!r}")
    if name in defaults and name in (*TERM_PARAMETERS, "query"):
        return name, value
    try:
        return name, json.loads(value)
    except (ValueError, RecursionError):
        return name, value
