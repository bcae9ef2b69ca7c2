"""The trained method's networks, and the file that holds their weights.

A weight file refers to these modules by their attribute names, which therefore cannot change.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm, normalize

from lm4kg.core.errors import ModelError
from lm4kg.core.files import open_atomic_binary
from lm4kg.scoring.methods.trained.config import ModelConfig
from lm4kg.scoring.methods.trained.relations import GENERAL_RELATION
from lm4kg.scoring.methods.trained.statement_network import StatementNetwork
from lm4kg.scoring.methods.trained.structure import TENSOR_PREFIX, Structure
from lm4kg.scoring.methods.trained.terms import SPELLING_FEATURE_COUNT, TERM_FEATURE_COUNT
from lm4kg.scoring.methods.trained.verifier import VerifierHead
from lm4kg.scoring.methods.trained.weight_tensors import compress_tensors, decompress_tensors
from lm4kg.scoring.methods.trained.word_vectors import WordVectors

_STATE_SIZE, _HIDDEN_SIZE, _STRENGTH_HIDDEN_SIZE = 256, 512, 64
# A term's features are its whitened vector, that vector's length, and `Terms.compute_features`.
SCALAR_FEATURE_COUNT = 1 + TERM_FEATURE_COUNT
# A comparison of two terms is their cosine, and `Terms.compare_spelling`.
_COMPARISON_COUNT = 1 + SPELLING_FEATURE_COUNT
_EDGE_FEATURE_COUNT = 4  # see `TripleScorer.compute_strengths`


class Whitening(nn.Module):
    """Equalizes the term encoder's dimensions, of which a few hold most of the variance."""

    centre: Tensor
    matrix: Tensor

    def __init__(self, vector_size: int) -> None:
        """Start as the identity on vectors of `vector_size` values."""
        super().__init__()
        self.register_buffer("centre", torch.zeros(vector_size))
        self.register_buffer("matrix", torch.eye(vector_size))

    def forward(self, vectors: Tensor) -> Tensor:
        """Return `vectors` with unit variance, each followed by its former log length."""
        whitened = (vectors - self.centre) @ self.matrix
        typical_length = whitened.shape[1] ** 0.5
        length = (whitened.norm(dim=1, keepdim=True) / typical_length).clamp(min=1e-3)
        return torch.cat([normalize(whitened) * typical_length, 3 * length.log()], 1).half()


def get_vectors(term_features: Tensor) -> Tensor:
    """Return the whitened vectors within `term_features`."""
    return term_features[:, :-SCALAR_FEATURE_COUNT]


def compute_cosines(first: Tensor, second: Tensor) -> Tensor:
    """Return the cosines between the rows of the term features `first` and `second`."""
    return (get_vectors(first) * get_vectors(second)).float().mean(1)


class _RelationEmbedding(nn.Module):
    def __init__(self, relation_count: int, size: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(relation_count, size))

    def forward(self, relation: Tensor, like: Tensor) -> Tensor:
        return nn.functional.embedding(relation, self.table.to(like.dtype))


def _create_term_layers(vector_size: int) -> tuple[nn.Module, nn.Module]:
    """Return the layers that read one term at a time, and their residual connection."""
    input_size = vector_size + SCALAR_FEATURE_COUNT
    layers = nn.Sequential(
        nn.Linear(input_size, _HIDDEN_SIZE), nn.GELU(), nn.Linear(_HIDDEN_SIZE, _STATE_SIZE)
    )
    return layers, nn.Linear(input_size, _STATE_SIZE)


