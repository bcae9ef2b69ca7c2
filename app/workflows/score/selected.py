"""`score --around` and `score --retry-failed`, which queue some edges as a job of their own."""

from collections.abc import Sequence
from dataclasses import replace

from lm4kg.cypher.scores.queue import enqueue_around, enqueue_failed
from lm4kg.cypher.sync.canonicalization import canonicalize_around, canonicalize_concepts
from lm4kg.scoring.worker.job import Job
from lm4kg.workflows.score.session import ScoringSession


def score_around(session: ScoringSession, job: Job, terms: Sequence[str]) -> None:
    """Run `job` in `session` on the pending edges of `terms`."""
    canonicalize_around(session.database, terms)
    session.drain_queue(replace(job, name=enqueue_around(session.database, terms)))


def score_failed(session: ScoringSession, job: Job) -> None:
    """Run `job` in `session` on the edges that failed earlier."""
    canonicalize_concepts(session.database, checkpoint=True)
    session.drain_queue(replace(job, name=enqueue_failed(session.database)))
