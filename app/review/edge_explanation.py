"""Explanation of the scores of the edges between two terms."""

from dataclasses import dataclass

from lm4kg.core.edges import Edges
from lm4kg.core.errors import InputError
from lm4kg.core.terms import get_term
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.retrieval.edge_details import read_stored_edges
from lm4kg.cypher.retrieval.term_resolution import find_term
from lm4kg.review.weight_explanation import CONFLICT_REASON
from lm4kg.scoring.resolution import create_settings
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides
from lm4kg.scoring.worker import scorer_store


@dataclass(frozen=True)
class Explanation:
    """The sentence, scores and weights of one edge."""

    start: str
    relation: str
    end: str
    source_weight: float
    weight: float
    correction: float | None
    scores: dict[str, float]
    """The scores stored on the edge; empty while it is pending."""
    sentence: str | None
    words: list[dict[str, str | float]]
    """For a masked model: each `word` of the sentence and its `probability` given the others."""
    factors: dict[str, float]
    """The intermediate values from which the scores are computed."""
    reason: str | None
    """Why the edge cannot be scored."""
    evidence: str | None
    """The excerpt of the edge's text that supports it best."""


def explain_edges(
    database: Database, term: str, other_term: str, language: str
) -> list[Explanation]:
    """Explain each edge between `term` and `other_term`. This loads the graph's scorer."""
    first, second = (find_term(database.read, text, language) for text in (term, other_term))
    if not (edges := read_stored_edges(database, first, second)):
        raise InputError(f"the graph has no edge between {first.term!r} and {second.term!r}")
    device_config = DeviceConfig()
    settings = scorer_store.read_scorer(database) or create_settings(
        ScorerOverrides(), device_config
    )
    scorer_store.fetch_weight_file(database, settings, device_config)
    rows = Edges.from_rows((e.relation, e.start, e.end, e.source_weight) for e in edges)
    batch, details = Scorer(settings, device_config).explain_edges(rows)
    return [
        Explanation(
            start=get_term(edge.start),
            relation=edge.relation,
            end=get_term(edge.end),
            source_weight=edge.source_weight,
            weight=edge.weight,
            correction=edge.correction,
            scores=edge.scores,
            sentence=batch.get_sentence(index, edge.relation, edge.start, edge.end),
            words=[word._asdict() for word in details[index].words],
            factors={} if edge.evidence else dict(details[index].factors),
            reason=CONFLICT_REASON
            if edge.left_alone
            else batch.skipped[index] or batch.failure[index],
            evidence=edge.evidence,
        )
        for index, edge in enumerate(edges)
    ]
