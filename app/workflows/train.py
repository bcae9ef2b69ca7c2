"""The `train` command."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict, Unpack

from lm4kg.core.errors import InputError
from lm4kg.core.files import require_writable
from lm4kg.core.terms import get_term
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.retrieval.subgraph import read_subgraph
from lm4kg.loaders.datasets.judgments import read_associations, read_labelled_triples
from lm4kg.scoring.methods.trained import SUFFIX
from lm4kg.scoring.training.options import GradedEdge, TrainingOptions, TrainingReport

type Files = str | Path | Sequence[str | Path]


class TrainOptions(TypedDict, total=False):
    """The fields of `TrainingOptions` that need no file to be read."""

    base: str | None
    from_scratch: bool
    term_encoder: str
    statement_encoder: str
    word_vectors: bool
    verifier: str | None
    reserve_fifth: bool
    structure: bool
    epochs: float
    seed: int


def read_graded_edges(path: Path) -> list[GradedEdge]:
    """Read the labelled triples in `path`. Without a column `grade`, true is 3 and false is 1."""
    rows = []
    for edge, true in read_labelled_triples(path):
        grade = (
            json.loads(edge.provenance or "{}")
            .get("columns", {})
            .get("grade", "3" if true else "1")
        )
        if grade not in (("2", "3") if true else ("0", "1")):
            raise InputError(
                f"{path}: grade must be 0 or 1 for a false triple and 2 or 3 for a true one, got "
                f"{grade!r} for {get_term(edge.start)!r} {edge.relation} {get_term(edge.end)!r}"
            )
        rows.append(GradedEdge(edge.relation, edge.start, edge.end, int(grade)))
    return rows


def read_training_options(
    associations: Files | None = None,
    exclude: Sequence[str | Path] = (),
    labels: Sequence[str | Path] = (),
    **options: Unpack[TrainOptions],
) -> TrainingOptions:
    """Return `options` together with the contents of the files that the other parameters name."""
    excluded = [edge for file in exclude for edge, _ in read_labelled_triples(Path(file))]
    shares: dict[str, Mapping[str, float]] = {}
    for file in [associations] if isinstance(associations, str | Path) else associations or ():
        shares |= read_associations(Path(file))
    return TrainingOptions(
        associations=shares,
        excluded=[(get_term(edge.start), get_term(edge.end)) for edge in excluded],
        labels=[edge for file in labels for edge in read_graded_edges(Path(file))],
        **options,
    )


def train_scorer(
    database: Database,
    out: Path,
    options: TrainingOptions,
    *,
    checkpoints: Path | None = None,
    device: str | None = None,
    progress: bool = False,
) -> TrainingReport:
    """Train on the graph in `database`, and write the scorer to `out`.

    Without `checkpoints`, they are kept in a directory beside `out` until that file is written.
    """
    if out.suffix != SUFFIX:
        raise InputError(f"a scorer's file name must end in {SUFFIX}; try {out.stem}{SUFFIX}")
    require_writable(out)
    graph = read_subgraph(database, verdicts=True)

    from lm4kg.scoring.training.checkpoints import CheckpointDirectory
    from lm4kg.scoring.training.trainer import train

    directory = checkpoints or out.with_name(f"{out.name}.checkpoints")
    report = train(
        graph, options, out, CheckpointDirectory(directory), device=device, progress=progress
    )
    if not checkpoints:
        shutil.rmtree(directory)
    return report
