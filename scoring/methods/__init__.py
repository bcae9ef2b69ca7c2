"""The registry of scoring methods."""

from lm4kg.core.errors import InputError
from lm4kg.scoring.methods.association import Association
from lm4kg.scoring.methods.perplexity import Perplexity
from lm4kg.scoring.methods.protocol import Method
from lm4kg.scoring.methods.trained import Trained

# In order of preference: the first that accepts a user's options is the default.
_METHODS: tuple[Method, ...] = (Trained(), Association(), Perplexity())

METHODS = {method.name: method for method in _METHODS}


def get_method(name: str) -> Method:
    """Return the scoring method called `name`."""
    if name not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, got {name!r}")
    return METHODS[name]
