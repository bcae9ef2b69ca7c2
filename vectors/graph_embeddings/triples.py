"""Triples as integer indices, and the training configuration. Importable without torch."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lm4kg.core.arrays import Ints
from lm4kg.core.errors import InputError

MODEL_NAMES = ("transe", "transh", "distmult")


@dataclass(frozen=True)
class EmbeddingConfig:
    """The options of an embedding run. Checkpoints store the field names."""

    model: str = "transe"
    dimensions: int = 200
    epochs: int = 40
    seed: int = 0
    norm: int = 1
    """The norm of the distance in TransE and TransH."""

    def __post_init__(self) -> None:
        """Raise InputError if an option is out of range."""
        if self.model not in MODEL_NAMES:
            raise InputError(f"model must be one of {', '.join(MODEL_NAMES)}, got {self.model!r}")
        if self.norm not in (1, 2):
            raise InputError(f"norm must be 1 or 2, got {self.norm}")
        for name, minimum in (("dimensions", 1), ("epochs", 1), ("seed", 0)):
            if (value := getattr(self, name)) < minimum:
                raise InputError(f"{name} must be at least {minimum}, got {value}")


@dataclass(frozen=True)
class IndexedTriples:
    """Triples as indices into `entities` and `relations`, with optional weights."""

    entities: Sequence[str]
    relations: Sequence[str]
    rows: Ints
    """One row of head, relation and tail indices per triple."""
    weights: NDArray[np.floating] | None = None

    @classmethod
    def from_names(
        cls, triples: Iterable[Sequence[str]], entities: list[str], relations: list[str]
    ) -> Self:
        """Index `triples` of names by their positions in `entities` and `relations`."""
        entity_index, relation_index = (
            {name: n for n, name in enumerate(x)} for x in (entities, relations)
        )
        rows = [
            (entity_index[head], relation_index[name], entity_index[tail])
            for head, name, tail in triples
        ]
        return cls(entities, relations, np.array(rows, np.int64).reshape(-1, 3))

    def compute_digest(self) -> str:
        """Return the SHA-256 digest of the names, the rows and the weights."""
        digest = hashlib.sha256("\n".join([*self.entities, *self.relations]).encode())
        digest.update(self.rows.tobytes())
        digest.update(b"" if self.weights is None else self.weights.tobytes())
        return digest.hexdigest()
