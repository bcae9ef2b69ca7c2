"""The command that trains a scorer."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import lm4kg
from lm4kg.cli import options
from lm4kg.cli.output import Json, print_record
from lm4kg.scoring.training.options import TrainingOptions as Defaults

app = typer.Typer()

_PANEL = "From scratch"


@app.command()
def train(
    out: Annotated[Path, Option(help="The scorer's file, NAME.safetensors.")],
    epochs: Annotated[float, Option(help="Passes over the edges.")] = Defaults.epochs,
    seed: options.Seed = Defaults.seed,
    structure: Annotated[
        bool, Option(help="Keep the graph's edges in the file, and judge each edge by the others.")
    ] = Defaults.structure,
    base: Annotated[
        str | None, Option(help="A scorer's file to start from. By default the shipped one.")
    ] = None,
    exclude: Annotated[
        list[Path] | None, Option(help="Labelled triples whose pairs are never trained on.")
    ] = None,
    reserve_fifth: Annotated[
        bool, Option("--reserve-fifth", help="Never train on a fixed fifth of all pairs.")
    ] = False,
    checkpoints: Annotated[
        Path | None, Option(help="Keep progress in this directory, also after the run.")
    ] = None,
    from_scratch: Annotated[
        bool,
        Option("--from-scratch", help="Start from the encoders.", rich_help_panel=_PANEL),
    ] = False,
    associations: Annotated[
        list[Path] | None,
        Option(
            help="Rows of cue, target and share, to fit strength to.",
            rich_help_panel=_PANEL,
        ),
    ] = None,
    labels: Annotated[
        list[Path] | None, Option(help="Labelled triples to learn from, besides the graph.")
    ] = None,
    word_vectors: Annotated[
        bool,
        Option("--word-vectors", help="Distil the term encoder into static English vectors."),
    ] = False,
    verifier: Annotated[
        str | None, Option(help="A Flan-T5 model to fit to --labels, for `verify`.")
    ] = None,
    device: options.Device = None,
    as_json: Json = False,
) -> None:
    """Train a scorer on the graph, for `score --model FILE`. Run it again to resume."""
    with lm4kg.connect() as graph:
        report = graph.train(
            out,
            epochs=epochs,
            seed=seed,
            structure=structure,
            base=base,
            exclude=exclude or (),
            reserve_fifth=reserve_fifth,
            checkpoints=checkpoints,
            from_scratch=from_scratch,
            associations=associations,
            labels=labels or (),
            word_vectors=word_vectors,
            verifier=verifier,
            device=device,
            progress=True,
        )
    print_record(report, as_json)
