"""The exception classes of lm4kg."""


class Lm4kgError(Exception):
    """A failure whose message gives the cause and the remedy."""


class InputError(Lm4kgError):
    """A file, term or option that cannot be used as given."""


class DatabaseError(Lm4kgError):
    """Neo4j cannot be started or reached, or refused a request."""


class ModelError(Lm4kgError):
    """A language model cannot be loaded, or is not the one that scored the graph."""
