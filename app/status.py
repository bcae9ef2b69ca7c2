"""The edge counts and the stored scorer of a graph."""

from dataclasses import dataclass

from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.ingest.attach import suggest_attach_command
from lm4kg.cypher.sync.edge_counts import count_edges_for_status
from lm4kg.scoring.methods import METHODS
from lm4kg.scoring.settings import ScorerSettings
from lm4kg.scoring.worker.scorer_store import get_stored_scheme, read_scorers

_INEXACT_ADVICE = (
    "The graph was edited in Cypher, so more edges may be pending; `lm4kg score` finds them all"
)


@dataclass(frozen=True)
class Status:
    """The scoring progress of a graph; `edges` is `scored + pending + skipped + failed`."""

    concepts: int
    edges: int
    scored: int
    pending: int
    skipped: int
    failed: int
    left_alone: int
    """The skipped edges that have conflicting values in the properties that lm4kg writes."""
    exact: bool
    """False if a large graph has been edited since `score` last counted its edges."""
    method: str | None
    model: str | None
    revision: str | None
    scheme: str | None
    upgrade: str | None
    """The command that switches to the default scorer, if the graph uses another."""
    attached: str | None
    """The label of the user's own nodes, after `attach`."""
    advice: str | None


def read_status(database: Database) -> Status:
    """Read the counts, the scorer and the scheme from `database`."""
    state = database.read_state()
    scorer, scheme = read_scorers(database, state).current, get_stored_scheme(state)
    counts = count_edges_for_status(database, state)
    skipped = counts.skipped + counts.left_alone
    return Status(
        concepts=counts.concepts,
        edges=counts.scored + counts.pending + skipped + counts.failed,
        scored=counts.scored,
        pending=counts.pending,
        skipped=skipped,
        failed=counts.failed,
        left_alone=counts.left_alone,
        exact=counts.exact,
        method=scorer.method if scorer else None,
        model=scorer.model if scorer else None,
        revision=scorer.revision if scorer else None,
        scheme=scheme.name if scheme else None,
        upgrade=_describe_upgrade(scorer) if scorer else None,
        attached=state.attachment.label if state.attachment else None,
        advice=suggest_attach_command(database) if counts.exact else _INEXACT_ADVICE,
    )


def _describe_upgrade(scorer: ScorerSettings) -> str | None:
    default = next(iter(METHODS))
    if scorer.method != default:
        return f"`lm4kg score --method {default} --rescore` moves to the default method"
    if METHODS[default].is_outdated(scorer):
        return "`lm4kg score --rescore` moves to the newer weights that this lm4kg ships"
    return None
