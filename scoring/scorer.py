"""The method-independent scoring pipeline: filter the edges, prepare them and run the model."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import batched, filterfalse
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from lm4kg.core.arrays import Floats, Ints
from lm4kg.core.edges import Edge, Edges
from lm4kg.core.terms import ENGLISH_PREFIX, is_concept_uri
from lm4kg.scoring.encoders.devices import DeviceOutOfMemoryError, is_out_of_memory
from lm4kg.scoring.methods import get_method
from lm4kg.scoring.methods.protocol import ScoreDetails
from lm4kg.scoring.settings import DeviceConfig, ScorerSettings
from lm4kg.scoring.strengths import replace_plausibility

if TYPE_CHECKING:
    from lm4kg.scoring.support.pairs import Pair

_EDGE_BATCH_SIZE = 4000


@dataclass(frozen=True)
class ScoringBatch:
    """A prepared batch of edges. `rows` are the indices of those that the model will score."""

    sentence: list[str | None]
    skipped: list[str | None]
    failure: list[str | None]
    rows: list[int]
    inputs: Any
    edges: Edges | None = None
    """All edges of the batch, to prepare again in halves if the device runs out of memory."""
    pairs: dict[int, list["Pair"]] = field(default_factory=dict)
    """The premises and claims of the edges that have text, by index. These are not in `rows`."""
    evidence: dict[int, str] = field(default_factory=dict)
    """The best premise of each row in `pairs`. `Scorer.score_batch` fills it in."""

    def get_sentence(self, row: int, relation: str, start: str, end: str) -> str | None:
        """Return the display sentence of edge `row`, or None if it is unscored and has none.

        If the model reads no sentence, `relation`, `start` and `end` are verbalized.
        """
        # Imported here so that workers do not load the lexicon.
        from lm4kg.scoring.verbalization.english import verbalize

        if self.sentence[row] or self.skipped[row] or self.failure[row]:
            return self.sentence[row]
        return verbalize(relation, start, end)


def _select_edges(edges: Edges, rows: Ints) -> Edges:
    return edges if len(rows) == len(edges) else edges.take(rows.tolist())


class Scorer:
    """Scores edges with the method and model of its settings."""

    def __init__(self, settings: ScorerSettings, hardware: DeviceConfig) -> None:
        """Load the model of `settings` onto the device in `hardware`."""
        self.settings, self._hardware = settings, hardware
        self.method = get_method(settings.method)
        self.model = self.method.load_model(settings, hardware)

    def prepare_batch(self, edges: Edges) -> ScoringBatch:
        """Do the work on `edges` that needs no encoder, so that it can overlap with inference."""
        sentence, skipped, failure = np.full((3, len(edges)), None)
        if invalid_uris := set(filterfalse(is_concept_uri, {*edges.start, *edges.end})):
            ends = zip(edges.start, edges.end, strict=True)
            failure[[not invalid_uris.isdisjoint(pair) for pair in ends]] = "an end has no term"
        rows = np.flatnonzero(~failure.astype(bool))
        if pairs := self._build_pairs(edges, rows):
            rows = np.setdiff1d(rows, list(pairs))
        skipped[rows] = self.model.get_skip_reasons(_select_edges(edges, rows))
        rows, inputs = rows[~skipped[rows].astype(bool)], None
        if len(rows):
            prepared = self.model.prepare_batch(_select_edges(edges, rows))
            sentence[rows], failure[rows] = prepared.sentence, prepared.failure
            rows, inputs = rows[~failure[rows].astype(bool)], prepared.inputs
        columns = sentence.tolist(), skipped.tolist(), failure.tolist(), rows.tolist()
        return ScoringBatch(*columns, inputs, edges, pairs)

    def _build_pairs(self, edges: Edges, rows: Ints) -> dict[int, list["Pair"]]:
        """Return the pairs of those `rows` of `edges` that are English and have text."""
        if not any(edges.texts) or "plausibility" not in self.method.scores:
            return {}
        from lm4kg.scoring.support.pairs import build_pairs  # its lexicon is slow to import

        pairs = {
            row: build_pairs(
                edges.relation[row], edges.start[row], edges.end[row], edges.texts[row]
            )
            for row in rows.tolist()
            if edges.texts[row]
            and edges.start[row].startswith(ENGLISH_PREFIX)
            and edges.end[row].startswith(ENGLISH_PREFIX)
        }
        return {row: row_pairs for row, row_pairs in pairs.items() if row_pairs}

    def score_batch(self, batch: ScoringBatch) -> dict[str, Floats]:
        """Return each of the method's scores for every edge of `batch`, or NaN if unscored.

        If an edge has text, there is also `support`, from which that edge's other scores follow.
        """
        table = np.full((len(self.method.scores), len(batch.sentence)), np.nan)
        if batch.rows:
            table[:, batch.rows] = self._score_with_bisection(batch)
        scores = dict(zip(self.method.scores, table, strict=True))
        if batch.pairs:
            self._add_support(batch, scores)
        return scores

    def _add_support(self, batch: ScoringBatch, scores: dict[str, Floats]) -> None:
        from lm4kg.scoring.support.model import load_support_model
        from lm4kg.scoring.support.pairs import find_best_support

        assert batch.edges  # the pairs were built from them
        model, rows = load_support_model(self._hardware), np.array(list(batch.pairs))
        support, evidence = find_best_support(list(batch.pairs.values()), model.score_pairs)
        weight = np.array(batch.edges.source_weight)[rows] / self.settings.typical_weight
        replace_plausibility(scores, rows, support, weight)
        scores["support"] = np.full(len(batch.sentence), np.nan)
        scores["support"][rows] = support
        batch.evidence.update(zip(batch.pairs, evidence, strict=True))

    def _score_with_bisection(self, batch: ScoringBatch) -> Floats:
        """Score `batch`, halving it recursively if its tensors exceed device memory."""
        try:
            return self.model.score_batch(batch.inputs)
        except (RuntimeError, MemoryError, DeviceOutOfMemoryError) as error:
            if not is_out_of_memory(error):
                raise
            if len(batch.rows) == 1 or not batch.edges:
                raise DeviceOutOfMemoryError(self.settings.model, "the device's") from error
        # Retry outside the handler, where the traceback no longer references the failed tensors.
        halves = (batch.edges.take(rows.tolist()) for rows in np.array_split(batch.rows, 2))
        return np.hstack([self._score_with_bisection(self.prepare_batch(half)) for half in halves])

    def iter_scored_batches(
        self, edges: Sequence[Edge], *, progress: bool = False, batch_size: int = _EDGE_BATCH_SIZE
    ) -> Iterator[tuple[ScoringBatch, dict[str, Floats]]]:
        """Yield each batch of `batch_size` of `edges` with its scores, in order.

        The next batch is prepared while the current one runs. `progress` shows a progress bar.
        """
        prepared = (
            self.prepare_batch(Edges.from_rows(batch)) for batch in batched(edges, batch_size)
        )
        bar = tqdm(total=len(edges), unit=" edges", disable=not progress)
        with bar, ThreadPoolExecutor(1) as executor:
            next_batch = executor.submit(next, prepared, None)
            while batch := next_batch.result():
                next_batch = executor.submit(next, prepared, None)
                yield batch, self.score_batch(batch)
                bar.update(len(batch.sentence))

    def score_edges(self, edges: Sequence[Edge], *, progress: bool = False) -> dict[str, Floats]:
        """Return each of the method's scores for all `edges`; `progress` shows a progress bar."""
        batches = [scores for _, scores in self.iter_scored_batches(edges, progress=progress)]
        return {
            name: np.concatenate([[], *(b[name] for b in batches)]) for name in self.method.scores
        }

    def explain_edges(self, edges: Edges) -> tuple[ScoringBatch, list[ScoreDetails]]:
        """Return the prepared batch of `edges`, and the details of each edge's scores."""
        batch, details = self.prepare_batch(edges), [ScoreDetails()] * len(edges)
        scored_details = self.model.explain_edges(edges.take(batch.rows)) if batch.rows else []
        for row, row_details in zip(batch.rows, scored_details, strict=True):
            details[row] = row_details
        return batch, details
