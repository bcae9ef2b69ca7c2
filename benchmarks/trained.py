"""Edges a second for the default scorer through Neo4j, beside its peer and another release.

`lm4kg score` is timed from a cold start. The peer, sentence-transformers, runs the statement
encoder and the term encoder over the same texts, each once, and nothing else: no database, no
further networks, and no loading. lm4kg has distilled the term encoder for English.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import torch
import typer

from benchmarks.common import EdgeFile
from benchmarks.peers import list_encoder_texts, time_sentence_transformers
from lm4kg.cli.output import print_table
from lm4kg.loaders.edge_files import read_edges
from lm4kg.scoring.settings import STATEMENT_ENCODER, TERM_ENCODER


def time_score_command(python: Path, file: Path) -> float:
    """Return the seconds that `lm4kg score` takes on `file`, as installed for `python`."""
    with tempfile.TemporaryDirectory() as home:

        def run_command(*arguments: str) -> None:
            command = [str(python.absolute()), "-m", "lm4kg", *arguments]
            environment = os.environ | {"LM4KG_HOME": home}
            subprocess.run(command, env=environment, cwd=home, check=True, capture_output=True)

        try:
            run_command("load", str(file.absolute()))
            start_time = time.perf_counter()
            run_command("score")
            return time.perf_counter() - start_time
        finally:
            run_command("db", "stop")


def time_peer(file: Path, share: float) -> float:
    """Return the seconds that sentence-transformers takes on `file`, from a `share` of it."""
    models, total = (STATEMENT_ENCODER, TERM_ENCODER), 0.0
    for model, texts in zip(models, list_encoder_texts(list(read_edges(file))), strict=True):
        seconds, setting = time_sentence_transformers(model, torch.device("cpu"), texts, share)
        print(f"{model}: {seconds:.0f} s with {setting}")
        total += seconds
    return total


def main(
    file: EdgeFile,
    baseline: Annotated[Path | None, typer.Option(help="The Python of another install.")] = None,
    peer_share: Annotated[float, typer.Option(help="The share of texts to time the peer on.")] = 1,
) -> None:
    """Time the default scorer on an English edge file."""
    seconds = {"lm4kg": time_score_command(Path(sys.executable), file)}
    if baseline:
        seconds["baseline"] = time_score_command(baseline, file)
    seconds["sentence-transformers, tuned"] = time_peer(file, peer_share)
    edge_count = sum(1 for _ in read_edges(file))
    print_table(
        [
            {"system": name, "edges/s": edge_count / spent, "speedup": spent / seconds["lm4kg"]}
            for name, spent in seconds.items()
        ]
    )


if __name__ == "__main__":
    typer.run(main)
