"""Commands that list the doubted edges, and apply verdicts on them."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import lm4kg
from lm4kg.cli import options
from lm4kg.cli.output import Json, print_json, print_record, print_table
from lm4kg.core.terms import DEFAULT_LANGUAGE
from lm4kg.review.doubted_edges import PLAUSIBILITY_THRESHOLD, Review
from lm4kg.workflows.verify import DEFAULT_LIMIT

app = typer.Typer()
review_app = typer.Typer(subcommand_metavar="[apply|undo FILE]")
app.add_typer(review_app, name="review")

Sheet = Annotated[Path, Argument(help="A sheet from `review --out`, with verdicts filled in.")]
Since = Annotated[
    str | None, Option(help="Only edges added since, as in today, 2h, 7d or 2027-01-09T14:30.")
]
Term = Annotated[str | None, Option(help="Only the edges of this term.")]
Language = Annotated[str, Option(help="The language of the term.")]


@review_app.callback(invoke_without_command=True)
def list_doubted_edges(
    context: typer.Context,
    since: Since = None,
    until: Annotated[str | None, Option(help="Only edges added before this time.")] = None,
    relation: options.Relations = None,
    term: Term = None,
    language: Language = DEFAULT_LANGUAGE,
    source: Annotated[str | None, Option(help="Only edges of this dataset or source.")] = None,
    below: Annotated[
        float, Option(help="Only edges with a lower plausibility. 1 lists all.")
    ] = PLAUSIBILITY_THRESHOLD,
    limit: Annotated[int | None, Option(help="By default 20, or 1,000 with --out.")] = None,
    offset: Annotated[int, Option(help="The number of edges to skip.")] = 0,
    out: Annotated[Path | None, Option(help="Write a sheet: .xlsx, .csv or .tsv.")] = None,
    score: Annotated[bool, Option(help="First score up to 10,000 pending edges.")] = True,
    as_json: Json = False,
) -> None:
    """List the edges that the model doubts, or write them to a sheet for verdicts."""
    if context.invoked_subcommand:
        return
    with lm4kg.connect() as graph:
        review = graph.review(
            since=since,
            until=until,
            relations=options.split_values(relation),
            term=term,
            language=language,
            source=source,
            below=below,
            limit=limit,
            offset=offset,
            out=out,
            score=score,
            progress=True,
        )
    if as_json:
        print_json(review)
    else:
        _print_review(review, out)


def _print_review(review: Review, out: Path | None) -> None:
    end = review.offset + len(review.edges)
    if review.edges and not out:
        names = ["plausibility", "start", "relation", "end", "likely_mistake"]
        names += ["language"] * any(edge.language != DEFAULT_LANGUAGE for edge in review.edges)
        names += ["source"] * any(edge.source for edge in review.edges)
        names += ["evidence"] * any(edge.evidence for edge in review.edges)
        print_table([{name: getattr(edge, name) for name in names} for edge in review.edges])
    shown = f"{review.offset + 1:,} to {end:,}" if review.edges else "0"
    destination = f", written to {out}" if out else ""
    next_page = f"; for more, add --offset {end}" if end < review.total else ""
    print(f"{shown} of {review.total:,} doubted edges{destination}{next_page}")
    for remark in review.remarks:
        print(remark)


@review_app.command("apply")
def apply_verdicts(file: Sheet, as_json: Json = False) -> None:
    """Apply a sheet's verdicts, all or none: accept, reject, reverse, a relation, or undo."""
    with lm4kg.connect() as graph:
        print_record(graph.apply_review(file), as_json)


@review_app.command("undo")
def undo_verdicts(file: Sheet, as_json: Json = False) -> None:
    """Undo a sheet's verdicts."""
    with lm4kg.connect() as graph:
        print_record(graph.undo_review(file), as_json)


@app.command("verify")
def verify_edges(
    limit: Annotated[int, Option(help="The number of edges to verify.")] = DEFAULT_LIMIT,
    since: Since = None,
    relation: options.Relations = None,
    term: Term = None,
    device: options.Device = None,
    as_json: Json = False,
) -> None:
    """Score the least plausible edges again with a larger model, for a better review list."""
    relations = options.split_values(relation)
    with lm4kg.connect() as graph:
        report = graph.verify(
            limit=limit, since=since, relations=relations, term=term, device=device, progress=True
        )
    print_record(report, as_json)


@app.command("accept")
def accept_edges(
    start: str,
    end: str,
    relation: options.Relation = None,
    language: Language = DEFAULT_LANGUAGE,
    as_json: Json = False,
) -> None:
    """Mark the edges from one term to another as true, and leave their weights to the model."""
    with lm4kg.connect() as graph:
        count = graph.accept(start, end, relation=relation, language=language)
    print_record({"accepted": count}, as_json)
