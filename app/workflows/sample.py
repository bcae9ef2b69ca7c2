"""The bundled sample. Its weights are synthetic, so it is never mixed with real data."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

from lm4kg.core.terms import DEFAULT_LANGUAGE, as_list
from lm4kg.cypher.connection.database import LONG_TIMEOUT, Database
from lm4kg.cypher.connection.transactions import Transaction
from lm4kg.cypher.ingest.insert import delete_sample, has_edges
from lm4kg.cypher.scores.scorers import has_scores
from lm4kg.loaders.edge_files import SAMPLE, NodeFiles, ReadOptions, read_edges
from lm4kg.loaders.report import LoadReport
from lm4kg.scoring.worker.scorer_store import get_stored_scheme
from lm4kg.scoring.worker.weights import finish_rewriting
from lm4kg.workflows.load import load_edges

log = logging.getLogger(__name__)


def load_sample(database: Database) -> LoadReport:
    """Load the sample if `database` has no edges; otherwise change nothing."""
    if has_edges(database):
        return LoadReport()
    return load_edges(database, [SAMPLE], ReadOptions(), sample=True)


def replace_sample(
    database: Database,
    file: str | Path,
    *,
    languages: Collection[str] = (),
    columns: Sequence[str] = (),
    nodes: NodeFiles = (),
    term_language: str = DEFAULT_LANGUAGE,
    update: bool = False,
    progress: bool = False,
) -> LoadReport:
    """Load `file`, and remove the sample if the file has any edge; see `Graph.load`."""
    removed_count = 0

    def remove_sample_before_import(current: Database) -> None:
        """Removing the scorer rewrites every edge, so do it before the import adds more."""
        nonlocal removed_count
        removed_count += remove_sample(current)
        finish_rewriting(current)

    report = load_edges(
        database,
        [file],
        ReadOptions(columns, term_language, nodes=nodes),
        languages=as_list(languages),
        update=update,
        progress=progress,
        before_import=remove_sample_before_import,
    )
    if report.first_edge:  # An empty or invalid file must not remove the sample.
        removed_count += remove_sample(database)
    if removed_count:
        log.info("Removed the %d edges of the sample", removed_count)
    return report


def remove_sample(database: Database) -> int:
    """Delete the sample's edges from `database`, and return their number.

    The stored scorer is removed_count too if it has scored no other edge.
    """
    starts = sorted({edge.start for edge in read_edges(SAMPLE)})

    def delete_edges(tx: Transaction) -> int:
        removed_count, scheme = delete_sample(tx, starts), get_stored_scheme(tx.state)
        if (
            removed_count
            and scheme
            and scheme.provisional
            and not has_scores(tx.fetch_all, tx.state, sample=False)
        ):
            tx.save_state(tx.state.remove_scorers().request_rewrite())
        return removed_count

    return database.write(delete_edges, timeout=LONG_TIMEOUT)
