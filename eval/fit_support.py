"""Fit the support head: `python -m lm4kg.eval.fit_support extracted-edges.jsonl`.

The file has `start`, `relation`, `end`, `text`, `topic` and `true`. Few of its relations are verbs,
so the model-labelled `support_examples.tsv` is added. Corrupted copies of true edges are further
negatives. Every reported figure is from heads that were fitted without the edge's topic.
"""

import csv
import json
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import typer
from scipy.optimize import minimize
from scipy.special import expit, logit

from lm4kg.core.arrays import Floats, Mask
from lm4kg.core.metrics import compute_auc
from lm4kg.core.terms import make_concept_uri, normalize_relation
from lm4kg.scoring.settings import DeviceConfig
from lm4kg.scoring.support.model import HEAD_PATH, SupportModel, apply_head
from lm4kg.scoring.support.pairs import Pair, build_pairs, find_best_support
from lm4kg.scoring.support.selection import split_sentences

_EXAMPLES_PATH = Path(__file__).with_name("support_examples.tsv")
# The prior deviations of the coefficients of standardized states, and of lexical features.
_STATE_DEVIATION, _LEXICAL_DEVIATION = 0.06, 0.6
_CORRUPTED_WEIGHT = 0.3
_DISTRACTOR_COUNT = 30
_COPY_COUNT = 100


@dataclass(frozen=True)
class Example:
    """A labelled edge with its text."""

    start: str
    relation: str
    end: str
    text: str
    topic: str
    true: bool
    weight: float = 1.0

    def build_pairs(self) -> list[Pair]:
        """Return the pairs that the scorer would read for this edge."""
        start, end = (make_concept_uri(term, keep_case=True) for term in (self.start, self.end))
        return build_pairs(normalize_relation(self.relation), start, end, [self.text])


def read_examples(file: Path) -> list[Example]:
    """Read the examples in the JSON lines `file`."""
    return [Example(**json.loads(line)) for line in file.read_text("utf-8").splitlines()]


def read_verb_examples(topics: Sequence[str]) -> list[Example]:
    """Return the bundled examples, with their texts distributed over `topics`."""
    with _EXAMPLES_PATH.open(encoding="utf-8", newline="") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    texts = sorted({row["text"] for row in rows})
    return [
        Example(
            start=row["start"],
            relation=row["relation"],
            end=row["end"],
            text=row["text"],
            topic=topics[texts.index(row["text"]) % len(topics)],
            true=row["true"] == "1",
        )
        for row in rows
    ]


def remove_relations(examples: Sequence[Example], rng: random.Random) -> list[Example]:
    """Return `RelatedTo` copies of some true `examples`, and some with an end from `rng`."""
    related = [
        replace(e, relation="RelatedTo", start=start, end=end)
        for e in rng.sample([e for e in examples if e.true], _COPY_COUNT)
        for start, end in [rng.sample([e.start, e.end], 2)]
    ]
    unrelated = [replace(e, end=rng.choice(related).end, true=False) for e in related[::2]]
    return [*related, *(e for e in unrelated if e.end not in e.text)]


def reverse_examples(examples: Sequence[Example]) -> list[Example]:
    """Return a reversed copy of each distinct true edge of `examples` that has a direction."""
    distinct = {(e.start, e.relation, e.end): e for e in examples if e.true}
    return [
        replace(e, start=e.end, end=e.start, true=False, weight=_CORRUPTED_WEIGHT)
        for e in distinct.values()
        if e.relation != "RelatedTo"
    ]


def corrupt_ends(examples: Sequence[Example], rng: random.Random) -> list[Example]:
    """Return false copies of some true `examples`, drawn with `rng`.

    In some a digit of the end is changed. Others take another edge's end, and gain its text.
    """
    true = [example for example in examples if example.true]
    numeric = [example for example in true if example.end[-1].isdigit()]
    copies = [
        replace(e, end=e.end[:-1] + rng.choice("0123456789".replace(e.end[-1], "")))
        for e in rng.sample(numeric, min(len(numeric), _COPY_COUNT))
    ]
    for one, other in (rng.sample(true, 2) for _ in range(2 * _COPY_COUNT)):
        if other.end not in one.text and one.start not in other.text:
            copies.append(replace(one, end=other.end, text=f"{one.text} {other.text}"))
    return [replace(copy, true=False, weight=_CORRUPTED_WEIGHT) for copy in copies]


def bury_texts(examples: Sequence[Example], rng: random.Random) -> list[Example]:
    """Return `examples` with each text among sentences of the other texts, drawn with `rng`."""
    sentences = sorted({part for example in examples for part in split_sentences(example.text)})
    buried = {}
    for text in sorted({example.text for example in examples}):
        parts = rng.sample([other for other in sentences if other not in text], _DISTRACTOR_COUNT)
        parts.insert(rng.randint(0, len(parts)), text)
        buried[text] = " ".join(parts)
    return [replace(example, text=buried[example.text]) for example in examples]


