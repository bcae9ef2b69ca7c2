"""The options and progress of one `score` command, which all of its modes share."""

import logging
import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

from tqdm import tqdm

from lm4kg.core.errors import InputError
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.scores.queue import BATCH_SIZE, read_queue_size
from lm4kg.cypher.sync.edge_counts import count_edges
from lm4kg.scoring.schemes import Scheme
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides
from lm4kg.scoring.worker import weights
from lm4kg.scoring.worker.job import Job
from lm4kg.scoring.worker.loop import run_worker
from lm4kg.scoring.worker.ray_cluster import resolve_driver_hardware
from lm4kg.workflows.score.scorer_resolution import resolve_scorer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScoringSession:
    """The options of `Graph.score`, and the number of edges that it has processed."""

    database: Database
    overrides: ScorerOverrides
    hardware: DeviceConfig
    scheme: Scheme | None = None
    limit: int | None = None
    workers: int | None = None
    ray: str | None = None
    progress: bool = False
    counts: Counter[str] = field(default_factory=Counter)
    """The number of edges that were `scored`, `skipped` and `failed` so far."""

    def __post_init__(self) -> None:
        """Reject a `limit` or `workers` below 1."""
        for name, value in ("limit", self.limit), ("workers", self.workers):
            if value is not None and value < 1:
                raise InputError(f"{name} must be at least 1, got {value}")

    @property
    def remaining_batches(self) -> int | None:
        """The number of batches that `limit` still allows, or None if there is no limit."""
        return self.limit and max(0, math.ceil((self.limit - self.counts.total()) / BATCH_SIZE))

    @cached_property
    def _local_hardware(self) -> DeviceConfig:
        """The device on which this process checks a new scorer. With Ray, the cluster runs it."""
        return resolve_driver_hardware(self.ray, self.hardware) if self.ray else self.hardware

    def create_job(self, *, rescore: bool) -> Job:
        """Return a job for the graph's scorer, which `overrides` may replace if `rescore`."""
        hardware = self._local_hardware
        settings = resolve_scorer(self.database, self.overrides, hardware, self.scheme, rescore)
        weights.finish_rewriting(self.database)
        return Job(settings, self.hardware)

    def drain_queue(self, job: Job) -> None:
        """Run workers on `job` until its queue is empty or `limit` is reached."""
        database, job = self.database, replace(job, max_batches=self.remaining_batches)
        workers = self.workers or (1 if job.name else None)
        queued = read_queue_size(database.read, job.name).edges
        if job.max_batches == 0 or not (queued or job.watch):
            return
        if not job.name:  # the queue holds only the next part of a large graph
            queued = max(queued, count_edges(database, database.read_state()).pending)

        from lm4kg.scoring.worker.pool import count_gpus, run_in_processes, run_on_ray

        log.info("Scoring with %s (%s)", job.scorer.model, job.scorer.method)
        total = min(queued, job.max_batches * BATCH_SIZE) if job.max_batches else queued
        bar = tqdm(total=None if job.watch else total, unit=" edges", disable=not self.progress)

        def report_progress(counts: Counter[str]) -> None:
            self.counts.update(counts)
            bar.update(counts.total())

        with bar:
            if self.ray:
                run_on_ray(self.ray, database.address, job, workers, report_progress)
            elif (workers := workers or (count_gpus(job) if database.has_address else 1)) > 1:
                run_in_processes(database.address, job, workers, report_progress)
            else:
                run_worker(database, job, report_progress)
