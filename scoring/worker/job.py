"""The description of a worker's job."""

from dataclasses import dataclass, replace
from typing import Self

from lm4kg.scoring.settings import DeviceConfig, ScorerSettings


@dataclass(frozen=True)
class Job:
    """The scorer that a worker runs, and which queued batches it processes."""

    scorer: ScorerSettings
    hardware: DeviceConfig
    name: str | None = None
    """Restricts the job to the batches queued under this name. None means all batches."""
    watch: bool = False
    max_batches: int | None = None

    def split_among(self, worker_count: int) -> list[Self]:
        """Return up to `worker_count` jobs that divide `max_batches`, omitting empty ones."""
        if self.max_batches is None:
            return [self] * worker_count
        quotient, remainder = divmod(self.max_batches, worker_count)
        sizes = [quotient + (index < remainder) for index in range(worker_count)]
        return [replace(self, max_batches=size) for size in sizes if size]
