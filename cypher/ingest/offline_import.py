"""A large load into the local server, through Neo4j's offline importer.

The importer only creates new stores, so it is used for a graph that is empty or holds only the
sample. The store is built in a staging directory while the server keeps running, and then replaces
the server's store.
"""

import logging
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from lm4kg.core.edges import Edges
from lm4kg.core.errors import DatabaseError
from lm4kg.cypher.connect import open_database
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.state import EdgeCounts
from lm4kg.cypher.ingest.exports import read_all_edges
from lm4kg.cypher.ingest.insert import Inserter
from lm4kg.cypher.local.java import run_admin
from lm4kg.cypher.scores import blobs, scorers

# Starting the importer costs about as much as inserting this many edges by Cypher.
MIN_EDGES_TO_IMPORT = 40_000
# The same, including the restarts that it takes to replace an existing store.
MIN_EDGES_TO_REPLACE = 400_000
# From this size on, indexing takes so long that it is done before clients can see the graph.
_MIN_EDGES_TO_INDEX_IN_STAGING = 2_000_000

type _Prepare = Callable[[Database], object] | None

log = logging.getLogger(__name__)


def get_import_threshold(database: Database) -> int | None:
    """Return the edge count above which a load into `database` uses the importer; None if never."""
    if database.local and not database.local.has_data:
        return MIN_EDGES_TO_IMPORT
    return MIN_EDGES_TO_REPLACE if database.local and _is_replaceable(database) else None


def _is_replaceable(database: Database) -> bool:
    """Return whether `database` holds no node, edge, index or account of the user's."""
    state, query = database.read_state(), load_query("ingest/find_user_data")
    parameters = state.get_parameters() | {"results": state.scoring.result_properties}
    indexes = "SHOW INDEXES YIELD name, type WHERE type <> 'LOOKUP' AND NOT name =~ 'lm4kg_.*'"
    has_user_data = state.attachment or database.read(query, **parameters) or database.run(indexes)
    return not has_user_data and len(database.run("SHOW USERS")) == 1


def import_offline(database: Database, batches: Iterable[Edges], prepare: _Prepare) -> int | None:
    """Import all of `batches` or, if interrupted, none, and return the number of edges.

    Returns None, with `batches` unread, if `database` cannot be replaced. `prepare` may change the
    existing graph; that takes effect together with the load.
    """
    from lm4kg.cypher.ingest import import_files  # pyarrow would slow every command's start

    if not (server := database.local):
        return None
    with server.open_staging() as create_server:
        if get_import_threshold(database) is None:  # another load finished while this one waited
            return None
        staged = create_server()
        with ThreadPoolExecutor(1) as pool:  # it starts Java, and reading leaves a core idle
            password = pool.submit(staged.set_initial_password)
            count = import_files.write_import_files(staged.directory, batches)
        password.result()
        log.info("Building the database")
        run_admin(staged.directory, "database", "import", "full", "neo4j", *import_files.ARGUMENTS)
        for file in staged.directory.glob("*.tsv*"):
            file.unlink()
        with server.hold_lock():
            if not server.has_data and count < _MIN_EDGES_TO_INDEX_IN_STAGING:
                server.replace_data(staged)
                initialize_imported_graph(database)
                return count
        with closing(open_database(staged)) as new:
            log.info("Building the indexes")
            initialize_imported_graph(new)
            with server.keep_stopped():
                if server.has_data:  # read a copy, so that no client's last write is missed
                    copy = create_server()
                    shutil.copytree(server.directory / "data", copy.directory / "data")
                    with closing(open_database(copy)) as old:
                        _copy_sample(old, new, prepare)
                staged.stop()
                server.replace_data(staged)
        database.close()  # its connections were to the old server
        server.start()
    return count


def _copy_sample(old: Database, new: Database, prepare: _Prepare) -> None:
    """Copy the scorers, blobs and sample edges from `old` to `new`, after `prepare(old)`."""
    if not _is_replaceable(old):
        raise DatabaseError("another client wrote to the graph during the load; run it again")
    if prepare:
        prepare(old)
    state, digests = old.read_state(), blobs.read_digests(old.read)
    blobs.replace_blobs(new, {n: blobs.read_blob(old.read, n, d) for n, d in digests.items()}, {})
    for method, settings in scorers.read_settings(old, state).items():
        new.write(scorers.save_settings, state.scoring.scorers[method], settings)
    new.update_state(lambda s: replace(s, scoring=state.scoring, weighting=state.weighting))
    with closing(Inserter(new, sample=True)) as inserter:
        _mark_scanned(new)
        if edges := list(read_all_edges(old)):
            inserter.insert_edges(Edges.from_rows(edges))
    _mark_scanned(new)


def initialize_imported_graph(database: Database) -> None:
    """Record that every edge of `database`, which the importer just created, is pending."""
    state = database.read_state()
    names = dict.fromkeys([*state.to_properties(), *state.reserved_properties], 0)
    query = load_query("ingest/create_tokens")
    database.write_and_roll_back(lambda tx: tx.fetch_all(query, state=names))
    database.update_state(lambda s: s.replace_sync(counts=EdgeCounts(), next_id=0, open_blocks=()))
    _mark_scanned(database)


def _mark_scanned(database: Database) -> None:
    """Skip the next full scan: the commits that look external only created property names."""
    commits = database.count_external_commits()
    database.update_state(lambda s: s.replace_sync(canonicalized_at=commits, scanned_at=commits))
