"""The `verify` command: score the least plausible edges again, with the larger model."""

import time
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched

import numpy as np
from tqdm import tqdm

from lm4kg.core.errors import InputError
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.retrieval.review import find_unverified_edges
from lm4kg.cypher.scores.scores import read_pending
from lm4kg.review.doubted_edges import PLAUSIBILITY_THRESHOLD, ReviewOptions, parse_filter
from lm4kg.scoring.methods.trained import DEFAULT_MODEL, Trained
from lm4kg.scoring.methods.trained.config import ModelConfig
from lm4kg.scoring.settings import DeviceConfig, ScorerSettings
from lm4kg.scoring.weight_files import get_cached_path
from lm4kg.scoring.worker import scorer_store

DEFAULT_LIMIT = 1000
_BATCH_SIZE = 200  # an interruption loses about half a minute of one core's work


@dataclass(frozen=True)
class VerifyReport:
    """What one run did."""

    verified: int
    doubted: int
    """The number of the verified edges whose plausibility is now under 0.5."""
    seconds: float


def verify_edges(
    database: Database, options: ReviewOptions, limit: int, hardware: DeviceConfig, progress: bool
) -> VerifyReport:
    """Verify `limit` edges of `database` on `hardware`; see `Graph.verify` for the parameters."""
    if limit < 1:
        raise InputError(f"limit must be at least 1, got {limit}")
    start_time, settings = time.perf_counter(), _read_scorer(database, hardware)
    conditions = parse_filter(database, {"below": 1, **options})
    if not (ids := find_unverified_edges(database, conditions, limit)):
        return VerifyReport(0, 0, time.perf_counter() - start_time)

    from lm4kg.scoring.scorer import Scorer
    from lm4kg.scoring.worker.loop import write_verified_results

    scorer, plausibility = Scorer(replace(settings, verifies=True), hardware), []
    with tqdm(total=len(ids), unit=" edges", disable=not progress) as bar:
        for batch_ids in batched(ids, _BATCH_SIZE):
            edges = read_pending(database.read, database.read_state(), batch_ids, verifying=True)
            scores = scorer.score_batch(scorer.prepare_batch(edges.edges))
            written = database.write(partial(write_verified_results, settings, edges, scores))
            plausibility += scores["plausibility"][written].tolist()
            bar.update(len(batch_ids))
    doubted_count = int(np.less(plausibility, PLAUSIBILITY_THRESHOLD).sum())
    return VerifyReport(len(plausibility), doubted_count, time.perf_counter() - start_time)


def _read_scorer(database: Database, hardware: DeviceConfig) -> ScorerSettings:
    """Return the scorer of `database`, or raise InputError if it has no verifier to apply."""
    if not (settings := scorer_store.read_scorer(database)):
        raise InputError("the graph has no scores to verify; run `lm4kg score`")
    if settings.verifies:
        raise InputError(f"the graph is scored with {settings.model}, which verifies every edge")
    scorer_store.fetch_weight_file(database, settings, hardware)
    path = get_cached_path(str(settings.weight_file))
    if settings.method != Trained.name or not ModelConfig.read(path).verifier:
        raise InputError(
            f"the weights that scored this graph ({settings.model}) have no verifier; "
            f"run `lm4kg score --model {DEFAULT_MODEL} --rescore` first"
        )
    return settings
