"""The `lm4kg` command-line interface."""

import io
import logging
import os
import re
import sys
from pathlib import Path

import typer

from lm4kg.cli import (
    attach,
    data,
    database,
    evaluate,
    evaluate_search,
    evaluate_vectors,
    lookup,
    paths,
    review,
    score,
    search,
    serve,
    train,
    vectors,
    vocabulary,
)
from lm4kg.core.errors import InputError, Lm4kgError

app = typer.Typer(
    help="Weigh the edges of a knowledge graph in Neo4j with a masked language model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # They print local variables, including passwords.
)
for module in (score, train, data, attach, lookup, review, paths, search, serve, vectors):
    app.add_typer(module.app)
evaluate.app.add_typer(evaluate_search.app)
evaluate.app.add_typer(evaluate_vectors.app)
app.add_typer(vocabulary.app, name="vocabulary")
app.add_typer(evaluate.app, name="eval")
app.add_typer(database.app, name="db")


def _check_encoding(arguments: list[str]) -> None:
    """Reject `arguments` with non-UTF-8 bytes, unless they are paths of existing files.

    Python decodes such bytes to lone surrogates.
    """
    for argument in arguments:
        if re.search("[\ud800-\udfff]", argument) and not Path(argument).exists():
            escaped = repr(os.fsencode(argument)[:80]).removeprefix("b")
            raise InputError(f"the argument {escaped} is not UTF-8; set your terminal to UTF-8")


def main() -> None:
    """Run the command in `sys.argv`, and report expected errors without a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("lm4kg")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        _check_encoding(sys.argv[1:])
        app(prog_name="lm4kg")
    except Lm4kgError as error:
        sys.exit(f"lm4kg: {error}")
    except BufferError as error:  # from the driver, as it closes a session that Ctrl-C cut short
        if not isinstance(error.__context__, KeyboardInterrupt):
            raise
        sys.exit(130)
    except OverflowError:
        sys.exit("lm4kg: a number is too large; give a smaller one")
    except OSError as error:
        prefix = f"{error.filename}: " if error.filename else ""
        cause = os.strerror(error.errno) if error.errno else error
        sys.exit(f"lm4kg: {prefix}{cause}; fix that and run again")
