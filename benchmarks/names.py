"""Detection of wrong facts about named entities, before and after training on their graph.

The input file has the columns `relation`, `start`, `end` and optionally `true` (1 or 0). The last
is used only for evaluation, so the wrong facts are part of the training graph.
"""

import csv
import random
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import typer
from safetensors.torch import load_file, save_file

import lm4kg
from benchmarks.common import create_temporary_home
from lm4kg.cli.output import print_table
from lm4kg.core.arrays import Floats, Mask
from lm4kg.core.edges import Edge, Edges
from lm4kg.core.metrics import compute_auc
from lm4kg.core.subgraph import Subgraph
from lm4kg.core.terms import make_concept_uri
from lm4kg.scoring.methods.trained.config import ModelConfig
from lm4kg.scoring.methods.trained.structure import TENSOR_PREFIX
from lm4kg.scoring.resolution import create_settings
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides
from lm4kg.scoring.training.checkpoints import CheckpointDirectory
from lm4kg.scoring.training.options import TrainingOptions
from lm4kg.scoring.training.trainer import train

app = typer.Typer()

_CORRUPTED_FRACTION = 0.1
_CORRUPTION_TYPES = ("reversed", "wrong type", "right type, any", "right type, usual")
_SYLLABLES = [start + vowel + end for start in "bdfgkmprstvz" for vowel in "aeiou" for end in "lnr"]

_CREATE = """
    UNWIND $rows AS row
    MERGE (one:__Entity__ {id: row.fact[1]})
    MERGE (other:__Entity__ {id: row.fact[2]})
    CREATE (one)-[:$(row.fact[0]) {row: row.row}]->(other)
"""
_READ = """
    MATCH (:__Entity__)-[edge]->(:__Entity__)
    RETURN coalesce(edge.lm4kg_plausibility, 0.5) AS plausibility ORDER BY edge.row
"""


class Fact(NamedTuple):
    """A triple, and its type of corruption if it is false."""

    relation: str
    start: str
    end: str
    corruption: str | None


def read_facts(file: Path) -> list[Fact]:
    """Read the facts in the tab-separated `file`."""
    with file.open(encoding="utf-8", newline="") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        Fact(
            row["relation"],
            row["start"],
            row["end"],
            "corrupted" if row.get("true") == "0" else None,
        )
        for row in rows
    ]


def corrupt_facts(facts: list[Fact], rng: random.Random) -> list[Fact]:
    """Return the true `facts`, with a tenth of them corrupted using `rng`."""
    facts = [fact for fact in facts if not fact.corruption]
    known, ends = {fact[:3] for fact in facts}, defaultdict(list)
    for fact in facts:
        ends[fact.relation].append(fact.end)
    all_ends = {fact.end for fact in facts}
    pools = {
        "wrong type": {
            name: sorted(all_ends - set(relation_ends)) for name, relation_ends in ends.items()
        },
        "right type, any": {
            name: sorted(set(relation_ends)) for name, relation_ends in ends.items()
        },
        "right type, usual": ends,
    }
    for row in rng.sample(range(len(facts)), round(_CORRUPTED_FRACTION * len(facts))):
        (relation, start, end, _), corruption = facts[row], rng.choice(_CORRUPTION_TYPES)
        if corruption == "reversed":
            start, end = end, start
        else:
            end = rng.choice(pools[corruption][relation] or [end])
        if (relation, start, end) not in known and start != end:
            facts[row] = Fact(relation, start, end, corruption)
    return facts


def generate_name(rng: random.Random) -> str:
    """Return a fictitious two-word name, drawn with `rng`."""
    return " ".join("".join(rng.choices(_SYLLABLES, k=2)).capitalize() for _ in range(2))


def score_plausibility(edges: list[Edge], model: Path | None) -> Floats:
    """Return the plausibility of `edges` under the weight file `model`, or the default model."""
    settings = create_settings(ScorerOverrides(model=str(model) if model else None), DeviceConfig())
    return np.nan_to_num(
        Scorer(settings, DeviceConfig()).score_edges(edges)["plausibility"], nan=0.5
    )


def strip_structure(model: Path) -> Path:
    """Write `model` without its structure network, and return the path of that file."""
    tensors = {
        name: part for name, part in load_file(model).items() if not name.startswith(TENSOR_PREFIX)
    }
    save_file(tensors, path := model.with_stem("encoders"), ModelConfig.read(model).to_header())
    return path


