"""The configuration in a weight file's header. This module does not import torch."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from safetensors import SafetensorError, safe_open

from lm4kg.core.errors import ModelError
from lm4kg.core.terms import CONCEPTNET_RELATIONS, split_relation_words

# The last key is written. An older release refuses a file under a key that it does not know.
_HEADER_KEYS = ("lm4kg.trained.1", "lm4kg.trained.2")

PAIR_WEIGHT = 0.35


@dataclass(frozen=True)
class ModelConfig:
    """The encoders and shapes of a trained scorer. The defaults describe a version 1 file."""

    term_encoder: str
    term_revision: str | None
    statement_encoder: str
    statement_revision: str | None
    relations: list[str]
    """The relations that were trained on, in the order of their embeddings."""
    words: list[str] | None = None
    """The words that have a static vector, besides the statement encoder's vocabulary.

    If None, there are no static vectors, and the term encoder reads English terms too.
    """
    pair_weight: float = PAIR_WEIGHT
    """The weight of the pair network's logit beside the statement network's."""
    softens: bool = False
    """Whether negations and self-loops, which training hardly sees, get less extreme logits."""
    verifier: str | None = None
    """An instruction-tuned T5 model, for which the file has a head."""
    verifier_revision: str | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the header of the weight file at `path`."""
        try:
            with safe_open(path, "numpy") as file:
                metadata = file.metadata() or {}
            [key] = metadata.keys() & _HEADER_KEYS
        except (SafetensorError, ValueError) as error:
            raise ModelError(
                f"{path} is not a complete scorer that this lm4kg can read; "
                "make one with `lm4kg train --out FILE`"
            ) from error
        return cls(**json.loads(metadata[key]))

    def to_header(self) -> dict[str, str]:
        """Return the metadata that `read` parses."""
        return {_HEADER_KEYS[-1]: json.dumps(asdict(self))}

    def get_relation_index(self, relation: str) -> int | None:
        """Return the index of `relation` in `relations`, where `WorksAt` matches `WORKS_AT`."""
        if relation in self.relations:
            return self.relations.index(relation)
        return self._indices_by_words.get(" ".join(split_relation_words(relation)))

    @cached_property
    def _indices_by_words(self) -> dict[str, int]:
        # ConceptNet's relations are left out, so that `LANGUAGE` is not `dbpedia/language`.
        return {
            " ".join(split_relation_words(name)): index
            for index, name in enumerate(self.relations)
            if name not in CONCEPTNET_RELATIONS
        }
