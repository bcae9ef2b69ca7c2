"""The `embed` and `context` commands."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lm4kg.core.errors import InputError
from lm4kg.core.files import require_writable
from lm4kg.core.terms import make_concept_uri
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.ingest.context_edges import add_context, remove_context
from lm4kg.cypher.sync.offensive_flags import update_offensive_flags
from lm4kg.vectors.files import read_vectors, write_vectors
from lm4kg.vectors.graph_embeddings.triples import EmbeddingConfig, IndexedTriples
from lm4kg.vectors.table import Vectors
from lm4kg.workflows.triples import read_distinct_triples

if TYPE_CHECKING:
    from lm4kg.vectors.graph_embeddings.trainer import EmbeddingTrainer

_WORDS_PER_TRANSACTION = 2500


@dataclass(frozen=True)
class EmbedReport:
    """The size of a trained embedding and of its training set."""

    vectors: int
    dimensions: int
    triples: int


def read_triples(database: Database, *, weighted: bool = False, **options: Any) -> IndexedTriples:
    """Read the distinct triples that `options` select, with training weights if `weighted`."""
    distinct = read_distinct_triples(database, weighted=weighted, **options)
    # The square root prevents a few high-weight triples from dominating the loss.
    return replace(
        distinct.triples, weights=distinct.sum_column("weight") ** 0.5 if weighted else None
    )


def create_trainer(
    triples: IndexedTriples, config: EmbeddingConfig, device: str | None
) -> "EmbeddingTrainer":
    """Return a trainer for `triples` and `config` on `device`, in its fastest float type."""
    from lm4kg.scoring.encoders.devices import resolve_device
    from lm4kg.scoring.encoders.precision import select_float_dtype
    from lm4kg.vectors.graph_embeddings.trainer import EmbeddingTrainer

    torch_device = resolve_device(device)
    return EmbeddingTrainer(triples, config, torch_device, select_float_dtype(torch_device))


def train_embeddings(
    triples: IndexedTriples,
    config: EmbeddingConfig,
    output_path: Path,
    checkpoint: Path | None,
    device: str | None,
    progress: bool,
) -> EmbedReport:
    """Train embeddings on `triples` with `config`, and write the entity vectors to `output_path`.

    Without `checkpoint`, a temporary one is kept next to `output_path` until that is written.
    """
    checkpoint_path = checkpoint or output_path.with_name(f"{output_path.name}.checkpoint")
    for path in (output_path, checkpoint_path):
        require_writable(path)
    trainer = create_trainer(triples, config, device)
    trainer.train(checkpoint_path, progress=progress)
    write_vectors(output_path, Vectors(triples.entities, trainer.entities.rows.cpu().numpy()))
    if not checkpoint:
        checkpoint_path.unlink()
    return EmbedReport(len(triples.entities), config.dimensions, len(triples.rows))


def _read_frequent_words(file: Path, count: int, progress: bool) -> Vectors:
    """Read the `count` words of `file` that are most frequent in English; ties keep file order."""
    from wordfreq import get_frequency_dict

    # Skip numbers, whose keys collide, and punctuation.
    vectors = read_vectors(
        file, key_filter=lambda key: key[-1].isalpha() and "#" not in key, progress=progress
    )
    frequencies = get_frequency_dict("en")
    order = np.argsort([-frequencies.get(key, 0) for key in vectors.keys], kind="stable")
    return vectors.take(order[:count]).drop_zero_rows()


def replace_context_edges(
    database: Database, file: Path, neighbours: int, words: int, progress: bool
) -> int:
    """Replace the context edges with those from the vectors in `file`, and return their number.

    Each of the `words` most frequent words is linked to its `neighbours` nearest words.
    """
    from lm4kg.vectors.neighbours import find_nearest_words

    if neighbours < 1 or words < 2:
        raise InputError(
            f"neighbours must be at least 1 and words at least 2, got {neighbours} and {words}"
        )
    vectors = _read_frequent_words(file, words, progress)
    if len(vectors) < 2:
        raise InputError(f"{file} has fewer than two words")
    uris = list(map(make_concept_uri, vectors.keys))
    neighbour_lists = (
        (uri, [(uris[other], cosine) for other, cosine in nearest if cosine > 0])
        for uri, nearest in zip(uris, find_nearest_words(vectors, neighbours), strict=True)
    )
    with ThreadPoolExecutor(1) as writer:  # Overlaps each write with the next search.
        writes: list[Future[int]] = [writer.submit(remove_context, database)]
        for batch in batched(neighbour_lists, _WORDS_PER_TRANSACTION):
            writes[-1].result()
            writes.append(writer.submit(add_context, database, list(batch)))
        edge_count = sum(write.result() for write in writes[1:])
    update_offensive_flags(database, uris)
    return edge_count
