"""Translating the errors of Neo4j and its driver into lm4kg's own, each with a remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

from neo4j.exceptions import AuthError, DriverError, Neo4jError, ServiceUnavailable, SessionExpired

from lm4kg.core.errors import DatabaseError, InputError
from lm4kg.cypher.local.server import LocalServer

_STORAGE_FAILURES = {
    f"Neo.DatabaseError.Transaction.Transaction{name}"
    for name in ("LogError", "CommitFailed", "StartFailed")
}


@contextmanager
def translate_driver_errors(address: str, local: LocalServer | None) -> Iterator[None]:
    """Translate errors from the server at `address`, which is `local` if lm4kg started it."""
    try:
        yield
    except AuthError as error:
        raise DatabaseError(
            f"Neo4j at {address} refused the password; check NEO4J_USERNAME and NEO4J_PASSWORD"
        ) from error
    except (ServiceUnavailable, SessionExpired) as error:
        remedy = " with `lm4kg db start`" if local else ", or check NEO4J_URI"
        raise DatabaseError(f"cannot reach Neo4j at {address}; start it{remedy}") from error
    except Neo4jError as error:
        if error.code not in _STORAGE_FAILURES:
            raise DatabaseError(f"Neo4j refused: {error.message}") from error
        if local:  # it accepts no more writes until it is restarted
            local.stop()
        raise DatabaseError(
            "Neo4j cannot write its files, most likely because the disk is full; free some "
            f"space{'' if local else ', restart Neo4j'} and run the command again"
        ) from error
    except DriverError as error:
        raise DatabaseError(f"cannot use Neo4j at {address}: {error}") from None
    # The driver raises these two for a value that it cannot serialize.
    except OverflowError as error:
        raise InputError("a number is too large for Neo4j; give one below 2^63") from error
    except UnicodeEncodeError:  # its message may contain a password
        raise InputError("a text is not valid Unicode; pass it as UTF-8") from None
