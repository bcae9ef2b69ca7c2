"""Rank correlation between the scores in each reduced precision and in float32."""

from typing import Annotated

import typer
from scipy.stats import spearmanr

import lm4kg
from benchmarks.common import BERT_BASE, EdgeFile, sample_edges
from lm4kg.cli.output import print_table
from lm4kg.scoring.methods import METHODS
from lm4kg.scoring.settings import ScorerOverrides


def main(
    file: EdgeFile,
    precision: Annotated[list[str], typer.Option(help="May be repeated.")],
    model: str = BERT_BASE,
    edges: int = 2000,
) -> None:
    """Print the correlation for each `precision`, with `model` on `edges` edges of `file`."""
    triples = [edge[:3] for edge in sample_edges(file, edges)]
    methods = [
        name for name in METHODS if METHODS[name].accepts_overrides(ScorerOverrides(model=model))
    ]
    rows: dict[str, dict[str, str]] = {}
    for dtype in ["float32", *precision]:
        scores: dict[str, list[float]] = {}
        for method in methods:
            names = METHODS[method].scores
            ratings = lm4kg.rate(triples, method=method, model=model, precision=dtype)
            scores |= {name: [r.scores[name] or 0 for r in ratings] for name in names}
        if dtype == "float32":
            reference_scores = scores
        else:
            rows[dtype] = {
                name: f"{spearmanr(reference_scores[name], scores[name])[0]:.4f}" for name in scores
            }
    print_table([{"Spearman with float32": dtype} | row for dtype, row in rows.items()])


if __name__ == "__main__":
    typer.run(main)
