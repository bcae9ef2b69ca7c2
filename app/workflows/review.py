"""The `review` command: score the new edges, list the doubted ones, and write their sheet."""

from pathlib import Path

from lm4kg.core.errors import InputError
from lm4kg.core.files import require_writable
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.scores.corrections import read_corrections
from lm4kg.review.doubted_edges import Review, ReviewOptions, parse_filter, read_review
from lm4kg.review.sheets import SUFFIXES, read_sheet, write_sheet
from lm4kg.scoring.methods import METHODS
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides
from lm4kg.status import read_status
from lm4kg.workflows.score import score_graph
from lm4kg.workflows.score.session import ScoringSession

_PAGE_SIZE, _SHEET_SIZE = 20, 1000
_MAX_SCORED_EDGES = 10_000


def review_graph(
    database: Database,
    options: ReviewOptions,
    offset: int,
    limit: int | None,
    out: Path | None,
    score: bool,
    progress: bool,
) -> Review:
    """Return a page of the doubted edges of `database`; see `Graph.review` for the parameters."""
    if out:
        _check_sheet_path(database, out)
    conditions, status = parse_filter(database, options), read_status(database)
    if score and 0 < status.pending <= _MAX_SCORED_EDGES:
        score_graph(ScoringSession(database, ScorerOverrides(), DeviceConfig(), progress=progress))
        status = read_status(database)
    default_limit = _SHEET_SIZE if out else _PAGE_SIZE
    review = read_review(database, conditions, offset, default_limit if limit is None else limit)
    if status.pending:
        review.remarks.append(f"{status.pending:,} edges are not scored yet; run `lm4kg score`")
    if status.method and "plausibility" not in METHODS[status.method].scores:
        review.remarks.append(f"The method {status.method} gives no plausibility; {status.upgrade}")
    if status.advice:
        review.remarks.append(status.advice)
    if out:
        write_sheet(out, review.edges)
    return review


def _check_sheet_path(database: Database, path: Path) -> None:
    """Raise InputError if `path` cannot be written, or has verdicts that `database` lacks."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"out must end in one of {', '.join(SUFFIXES)}, got {path}")
    require_writable(path)
    if not path.exists() or not path.stat().st_size:
        return
    try:
        rows = [row for row in read_sheet(path) if row.has_id and row.verdict.lower() != "undo"]
    except InputError as error:
        raise InputError(f"{path} exists and is no valid sheet; delete it first") from error
    if {row.statement.scope for row in rows} - read_corrections(database.read).keys():
        raise InputError(
            f"{path} has verdicts that are not applied; run `lm4kg review apply`, or delete it"
        )
