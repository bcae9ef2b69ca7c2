"""Fit the association method's coefficients for a model: `python -m lm4kg.eval.fit --help`."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer
from scipy.special import expit
from tqdm import tqdm

from lm4kg.core.arrays import Floats
from lm4kg.core.edges import Edge, Edges
from lm4kg.core.files import open_atomic_binary, open_atomic_text
from lm4kg.core.metrics import compute_auc
from lm4kg.core.terms import get_term
from lm4kg.eval.cues import sample_cues
from lm4kg.eval.fit_plausibility import PlausibilityExample, build_examples, fit_plausibility
from lm4kg.eval.fit_strength import fit_strength
from lm4kg.eval.metrics import bootstrap_mean, bootstrap_metric
from lm4kg.eval.perplexity_cache import compute_cache_key
from lm4kg.loaders.datasets.judgments import read_associations, read_labelled_triples
from lm4kg.loaders.edge_files import batch_edges, read_edges
from lm4kg.scoring.methods.association.heads import (
    RELATION_CATEGORIES,
    categorize_relation,
    compute_plausibility_log_odds,
    get_coefficients_filename,
)
from lm4kg.scoring.methods.association.masked_lm import MaskedLmFeatures, orient_symmetric_edges
from lm4kg.scoring.methods.association.model import AssociationModel
from lm4kg.scoring.resolution import create_settings
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides


def compute_lm_features(
    model: AssociationModel, edges: Sequence[Edge], cache_directory: Path | None
) -> MaskedLmFeatures:
    """Return the masked-LM features of `edges` from `model`, cached in `cache_directory`."""
    digest = hashlib.sha256(repr([edge[:3] for edge in edges]).encode()).hexdigest()[:16]
    path = cache_directory and cache_directory / f"{compute_cache_key(model.settings)}-{digest}.npz"
    if path and path.exists():
        arrays = dict(np.load(path))
    else:
        parts = []
        for batch in tqdm(list(batch_edges(edges, 4000)), unit=" batches"):
            prepared = model.prepare_batch(batch)
            if prepared.inputs is None or any(prepared.failure):
                raise SystemExit("the model cannot score some triples; remove them from the files")
            parts.append(MaskedLmFeatures.from_queries(prepared.inputs, model.engine))
        arrays = {
            "turned": np.concatenate([part.swapped for part in parts]),
            "words": np.concatenate([part.term_features for part in parts], 1),
            "conditional": np.concatenate([part.conditional for part in parts], 2),
            "prior": np.concatenate([part.prior for part in parts], 2),
            "states": torch.cat([part.states for part in parts]).cpu().numpy(),
        }
        if path:
            with open_atomic_binary(path) as file:
                np.savez(file, **arrays)
    oriented, _ = orient_symmetric_edges(Edges.from_rows(edges))
    return MaskedLmFeatures(
        oriented,
        arrays["turned"],
        arrays["words"],
        arrays["conditional"],
        arrays["prior"],
        torch.from_numpy(arrays["states"]),
    )


def evaluate_heads(
    examples: Sequence[PlausibilityExample],
    labelled_count: int,
    log_odds: Floats,
    lm_features: MaskedLmFeatures,
) -> dict[str, Any]:
    """Return the AUC of `log_odds` on several groups of `examples`.

    The first `labelled_count` examples come from the labelled files. `lm_features` gives their
    token counts.
    """
    labels = np.array([example.label for example in examples])
    categories = np.array([categorize_relation(example.edge.relation) for example in examples])
    word_count = np.array([[uri.count("_") + 1 for uri in e.edge[1:3]] for e in examples]).T
    in_files = np.arange(len(examples)) < labelled_count
    has_split_word = (lm_features.term_features[:, :, 2].sum(0) > word_count.sum(0)) & in_files
    groups = {"labelled": in_files, "labelled, with a word of several pieces": has_split_word}
    groups |= {category: categories == category for category in RELATION_CATEGORIES}

    def evaluate_group(rows: Any) -> dict[str, float]:
        group_labels, group_log_odds = labels[rows], log_odds[rows]
        metrics = bootstrap_metric(
            "auc",
            lambda sample: compute_auc(group_labels[sample], group_log_odds[sample]),
            len(group_labels),
        )
        return metrics | {"mean_if_true": float(expit(group_log_odds[group_labels]).mean())}

    return {name: evaluate_group(rows) for name, rows in groups.items()}


def write_coefficients(path: Path, coefficients: dict[str, Any]) -> None:
    """Write `coefficients` to `path` as JSON, rounded to six significant digits."""

    def round_to_six_digits(values: Any) -> Any:
        return np.vectorize(lambda value: float(f"{value:.6g}"))(values).tolist()

    with open_atomic_text(path) as file:
        file.write(
            json.dumps(coefficients, default=round_to_six_digits, separators=(",", ":")) + "\n"
        )


def main(
    model: str,
    triples: Annotated[list[Path], typer.Option(help="True and false triples. May be repeated.")],
    graph: Annotated[Path, typer.Option(help="A file of English ConceptNet edges.")],
    out: Annotated[Path, typer.Option(help="The output directory: scoring/data.")],
    associations: Annotated[
        Path | None, typer.Option(help="Free associations. Without them: plausibility only.")
    ] = None,
    cues: Annotated[int, typer.Option(help="The number of cues to sample.")] = 300,
    general: Annotated[bool, typer.Option(help="Also write the fit for all other models.")] = False,
    cache: Annotated[
        Path | None, typer.Option(help="A directory that caches the features.")
    ] = None,
) -> None:
    """Fit and write the coefficients, and print their cross-validated quality."""
    scorer = Scorer(
        create_settings(ScorerOverrides("association", model), DeviceConfig()), DeviceConfig()
    )
    association_model = AssociationModel(scorer.settings, DeviceConfig())
    edges = list(read_edges(graph))
    labelled = [row for path in triples for row in read_labelled_triples(path)]
    examples = build_examples(labelled, edges)
    example_features = compute_lm_features(association_model, [e.edge for e in examples], cache)
    if associations:
        shares = read_associations(associations)
        ends = [(get_term(edge.start), get_term(edge.end)) for edge in edges]
        neighbours = defaultdict(set)
        for start, end in ends:
            if start != end:
                neighbours[start].add(end)
                neighbours[end].add(start)
        sampled_cues = sample_cues(shares, neighbours, cues, seed=0)
        cue_set = set(sampled_cues)
        cue_edges = [
            e for e, (a, b) in zip(edges, ends, strict=True) if a != b and cue_set & {a, b}
        ]
        cue_edges = [
            cue_edges[row] for row in scorer.prepare_batch(Edges.from_rows(cue_edges)).rows
        ]
        cue_features = compute_lm_features(association_model, cue_edges, cache)
    for file, probe in [(get_coefficients_filename(model), True), ("any-model.json", False)][
        : 1 + general
    ]:
        heads, held_out = fit_plausibility(example_features, examples, probe=probe)
        coefficients: dict[str, Any] = {"model": model, "plausibility": heads}
        report = evaluate_heads(examples, len(labelled), held_out, example_features)
        if associations:
            log_odds = compute_plausibility_log_odds(cue_features, heads)
            coefficients["strength"], ndcg_per_cue = fit_strength(
                cue_features, log_odds, shares, sampled_cues
            )
            report["ranking"] = bootstrap_mean("ndcg", ndcg_per_cue)
        write_coefficients(out / file, coefficients)
        print(json.dumps({file: report}, indent=1), flush=True)


if __name__ == "__main__":
    typer.run(main)
