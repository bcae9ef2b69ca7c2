"""Precision and coverage of expansion terms against human lexical substitutes."""

from collections.abc import Sequence

import numpy as np
from Stemmer import Stemmer

from lm4kg.eval.metrics import bootstrap_metric
from lm4kg.loaders.datasets.substitutes import Substitutes

TOP_K = 3


def label_terms(row: Substitutes, terms: Sequence[str]) -> list[bool]:
    """Return whether each of `terms` is an accepted substitute in `row`, comparing stems."""
    stemmer = Stemmer("english")

    def stem_term(term: str) -> tuple[str, ...]:
        return tuple(stemmer.stemWords(term.replace("-", " ").split()))

    accepted_stems = set(map(stem_term, row.accepted))
    return [stem_term(term) in accepted_stems for term in terms]


def evaluate_substitutes(
    rows: Sequence[Substitutes], candidates: Sequence[Sequence[str]]
) -> dict[str, float]:
    """Return the precision, coverage and mean count of the top `candidates` for `rows`."""
    labels = [label_terms(row, terms[:TOP_K]) for row, terms in zip(rows, candidates, strict=True)]
    accepted_counts, term_counts = np.array(
        [(sum(row_labels), len(row_labels)) for row_labels in labels]
    ).T
    precision = bootstrap_metric(
        "precision",
        lambda sample: float(accepted_counts[sample].sum() / max(term_counts[sample].sum(), 1)),
        len(rows),
    )
    covered = max(int(np.count_nonzero(term_counts)), 1)
    return precision | {
        "precision_by_word": float((accepted_counts / np.maximum(term_counts, 1)).sum() / covered),
        "coverage": float(np.mean(term_counts > 0)),
        "terms": int(term_counts.sum()) / covered,
    }
