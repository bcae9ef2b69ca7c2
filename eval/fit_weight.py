"""Refit the constants of `core/association.py` on the scored graph that the environment names.

python -m lm4kg.eval.fit_weight associations.tsv
"""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import typer

from lm4kg.core.association import STRENGTHS, WEAKER_EXPONENT, compute_mean_strengths
from lm4kg.core.errors import InputError
from lm4kg.core.subgraph import Subgraph
from lm4kg.cypher.connect import open_database
from lm4kg.cypher.retrieval.subgraph import read_subgraph
from lm4kg.eval.ranking import Shares, compute_ranking_ndcg, find_incident_edges, select_cues
from lm4kg.loaders.datasets.judgments import read_associations
from lm4kg.scoring.schemes import Scheme
from lm4kg.scoring.training.held_back_cues import is_held_back

_CANDIDATE_EXPONENTS = sorted({0.2, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.8, 1.0, WEAKER_EXPONENT})


def evaluate_exponents(
    graph: Subgraph, shares: Shares, cues: list[str], exponents: Iterable[float]
) -> dict[float, tuple[float, float, float]]:
    """Evaluate each of `exponents` as `WEAKER_EXPONENT`, on the edges of `cues` in `graph`.

    Each gets the nDCG@10 against `shares` of the training cues, that of the held-back cues, and the
    `CALIBRATION_EXPONENT` that goes with it.
    """
    incident_edges = list(find_incident_edges(graph, cues))
    held_back = np.array(list(map(is_held_back, cues)))
    results = {}
    for exponent in exponents:
        mean = compute_mean_strengths(graph.columns, graph.start == graph.end, exponent)
        both_directions = np.tile(np.nan_to_num(mean), 2)
        ndcg = np.array(
            [
                compute_ranking_ndcg(shares[cue], zip(terms, both_directions[rows], strict=True))
                for cue, (rows, terms) in zip(cues, incident_edges, strict=True)
            ]
        )
        calibration = math.log(Scheme.typical_strength) / math.log(np.nanmedian(mean))
        training_ndcg, held_back_ndcg = (
            ndcg[mask].mean() if mask.any() else math.nan for mask in (~held_back, held_back)
        )
        results[exponent] = training_ndcg, held_back_ndcg, calibration
    return results


def main(associations: Path) -> None:
    """Print nDCG@10 of `ORDER BY edge.weight` against `associations` for a range of exponents."""
    shares, database = read_associations(associations), open_database()
    try:
        cues = select_cues(database, shares, None, 0)
        graph = read_subgraph(database, languages=["en"], scores=STRENGTHS)
    finally:
        database.close()
    if np.isnan(graph.columns[STRENGTHS[0]]).all():
        raise InputError("the graph has no strengths; run `lm4kg score` first")
    print("WEAKER_EXPONENT  training_ndcg  held_back_ndcg  CALIBRATION_EXPONENT")
    for exponent, row in evaluate_exponents(graph, shares, cues, _CANDIDATE_EXPONENTS).items():
        print("{:15.2f}  {:13.3f}  {:14.3f}  {:20.3f}".format(exponent, *row))


if __name__ == "__main__":
    typer.run(main)
