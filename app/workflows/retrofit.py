"""The `retrofit` command: read the graph and the vectors, apply a recipe, write the result."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lm4kg.core.arrays import Floats
from lm4kg.core.errors import InputError
from lm4kg.core.files import require_files, require_writable
from lm4kg.core.subgraph import Subgraph
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.retrieval.node_vectors import store_vectors
from lm4kg.cypher.retrieval.subgraph import read_subgraph
from lm4kg.scoring.encoders.devices import resolve_cuda_device
from lm4kg.scoring.schemes import SCORES_BY_SCHEME
from lm4kg.scoring.worker import scorer_store
from lm4kg.vectors.files import read_vectors, write_vectors
from lm4kg.vectors.key_graph import KeyGraph
from lm4kg.vectors.retrofit.numberbatch import run_numberbatch_recipe
from lm4kg.vectors.retrofit.tuned import TextEncoder, TunedRecipe
from lm4kg.vectors.table import Vectors, convert_key_to_text, normalize_key

RECIPES = ("tuned", "numberbatch")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RetrofitReport:
    """The size of the retrofitted vectors and of the graph that was used."""

    vectors: int
    dimensions: int
    edges: int
    """The number of edges that the recipe used."""
    scored: int
    """The number of those edges whose weight comes from the language model."""
    stored: int | None
    """The number of concepts with a stored vector; None unless `store` was set."""


def read_weighted_subgraph(
    database: Database, weights: str, relations: Collection[str], languages: Collection[str]
) -> tuple[Subgraph, Floats, np.ndarray]:
    """Return the selected edges, their weights, and a mask of the scored edges.

    `weights` is "current" or the name of a scheme. `relations` and `languages` select the edges.
    """
    if weights not in ("current", *SCORES_BY_SCHEME):
        raise InputError(
            f"weights must be one of current, {', '.join(SCORES_BY_SCHEME)}, got {weights!r}"
        )
    use_current = weights == "current"
    scheme = (
        scorer_store.get_stored_scheme(database.read_state())
        if use_current
        else scorer_store.resolve_scheme(database, weights)
    )
    scores = scheme.scores if scheme else ()
    graph = read_subgraph(database, scores=scores, relations=relations, languages=languages)
    edge_weights = (
        scheme.compute_graph_weights(graph)
        if scheme and not use_current
        else graph.columns["weight"]
    )
    return (
        graph,
        edge_weights,
        np.isfinite(graph.columns[scores[0]]) if scores else np.zeros(len(graph), bool),
    )


def _load_encoder(name: str, device: str | None, *, progress: bool) -> TextEncoder:
    from lm4kg.scoring.encoders.term_vectors import load_term_encoder  # Imports torch.

    return load_term_encoder(name, device, progress=progress)


def retrofit_vectors(
    database: Database,
    files: Sequence[Path],
    output_path: Path,
    *,
    recipe: str,
    weights: str,
    relations: Collection[str],
    languages: Collection[str],
    encoder: str | None,
    store: bool,
    device: str | None,
    progress: bool,
) -> RetrofitReport:
    """Retrofit the vectors in `files`, and write them to `output_path`; see `Graph.retrofit`."""
    if recipe not in RECIPES:
        raise InputError(f"recipe must be {' or '.join(RECIPES)}, got {recipe!r}")
    if not files and not encoder:
        raise InputError("vectors is empty and encoder is none; give a vector file or an encoder")
    require_files(*files)
    require_writable(output_path, inputs=files)
    graph, edge_weights, is_scored = read_weighted_subgraph(database, weights, relations, languages)
    key_graph = KeyGraph.from_subgraph(graph)
    is_used = (key_graph.core if recipe == "numberbatch" else key_graph.usable) & (edge_weights > 0)
    counts = int(is_used.sum()), int((is_used & is_scored).sum())
    log.info("%d edges, of which %d are scored", *counts)
    sources = [read_vectors(file, progress=progress) for file in files]
    for file, source in zip(files, sources, strict=True):
        if not (source.find_rows(key_graph.keys) >= 0).any():
            raise InputError(f"no word of {file} is a term of the graph; check its language")
    gpu = resolve_cuda_device(device)
    if recipe == "tuned":
        encode = _load_encoder(encoder, device, progress=False) if encoder else None
        vectors = TunedRecipe(sources, encode, key_graph, gpu, progress)(edge_weights)
    else:
        if encoder and not sources:
            texts = tuple(map(convert_key_to_text, key_graph.keys))
            sources = [
                Vectors(key_graph.keys, _load_encoder(encoder, device, progress=progress)(texts))
            ]
        vectors = run_numberbatch_recipe(sources, key_graph, edge_weights, gpu)
    write_vectors(output_path, vectors)
    stored_count = (
        store_vectors(
            database, vectors.dimensions, lambda uris: vectors.get_vectors(map(normalize_key, uris))
        )
        if store
        else None
    )
    return RetrofitReport(len(vectors), vectors.dimensions, *counts, stored_count)
