"""A copy of the training graph, and the network that scores an edge from its structure.

This captures what a language model cannot know: which terms have which relations in this graph, how
often, and with what. It is much smaller than the encoders, and always runs on the CPU.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from lm4kg.core.arrays import Ints, Mask, iter_slices
from lm4kg.scoring.methods.trained.known_graph import (
    FEATURE_COUNT,
    EdgeIndices,
    Embeddings,
    KnownGraph,
    find_indices,
)

TENSOR_PREFIX = "structure."  # of the tensor names in a weight file
_HIDDEN_SIZE = 64
_EDGE_BATCH_SIZE = 8192


def hash_terms(terms: Sequence[str]) -> Ints:
    """Return a stable 64-bit hash of each of `terms`."""
    digests = (hashlib.blake2b(term.encode(), digest_size=8).digest() for term in terms)
    return np.frombuffer(b"".join(digests), "<i8")


def project_vectors(vectors: Tensor, centre: Tensor, axes: Tensor) -> Embeddings:
    """Return `vectors` minus `centre`, projected onto `axes` and scaled to unit length."""
    with torch.autocast("cpu", enabled=False):
        return normalize((vectors.cpu().float() - centre) @ axes).numpy()


class StructureNetwork(nn.Module):
    """An MLP that maps `KnownGraph.compute_features` to an edge's log odds."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        """Create the layers, and the buffers that standardize the features."""
        super().__init__()
        self.register_buffer("mean", torch.zeros(FEATURE_COUNT))
        self.register_buffer("deviation", torch.ones(FEATURE_COUNT))
        self.layers = nn.Sequential(
            *(nn.Linear(FEATURE_COUNT, _HIDDEN_SIZE), nn.GELU()),
            *(nn.Linear(_HIDDEN_SIZE, _HIDDEN_SIZE), nn.GELU()),
            nn.Linear(_HIDDEN_SIZE, 1),
        )

    def forward(self, features: Tensor) -> Tensor:
        """Return the log odds for each row of `features`."""
        with torch.autocast("cpu", enabled=False):
            log_odds: Tensor = self.layers((features - self.mean) / self.deviation)[:, 0]
        return log_odds


@dataclass(frozen=True)
class Structure:
    """The stored graph, its term vectors, and the network fitted to them."""

    keys: Ints
    """The sorted `hash_terms` of the graph's terms. A term's index is its position here."""
    vectors: Embeddings
    centre: Tensor
    axes: Tensor
    edges: EdgeIndices
    """The graph's edges, whose relations are indices into `ModelConfig.relations`."""
    symmetric: Mask
    network: StructureNetwork
    blend: Tensor
    """The weight of the encoders' log odds, the weight of the network's, and a bias."""

    @cached_property
    def graph(self) -> KnownGraph:
        """The index from which features are computed."""
        return KnownGraph(self.edges, self.vectors, self.symmetric)

    def find_term_indices(self, terms: Sequence[str]) -> Ints:
        """Return the index of each of `terms`, or the term count for an unknown one."""
        return find_indices(self.keys, hash_terms(terms))

    def compute_log_odds(
        self, edges: EdgeIndices, start: Tensor, end: Tensor, *, exclude_reverse: bool = False
    ) -> Tensor:
        """Return the log odds of `edges`, whose ends have the whitened vectors `start` and `end`.

        Symmetric edges get the mean of both directions. `exclude_reverse` is passed to
        `KnownGraph.compute_features`.
        """
        starts, ends = (project_vectors(side, self.centre, self.axes) for side in (start, end))

        def score_direction(batch: EdgeIndices, starts: Embeddings, ends: Embeddings) -> Tensor:
            features = self.graph.compute_features(
                batch, starts, ends, exclude_reverse=exclude_reverse
            )
            log_odds: Tensor = self.network(torch.from_numpy(features))
            return log_odds

        results = []
        for rows in iter_slices(len(edges), _EDGE_BATCH_SIZE):
            batch = edges.take(rows)
            log_odds = score_direction(batch, starts[rows], ends[rows])
            if len(symmetric_rows := np.flatnonzero(self.symmetric[batch.relation])):
                reverse_log_odds = score_direction(
                    batch.take(symmetric_rows).swap_ends(),
                    ends[rows][symmetric_rows],
                    starts[rows][symmetric_rows],
                )
                index = torch.from_numpy(symmetric_rows)
                log_odds[index] = (log_odds[index] + reverse_log_odds) / 2
            results.append(log_odds)
        return torch.cat(results)

    def to_tensors(self) -> dict[str, Tensor]:
        """Return the tensors to store in a weight file."""
        edges = np.array([self.edges.relation, self.edges.start, self.edges.end], np.int32)
        tensors = {
            "keys": torch.tensor(self.keys),
            "vectors": torch.tensor(self.vectors).half(),
            "centre": self.centre,
            "axes": self.axes,
            "edges": torch.tensor(edges),
            "symmetric": torch.tensor(self.symmetric),
            "blend": self.blend,
            **self.network.state_dict(prefix="network."),
        }
        return {
            TENSOR_PREFIX + name: values.detach().contiguous() for name, values in tensors.items()
        }

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor]) -> Self:
        """Restore a structure from the `tensors` of a weight file."""
        network = StructureNetwork().requires_grad_(False)
        network.load_state_dict(
            {name: tensors[f"{TENSOR_PREFIX}network.{name}"] for name in network.state_dict()}
        )
        return cls(
            keys=tensors[f"{TENSOR_PREFIX}keys"].numpy(),
            vectors=tensors[f"{TENSOR_PREFIX}vectors"].float().numpy(),
            centre=tensors[f"{TENSOR_PREFIX}centre"],
            axes=tensors[f"{TENSOR_PREFIX}axes"],
            edges=EdgeIndices(*tensors[f"{TENSOR_PREFIX}edges"].long().numpy()),
            symmetric=tensors[f"{TENSOR_PREFIX}symmetric"].numpy(),
            network=network,
            blend=tensors[f"{TENSOR_PREFIX}blend"],
        )
