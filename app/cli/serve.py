"""The command that serves lookups over HTTP."""

from contextlib import suppress
from typing import Annotated

import typer
from typer import Option

import lm4kg
from lm4kg.cli.options import Offensive, split_values
from lm4kg.cypher.connect import open_database

app = typer.Typer()

_READ_TIMEOUT_SECONDS = 20


@app.command("serve")
def serve_graph(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8084,
    host: Annotated[str, Option(help="Anyone who reaches it can read the graph.")] = "127.0.0.1",
    cors: Annotated[
        list[str] | None,
        Option(help="Let pages from this origin, such as http://localhost:3000, read the graph."),
    ] = None,
    offensive: Offensive = False,
) -> None:
    """Serve lookups, ConceptNet's API and the explorer, read-only."""
    from lm4kg.web.server import run_server

    database = open_database(read_timeout=_READ_TIMEOUT_SECONDS)
    with lm4kg.Graph(database) as graph, suppress(KeyboardInterrupt):
        run_server(graph, host, port, split_values(cors), offensive)
