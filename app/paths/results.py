"""Result types of the search: paths with their sentences, and subgraphs as arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from lm4kg.core.arrays import Ints
from lm4kg.core.extras import require_extra

NODE_TYPES = ("start", "end", "other")
EDGE_COLUMNS = ("start", "relation", "end", "weight", "plausibility")


@dataclass(frozen=True)
class PathEdge:
    """An edge of a path in its stored direction, which may oppose the direction of the path."""

    start: str
    relation: str
    end: str
    weight: float
    plausibility: float | None
    sentence: str


@dataclass(frozen=True)
class FoundPath:
    """A path between two concepts."""

    terms: list[str]
    relations: list[str]
    weight: float
    """The ranking score, between 0 and 1."""
    text: str
    """The sentences of `edges`, concatenated."""
    edges: list[PathEdge]


@dataclass(frozen=True, eq=False)
class TextSubgraph:
    """The subgraph induced by the concepts of the texts and the highest-scoring other nodes."""

    terms: list[str]
    node_type: Ints
    """0 for a concept of the first text, 1 for one of the second, 2 for any other."""
    node_score: NDArray[np.float32]
    """1 for a concept of a text; otherwise the weight of the best path through the node."""
    relations: Sequence[str]
    """All relations of the graph, sorted, so that every subgraph uses the same indices."""
    edge_index: Ints
    """The start and end of each edge as indices into `terms`, with shape (2, edges)."""
    edge_type: Ints
    edge_weight: NDArray[np.float32]
    edge_plausibility: NDArray[np.float32]
    """NaN for an edge without a plausibility."""

    def edges(self) -> Iterator[tuple[str, str, str, float, float | None]]:
        """Yield one tuple per edge, with the fields of `EDGE_COLUMNS`."""
        starts, ends = ([self.terms[node] for node in row] for row in self.edge_index.tolist())
        relations = [self.relations[index] for index in self.edge_type.tolist()]
        weights, plausibilities = map(convert_to_floats, (self.edge_weight, self.edge_plausibility))
        return zip(starts, relations, ends, weights, plausibilities, strict=True)

    def to_torch(self) -> dict[str, Any]:
        """Return the arrays as tensors, and `num_nodes`, for PyTorch Geometric's `Data`."""
        import torch

        tensors = {
            name: torch.from_numpy(value)
            for name, value in vars(self).items()
            if type(value) is np.ndarray
        }
        return tensors | {"num_nodes": len(self.terms)}

    def to_networkx(self) -> Any:
        """Return a NetworkX `MultiDiGraph` whose nodes are the terms."""
        graph = require_extra("networkx", "networkx", "you asked for to_networkx()").MultiDiGraph()
        for term, node_type, score in zip(self.terms, self.node_type, self.node_score, strict=True):
            graph.add_node(term, type=NODE_TYPES[node_type], score=float(score))
        for start, relation, end, weight, plausibility in self.edges():
            graph.add_edge(start, end, relation=relation, weight=weight, plausibility=plausibility)
        return graph

    def to_pandas(self) -> Any:
        """Return a pandas `DataFrame` with one row per edge."""
        pandas = require_extra("pandas", "pandas", "you asked for to_pandas()")
        return pandas.DataFrame(self.edges(), columns=EDGE_COLUMNS)


def convert_to_floats(values: NDArray[np.float32]) -> list[Any]:
    """Convert `values` to their shortest decimal form (0.1, not 0.10000000149), NaN to None."""
    return list(orjson.loads(orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)))
