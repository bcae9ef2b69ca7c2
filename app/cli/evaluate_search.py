"""Commands that evaluate and fit query expansion."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument

import lm4kg
from lm4kg.cli.output import Json, print_json, print_metrics, print_record, print_table
from lm4kg.core.errors import InputError
from lm4kg.loaders.datasets.substitutes import read_substitutes

app = typer.Typer()

_REVIEWED_SYSTEMS = ("expanded", "synonym_file")

SubstitutesFile = Annotated[
    Path, Argument(help="Rows of a query, a word in it, and its substitutes joined by |.")
]


@app.command("retrieval")
def run_retrieval_evaluation(
    directory: Annotated[Path, Argument(help="A corpus, queries and qrels in BEIR's layout.")],
    as_json: Json = False,
) -> None:
    """Measure MAP and nDCG@10 of BM25 with and without expansion and feedback."""
    from lm4kg.eval.retrieval import Bm25Index
    from lm4kg.loaders.datasets.benchmarks import read_collection
    from lm4kg.workflows.compare_expansion import compare_on_collection

    engine = Bm25Index(read_collection(directory))
    with lm4kg.connect() as graph:
        systems = compare_on_collection(graph.database, engine)
    if as_json:
        print_json(systems)
    else:
        _print_systems(systems)


def _print_systems(systems: dict[str, dict[str, Any]]) -> None:
    """Print the metrics of `systems`, and the queries that lose most by expansion."""
    worst = {name: metrics.pop("worst", []) for name, metrics in systems.items()}
    print_metrics(systems, as_json=False)
    if rows := [
        {"system": name, **row} for name in _REVIEWED_SYSTEMS for row in worst.get(name, [])
    ]:
        print("\nThe queries that lose most:")
        print_table(rows)


@app.command("substitutes")
def run_substitutes_evaluation(file: SubstitutesFile, as_json: Json = False) -> None:
    """Measure the precision of each word's top three terms, and the share of words covered."""
    from lm4kg.workflows.compare_expansion import compare_on_substitutes

    rows = read_substitutes(file)
    with lm4kg.connect() as graph:
        print_metrics(compare_on_substitutes(graph.database, rows), as_json)


@app.command()
def fit_expansion(
    file: SubstitutesFile,
    directories: Annotated[list[Path] | None, Argument(help="Two or more collections.")] = None,
    as_json: Json = False,
) -> None:
    """Fit the coefficients of query expansion, and cross-validate them."""
    from lm4kg.loaders.datasets.benchmarks import read_collection
    from lm4kg.workflows.fit_expansion import fit_nearness, fit_ranker

    rows = read_substitutes(file)
    collections = {str(directory): read_collection(directory) for directory in directories or ()}
    if len(collections) == 1:
        raise InputError(
            f"cross-validation needs two or more collections, got {next(iter(collections))}"
        )
    with lm4kg.connect() as graph:
        ranker, metrics = fit_ranker(graph.database, rows)
        fitted: dict[str, object] = {"ranker": ranker}
        held_out = {str(file): metrics}
        if collections:
            fitted["nearness"], by_collection = fit_nearness(graph.database, ranker, collections)
            held_out |= by_collection
    if as_json:
        print_json(fitted | {"held_out": held_out})
        return
    for name, value in fitted.items():
        print(f"{name.upper()} = {value!r}")
    for name, systems in held_out.items():
        print(f"\n{name}")
        _print_systems(systems)


@app.command("fit-register")
def fit_classifiers(
    out: Annotated[Path, Argument(help="The safetensors file to write.")], as_json: Json = False
) -> None:
    """Fit the classifiers for offensive terms and terms for people. Needs no database."""
    from lm4kg.workflows import fit_expansion

    print_record(fit_expansion.fit_term_classifiers(out), as_json)
