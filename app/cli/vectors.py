"""Commands that compute vectors from the graph, and context edges from vectors."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import lm4kg
from lm4kg.cli import options
from lm4kg.cli.output import Json, print_record
from lm4kg.graph import DEFAULT_ENCODER

app = typer.Typer()
context_app = typer.Typer(help="Link words to their nearest neighbours.", no_args_is_help=True)
app.add_typer(context_app, name="context")

OutputFile = Annotated[
    Path, Option(help="word2vec's text format, or binary for a name ending in .bin.")
]


@app.command("retrofit")
def retrofit_vectors(
    out: OutputFile,
    vectors: Annotated[
        list[Path] | None, Argument(help="GloVe, word2vec, fastText or Numberbatch files.")
    ] = None,
    recipe: Annotated[str, Option(help="tuned, or numberbatch for ConceptNet's own.")] = "tuned",
    weights: Annotated[str, Option(help="current, source, association, mod or light.")] = "current",
    relation: options.Relations = None,
    language: options.Languages = None,
    encoder: options.Encoder = DEFAULT_ENCODER,
    store: Annotated[
        bool, Option("--store", help="Also store the vectors on the concepts.")
    ] = False,
    device: options.Device = None,
    as_json: Json = False,
) -> None:
    """Retrofit word vectors to the weighted graph."""
    with lm4kg.connect() as graph:
        report = graph.retrofit(
            *vectors or (),
            out=out,
            recipe=recipe,
            weights=weights,
            relations=options.split_values(relation),
            languages=options.parse_languages(language),
            encoder=options.parse_encoder(encoder),
            store=store,
            device=device,
            progress=True,
        )
    print_record(report, as_json)


@app.command("embed")
def train_embeddings(
    out: OutputFile,
    model: Annotated[str, Option(help="transe, transh or distmult.")] = "transe",
    dimensions: options.Dimensions = 200,
    epochs: options.Epochs = 40,
    seed: options.Seed = 0,
    norm: options.Norm = 1,
    relation: options.Relations = None,
    language: options.Languages = None,
    negative: options.Negative = True,
    weighted: Annotated[bool, Option("--weighted", help="Weight triples by their edges.")] = False,
    context: options.Context = False,
    checkpoint: Annotated[Path | None, Option(help="Keep the full model in this file.")] = None,
    device: options.Device = None,
    as_json: Json = False,
) -> None:
    """Train graph embeddings. Run it again to resume after an interruption."""
    with lm4kg.connect() as graph:
        report = graph.embed(
            out,
            model=model,
            dimensions=dimensions,
            epochs=epochs,
            seed=seed,
            norm=norm,
            relations=options.split_values(relation),
            languages=options.parse_languages(language),
            negative=negative,
            weighted=weighted,
            context=context,
            checkpoint=checkpoint,
            device=device,
            progress=True,
        )
    print_record(report, as_json)


@context_app.command("add")
def add_context(
    vectors: Path,
    neighbours: Annotated[int, Option(help="The number of edges per word.")] = 10,
    words: Annotated[int, Option(help="Use this many of the most frequent words.")] = 50_000,
    as_json: Json = False,
) -> None:
    """Add the edges Context0, Context1 and so on, replacing any existing ones."""
    with lm4kg.connect() as graph:
        added = graph.add_context(vectors, neighbours=neighbours, words=words, progress=True)
    print_record({"added": added}, as_json)


@context_app.command("remove")
def remove_context(as_json: Json = False) -> None:
    """Remove every context edge."""
    with lm4kg.connect() as graph:
        print_record({"removed": graph.remove_context()}, as_json)
