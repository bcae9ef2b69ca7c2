"""The `db` commands, which manage the local Neo4j server."""

import os
from pathlib import Path
from typing import Annotated

import typer

from lm4kg.cli.output import Json, print_record
from lm4kg.core.errors import InputError
from lm4kg.cypher.ingest import backup as backups
from lm4kg.cypher.local.server import LocalServer

app = typer.Typer(help="Start, stop, back up or restore the local Neo4j.", no_args_is_help=True)


def _get_local_server() -> LocalServer:
    if os.environ.get("NEO4J_URI"):
        raise InputError("NEO4J_URI names a server of your own; unset it to manage the local one")
    return LocalServer()


@app.command("start")
def start_server(as_json: Json = False) -> None:
    """Start the server, and print its address and credentials file."""
    server = _get_local_server()
    address = server.start()
    record = {"uri": address.uri, "username": address.username}
    print_record(record | {"password_file": str(server.password_file)}, as_json)


@app.command("stop")
def stop_server(as_json: Json = False) -> None:
    """Stop the server. The graph stays on disk."""
    print_record({"stopped": _get_local_server().stop()}, as_json)


@app.command("backup")
def back_up_database(
    file: Path,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite the file.")] = False,
    as_json: Json = False,
) -> None:
    """Write the whole database to a file. The server is stopped during the backup."""
    backups.back_up_server(_get_local_server(), file, replace=replace)
    print_record({"file": file, "bytes": file.stat().st_size}, as_json)


@app.command("restore")
def restore_database(
    file: Path,
    replace: Annotated[bool, typer.Option("--replace", help="Delete the current graph.")] = False,
    as_json: Json = False,
) -> None:
    """Restore the local database from a backup."""
    backups.restore_server(_get_local_server(), file, replace=replace)
    print_record({"restored": file}, as_json)
