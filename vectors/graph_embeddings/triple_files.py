"""Export of triples in the file formats of PyKEEN and OpenKE."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lm4kg.core.arrays import Floats
from lm4kg.core.files import open_atomic_binary, open_atomic_text
from lm4kg.vectors.graph_embeddings.triples import IndexedTriples
from lm4kg.vectors.table import format_rows, iter_row_batches


def write_triples(
    directory: Path, triples: IndexedTriples, weight: Floats, plausibility: Floats
) -> None:
    """Write `triples` to `directory`, with each one's `weight` and `plausibility`.

    The files are `triples.tsv` for PyKEEN, OpenKE's three id files, and `weights.tsv` in the same
    row order. The weights are separate because both libraries expect exactly three columns.
    """
    directory.mkdir(parents=True, exist_ok=True)
    count = len(triples.rows)
    entities, relations = np.array(triples.entities, object), np.array(triples.relations, object)
    with (
        open_atomic_text(directory / "triples.tsv") as name_file,
        open_atomic_binary(directory / "train2id.txt") as id_file,
        open_atomic_binary(directory / "weights.tsv") as weight_file,
    ):
        id_file.write(b"%d\n" % count)
        weight_file.write(b"weight\tplausibility\n")
        for batch in iter_row_batches(count):
            head, relation, tail = triples.rows[batch].T
            columns = entities[head].tolist(), relations[relation].tolist(), entities[tail].tolist()
            name_file.write("\n".join(map("\t".join, zip(*columns, strict=True))) + "\n")
            id_file.write(format_rows(np.column_stack([head, tail, relation]), b" "))
            scores = np.column_stack([weight[batch], plausibility[batch]]).astype(np.float32)
            weight_file.write(format_rows(scores, b"\t").replace(b"null", b"nan"))
    _write_id_map(directory / "entity2id.txt", triples.entities)
    _write_id_map(directory / "relation2id.txt", triples.relations)


def _write_id_map(path: Path, names: Sequence[str]) -> None:
    with open_atomic_text(path) as file:
        file.write(f"{len(names)}\n")
        for batch in iter_row_batches(len(names)):
            file.write(
                "".join(f"{name}\t{n}\n" for n, name in enumerate(names[batch], batch.start))
            )