def fit_logistic(features: Floats, labels: Mask, weights: Floats, deviation: Floats) -> Floats:
    """Return the coefficients and bias for `features` and `labels`, whose rows have `weights`.

    Each coefficient has a normal prior with the standard deviation `deviation`.
    """
    mean = features.mean(0)
    inputs = np.column_stack([(features - mean) * deviation, np.full(len(labels), 10)])

    def compute_loss(head: Floats) -> tuple[float, Floats]:
        logits = inputs @ head
        loss = weights @ np.logaddexp(0, np.where(labels, -logits, logits)) + head @ head / 2
        return loss, (weights * (expit(logits) - labels)) @ inputs + head

    head = minimize(compute_loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x
    coefficients = head[:-1] * deviation
    return np.append(coefficients, 10 * head[-1] - mean @ coefficients)


def compute_metrics(labels: Mask, support: Floats) -> dict[str, float]:
    """Return the AUC and other metrics of `support` against `labels`."""
    order = np.argsort(support)
    gaps = [abs((support - labels)[rows].sum()) for rows in np.array_split(order, 10)]
    return {
        "auc": compute_auc(labels, support),
        "wrong in lowest quarter": float(1 - labels[order[: len(order) // 4]].mean()),
        "true under 0.5": float((support[labels] < 0.5).mean()),
        "wrong under 0.5": float((support[~labels] < 0.5).mean()),
        "calibration error": float(sum(gaps) / len(labels)),
    }


def fit_support(file: Path, out: Path = HEAD_PATH, seed: int = 0) -> None:
    """Fit the head on `file`, write it to `out`, and print cross-validated metrics."""
    rng, extracted = random.Random(seed), read_examples(file)
    topics = sorted({example.topic for example in extracted})
    verbs = read_verb_examples(topics)
    examples = [*extracted, *verbs]
    examples += [
        *reverse_examples(examples),
        *remove_relations(examples, rng),
        *corrupt_ends(examples, rng),
    ]
    model, cache = SupportModel(DeviceConfig(precision="float32")), dict[Pair, Floats]()

    def get_features(pairs: Sequence[Pair]) -> Floats:
        if missing := [pair for pair in dict.fromkeys(pairs) if pair not in cache]:
            cache.update(zip(missing, model.compute_features(missing), strict=True))
        return np.array([cache[pair] for pair in pairs])

    pairs = [example.build_pairs()[0] for example in examples]
    features, lexical_count = get_features(pairs), len(pairs[0].features)
    deviation = _STATE_DEVIATION / features.std(0).clip(min=1e-6)
    deviation[-lexical_count:] = _LEXICAL_DEVIATION
    labels = np.array([example.true for example in examples], bool)
    weights, topic = (np.array([getattr(e, n) for e in examples]) for n in ("weight", "topic"))

    def fit_head(rows: Mask) -> Floats:
        return fit_logistic(features[rows], labels[rows], weights[rows], deviation)

    heads = {name: fit_head(topic != name) for name in topics}

    def cross_validate(held_out: Sequence[Example]) -> tuple[Mask, Floats]:
        support = np.empty(len(held_out))
        for name, head in heads.items():
            rows = [row for row, example in enumerate(held_out) if example.topic == name]
            support[rows] = find_best_support(
                [held_out[row].build_pairs() for row in rows],
                lambda pairs, head=head: apply_head(head, get_features(pairs)),  # type: ignore[misc]
            )[0]
        return np.array([example.true for example in held_out], bool), support

    # Platt scaling, on the held-out logits of real edges.
    real_labels, support = cross_validate(extracted)
    logits = logit(support)[:, None]
    scale, bias = fit_logistic(logits, real_labels, np.ones(len(logits)), np.array([10.0]))
    heads["all"] = fit_head(np.ones(len(labels), bool))
    for head in heads.values():
        head *= scale
        head[-1] += bias
    out.write_text(json.dumps([float(f"{value:.5g}") for value in heads.pop("all")]) + "\n")
    for name, held_out in {
        "extracted": extracted,
        "buried": bury_texts(extracted, random.Random(seed)),
        "reversed": [*(e for e in extracted if e.true), *reverse_examples(extracted)],
        "verbs": [*verbs, *reverse_examples(verbs)],
    }.items():
        metrics = compute_metrics(*cross_validate(held_out))
        print(name, json.dumps({key: round(value, 3) for key, value in metrics.items()}))


if __name__ == "__main__":
    typer.run(fit_support)
