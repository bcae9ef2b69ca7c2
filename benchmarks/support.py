"""The speed of checking edges against their text through Neo4j, beside `CrossEncoder`.

The input is a JSON lines file with `start`, `relation`, `end`, `text`, `topic` and `true`.
"""

import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import typer

import lm4kg
from benchmarks.common import create_temporary_home
from lm4kg.cli.output import print_table
from lm4kg.eval.fit_support import read_examples
from lm4kg.scoring.settings import ENTAILMENT_ENCODER

_CREATE = """
    UNWIND $rows AS row
    CREATE (:Entity {name: row.start})-[:RELATES_TO {name: row.relation, fact: row.text}]->
        (:Entity {name: row.end})
"""
_WARM_UP_COUNT = 32


def measure_rates(name: str, run: Callable[[], object], edge_count: int) -> dict[str, object]:
    """Return the row `name` with the rates at which `run` processes `edge_count` edges."""
    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    run()
    return {
        "system": name,
        "edges a second": edge_count / (time.perf_counter() - start_time),
        "edges a CPU second, without Neo4j's": edge_count / (time.process_time() - start_cpu_time),
    }


def compare_speed(file: Path, edge_count: int = 1000) -> None:
    """Time `score` and `CrossEncoder` on `edge_count` random edges of `file`, after a warm-up."""
    from sentence_transformers import CrossEncoder

    examples = random.sample(read_examples(file), _WARM_UP_COUNT + edge_count)
    rows = list(map(vars, examples))
    with create_temporary_home() as home, lm4kg.connect(home=home) as graph:
        graph.cypher(_CREATE, rows=rows[:_WARM_UP_COUNT])
        graph.attach(
            label="Entity", name="name", weight="w", relation_property="name", text_property="fact"
        )
        graph.score()
        graph.cypher(_CREATE, rows=rows[_WARM_UP_COUNT:])
        results = [measure_rates("lm4kg score", graph.score, edge_count)]
    best_pairs = (example.build_pairs()[0] for example in examples)
    pairs = [(pair.premise, pair.claim.text) for pair in best_pairs]
    peer = CrossEncoder(ENTAILMENT_ENCODER)
    peer.predict(pairs[:_WARM_UP_COUNT])
    # Sorted by length, so that it pads least.
    pairs = sorted(pairs[_WARM_UP_COUNT:], key=lambda pair: len("".join(pair)))
    results.append(measure_rates("CrossEncoder", partial(peer.predict, pairs), edge_count))
    print_table(results)


if __name__ == "__main__":
    typer.run(compare_speed)
