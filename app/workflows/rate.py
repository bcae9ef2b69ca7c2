"""Scoring of edges without a database."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypedDict, Unpack

from lm4kg.core.arrays import nan_to_none
from lm4kg.core.edges import Edge
from lm4kg.core.languages import normalize_language
from lm4kg.core.terms import (
    DEFAULT_LANGUAGE,
    get_term,
    is_concept_uri,
    make_concept_uri,
    normalize_relation,
)
from lm4kg.loaders.datasets.templates import read_templates
from lm4kg.loaders.edge_files import EdgeSource, NodeFiles, ReadOptions, read_edges
from lm4kg.loaders.report import LoadReport
from lm4kg.scoring.resolution import create_settings
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides
from lm4kg.scoring.verbalization.templates import read_builtin_templates
from lm4kg.scoring.weight_files import compute_digest

log = logging.getLogger(__name__)


class ScorerOptions(TypedDict, total=False):
    """Scorer options. An omitted one takes the graph's stored value, or else the default."""

    method: str | None
    model: str | None
    revision: str | None
    grammar: str | None
    masking: str | None
    templates: str | Path | None
    device: str | None
    precision: str


def parse_options(options: ScorerOptions) -> tuple[ScorerOverrides, DeviceConfig]:
    """Split `options` into the scorer overrides and the device configuration."""
    if unknown := options.keys() - ScorerOptions.__optional_keys__:
        raise TypeError(f"unknown option {min(unknown)!r}")
    model, templates = options.get("model"), options.get("templates")
    overrides = ScorerOverrides(
        method=options.get("method"),
        # The path is stored for later workers, which may have another working directory.
        model=str(Path(model).resolve()) if model and Path(model).exists() else model,
        revision=options.get("revision"),
        grammar=options.get("grammar"),
        masking=options.get("masking"),
        templates=read_builtin_templates() | read_templates(Path(templates)) if templates else None,
        weight_file=compute_digest(Path(model).read_bytes())
        if model and Path(model).is_file()
        else None,
    )
    return overrides, DeviceConfig(options.get("device"), options.get("precision", "auto"))


@dataclass(frozen=True)
class Rating:
    """The scores of one edge."""

    relation: str
    start: str
    end: str
    sentence: str | None
    score: float | None
    """Higher is better: the plausibility, or minus the logarithm of the perplexity."""
    scores: dict[str, float | None]
    reason: str | None
    """Why the edge has no score."""
    evidence: str | None
    """The excerpt of the edge's text that supports it best."""


def log_load_report(report: LoadReport) -> None:
    """Log the first edge, remarks and skipped rows of the load `report`."""
    if report.first_edge:
        log.info("The first edge is %s", report.first_edge)
    for remark in report.remarks:
        log.info("%s", remark)
    for reason, count in report.skipped.items():
        log.info("Passed over %d rows: %s", count, reason)


def rate(
    edges: EdgeSource | Iterable[tuple[str, str, str] | tuple[str, str, str, str]],
    *,
    columns: Sequence[str] = (),
    nodes: NodeFiles = (),
    term_language: str = DEFAULT_LANGUAGE,
    progress: bool = False,
    **options: Unpack[ScorerOptions],
) -> list[Rating]:
    """Score `edges`, a file or `(relation, start, end)` triples, and return the ratings in order.

    A fourth item, or a column `text`, is the text to check the edge against.
    `columns` names the columns of a table, and `term_language` is the language of plain terms.
    `nodes` is a file, or several, with the names of ids.
    """
    if isinstance(edges, EdgeSource):
        report = LoadReport()
        read_options = ReadOptions(columns, term_language, keep_case=True, nodes=nodes)
        rows = list(read_edges(edges, read_options, report=report))
        log_load_report(report)
    else:
        make_uri = partial(
            make_concept_uri, language=normalize_language(term_language), keep_case=True
        )
        rows = [
            Edge(
                normalize_relation(relation),
                make_uri(start),
                make_uri(end),
                texts=tuple(filter(None, texts)),
            )
            for relation, start, end, *texts in edges
        ]
    overrides, device_config = parse_options(options)

    scorer = Scorer(create_settings(overrides, device_config), device_config)
    ratings, remaining_rows = [], iter(rows)
    names = [*scorer.method.scores, *["support"] * any(row.texts for row in rows)]
    for batch, scores in scorer.iter_scored_batches(rows, progress=progress):
        score_columns = {name: nan_to_none(values) for name, values in scores.items()}
        for index, score in enumerate(nan_to_none(scorer.method.get_primary_score(scores))):
            relation, start, end = next(remaining_rows)[:3]
            edge_scores = dict.fromkeys(names) | {
                n: values[index] for n, values in score_columns.items()
            }
            reason = batch.skipped[index] or batch.failure[index]
            sentence = batch.get_sentence(index, relation, start, end)
            ratings.append(
                Rating(
                    relation,
                    _format_term(start),
                    _format_term(end),
                    sentence,
                    score,
                    edge_scores,
                    reason,
                    batch.evidence.get(index),
                )
            )
    return ratings


def _format_term(uri: str) -> str:
    return get_term(uri) if is_concept_uri(uri) else uri
