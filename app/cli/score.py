"""Commands that run the model or change weights."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import lm4kg
from lm4kg.cli import options
from lm4kg.cli.output import Json, as_dict, print_json, print_record, print_rows, print_table
from lm4kg.core.terms import DEFAULT_LANGUAGE

app = typer.Typer()


@app.command("run")
def run_pipeline(
    file: Annotated[
        str | None, Argument(help="A file of edges, or `conceptnet`. By default a small sample.")
    ] = None,
    term: Annotated[list[str] | None, Option(help="The term to show. May be repeated.")] = None,
    language: options.Languages = None,
    columns: options.Columns = None,
    nodes: options.NodeFiles = None,
    term_language: options.TermLanguage = DEFAULT_LANGUAGE,
    method: options.Method = None,
    model: options.Model = None,
    as_json: Json = False,
) -> None:
    """Load and score edges, and show the strongest relations before and after."""
    with lm4kg.connect() as graph:
        report = graph.run(
            file,
            terms=term or (),
            method=method,
            model=model,
            languages=options.parse_languages(language),
            columns=options.split_values(columns),
            nodes=nodes or (),
            term_language=term_language,
            progress=True,
        )
    if as_json:
        print_json(report)
        return
    for name, rankings in report.strongest.items():
        print(f"\nStrongest relations of {name!r}")
        print_table(
            [
                {"before": old.term, "source weight": old.weight, "": ""}
                | {"after": new.term, "relation": new.relation, "weight": new.weight}
                for old, new in zip(rankings["before"], rankings["after"], strict=False)
            ]
        )


@app.command("score")
def score_edges(
    method: options.Method = None,
    model: options.Model = None,
    around: Annotated[
        list[str] | None, Option(help="Only this term's edges. May be repeated.")
    ] = None,
    limit: Annotated[int | None, Option(help="Stop after about this many edges.")] = None,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Only the edges that failed.")
    ] = False,
    watch: Annotated[bool, Option("--watch", help="Keep scoring edges as they arrive.")] = False,
    rescore: Annotated[
        bool, Option("--rescore", help="Score every edge again, with any new options.")
    ] = False,
    scheme: Annotated[str | None, Option(help="association, mod, light or source.")] = None,
    workers: Annotated[int | None, Option(help="By default one for each GPU, or one.")] = None,
    ray: Annotated[
        str | None, Option(help="Run the workers on the Ray cluster at this address.")
    ] = None,
    revision: options.Revision = None,
    grammar: options.Grammar = None,
    masking: options.Masking = None,
    templates: options.Templates = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    as_json: Json = False,
) -> None:
    """Score the edges that are pending, and write their weights back."""
    with lm4kg.connect() as graph:
        report = graph.score(
            around=around or (),
            limit=limit,
            retry_failed=retry_failed,
            watch=watch,
            rescore=rescore,
            scheme=scheme,
            workers=workers,
            ray=ray,
            progress=True,
            method=method,
            model=model,
            revision=revision,
            grammar=grammar,
            masking=masking,
            templates=templates,
            device=device,
            precision=precision,
        )
    print_record(report, as_json)


@app.command("reweight")
def reweight_edges(
    scheme: Annotated[str, Option(help="association, mod, light, or source for the original.")],
    border: Annotated[float, Option(help="mod: the perplexity that gets the median weight.")] = 100,
    clip: Annotated[float | None, Option(help="Clip perplexities to this maximum.")] = None,
    as_json: Json = False,
) -> None:
    """Recompute every weight from the stored scores, without loading a model."""
    with lm4kg.connect() as graph:
        edge_count = graph.reweight(scheme, border=border, clip=clip)
    print_record({"scheme": scheme, "edges": edge_count}, as_json)


@app.command("rate")
def rate_edges(
    file: Annotated[Path, Argument(help="A table of relation, start and end.")],
    columns: options.Columns = None,
    nodes: options.NodeFiles = None,
    term_language: options.TermLanguage = DEFAULT_LANGUAGE,
    method: options.Method = None,
    model: options.Model = None,
    revision: options.Revision = None,
    grammar: options.Grammar = None,
    masking: options.Masking = None,
    templates: options.Templates = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    as_json: Json = False,
) -> None:
    """Score a file of edges, without a database."""
    ratings = lm4kg.rate(
        file,
        columns=options.split_values(columns),
        nodes=nodes or (),
        term_language=term_language,
        progress=True,
        method=method,
        model=model,
        revision=revision,
        grammar=grammar,
        masking=masking,
        templates=templates,
        device=device,
        precision=precision,
    )
    if as_json:
        rows = [as_dict(rating) for rating in ratings]
        for row in rows:
            row.update(row.pop("scores"))
        print_json(rows)
    else:
        print_rows([r.scores | {"sentence": r.sentence, "": r.reason} for r in ratings], as_json)
