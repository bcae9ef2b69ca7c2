"""Fits strength to what people answer in free association."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lm4kg.core.arrays import Floats, Ints
from lm4kg.core.association import CALIBRATION_EXPONENT, STRENGTHS, compute_mean_strengths
from lm4kg.core.errors import InputError
from lm4kg.scoring.methods.trained.triple_scorer import TripleScorer
from lm4kg.scoring.schemes import Scheme
from lm4kg.scoring.training.graph import TrainingGraph
from lm4kg.scoring.training.held_back_cues import is_held_back
from lm4kg.scoring.training.optimization import Schedule, TrainingRun
from lm4kg.scoring.training.options import AssociationShares

_EPOCHS = 7
_CUES_PER_STEP = 32
_DEFAULT_RATE = 1e-2
_RATES = {"states.weight": 3e-3, "response_bias": 3e-2}
# In this share of the steps a neighbour keeps one edge. Otherwise a relation that mostly duplicates
# another, as CapableOf does RelatedTo, would be given no strength of its own.
_SINGLE_EDGE_SHARE = 0.4
_CALIBRATION_SAMPLE_SIZE = 4000
_PIVOT_LOGIT = -2.0  # a strong association, which calibration leaves unchanged


@dataclass(frozen=True)
class Cue:
    """A cue's edges in the graph, and the share of people who answered each neighbour."""

    term: str
    rows: Ints
    direction: Ints
    """For each edge, 0 if the cue is its start, and 1 if it is its end."""
    neighbour: Ints
    """For each edge, the index of its other end among the cue's neighbours."""
    share: Floats

    def sample_one_edge_each(self, rng: np.random.Generator) -> "Cue":
        """Return the cue with one edge for each neighbour, chosen with `rng`."""
        order = rng.permutation(len(self.rows))
        kept = order[np.unique(self.neighbour[order], return_index=True)[1]]
        columns = self.rows[kept], self.direction[kept], self.neighbour[kept]
        return Cue(self.term, *columns, self.share)


def find_cues(graph: TrainingGraph, shares: AssociationShares) -> list[Cue]:
    """Return the cues of `shares` that have a response among their neighbours in `graph`."""
    edges, text = graph.edges, graph.edges.terms.text
    is_cue = np.array([term in shares and not is_held_back(term) for term in text])
    ends = np.array([edges.start, edges.end])
    direction, rows = np.nonzero(is_cue[ends] & edges.english & ~graph.rejected)
    term, other = ends[direction, rows], ends[1 - direction, rows]
    order = np.argsort(term, kind="stable")
    cues = []
    for group in filter(len, np.split(order, np.flatnonzero(np.diff(term[order])) + 1)):
        neighbours, neighbour = np.unique(other[group], return_inverse=True)
        cue_term = text[term[group[0]]]
        share = np.array([shares[cue_term].get(response, 0.0) for response in text[neighbours]])
        if share.any():
            cues.append(Cue(cue_term, rows[group], direction[group], neighbour, share))
    if not cues:
        raise InputError("no cue has a response among its neighbours in the graph; load more edges")
    return cues


def fit_strength(
    scorer: TripleScorer,
    graph: TrainingGraph,
    term_features: Tensor,
    cues: list[Cue],
    run: TrainingRun,
) -> None:
    """Fit the strength network of `scorer` to `cues`."""
    networks, network = scorer.networks, scorer.networks.strength
    network.copy_term_layers(networks.pair)
    cue_rows = np.unique(np.concatenate([cue.rows for cue in cues]))
    batch = scorer.prepare_batch(graph.edges.take(cue_rows))
    with torch.no_grad(), run.autocast():
        logits = scorer.compute_components(batch, term_features).combine(networks.calibration)

    def compute_loss(step_cues: list[Cue]) -> Tensor:
        sizes = np.array([len(cue.share) for cue in step_cues])
        offsets = np.cumsum(sizes) - sizes
        graph_rows = np.concatenate([cue.rows for cue in step_cues])
        rows = np.searchsorted(cue_rows, graph_rows)
        strengths = scorer.compute_strengths(
            batch.triples.take(rows), term_features, logits[rows], graph.weight[graph_rows]
        )
        direction = np.concatenate([cue.direction for cue in step_cues])
        neighbour = np.concatenate(
            [cue.neighbour + offset for cue, offset in zip(step_cues, offsets, strict=True)]
        )
        pooled = torch.full((int(sizes.sum()),), 1e-12, device=run.device).index_add(
            0,  # parallel edges add up
            torch.as_tensor(neighbour, device=run.device),
            strengths[torch.as_tensor(direction), torch.arange(len(rows))],
        )
        share = pooled.new_tensor(np.concatenate([cue.share for cue in step_cues]))
        within_cue = torch.cat([part / part.sum() for part in pooled.split(sizes.tolist())])
        # Cross-entropy among a cue's neighbours sets the order, and a Poisson term sets the size.
        return (pooled - share * (pooled.log() + within_cue.log())).sum() / len(step_cues)

    def generate_losses(steps: int, rng: np.random.Generator) -> Iterator[Tensor]:
        for indices in np.array_split(rng.permutation(len(cues)), steps):
            step_cues = [cues[index] for index in indices]
            if rng.random() < _SINGLE_EDGE_SHARE:
                step_cues = [cue.sample_one_edge_each(rng) for cue in step_cues]
            yield compute_loss(step_cues)

    steps_per_epoch = math.ceil(len(cues) / _CUES_PER_STEP)
    schedule = Schedule(
        _EPOCHS * steps_per_epoch,
        steps_per_epoch,
        lambda name: _RATES.get(name, _DEFAULT_RATE),
        weight_decay=0.01,
        sparse_parameter="response_bias",
    )
    run.optimize("strength", network, schedule, generate_losses)
    calibrate_median(scorer, graph, term_features)


@torch.no_grad()
def calibrate_median(scorer: TripleScorer, graph: TrainingGraph, term_features: Tensor) -> None:
    """Shrink the strength logits of `scorer`, so that the median edge of `graph` is typical.

    Cues are common words, so the fit says little on rare terms, and drives them toward 0.
    """
    rows = np.arange(0, len(graph.edges), 1 + len(graph.edges) // _CALIBRATION_SAMPLE_SIZE)
    batch = scorer.prepare_batch(graph.edges.take(rows))
    logits = scorer.compute_components(batch, term_features).combine(scorer.networks.calibration)
    strengths = scorer.compute_strengths(batch.triples, term_features, logits, graph.weight[rows])
    scores = dict(zip(STRENGTHS, strengths.double().cpu().numpy(), strict=True))
    median = np.log(np.median(compute_mean_strengths(scores, self_loops=False)))
    if median < (target := math.log(Scheme.typical_strength) / CALIBRATION_EXPONENT):
        factor = (target - _PIVOT_LOGIT) / (median - _PIVOT_LOGIT)
        scorer.networks.strength.scale_logits(float(factor), _PIVOT_LOGIT)
