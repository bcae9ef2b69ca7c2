"""A connection to Neo4j: reads, retried writes, and the indexes that lm4kg needs."""

import base64
import copy
import logging
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from typing import Any, Self
from urllib.parse import urlsplit

import neo4j
from neo4j.exceptions import ConfigurationError, DriverError, IncompleteCommit, Neo4jError

from lm4kg.core.errors import DatabaseError, InputError
from lm4kg.cypher.connection.contention import WriterMonitor, split_items
from lm4kg.cypher.connection.errors import translate_driver_errors
from lm4kg.cypher.connection.query_loader import ServerVersion, parse_server_version, render_query
from lm4kg.cypher.connection.schema_mapping import PREFIX, Attachment, quote_name
from lm4kg.cypher.connection.state import GraphState
from lm4kg.cypher.connection.transactions import Read, Row, Transaction, collect_rows
from lm4kg.cypher.local.server import Address, LocalServer

LONG_TIMEOUT = 600
"""The timeout in seconds for a write that may read the whole graph."""

_WRITE_TIMEOUT, _WRITE_ATTEMPTS = 15, 9
# EntityNotFound means that another client deleted an edge while lm4kg wrote to it.
_RETRYABLE_CODES = re.compile("TimedOut|LockClientStopped|Terminated|EntityNotFound|Deadlock")
# PackStream: a list of one database's UUID and transaction number, then an empty list.
_BOOKMARK = re.compile(rb"\x91\xcc\x10.{16}(?:([\x00-\x7f])|[\xc9-\xcb](.{2,8}))\x90", re.DOTALL)
_READ_STATE = "OPTIONAL MATCH (state:Lm4kgState {key: 'graph'}) RETURN properties(state) AS state"
_COUNT_TOKENS = """CALL db.propertyKeys() YIELD propertyKey WITH count(*) AS keys
    RETURN keys + COUNT { CALL db.relationshipTypes() YIELD relationshipType RETURN 1 } AS count"""

logging.getLogger("neo4j").addHandler(logging.NullHandler())  # or the driver prints each retry


@dataclass(frozen=True)
class ExternalDriver:
    """A driver that belongs to the caller, who closes it."""

    driver: neo4j.Driver
    database: str | None = None


class _RollBackError(Exception):
    pass


