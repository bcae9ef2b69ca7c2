"""Backing up and restoring the local server, as Neo4j's own dump."""

from contextlib import closing
from pathlib import Path

from lm4kg.core.errors import DatabaseError, InputError
from lm4kg.core.files import create_atomically, require_files, require_writable
from lm4kg.cypher.connect import open_database
from lm4kg.cypher.local.java import run_admin
from lm4kg.cypher.local.server import LocalServer
from lm4kg.cypher.sync.offensive_flags import update_offensive_flags


def _start_and_check_empty(server: LocalServer) -> bool:
    """Start `server`, and return whether its graph is empty."""
    with closing(open_database(server)) as database:
        return not database.read("MATCH (n) WHERE NOT n:Lm4kgState RETURN 1 LIMIT 1")


def back_up_server(server: LocalServer, file: Path, *, replace: bool) -> None:
    """Dump `server` to `file`, overwriting it if `replace`. The server is down meanwhile."""
    require_writable(file)
    if file.exists() and not replace:
        raise InputError(f"{file} exists; name another file, or add --replace")
    if not server.has_data:
        raise InputError(f"there is no graph in {server.directory.parent}; check LM4KG_HOME")
    with server.hold_lock():
        was_running = server.find_process() is not None
        server.start()  # only a store that was closed cleanly can be dumped
        server.stop()
        try:
            with create_atomically(file) as draft, draft.open("wb") as output:
                dump = "database", "dump", "neo4j", "--to-stdout"
                run_admin(server.directory, *dump, output=output)
        finally:
            if was_running:
                server.start()


def restore_server(server: LocalServer, file: Path, *, replace: bool) -> None:
    """Restore `server` from `file`, deleting an existing graph only if `replace`.

    The backup is opened in a staging directory first, so a damaged one changes nothing.
    """
    require_files(file)
    with server.open_staging() as create_server, server.hold_lock():
        was_running = server.find_process() is not None
        if server.has_data and not replace and not _start_and_check_empty(server):
            raise InputError(
                f"{server.directory.parent} holds a graph; add --replace to delete it, "
                "or restore into another LM4KG_HOME"
            )
        if not was_running:
            server.stop()
        with server.keep_stopped():
            _load_dump(file, staged := create_server())
            server.replace_data(staged)


def _load_dump(file: Path, server: LocalServer) -> None:
    try:
        with file.open("rb") as dump:
            run_admin(server.directory, "database", "load", "neo4j", "--from-stdin", input=dump)
    except DatabaseError as error:
        raise InputError(f"cannot unpack {file}; is it a whole backup? ({error})") from error
    with closing(open_database(server)) as database:  # this rejects a newer format
        if database.read_state().scoring.scorer_id:
            update_offensive_flags(database)
    server.stop()
