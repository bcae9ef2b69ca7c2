"""Commands that evaluate word vectors and graph embeddings."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import lm4kg
from lm4kg.cli import options
from lm4kg.cli.output import Json, print_json, print_metrics, print_table
from lm4kg.core.errors import InputError
from lm4kg.graph import DEFAULT_ENCODER
from lm4kg.loaders.report import LoadReport
from lm4kg.workflows.rate import log_load_report

app = typer.Typer()
log = logging.getLogger(__name__)

PairDirectory = Annotated[Path, Option(help="A directory of word pairs with human ratings.")]
HeldOut = Annotated[bool, Option("--held-out", help="Leave out the pairs that the dev files have.")]
Seeds = Annotated[int, Option(min=1, help="The number of seeds.")]


@app.command("similarity")
def run_similarity_evaluation(
    vectors: Path,
    data: PairDirectory,
    against: Annotated[Path | None, Option(help="Other vectors to compare with.")] = None,
    dev: Annotated[bool, Option("--dev", help="Use the files with `dev` in their names.")] = False,
    held_out: HeldOut = False,
    as_json: Json = False,
) -> None:
    """Measure Spearman's correlation of cosines with human ratings. Needs no database."""
    from lm4kg.eval.similarity import SimilarityScores
    from lm4kg.loaders.datasets.word_pairs import read_held_out_sets, read_pair_sets
    from lm4kg.vectors.files import read_vectors

    if dev and held_out:
        raise InputError("give --dev or --held-out, not both")
    pair_sets = read_held_out_sets(data) if held_out else read_pair_sets(data, dev=dev)
    scores = SimilarityScores.from_vectors(read_vectors(vectors, progress=True), pair_sets)
    gains = (
        scores.compare_with(
            SimilarityScores.from_vectors(read_vectors(against, progress=True), pair_sets)
        )
        if against
        else {}
    )
    if as_json:
        print_json(scores.spearman | {"coverage": scores.coverage, "against": gains or None})
        return
    print_table(
        [
            {"set": name, "spearman": value, "coverage": scores.coverage.get(name)}
            | gains.get(name, {})
            for name, value in scores.spearman.items()
        ]
    )


@app.command("paper")
def reproduce_paper(
    vectors: list[Path],
    data: PairDirectory,
    report: Annotated[Path, Option(help="The HTML page to write.")] = Path("report.html"),
    only: Annotated[
        list[str] | None,
        Option(help="Which rows: perplexity, trained or recipes. May be repeated."),
    ] = None,
    held_out: HeldOut = False,
    edges: Annotated[
        int | None,
        Option(min=1, help="Run the perplexity and trained rows on this many edges."),
    ] = None,
    model: options.Model = None,
    smaller_model: str = "distilbert/distilbert-base-uncased",
    encoder: options.Encoder = DEFAULT_ENCODER,
    other_graph: Annotated[
        list[Path] | None, Option(help="A WebChild, YAGO or other file. May be repeated.")
    ] = None,
    seeds: Seeds = 3,
    passes: options.CacheDirectory = None,
    device: options.Device = None,
    as_json: Json = False,
) -> None:
    """Reproduce the first paper's tables and ablations. The graph is only read."""
    from lm4kg.eval.paper_run import PARTS, PaperRun

    run = PaperRun(
        files=vectors,
        data=data,
        held_out=held_out,
        html=report,
        parts=options.split_values(only) or PARTS,
        cache=options.create_perplexity_cache(passes, device),
        edges=edges,
        model=model,
        smaller_model=smaller_model,
        encoder=options.parse_encoder(encoder),
        other_graphs=other_graph or (),
        seed_count=seeds,
    )
    with lm4kg.connect() as graph:
        results = run.run_experiments(graph.database)
    rows: dict[str, dict[str, Any]] = {
        result.name: {"edges": result.edges, **result.spearman, "spread": result.spread}
        | ({"against": result.against, "over_source": result.over_source} if as_json else {})
        | {name: result.against["mean"][name] for name in ("gain", "low", "high")}
        | {"from_weights": result.over_source and result.over_source["gain"]}
        for result in results
    }
    print_metrics(rows, as_json)
    log.info("Wrote %s", report)


