"""The entry point of the `lm4kg` command."""

import atexit
import gc
import os
import sys
from importlib import import_module

_OPTIONAL_DRIVER_MODULES = ("pandas", "pyarrow")


def _exit_without_finalizing() -> None:
    """Exit without interpreter finalization, which takes a second once torch is loaded."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    os._exit(0)


def main() -> None:
    """Run the command line, with a fast import of the Neo4j driver and a fast exit."""
    gc.set_threshold(100_000)  # Imports allocate many objects and create no garbage.
    atexit.register(_exit_without_finalizing)  # Registered first, so it runs last.
    try:
        # Hide these from the driver, whose optional imports take longer than the rest of a lookup.
        sys.modules.update(dict.fromkeys(_OPTIONAL_DRIVER_MODULES))  # type: ignore[arg-type]
        import_module("neo4j")
        for name in _OPTIONAL_DRIVER_MODULES:
            del sys.modules[name]
        import_module("lm4kg.cli").main()
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            atexit.unregister(_exit_without_finalizing)
        raise


if __name__ == "__main__":
    main()
