"""Time to detect and score 100 edges created with Cypher, in a fully scored local graph."""

import os
import secrets
import subprocess
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import lm4kg
from benchmarks.common import COMMAND, measure_seconds
from lm4kg.cli.output import print_table
from lm4kg.cypher.scores.queue import read_queue_size
from lm4kg.cypher.sync.change_detection import probe_new_edges, scan_graph

_CREATE = """
    MATCH (word:Concept {uri: '/c/en/word'})
    UNWIND range(1, 100) AS n
    CREATE (word)-[:RelatedTo]->(:Concept {term: $name + ' ' + n})
"""


def main(home: Annotated[Path, typer.Argument(help="A scratch graph: it gains edges.")]) -> None:
    """Add edges to the graph in `home`, and print the time of each step."""
    environment = os.environ | {"LM4KG_HOME": str(home), "NEO4J_URI": ""}
    score = partial(subprocess.run, [*COMMAND, "score"], env=environment, check=True)
    with lm4kg.connect(home=home) as graph:
        graph.cypher(_CREATE, name=secrets.token_hex(4))
        times = {"id probe": measure_seconds(partial(probe_new_edges, graph.database))}
        assert read_queue_size(graph.database.read).edges == 100
        graph.score(limit=100)
        times["the next full scan"] = measure_seconds(partial(scan_graph, graph.database))
        graph.cypher(_CREATE, name=secrets.token_hex(4))
        times["a whole `lm4kg score`"] = measure_seconds(score)
    print_table([{"step": step, "seconds": elapsed} for step, elapsed in times.items()])


if __name__ == "__main__":
    typer.run(main)
