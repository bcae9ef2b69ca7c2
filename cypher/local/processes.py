"""A Java process that outlives its command, and ends cleanly when asked, on every system."""

import subprocess
import sys
from pathlib import Path

import psutil

from lm4kg.core.errors import DatabaseError

# Windows has no SIGTERM: `terminate()` kills. Java's shutdown hooks run on Ctrl-C, which only a
# process on the same console can send. A helper joins that console, so that we can keep ours.
_SEND_CTRL_C = """
import ctypes, sys
kernel = ctypes.WinDLL("kernel32", use_last_error=True)
kernel.FreeConsole()
if not (
    kernel.AttachConsole(int(sys.argv[1]))
    and kernel.SetConsoleCtrlHandler(None, True)  # the helper itself ignores it
    and kernel.GenerateConsoleCtrlEvent(0, 0)
):
    sys.exit(ctypes.get_last_error())
"""


def start_detached(command: list[str], log: Path) -> psutil.Process:
    """Start `command` in its own session, where Ctrl-C does not reach it, writing to `log`."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW
    with log.open("wb") as output:
        return psutil.Popen(
            command,
            cwd=log.parent,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            creationflags=flags,
        )


def request_exit(process: psutil.Process) -> None:
    """Ask `process` to run its shutdown hooks and exit."""
    if sys.platform == "win32":
        helper = [sys.executable, "-I", "-c", _SEND_CTRL_C, str(process.pid)]
        code = subprocess.call(helper, creationflags=subprocess.CREATE_NO_WINDOW)
        if code and process.is_running():
            raise DatabaseError(f"cannot stop Neo4j (process {process.pid}): Windows error {code}")
    else:
        process.terminate()
