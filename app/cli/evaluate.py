"""Commands that evaluate the weights against human judgments."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import lm4kg
from lm4kg.cli import options
from lm4kg.cli.output import Json, print_metrics
from lm4kg.loaders.datasets.judgments import read_associations, read_labelled_triples
from lm4kg.loaders.report import LoadReport
from lm4kg.scoring.methods import METHODS
from lm4kg.scoring.resolution import create_settings
from lm4kg.scoring.settings import DeviceConfig
from lm4kg.scoring.training.held_back_cues import is_held_back
from lm4kg.workflows.rate import ScorerOptions, log_load_report, parse_options

app = typer.Typer(help="Measure quality against human judgments.", no_args_is_help=True)


@app.command("plausibility")
def run_plausibility_evaluation(
    files: Annotated[list[Path], Argument(help="Rows of relation, start, end, and 1 or 0.")],
    method: Annotated[str | None, Option(help="Only this method. By default all.")] = None,
    model: options.Model = None,
    grammar: options.Grammar = None,
    templates: options.Templates = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    as_json: Json = False,
) -> None:
    """Measure ROC AUC on true and false triples, also for each `kind`. Needs no database."""
    report = LoadReport()
    triples = [row for file in files for row in read_labelled_triples(file, report)]
    log_load_report(report)

    from lm4kg.eval.plausibility import evaluate_plausibility
    from lm4kg.scoring.scorer import Scorer

    scorer_options = ScorerOptions(model=model, grammar=grammar, templates=templates)
    overrides, device_config = parse_options(
        scorer_options | ScorerOptions(device=device, precision=precision)
    )
    compatible = [
        name for name, candidate in METHODS.items() if candidate.accepts_overrides(overrides)
    ]
    results = {}
    for name in compatible if compatible and not method else [method]:
        scorer = Scorer(
            create_settings(replace(overrides, method=name), device_config), device_config
        )
        results[scorer.method.name] = evaluate_plausibility(scorer, triples, progress=True)
    print_metrics(results if as_json else _flatten_kinds(results), as_json)


def _flatten_kinds(results: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    rows = {}
    for name, metrics in results.items():
        rows[name] = {key: value for key, value in metrics.items() if key != "kinds"}
        rows |= {f"{name}, {kind}": row for kind, row in metrics.get("kinds", {}).items()}
    return rows


@app.command("ranking")
def run_ranking_evaluation(
    file: Annotated[Path, Argument(help="Rows of cue, target, and the share who gave it.")],
    cues: Annotated[int | None, Option(min=1, help="Sample this many cues at random.")] = None,
    seed: Annotated[int, Option(help="The seed for --cues.")] = 0,
    score: Annotated[bool, Option("--score", help="First score the cues' pending edges.")] = False,
    method: Annotated[
        list[str] | None, Option(help="Also this method, scored in memory. May be repeated.")
    ] = None,
    held_back: Annotated[
        bool, Option("--held-back", help="Only the cues that `train` never fits strength on.")
    ] = False,
    device: options.Device = None,
    as_json: Json = False,
) -> None:
    """Measure nDCG@10 of `strongest`, plain Cypher and ConceptNet's route on free association."""
    from lm4kg.eval.ranking import evaluate_ranking, select_cues

    shares = read_associations(file)
    if held_back:
        shares = {cue: responses for cue, responses in shares.items() if is_held_back(cue)}
    with lm4kg.connect() as graph:
        selected_cues = select_cues(graph.database, shares, cues, seed)
        if score:
            graph.score(around=selected_cues, device=device, progress=True)
        results = evaluate_ranking(
            graph.database,
            shares,
            selected_cues,
            methods=method or (),
            hardware=DeviceConfig(device),
            progress=True,
        )
    print_metrics(results, as_json)
