"""The `run` command: load, score, and look at the result."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict, Unpack

from lm4kg.core.formatting import format_record_lines
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.retrieval.lookups import NeighbourQuery, Neighbours, find_example_terms
from lm4kg.cypher.retrieval.term_resolution import log_remarks
from lm4kg.loaders.edge_files import NodeFiles
from lm4kg.loaders.formats.conceptnet import fetch_dump
from lm4kg.loaders.report import LoadReport
from lm4kg.workflows.rate import parse_options
from lm4kg.workflows.sample import load_sample, replace_sample
from lm4kg.workflows.score import ScoreReport, score_graph
from lm4kg.workflows.score.session import ScoringSession

log = logging.getLogger(__name__)

_NEIGHBOURS_SHOWN = 10


class LoadOptions(TypedDict, total=False):
    """The options of `Graph.load`."""

    languages: Collection[str]
    columns: Sequence[str]
    nodes: NodeFiles
    term_language: str
    update: bool
    progress: bool


@dataclass(frozen=True)
class RunReport:
    """What the `run` command did."""

    load: LoadReport
    score: ScoreReport
    strongest: dict[str, dict[str, Neighbours]]
    """For each term that is shown, its neighbours `before` and `after`."""


def run_pipeline(
    database: Database,
    file: str | Path | None,
    terms: Sequence[str],
    method: str | None,
    model: str | None,
    **options: Unpack[LoadOptions],
) -> RunReport:
    """Load `file` or the sample, score it with `method` and `model`, and look up `terms`."""
    progress = options.get("progress", False)
    if file is None:
        loaded = load_sample(database)
    else:
        source = fetch_dump(progress=progress) if file == "conceptnet" else file
        loaded = replace_sample(database, source, **options)
    if loaded.rows or loaded.remarks:
        log.info("%s", "\n".join(format_record_lines(loaded)))
    overrides, hardware = parse_options({"method": method, "model": model})
    scored = score_graph(ScoringSession(database, overrides, hardware, progress=progress))

    def find_neighbours(term: str, *, source: bool) -> Neighbours:
        neighbours = NeighbourQuery(_NEIGHBOURS_SHOWN, source=source).find_neighbours(
            database.read, term
        )
        log_remarks(neighbours.remarks)
        return neighbours

    shown = {
        term: {
            "before": find_neighbours(term, source=True),
            "after": find_neighbours(term, source=False),
        }
        for term in terms or find_example_terms(database.read)
    }
    return RunReport(loaded, scored, shown)
