"""Runs the networks that read a vector for each term."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lm4kg.core.arrays import Ints
from lm4kg.scoring.encoders.runner import BatchRunner
from lm4kg.scoring.methods.trained.networks import (
    SCALAR_FEATURE_COUNT,
    Networks,
    PairNetwork,
    StrengthNetwork,
    compute_cosines,
)
from lm4kg.scoring.methods.trained.relations import GENERAL_RELATION
from lm4kg.scoring.methods.trained.triples import Triples

# These relations hold between a term and itself, or a translation with nearly the same vector.
# Training sees few such edges, and many negative examples that resemble them.
_REFLEXIVE_RELATIONS = ("Synonym", "SimilarTo", "RelatedTo", "EtymologicallyRelatedTo")
_TRANSLATION_COSINE, _TRANSLATION_SLOPE = 0.75, 20.0

# These bring a comparison's values to about the size of the networks' other inputs.
_COSINE_GAIN, _SPELLING_GAIN = 4, 2


@dataclass(frozen=True)
class _TermStates:
    """A network's states for the terms that some triples use."""

    term_indices: Ints
    states: Tensor
    start: Tensor
    """For each triple, the row of its start."""
    end: Tensor


def _swap_comparison(comparison: Tensor) -> Tensor:
    """Return `comparison` for the reversed triples, where the two subsequence shares swap."""
    cosine, start_share, end_share, *affixes = comparison.unbind(1)
    return torch.stack([cosine, end_share, start_share, *affixes], 1)


class PairScorer(BatchRunner):
    """Scores triples from `term_features`, a [term, feature] table for their `Terms`."""

    def __init__(self, networks: Networks, device: torch.device) -> None:
        """Run `networks`, which are already on `device`."""
        super().__init__(networks.config.term_encoder, device)
        self._networks = networks

    @property
    def _dtype(self) -> torch.dtype:
        return self._networks.pair.gain.table.dtype

    def index_relations(self, triples: Triples, default: int | None = None) -> Ints:
        """Return each triple's embedding row, or `default` for an untrained relation.

        Without a `default`, such a relation gets the general relation's row.
        """
        config = self._networks.config
        if default is None:
            default = config.relations.index(GENERAL_RELATION)
        rows = (config.get_relation_index(relation.name) for relation in triples.relations)
        return np.array([default if row is None else row for row in rows])[triples.relation]

    def gather_ends(self, triples: Triples, table: Tensor) -> tuple[Tensor, Tensor]:
        """Return the rows of `table` for the starts and the ends of `triples`."""
        start, end = (table[self._to_device(side)] for side in (triples.start, triples.end))
        return start.to(self._dtype), end.to(self._dtype)

    def compare_terms(self, triples: Triples, term_features: Tensor) -> Tensor:
        """Return [triple, feature]: the similarity of the ends, in meaning and in spelling."""
        cosine = self.map_slices(
            len(triples),
            lambda rows: compute_cosines(*self.gather_ends(triples.take(rows), term_features)),
        )
        spelling = triples.terms.compare_spelling(triples.start, triples.end)
        spelling_tensor = torch.as_tensor(spelling, device=self.device)
        # One spelling has two vectors if only one of the terms is English.
        cosine = torch.where(spelling_tensor.amin(1) == 1, 1.0, cosine)
        return torch.column_stack([_COSINE_GAIN * cosine, _SPELLING_GAIN * spelling_tensor])

    def compute_logits(self, triples: Triples, term_features: Tensor) -> Tensor:
        """Return the pair network's logit for each of `triples`."""
        network, relation = self._networks.pair, self._to_device(self.index_relations(triples))
        comparison = self.compare_terms(triples, term_features)
        table = self._encode_terms(network, triples, term_features)

        def run_network(relation: Tensor, start: Tensor, end: Tensor, comparison: Tensor) -> Tensor:
            def run_slice(rows: slice) -> Tensor:
                states = table.states[start[rows]], table.states[end[rows]]
                logits: Tensor = network(relation[rows], *states, comparison[rows].to(self._dtype))
                return logits

            return self.map_slices(len(relation), run_slice)

        logits = run_network(relation, table.start, table.end, comparison)
        # A symmetric edge is scored in both directions, so that its stored one cannot matter.
        if len(rows := self._to_device(np.flatnonzero(triples.symmetric))):
            swapped = _swap_comparison(comparison[rows])
            backward = run_network(relation[rows], table.end[rows], table.start[rows], swapped)
            logits[rows] = (logits[rows] + backward) / 2
        may_be_equal = ~triples.english | (triples.start == triples.end)
        is_reflexive = self._to_device(may_be_equal & triples.has_relation(*_REFLEXIVE_RELATIONS))
        as_equal = _TRANSLATION_SLOPE * (comparison[:, 0] / _COSINE_GAIN - _TRANSLATION_COSINE)
        return torch.where(is_reflexive, torch.maximum(logits, as_equal), logits)

    def compute_strength_logits(
        self, triples: Triples, term_features: Tensor, edge_features: Tensor, log_weight: Tensor
    ) -> Tensor:
        """Return [direction, triple]: the strength logits from the start, and from the end."""
        network, relation = self._networks.strength, self._to_device(self.index_relations(triples))
        comparison = self.compare_terms(triples, term_features)
        table = self._encode_terms(network, triples, term_features)
        terms, indices = triples.terms, table.term_indices
        scalars = term_features[:, -SCALAR_FEATURE_COUNT:][self._to_device(indices)]
        words = self._networks.statement.compute_word_features(
            np.where(terms.english[indices], terms.text[indices], "").tolist()
        )
        word_cosine = torch.where(
            self._to_device(triples.english),
            self.map_slices(
                len(triples),
                lambda rows: (words.vector[table.start[rows]] * words.vector[table.end[rows]]).sum(
                    1
                ),
            ),
            comparison[:, 0] / _COSINE_GAIN / 2,  # about what English words would have
        )

        def run_direction(cue: Tensor, response: Tensor, backward: bool) -> Tensor:
            features = torch.column_stack(
                [
                    *(scalars[cue], scalars[response]),
                    _swap_comparison(comparison) if backward else comparison,
                    edge_features,
                    *(4 * word_cosine, words.log_token_count[cue], words.log_token_count[response]),
                ]
            ).to(self._dtype)
            is_backward = self._to_device(~triples.symmetric & backward)

            def run_slice(rows: slice) -> Tensor:
                states = table.states[cue[rows]], table.states[response[rows]]
                logits: Tensor = network(
                    *(relation[rows], is_backward[rows], features[rows], log_weight[rows]),
                    *(words.token[response[rows]], states),
                )
                return logits

            return self.map_slices(len(triples), run_slice)

        start, end = table.start, table.end
        return torch.stack([run_direction(start, end, False), run_direction(end, start, True)])

    def _encode_terms(
        self, network: PairNetwork | StrengthNetwork, triples: Triples, term_features: Tensor
    ) -> _TermStates:
        indices, start, end = triples.index_terms()
        selected = self._to_device(indices)
        states = self.map_slices(
            len(indices),
            lambda rows: network.encode_terms(term_features[selected[rows]].to(self._dtype)),
        )
        return _TermStates(indices, states, self._to_device(start), self._to_device(end))
