"""Commands that link texts to concepts, and find paths and subgraphs."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import lm4kg
from lm4kg.cli import options
from lm4kg.cli.data import export_app
from lm4kg.cli.output import Json, format_value, print_json, print_record, print_rows, print_table
from lm4kg.core.errors import InputError
from lm4kg.core.files import require_writable
from lm4kg.core.terms import DEFAULT_LANGUAGE
from lm4kg.loaders.datasets.text_pairs import read_texts
from lm4kg.paths.finder import Pairs, SearchOptions
from lm4kg.paths.results import FoundPath

app = typer.Typer()

Start = Annotated[str | None, Argument(metavar="[FROM]", help="A term, or a text.")]
End = Annotated[str | None, Argument(metavar="[TO]", help="A second term or text.")]
PairFile = Annotated[
    Path | None, Option(help="A table or JSON with `start` and `end`, instead of FROM and TO.")
]
Hops = Annotated[int, Option(help="The maximum number of edges in a path: 1, 2 or 3.")]
Language = Annotated[str, Option(help="The language of the texts.")]
Nested = Annotated[bool, Option("--nested", help="Link the words inside a phrase too.")]
Negative = Annotated[
    bool, Option("--negative", help="Follow Antonym, DistinctFrom and the Not relations too.")
]
MinPlausibility = Annotated[
    float | None,
    Option(
        help="Only pinned edges, and those scored at least this plausible. "
        "By default 0.5 (0.1 on an attached graph), or unscored."
    ),
]


@app.command("link")
def link_texts(
    text: Annotated[str | None, Argument()] = None,
    texts: Annotated[Path | None, Option(help="A text on each line, instead of TEXT.")] = None,
    language: Language = DEFAULT_LANGUAGE,
    nested: Nested = False,
    as_json: Json = False,
) -> None:
    """Find the graph's concepts in a text."""
    if (text is None) == (texts is None):
        raise InputError("give either a text, or a file of them with --texts")
    inputs = read_texts(texts) if texts else [text or ""]
    with lm4kg.connect() as graph:
        results = graph.link_many(inputs, language=language, nested=nested)
    if not texts:
        print_rows(results[0], as_json)
    elif as_json:
        print_json(results)
    else:
        print_table(
            [
                {"number": index} | vars(mention)
                for index, mentions in enumerate(results)
                for mention in mentions
            ]
        )


@app.command("paths")
def find_paths(
    start: Start = None,
    end: End = None,
    pairs: PairFile = None,
    limit: Annotated[int, Option(help="The number of paths.")] = 5,
    hops: Hops = 3,
    sentences: Annotated[
        bool, Option("--sentences", help="Print only the sentences, for a prompt.")
    ] = False,
    relation: options.Relations = None,
    negative: Negative = False,
    offensive: options.Offensive = False,
    min_plausibility: MinPlausibility = None,
    language: Language = DEFAULT_LANGUAGE,
    nested: Nested = False,
    as_json: Json = False,
) -> None:
    """Find the best paths between two terms or texts."""
    search_options = _create_search_options(
        language, relation, negative, offensive, min_plausibility, nested
    )
    with lm4kg.connect() as graph:
        if pairs and start is None:
            results = graph.paths_many(pairs, limit=limit, hops=hops, **search_options)
        elif not pairs and start is not None and end is not None:
            results = [graph.paths(start, end, limit=limit, hops=hops, **search_options)]
        else:
            raise InputError("give either FROM and TO, or a file of them with --pairs")
    if as_json:
        print_json(results if pairs else results[0])
    elif sentences:  # One line per pair.
        for paths in results:
            distinct = dict.fromkeys(edge.sentence for path in paths for edge in path.edges)
            print(format_value(" ".join(distinct)))
    elif pairs:
        print_table(
            [
                {"pair": index} | _format_path(path)
                for index, paths in enumerate(results)
                for path in paths
            ]
        )
    else:
        print_table([_format_path(path) for path in results[0]])


@export_app.command("subgraph")
def export_subgraph(
    file: Annotated[Path, Argument(help="Ending in .npz, .graphml, .csv, .tsv or .jsonl.")],
    start: Start = None,
    end: End = None,
    pairs: PairFile = None,
    texts: Annotated[Path | None, Option(help="A text on each line, instead of FROM.")] = None,
    nodes: Annotated[int, Option(help="The maximum number of nodes in a subgraph.")] = 200,
    hops: Hops = 2,
    relation: options.Relations = None,
    negative: Negative = False,
    offensive: options.Offensive = False,
    min_plausibility: MinPlausibility = None,
    language: Language = DEFAULT_LANGUAGE,
    nested: Nested = False,
    as_json: Json = False,
) -> None:
    """Write the best nodes between two texts, or around one, and the edges among them."""
    if sum(argument is not None for argument in (start, pairs, texts)) != 1:
        raise InputError("after the file to write, give one or two texts, --pairs or --texts")
    if texts:
        require_writable(file, inputs=[texts])
    inputs: Pairs = pairs or (read_texts(texts) if texts else [(start, end)])
    search_options = _create_search_options(
        language, relation, negative, offensive, min_plausibility, nested
    )
    with lm4kg.connect() as graph:
        report = graph.export_subgraph(
            file, inputs, nodes=nodes, hops=hops, progress=True, **search_options
        )
    print_record(vars(report) | {"file": file}, as_json)


def _create_search_options(
    language: str,
    relation: list[str] | None,
    negative: bool,
    offensive: bool,
    min_plausibility: float | None,
    nested: bool,
) -> SearchOptions:
    return SearchOptions(
        language=language,
        relations=options.split_values(relation),
        negative=negative,
        offensive=offensive,
        min_plausibility=min_plausibility,
        nested=nested,
    )


def _format_path(path: FoundPath) -> dict[str, object]:
    text = path.terms[0]
    for edge, term in zip(path.edges, path.terms[1:], strict=True):
        text += f" -{edge.relation}-> {term}" if edge.end == term else f" <-{edge.relation}- {term}"
    return {"weight": path.weight, "path": text}
