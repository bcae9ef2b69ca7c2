"""The local Neo4j: started on demand, on loopback, with a generated password."""

import json
import logging
import os
import secrets
import shutil
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import psutil
from filelock import FileLock, Timeout
from platformdirs import user_data_path

from lm4kg.core.errors import DatabaseError
from lm4kg.cypher.local.java import build_java_command, get_memory_share, run_admin
from lm4kg.cypher.local.processes import request_exit, start_detached

_MAIN_CLASS = "org.neo4j.server.Neo4jCommunity"
_LOOPBACK = "127.0.0.1"
_TIMEOUT_SECONDS = 300

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Address:
    """The URI and credentials of a database."""

    uri: str
    username: str = "neo4j"
    password: str | None = field(default=None, repr=False)
    database: str | None = None


class LocalServer:
    """The Neo4j server whose files are in one home directory."""

    def __init__(self, home: str | Path | None = None, *, is_staged: bool = False) -> None:
        """Use `home`, by default `LM4KG_HOME`. A server that `is_staged` ignores `LM4KG_PORT`."""
        home = home or os.environ.get("LM4KG_HOME") or user_data_path("lm4kg")
        self.directory = Path(home).expanduser().resolve() / "neo4j"
        self.password_file = self.directory / "password"
        self._is_staged = is_staged
        self._data = self.directory / "data"
        self._next_data = self.directory / "next-data"
        self._staging = self.directory / "staging"
        self._record = self.directory / "server.json"
        self._lock = FileLock(self.directory / "lock")
        self._home_argument = f"--home-dir={self.directory}"

    @property
    def has_data(self) -> bool:
        """Whether the server has ever created or received a store."""
        return self._next_data.exists() or self._data.exists()

    @contextmanager
    def hold_lock(self) -> Iterator[None]:
        """Keep other commands from starting or stopping this server."""
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._lock:
            yield

    @contextmanager
    def keep_stopped(self) -> Iterator[None]:
        """Stop the server for the duration of the block, and then restart it if it was running."""
        with self.hold_lock():
            was_running = self.find_process() is not None
            try:
                self.stop()
                self._finish_replacing_data()
                yield
            finally:
                if was_running:
                    self.start()

    @contextmanager
    def open_staging(self) -> Iterator[Callable[[], "LocalServer"]]:
        """Yield a factory of temporary servers with this one's password, under a lock."""

        def create_server() -> LocalServer:
            # A new name each time, because the importer of a killed load may still be running.
            self._staging.mkdir(exist_ok=True)
            staged = LocalServer(tempfile.mkdtemp(dir=self._staging), is_staged=True)
            staged._configure()
            shutil.copy(self.password_file, staged.password_file)
            return staged

        with self.hold_lock():
            self._ensure_password()
        with self._get_staging_lock():
            self._clear_staging()
            try:
                yield create_server
            finally:
                self._clear_staging()

    def replace_data(self, staged: "LocalServer") -> None:
        """Replace the store by that of `staged`. Both servers must be stopped.

        One rename commits the change; after a crash, the next start completes it.
        """
        staged._data.rename(self._next_data)
        self._finish_replacing_data()

    def _finish_replacing_data(self) -> None:
        if self._next_data.exists():
            if self._data.exists():
                shutil.rmtree(self._data)
            self._next_data.rename(self._data)

    def _get_staging_lock(self, timeout: float = -1) -> FileLock:
        return FileLock(self.directory / "staging.lock", timeout=timeout)

    def _clear_staging(self) -> None:
        for home in self._staging.glob("*"):
            if process := LocalServer(home).find_process():
                with suppress(psutil.NoSuchProcess):
                    process.kill()  # its data is discarded
                _wait_for_exit(process)
        shutil.rmtree(self._staging, ignore_errors=True)

    def _clear_abandoned_staging(self) -> None:
        """Delete the files, and stop the server, that a killed command left behind."""
        if self._staging.exists():
            with suppress(Timeout), self._get_staging_lock(timeout=0):
                self._clear_staging()

    def start(self) -> Address:
        """Start the server unless it is running, and wait until it answers."""
        self._clear_abandoned_staging()
        with self.hold_lock():
            process = self.find_process() or self._launch()
            port = self._read_record()["port"]
            deadline = time.monotonic() + _TIMEOUT_SECONDS
            while not _is_listening(port):
                if not _is_alive(process) or time.monotonic() > deadline:
                    raise DatabaseError(f"Neo4j did not start: {self._read_last_error()}")
                time.sleep(0.1)
            password = self.password_file.read_text()
            return Address(f"bolt://{_LOOPBACK}:{port}", "neo4j", password, "neo4j")

    def stop(self) -> bool:
        """Stop the server cleanly, and return whether it was running."""
        self._clear_abandoned_staging()
        if not self._record.exists():
            return False
        with self.hold_lock():
            if not (process := self.find_process()):
                return False
            request_exit(process)
            _wait_for_exit(process)
            return True

    def find_process(self) -> psutil.Process | None:
        """Return the server's process, or None if it is not running."""
        # Process ids are reused, so check that the process was given this directory.
        with suppress(KeyError, psutil.Error):
            process = psutil.Process(self._read_record()["pid"])
            if self._home_argument in process.cmdline():
                return process
        return None

    def _read_record(self) -> dict[str, int]:
        return json.loads(self._record.read_text()) if self._record.exists() else {}

    def _launch(self) -> psutil.Process:
        command = build_java_command(_MAIN_CLASS, heap=get_memory_share(5, 4))
        if not self._is_staged:
            log.info("Starting Neo4j in %s", self.directory)
        port = self._choose_port()
        self._finish_replacing_data()
        configuration = self._configure(port)
        if not (self._data / "dbms" / "auth.ini").exists():
            self.set_initial_password()
        arguments = [self._home_argument, f"--config-dir={configuration}", "--console-mode"]
        process = start_detached([*command, *arguments], self.directory / "console.log")
        temporary = self._record.with_suffix(".new")
        temporary.write_text(json.dumps({"pid": process.pid, "port": port}))
        temporary.replace(self._record)
        return process

    def _configure(self, port: int = 0) -> Path:
        directory = self.directory / "conf"
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "neo4j.conf").write_text(
            files("lm4kg.cypher.local").joinpath("local.conf").read_text()
            + f"server.bolt.listen_address={_LOOPBACK}:{port}\n"
            + f"server.memory.pagecache.size={get_memory_share(4, 16)}\n"
        )
        return directory

    def set_initial_password(self) -> None:
        """Set a generated password. This must precede the first start."""
        self._ensure_password()
        # An @file keeps the password out of the process list.
        run_admin(self.directory, "dbms", "set-initial-password", f"@{self.password_file.name}")

    def _ensure_password(self) -> None:
        if not self.password_file.exists():
            temporary = self.password_file.with_suffix(".new")
            temporary.touch(mode=0o600)
            temporary.write_text(secrets.token_hex(24))
            temporary.replace(self.password_file)

    def _choose_port(self) -> int:
        """Return `LM4KG_PORT`, or else the last port, so that waiting clients can reconnect."""
        requested = None if self._is_staged else os.environ.get("LM4KG_PORT")
        last = self._read_record().get("port", 0)
        deadline = time.monotonic() + 3  # a killed server holds its port for a moment
        while last and _is_listening(last) and time.monotonic() < deadline:
            time.sleep(0.1)
        try:
            return _probe_port(int(requested or last))
        except (OSError, ValueError, OverflowError) as error:
            if requested:
                raise DatabaseError(
                    f"port {requested} is taken or not valid; change or unset LM4KG_PORT"
                ) from error
            return _probe_port(0)

    def _read_last_error(self) -> str:
        console = self.directory / "console.log"
        lines = console.read_text(errors="replace").splitlines()
        causes = [line for line in lines if "Caused by" in line or "ERROR" in line] or lines
        return f"{causes[-1] if causes else 'no error was logged'} (see {console})"


def _probe_port(port: int) -> int:
    with socket.create_server((_LOOPBACK, port)) as listener:
        return int(listener.getsockname()[1])


def _is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((_LOOPBACK, port)) == 0


def _wait_for_exit(process: psutil.Process) -> None:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while _is_alive(process):
        if time.monotonic() > deadline:
            raise DatabaseError(f"Neo4j (process {process.pid}) is still shutting down")
        time.sleep(0.1)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