@app.command("links")
def run_link_evaluation(
    directory: Annotated[
        Path, Argument(help="train, valid and test files of head, relation, tail.")
    ],
    model: Annotated[list[str] | None, Option(help="By default all three.")] = None,
    dimensions: options.Dimensions = 200,
    epochs: options.Epochs = 40,
    seed: options.Seed = 0,
    norm: options.Norm = 1,
    valid: Annotated[bool, Option("--valid", help="Rank the validation triples.")] = False,
    device: options.Device = None,
    as_json: Json = False,
) -> None:
    """Measure filtered MRR and Hits@k on a link-prediction benchmark. Needs no database."""
    from lm4kg.loaders.datasets.benchmarks import read_link_splits
    from lm4kg.vectors.graph_embeddings.triples import MODEL_NAMES, EmbeddingConfig

    configs = [
        EmbeddingConfig(name, dimensions, epochs, seed, norm) for name in model or MODEL_NAMES
    ]
    report = LoadReport()
    named_splits = read_link_splits(directory, report)
    log_load_report(report)

    from lm4kg.eval.links import evaluate_link_prediction, index_splits
    from lm4kg.workflows.embed import create_trainer

    splits, results = index_splits(named_splits), {}
    for config in configs:
        trainer = create_trainer(splits["train"], config, device)
        trainer.train(progress=True)
        results[config.model] = evaluate_link_prediction(
            trainer, splits, "valid" if valid else "test"
        )
    print_metrics(results, as_json)


@app.command("nli")
def run_nli_evaluation(
    directory: Annotated[Path, Argument(help="SNLI's train, dev and test files.")],
    vectors: Annotated[list[Path] | None, Argument(help="A row for each file.")] = None,
    join: Annotated[
        Path | None, Option(help="Word vectors to concatenate with each file's.")
    ] = None,
    random: Annotated[bool, Option(help="Add a row for random vectors.")] = True,
    frozen: Annotated[bool, Option("--frozen", help="Do not fine-tune the vectors.")] = False,
    preset: Annotated[str | None, Option(help="paper or small; on a CPU small.")] = None,
    epochs: Annotated[int | None, Option(min=1, help="By default the preset's.")] = None,
    seeds: Seeds = 3,
    device: options.Device = None,
    as_json: Json = False,
) -> None:
    """Measure HBMP's inference accuracy with each vector file. Needs no database."""
    from lm4kg.eval.nli import PRESETS, evaluate_nli
    from lm4kg.eval.nli_inputs import NliCorpus, NliInputs, require_matches
    from lm4kg.loaders.datasets.benchmarks import read_nli_splits
    from lm4kg.scoring.encoders.devices import resolve_device
    from lm4kg.vectors.files import read_vectors

    torch_device = resolve_device(device)
    if (preset := preset or ("small" if torch_device.type == "cpu" else "paper")) not in PRESETS:
        raise InputError(f"preset must be {' or '.join(PRESETS)}, got {preset!r}")
    config = replace(PRESETS[preset], epochs=epochs or PRESETS[preset].epochs)
    rows: dict[str, list[Path]] = {"random": []} if random else {}
    for file in vectors or ():
        files = [join, file] if join else [file]
        rows[" + ".join(map(str, files))] = files
    corpus = NliCorpus(read_nli_splits(directory))
    key_filter = corpus.collect_keys().__contains__
    tables = {
        file: require_matches(str(file), read_vectors(file, key_filter=key_filter, progress=True))
        for file in dict.fromkeys(file for files in rows.values() for file in files)
    }
    results = {}
    for name, files in rows.items():
        inputs = NliInputs.from_corpus(corpus, [tables[file] for file in files])
        results[name] = evaluate_nli(
            inputs, config, frozen=frozen, seed_count=seeds, device=torch_device
        )
        log.info("%s: %.2f%%", name, 100 * results[name]["accuracy"])
    print_metrics(results, as_json)
