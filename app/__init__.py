"""Weigh the edges of a knowledge graph in Neo4j with a masked language model."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Graph", "Lm4kgError", "as_elasticsearch", "as_lucene", "connect", "rate"]

if TYPE_CHECKING:
    from lm4kg.core.errors import Lm4kgError
    from lm4kg.expansion.formats import as_elasticsearch, as_lucene
    from lm4kg.graph import Graph, connect
    from lm4kg.workflows.rate import rate
else:
    _MODULES = {
        "Graph": "graph",
        "connect": "graph",
        "rate": "workflows.rate",
        "Lm4kgError": "core.errors",
        "as_elasticsearch": "expansion.formats",
        "as_lucene": "expansion.formats",
    }

    def __getattr__(name: str) -> object:
        """Import `name` lazily, so that `__main__` controls how the Neo4j driver is imported."""
        if name not in _MODULES:
            raise AttributeError(f"module 'lm4kg' has no attribute {name!r}")
        return getattr(import_module(f"lm4kg.{_MODULES[name]}"), name)
