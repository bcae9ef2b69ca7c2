"""The command that writes a synthetic stand-in for ConceptNet's dump, for timing."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from isal import isal_zlib

from benchmarks.stand_in import shape
from benchmarks.stand_in.graph import SyntheticGraph
from benchmarks.stand_in.lines import generate_dump_lines
from benchmarks.stand_in.real import RowPatterns, read_subset
from lm4kg.core.files import create_atomically

_GZIP_WBITS = 31  # zlib's code for a gzip member; a file may be a series of them


def main(
    directory: Annotated[Path, typer.Argument(help="The directory of real ConceptNet files.")],
    output: Annotated[Path, typer.Argument(help="The file to write, ending in .csv.gz.")],
    rows: Annotated[int | None, typer.Option(min=1000, help="By default, the real size.")] = None,
    english: Annotated[bool, typer.Option(help="Only edges between English terms.")] = False,
    seed: int = 0,
) -> None:
    """Write a stand-in for ConceptNet's dump: the real size and shape, but mostly invented facts.

    It serves for timing, never for judging quality. Every row says `"standIn": true`.
    """
    if output.suffix != ".gz":
        raise typer.BadParameter(f"output must end in .csv.gz, got {output}")
    full_row_count = shape.ENGLISH_EDGES if english else shape.ROWS
    patterns = RowPatterns(directory)
    graph = SyntheticGraph(
        read_subset(directory), patterns, (rows or full_row_count) / full_row_count, english, seed
    )
    row_count = 0
    with create_atomically(output) as temporary_path, temporary_path.open("wb") as file:
        for lines in generate_dump_lines(graph, patterns, include_links=not english):
            _, offsets, text = lines.buffers()
            size = np.frombuffer(offsets, np.int32)[len(lines)]
            file.write(isal_zlib.compress(text[:size], 1, wbits=_GZIP_WBITS))
            row_count += len(lines)
    print(f"{output} is a stand-in, not ConceptNet: {row_count:,} rows, {len(graph.uris):,} terms")


if __name__ == "__main__":
    typer.run(main)