class PairNetwork(nn.Module):
    """Computes the logit of a triple from a vector for each term, in any language."""

    def __init__(self, vector_size: int, relation_count: int) -> None:
        """Create layers for term vectors of `vector_size` and for `relation_count` relations."""
        super().__init__()
        self.term_layers, self.term_shortcut = _create_term_layers(vector_size)
        self.turn = nn.Linear(_STATE_SIZE, _STATE_SIZE)  # a plain product has no direction
        self.mix = nn.Linear(4 * _STATE_SIZE, _HIDDEN_SIZE)
        self.compare = nn.Linear(_COMPARISON_COUNT, _HIDDEN_SIZE)
        self.product_gain = _RelationEmbedding(relation_count, _STATE_SIZE)
        self.gain = _RelationEmbedding(relation_count, _HIDDEN_SIZE)
        self.shift = _RelationEmbedding(relation_count, _HIDDEN_SIZE)
        self.output = nn.Sequential(
            nn.Linear(_HIDDEN_SIZE, _HIDDEN_SIZE // 2), nn.GELU(), nn.Linear(_HIDDEN_SIZE // 2, 1)
        )

    def encode_terms(self, term_features: Tensor) -> Tensor:
        """Return a state for each row of `term_features`, which all of the term's edges share."""
        states: Tensor = self.term_layers(term_features) + self.term_shortcut(term_features)
        return states

    def forward(self, relation: Tensor, start: Tensor, end: Tensor, comparison: Tensor) -> Tensor:
        """Return the logits for `relation`, the states `start` and `end`, and `comparison`."""
        directed = self.turn(start) * end * (1 + self.product_gain(relation, end))
        mixed = self.mix(torch.cat([start, end, start * end, directed], 1))
        mixed = mixed + self.compare(comparison)
        hidden = gelu(mixed * (1 + self.gain(relation, mixed)) + self.shift(relation, mixed))
        logits: Tensor = self.output(hidden)[:, 0].float()
        return logits


class StrengthNetwork(nn.Module):
    """Computes the logit that a person who hears the cue thinks of the response.

    It reads term states from a frozen copy of the pair network's term layers.
    """

    _TYPICAL_LOGIT = -5.0  # few people give any one response
    _WORD_FEATURE_COUNT = 3
    _STATE_GAIN = 0.1  # so that the many inputs from states do not drown the few others

    def __init__(self, vector_size: int, relation_count: int, vocabulary_size: int) -> None:
        """Create layers for term vectors of `vector_size`, and a bias for each response token."""
        super().__init__()
        size = _STRENGTH_HIDDEN_SIZE
        edge_feature_count = _COMPARISON_COUNT + _EDGE_FEATURE_COUNT + self._WORD_FEATURE_COUNT
        self.measures = nn.Linear(2 * SCALAR_FEATURE_COUNT + edge_feature_count, size)
        self.from_start = _RelationEmbedding(relation_count, size)
        self.from_end = _RelationEmbedding(relation_count, size)
        self.output = nn.Sequential(nn.GELU(), nn.Linear(size, size), nn.GELU(), nn.Linear(size, 1))
        # The source weight enters through one exponent, or a heavy one would outvote the terms.
        self.weight_exponent = nn.Parameter(torch.tensor(0.5))
        self.response_bias = nn.Parameter(torch.zeros(vocabulary_size))
        self.term_layers, self.term_shortcut = _create_term_layers(vector_size)
        self.states = nn.Linear(3 * _STATE_SIZE, size)
        nn.init.zeros_(self.states.weight)

    def forward(
        self,
        relation: Tensor,
        is_backward: Tensor,
        features: Tensor,
        log_weight: Tensor,
        response_token: Tensor,
        states: tuple[Tensor, Tensor],
    ) -> Tensor:
        """Return the logits for the `states` of the cue and the response.

        `is_backward` marks a cue that is the edge's end.
        """
        hidden, (cue, response) = self.measures(features), states
        context = self._STATE_GAIN * self.states(torch.cat([cue, response, cue * response], 1))
        direction = torch.where(
            is_backward[:, None], self.from_end(relation, hidden), self.from_start(relation, hidden)
        )
        logits: Tensor = self.output(hidden + context + direction)[:, 0].float()
        bias = self.response_bias.index_select(0, response_token).float() + self._TYPICAL_LOGIT
        return logits + self.weight_exponent * log_weight + bias

    @torch.no_grad()
    def scale_logits(self, factor: float, pivot: float) -> None:
        """Multiply the distance of every logit from `pivot` by `factor`."""
        for values in (*self.output[-1].parameters(), self.weight_exponent, self.response_bias):
            values.mul_(factor)
        self.response_bias.add_((1 - factor) * (pivot - self._TYPICAL_LOGIT))

    def copy_term_layers(self, source: PairNetwork) -> None:
        """Copy the term layers of `source`."""
        self.term_layers.load_state_dict(source.term_layers.state_dict())
        self.term_shortcut.load_state_dict(source.term_shortcut.state_dict())

    @torch.no_grad()
    def encode_terms(self, term_features: Tensor) -> Tensor:
        """Return a normalized state for each row of `term_features`."""
        states = self.term_layers(term_features) + self.term_shortcut(term_features)
        return layer_norm(states, [_STATE_SIZE])


class Networks(nn.Module):
    """All the networks of one weight file."""

    def __init__(self, config: ModelConfig, vector_size: int) -> None:
        """Create untrained networks for `config` and term vectors of `vector_size`."""
        super().__init__()
        self.config = config
        relation_count = len(config.relations)
        self.whitening = Whitening(vector_size)
        self.pair = PairNetwork(vector_size, relation_count)
        self.statement = StatementNetwork(config.statement_encoder, config.statement_revision)
        self.strength = StrengthNetwork(vector_size, relation_count, self.statement.vocabulary_size)
        # A scale and a bias for each `ComponentLogits.group`.
        self.calibration = nn.Parameter(torch.tensor([[2.0, 0.0], [1.0, 0.0], [2.0, 0.0]]))
        self.word_vectors: WordVectors | None = None
        if config.words is not None:
            self.add_word_vectors(config.words)
        self.verifier: VerifierHead | None = None
        self.structure: Structure | None = None

    def add_word_vectors(self, words: Sequence[str]) -> WordVectors:
        """Add and return untrained static vectors, whose vocabulary includes `words`."""
        self.config, centre = replace(self.config, words=list(words)), self.whitening.centre
        self.word_vectors = WordVectors(self.statement.vocabulary, words, len(centre))
        return self.word_vectors.to(centre.device)

    def set_verifier(
        self, head: VerifierHead | None, model: str | None = None, revision: str | None = None
    ) -> None:
        """Set the `head` that reads the states of `model` at `revision`, or remove it."""
        self.config = replace(self.config, verifier=model, verifier_revision=revision)
        self.verifier = head

    @classmethod
    def read(cls, path: Path) -> Self:
        """Load the weight file at `path`."""
        config, tensors = ModelConfig.read(path), decompress_tensors(load_file(path))
        networks = cls(config, len(tensors["whitening.centre"]))
        if config.verifier:
            networks.verifier = VerifierHead(len(tensors["verifier.centre"]), len(config.relations))
        if structure_names := [name for name in tensors if name.startswith(TENSOR_PREFIX)]:
            structure_tensors = {name: tensors.pop(name) for name in structure_names}
            networks.structure = Structure.from_tensors(structure_tensors)
        if tensors.keys() != networks._get_trained_tensors().keys():
            raise ModelError(f"{path} does not match {config.statement_encoder}; train it again")
        networks.load_state_dict(tensors, strict=False)
        return networks

    def _get_trained_tensors(self) -> dict[str, Tensor]:
        frozen = {name for name, values in self.named_parameters() if not values.requires_grad}
        return {name: values for name, values in self.state_dict().items() if name not in frozen}

    def write(self, path: Path) -> None:
        """Write the weights to `path`."""
        tensors = compress_tensors(self._get_trained_tensors())
        tensors |= self.structure.to_tensors() if self.structure else {}
        with open_atomic_binary(path) as file:
            file.write(save(tensors, self.config.to_header()))

    def add_relations(self, names: Sequence[str]) -> None:
        """Give each new relation in `names` embeddings, copied from the general relation's."""
        known = self.config.relations
        new = sorted(set(names) - set(known))
        rows = [*range(len(known)), *[known.index(GENERAL_RELATION)] * len(new)]
        for module in self.modules():
            if isinstance(module, _RelationEmbedding):
                module.table = nn.Parameter(module.table.detach()[rows])
        self.config = replace(self.config, relations=[*known, *new])