def compute_frequency_baseline(facts: list[Fact]) -> Floats:
    """Return, for each of `facts`, the fraction of its relation's facts that have its end."""
    sizes = Counter(fact.relation for fact in facts)
    ends = Counter((fact.relation, fact.end) for fact in facts)
    return np.array([ends[fact.relation, fact.end] / sizes[fact.relation] for fact in facts])


def compute_metrics(facts: list[Fact], score: Floats, mask: Mask) -> dict[str, float]:
    """Return the AUC of `score` per type of corruption, on the `facts` in `mask`."""
    corruption, score = np.array([fact.corruption or "" for fact in facts])[mask], score[mask]
    is_true = corruption == ""
    rows_by_type = {
        str(kind): is_true | (corruption == kind) for kind in sorted(set(corruption) - {""})
    }
    return {
        **{kind: compute_auc(is_true[rows], score[rows]) for kind, rows in rows_by_type.items()},
        "wrong among lowest 200": int((~is_true[np.argsort(score)[:200]]).sum()),
        "true under 0.5": float((score[is_true] < 0.5).mean()),
    }


@app.command("mistakes")
def evaluate_corruptions(
    file: Path, invented_share: float = 0.5, start_share: float = 1.0, seed: int = 0
) -> None:
    """Evaluate on four types of corruption of the facts in `file`, without a database.

    The fraction `start_share` of the start terms is used, and `invented_share` of those get
    fictitious names, drawn with `seed`.
    """
    rng = random.Random(seed)
    facts = read_facts(file)
    starts = sorted({fact.start for fact in facts})
    if start_share < 1:
        starts = rng.sample(starts, round(start_share * len(starts)))
        selected = set(starts)
        facts = [fact for fact in facts if fact.start in selected]
    pseudonyms = {term: generate_name(rng) for term in starts if rng.random() < invented_share}
    facts = corrupt_facts(facts, rng)

    def make_uri(term: str) -> str:
        return make_concept_uri(pseudonyms.get(term, term), keep_case=True)

    edges = [Edge(fact.relation, make_uri(fact.start), make_uri(fact.end)) for fact in facts]
    with tempfile.TemporaryDirectory() as directory:
        model = Path(directory, "mine.safetensors")
        graph = Subgraph.from_edges(Edges.from_rows(edges))
        print(
            train(
                graph, TrainingOptions(structure=True), model, CheckpointDirectory(Path(directory))
            )
        )
        scores = {
            "count of the end": compute_frequency_baseline(facts),
            "default": score_plausibility(edges, None),
            "trained": score_plausibility(edges, strip_structure(model)),
            "trained, --structure": score_plausibility(edges, model),
        }
    invented = np.array([fact.start in pseudonyms or fact.end in pseudonyms for fact in facts])
    print_table(
        [
            {"names": names, "scorer": scorer, **compute_metrics(facts, score, mask)}
            for names, mask in (
                ("real", ~invented),
                ("invented", invented),
                ("all", invented | True),
            )
            for scorer, score in scores.items()
            if mask.any()
        ]
    )


@app.command("attached")
def evaluate_attached_graph(file: Path) -> None:
    """Attach, train on and score the facts in `file`, stored as LangChain would store them."""
    facts, rows = read_facts(file), []
    with create_temporary_home() as home, lm4kg.connect(home=home) as graph:
        graph.cypher("CREATE INDEX FOR (entity:__Entity__) ON (entity.id)")
        graph.cypher("CALL db.awaitIndexes()")
        indexed_facts = [{"row": row, "fact": list(fact[:3])} for row, fact in enumerate(facts)]
        graph.cypher(_CREATE, rows=indexed_facts)
        graph.attach(label="__Entity__", name="id", weight="lm_weight")

        def evaluate_scorer(name: str, **options: Any) -> None:
            start_time = time.perf_counter()
            graph.score(**options)
            score = np.array([row["plausibility"] for row in graph.cypher(_READ)])
            metrics = compute_metrics(facts, score, np.ones(len(facts), bool))
            rows.append({"scorer": name, **metrics, "seconds": time.perf_counter() - start_time})

        evaluate_scorer("default")
        start_time = time.perf_counter()
        print(graph.train(model := home / "mine.safetensors", structure=True))
        print(
            f"Trained {model.stat().st_size >> 20} MB in {time.perf_counter() - start_time:.0f} s"
        )
        evaluate_scorer("trained, --structure", model=str(model), rescore=True)
    baseline = compute_metrics(facts, compute_frequency_baseline(facts), np.ones(len(facts), bool))
    print_table([*rows, {"scorer": "count of the end", **baseline}])


if __name__ == "__main__":
    app()