class Database:
    """A graph in Neo4j. It connects on first use, and starts the local server if necessary."""

    def __init__(
        self,
        location: Address | LocalServer | ExternalDriver,
        migrate: Callable[["Database", GraphState], None],
        read_timeout: float | None,
        wait_for_server: bool,
    ) -> None:
        """Call `migrate` on connecting. See `open_database` for the other parameters."""
        self.local = location if isinstance(location, LocalServer) else None
        self._external = location if isinstance(location, ExternalDriver) else None
        self._location, self._migrate, self._read_timeout = location, migrate, read_timeout
        self._wait_for_server = wait_for_server or bool(self.local)
        self._server_version: ServerVersion = ()
        self._attachment: Attachment | None = None
        self._has_schema = False
        self._open_lock = threading.RLock()
        self._driver: neo4j.Driver | None = None
        self._monitor: WriterMonitor | None = None  # only a fork has one
        self._is_detaching = False

    @cached_property
    def address(self) -> Address:
        """The address at which another process can reach this database."""
        if isinstance(location := self._location, ExternalDriver):
            raise InputError(
                "other processes cannot share your driver; connect with uri and password, "
                "or use one worker"
            )
        return location.start() if isinstance(location, LocalServer) else location

    @property
    def has_address(self) -> bool:
        """Whether other processes can connect to this database."""
        return not self._external

    @property
    def attachment(self) -> Attachment | None:
        """The attachment that queries are rendered for, as of the last `read_state`."""
        self._open_driver()
        return self._attachment

    @attachment.setter
    def attachment(self, attachment: Attachment | None) -> None:
        if attachment != self._attachment:
            self._attachment, self._has_schema = attachment, False

    @cached_property
    def has_dense_ids(self) -> bool:
        """Whether the store has a record format. False if the server does not report its format."""
        with suppress(DatabaseError):
            [info] = self.run("CALL db.info() YIELD name")
            rows = self.run("SHOW DATABASES YIELD name, store WHERE name = $name", **info)
            return {str(row["store"]).partition("-")[0] for row in rows} == {"record"}
        return False

    def close(self) -> None:
        """Close the driver, unless it is the caller's. The next query connects again."""
        driver, self._driver = self._driver, None
        if driver and not self._external:
            driver.close()

    def fork(self, *, detaching: bool = False) -> Self:
        """Return a `Database` on the same driver for one long command. It needs no closing.

        A fork notices other clients' commits, for `write_in_batches`. It also keeps its attachment,
        and fails once the graph is detached. Only one that is `detaching` may write during that.
        """
        # In this order, a concurrent commit of lm4kg's cannot later look like an external one.
        token_count, own_writes = _count_tokens(self.read), self.read_state().sync.own_writes
        last = self.get_last_transaction_id()
        fork = copy.copy(self)
        fork._monitor = self._monitor or WriterMonitor(last and last - own_writes, token_count)
        fork._is_detaching = detaching
        return fork

    def render_query(self, template: str) -> str:
        """Return the Cypher of `template` for this graph and server."""
        return render_query(template, self.attachment, self._server_version)

    def read(self, template: str, /, **parameters: Any) -> list[Row]:
        """Run the read-only `template` with `parameters`, and return its rows."""
        query = self.render_query(template)
        with self._open_session(default_access_mode=neo4j.READ_ACCESS) as session:
            try:  # this takes one round trip, and a managed transaction takes three
                timed_query = neo4j.Query(query, timeout=self._read_timeout)
                return collect_rows(session.run(timed_query, parameters))
            except (DriverError, Neo4jError) as error:
                if self._read_timeout or not error.is_retryable():
                    raise
            return session.execute_read(lambda tx: collect_rows(tx.run(query, parameters)))

    def stream_column(self, template: str, size: int) -> Iterator[list[Any]]:
        """Yield the first column of the result of `template`, in lists of `size` values."""
        with self._open_session(default_access_mode=neo4j.READ_ACCESS, fetch_size=size) as session:
            values = (record[0] for record in session.run(self.render_query(template)))
            yield from map(list, batched(values, size))

    def run(self, query: str, /, **parameters: Any) -> list[Row]:
        """Run `query`, unrendered, with `parameters`. Nodes and edges become dictionaries."""
        with self._open_session() as session:
            return [_to_builtin(dict(record)) for record in session.run(query, parameters)]

    def read_state(self) -> GraphState:
        """Return the graph's current state, and render later queries for its attachment."""
        state = self._fetch_state()
        if self._monitor:
            self._require_attachment(state)
        self.attachment = state.attachment
        return state

    def update_state(self, update: Callable[[GraphState], GraphState]) -> None:
        """Replace the stored state by the result of `update`, under the writer lock."""
        self.write(lambda tx: tx.save_state(update(tx.state)))

    def write[T, *Arguments](
        self,
        work: Callable[[Transaction, *Arguments], T],
        *arguments: *Arguments,
        timeout: float = _WRITE_TIMEOUT,
        idempotent: bool = False,
    ) -> T:
        """Return `work(transaction, *arguments)`, run under the writer lock.

        The server ends the transaction after `timeout` seconds, so that a paused process cannot
        keep the lock; it is then retried with twice the timeout. If the connection is lost during
        the commit, its outcome is unknown, and only `idempotent` work is retried.
        """

        def run_work(driver_transaction: neo4j.ManagedTransaction) -> T:
            tx = Transaction(driver_transaction, self._server_version)
            self._require_attachment(tx.state)
            with self._sample_commits(tx):
                return work(tx, *arguments)

        self.ensure_schema()
        with self._open_session() as session:
            for attempt in range(_WRITE_ATTEMPTS):
                try:
                    set_timeout = neo4j.unit_of_work(timeout=timeout * 2**attempt)
                    return session.execute_write(set_timeout(run_work))
                except IncompleteCommit:
                    if not idempotent:
                        raise
                    code = "IncompleteCommit"
                except Neo4jError as error:
                    if not _RETRYABLE_CODES.search(code := error.code or ""):
                        raise
        raise DatabaseError(f"write failed after {attempt + 1} attempts; last Neo4j error: {code}")

    def write_in_batches[T, Item](
        self,
        work: Callable[[Transaction, Sequence[Item]], T],
        items: Sequence[Item],
        *,
        finish: Callable[[Transaction], object] | None = None,
        timeout: float = _WRITE_TIMEOUT,
        idempotent: bool = False,
    ) -> list[T]:
        """Return the result of `work` for each batch of `items`, which stand for edges or nodes.

        All are one batch and one `write`, with `timeout` and `idempotent`, unless this is a fork
        and another client is writing: see `contention.py`. `finish` runs in the last transaction.
        """
        monitor = self._monitor if len(items) > 1 else None

        def write_batch(tx: Transaction, batch: Sequence[Item], is_last: bool) -> T:
            result = work(tx, batch)
            if is_last and finish:
                finish(tx)
            return result

        def write_all_if_alone(tx: Transaction) -> list[T]:
            return [] if monitor and monitor.is_active else [write_batch(tx, items, True)]

        if monitor:
            monitor.wait_before_write(len(items))
        if results := self.write(write_all_if_alone, timeout=timeout, idempotent=idempotent):
            return results
        batches = split_items(items)
        return [
            self.write(write_batch, batch, number == len(batches), idempotent=idempotent)
            for number, batch in enumerate(batches, 1)
        ]

    def write_and_roll_back[T](self, work: Callable[[Transaction], T]) -> T:
        """Return the result of `work` as `write` does, but roll its transaction back."""
        results: list[T] = []

        def run_and_raise(tx: Transaction) -> None:
            results.append(work(tx))
            raise _RollBackError

        with suppress(_RollBackError):
            self.write(run_and_raise)
        return results[-1]

    def ensure_schema(self) -> None:
        """Create the missing indexes and constraints, and wait until they are online."""
        if self._has_schema:
            return
        names = {row["name"] for row in self.read("SHOW INDEXES YIELD name")}
        schema = re.split(r"^(?=CREATE )", self.render_query("<schema>"), flags=re.MULTILINE)[1:]
        if statements := [s for s in schema if s.partition(" IF ")[0].split()[-1] not in names]:
            self._require_attachment(self._fetch_state())
            with self._open_session() as session:
                session.execute_write(lambda tx: [tx.run(s).consume() for s in statements])
            self.run("CALL db.awaitIndexes(86400)")
            if self._monitor:
                self._monitor.ignore_commits(
                    self.count_external_commits(), _count_tokens(self.read)
                )
        self._has_schema = True

    def drop_schema(self) -> None:
        """Drop every index and constraint that lm4kg created."""
        for kind, listing in ("CONSTRAINT", "CONSTRAINTS"), ("INDEX", "INDEXES"):
            for row in self.run(f"SHOW {listing} YIELD name WHERE name STARTS WITH '{PREFIX}'"):
                self.run(f"DROP {kind} {quote_name(row['name'])} IF EXISTS")
        self._has_schema = False

    def count_external_commits(self) -> int | None:
        """Return how many transactions other clients have committed; fewer if lm4kg commits now.

        Neo4j indexes no missing or changed property, so finding their changes takes a full scan.
        Record this number before the scan, and `has_changed_since` tells when to scan again.
        """
        last = self.get_last_transaction_id()
        return None if last is None else last - self.read_state().sync.own_writes

    def has_changed_since(self, state: GraphState, commits: int | None) -> bool:
        """Return whether there are more external commits than `commits`; true if unsure.

        `state` must have been read before this call.
        """
        return commits is None or self.get_last_transaction_id() != state.sync.own_writes + commits

    def get_last_transaction_id(self) -> int | None:
        """Return the number of the last committed transaction, or None if it cannot be parsed.

        Community Edition reports it only in bookmarks.
        """
        with self._open_session(bookmark_manager=None) as session:
            session.execute_read(lambda tx: tx.run("RETURN 1").consume())
            bookmark = "".join(session.last_bookmarks().raw_values)
        with suppress(ValueError):
            if match := _BOOKMARK.fullmatch(base64.b64decode(bookmark.removeprefix("FB:"))):
                return int.from_bytes(match[1] or match[2])
        return None

    def _fetch_state(self) -> GraphState:
        return GraphState.from_properties(self.read(_READ_STATE)[0]["state"] or {})

    def _require_attachment(self, state: GraphState) -> None:
        """Raise DatabaseError if `state` is being detached, or has lost this fork's attachment."""
        if state.format.detaching and not self._is_detaching:
            raise DatabaseError(
                "lm4kg is being detached from this graph; if that was interrupted, "
                "run `lm4kg detach` again"
            )
        if self._monitor and self._attachment not in (None, state.attachment):
            raise DatabaseError("lm4kg was detached from this graph while this command ran")

    @contextmanager
    def _sample_commits(self, tx: Transaction) -> Iterator[None]:
        """Sample the external commits under the writer lock of `tx`, where their count is exact."""
        if not (monitor := self._monitor) or not monitor.needs_sample:
            yield
            return
        own_writes = tx.state.sync.own_writes - 1  # `tx` has not committed

        def count_commits() -> int | None:
            last = self.get_last_transaction_id()
            return last and last - own_writes

        monitor.add_sample(count_commits(), _count_tokens(tx.fetch_all))
        yield
        if (token_count := _count_tokens(tx.fetch_all)) != monitor.token_count:
            monitor.ignore_commits(count_commits(), token_count)

    def _open_driver(self) -> neo4j.Driver:
        """Return the driver once the graph is migrated. Other threads wait for the migration."""

        def read_state(runner: neo4j.Session | neo4j.ManagedTransaction) -> GraphState:
            [stored] = (result := runner.run(_READ_STATE)).value()
            self._server_version = parse_server_version(result.consume().server.agent)
            return GraphState.from_properties(stored or {})

        with self._open_lock:
            if not self._driver:
                try:
                    with translate_driver_errors(self._printable_address, self.local):
                        self._driver = self._external.driver if self._external else self._connect()
                    with self._open_session() as session:
                        retry = self._wait_for_server  # only a managed transaction is retried
                        state = session.execute_read(read_state) if retry else read_state(session)
                    self.attachment = state.attachment
                    self._migrate(self, state)
                except BaseException:
                    self.close()
                    raise
            return self._driver

    def _connect(self) -> neo4j.Driver:
        address = self.address
        # The messages of these errors would repeat a password in the URI.
        with suppress(ConfigurationError, ValueError):
            parts = urlsplit(address.uri)
            (parts.hostname or "").encode("idna")  # the driver would raise this error much later
            if parts.port != 0 and parts.scheme.startswith(("bolt", "neo4j")):
                return neo4j.GraphDatabase.driver(
                    address.uri,
                    auth=(address.username, address.password) if address.password else None,
                    telemetry_disabled=True,
                    connection_timeout=10,
                    max_transaction_retry_time=90,  # long enough for a server restart
                )
        raise DatabaseError(
            f"cannot use Neo4j at {self._printable_address}; an address looks like "
            "bolt://HOST:7687 or neo4j+s://HOST, with the password in NEO4J_PASSWORD"
        )

    @contextmanager
    def _open_session(self, **options: Any) -> Iterator[neo4j.Session]:
        driver = self._open_driver()
        defaults: Row = {
            "database": (self._external or self.address).database,
            "notifications_min_severity": "OFF",
            "initial_retry_delay": 0.05,  # the default of 1 s is too long after each deadlock
            # Bookmarks make every read see lm4kg's earlier writes, on a cluster too.
            "bookmark_manager": driver.execute_query_bookmark_manager,
        }
        translating_errors = translate_driver_errors(self._printable_address, self.local)
        with translating_errors, driver.session(**(defaults | options)) as session:
            yield session

    @property
    def _printable_address(self) -> str:
        """The address without the password that a URI may contain."""
        return "your driver's address" if self._external else self.address.uri.rpartition("@")[2]


def _count_tokens(read: Read) -> int:
    return int(read(_COUNT_TOKENS)[0]["count"])


def _to_builtin(value: Any) -> Any:
    """Return `value` with its nodes, relationships and paths as dictionaries and lists."""
    match value:
        case neo4j.graph.Relationship():
            return {"relation": value.type} | _to_builtin(dict(value))
        case neo4j.graph.Path():
            steps = zip(value.relationships, value.nodes[1:], strict=True)
            return _to_builtin([value.start_node, *(part for step in steps for part in step)])
        case neo4j.graph.Node() | dict():
            return {name: _to_builtin(item) for name, item in value.items()}
        case list():
            return [_to_builtin(item) for item in value]
    return value
