"""Constructing a `Database` that migrates its graph when it first connects."""

import os

from lm4kg.cypher.connection.database import Database, ExternalDriver
from lm4kg.cypher.local.server import Address, LocalServer
from lm4kg.cypher.migrations import migrate_graph


def open_database(
    location: Address | LocalServer | ExternalDriver | None = None,
    *,
    read_timeout: float | None = None,
    wait_for_server: bool = False,
) -> Database:
    """Return the database at `location`; by default at `NEO4J_URI`, or else the local one.

    A read that exceeds `read_timeout` seconds fails and is not retried. With `wait_for_server`,
    the first connection is retried, as the server may be restarting.
    """
    if not location and (uri := os.environ.get("NEO4J_URI")):
        username, password, name = (
            os.environ.get(f"NEO4J_{key}") or None for key in ("USERNAME", "PASSWORD", "DATABASE")
        )
        location = Address(uri, username or "neo4j", password, name)
    return Database(location or LocalServer(), migrate_graph, read_timeout, wait_for_server)
