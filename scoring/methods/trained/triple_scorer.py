"""Computes plausibility and strength for triples. Scoring and training both use this module."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from lm4kg.core.arrays import Floats, Mask
from lm4kg.scoring.encoders.runner import BatchRunner
from lm4kg.scoring.encoders.tokens import TokenBatch
from lm4kg.scoring.methods.trained.config import PAIR_WEIGHT
from lm4kg.scoring.methods.trained.known_graph import EdgeIndices
from lm4kg.scoring.methods.trained.logits import (
    ENGLISH_PAIR,
    ENGLISH_STATEMENT,
    NON_ENGLISH,
    Blend,
    ComponentLogits,
)
from lm4kg.scoring.methods.trained.networks import Networks, get_vectors
from lm4kg.scoring.methods.trained.pair_scorer import PairScorer
from lm4kg.scoring.methods.trained.relations import DENIABLE_RELATIONS
from lm4kg.scoring.methods.trained.statement_network import AFFIRMED, OUTPUT_COUNT, TRUE
from lm4kg.scoring.methods.trained.triples import Triples
from lm4kg.scoring.strengths import compute_strength_factor


@dataclass(frozen=True)
class TripleBatch:
    """Triples, with the statements of those that the statement network reads."""

    triples: Triples
    stated: Mask
    statements: TokenBatch


class TripleScorer(BatchRunner):
    """Runs each network on the triples that it reads.

    `term_features` is a [term, feature] table for the `Terms` of the triples.
    """

    def __init__(self, networks: Networks, device: torch.device) -> None:
        """Move `networks` to `device`."""
        super().__init__(networks.config.statement_encoder, device)
        self.networks = networks.to(device)
        self.pairs = PairScorer(networks, device)

    def is_stated(self, triples: Triples) -> Mask:
        """Return whether the statement network reads each of `triples`."""
        is_lexical: Mask = triples.map_relations(lambda relation: relation.lexical)
        return triples.english & ~is_lexical

    def is_deniable(self, triples: Triples) -> Mask:
        """Return whether the statement network has an `AFFIRMED` output for each of `triples`."""
        return triples.english & triples.has_relation(*DENIABLE_RELATIONS)

    def prepare_batch(self, triples: Triples) -> TripleBatch:
        """Tokenize the statements among `triples`."""
        stated = self.is_stated(triples)
        statements = self.networks.statement.tokenize_triples(triples.take(stated))
        return TripleBatch(triples, stated, statements)

    def compute_components(
        self, batch: TripleBatch, term_features: Tensor, *, reversed_edges: bool = False
    ) -> ComponentLogits:
        """Run the networks on `batch`. With `reversed_edges`, it replaces the graph's own edges."""
        triples = batch.triples
        pair = self.pairs.compute_logits(triples, term_features)
        outputs = pair.new_zeros(len(triples), OUTPUT_COUNT)
        if len(stated := self._to_device(np.flatnonzero(batch.stated))):
            outputs[stated] = self.map_sorted_rows(batch.statements, self.networks.statement)
        group = np.select(
            [batch.stated, triples.english], [ENGLISH_STATEMENT, ENGLISH_PAIR], NON_ENGLISH
        )
        affirmed = outputs[:, AFFIRMED] * self._to_device(self.is_deniable(triples))
        config, negated = self.networks.config, self._to_device(triples.negated)
        softened = (triples.negated | (triples.start == triples.end)) & config.softens
        pair_weight = np.where(batch.stated, config.pair_weight, PAIR_WEIGHT)
        components = ComponentLogits(
            self._to_device(group),
            pair,
            pair.new_tensor(pair_weight),
            outputs[:, TRUE],
            affirmed,
            negated,
            self._to_device(softened),
        )
        return self.add_structure(components, triples, term_features, reversed_edges=reversed_edges)

    def add_structure(
        self,
        components: ComponentLogits,
        triples: Triples,
        term_features: Tensor,
        *,
        reversed_edges: bool = False,
    ) -> ComponentLogits:
        """Return `components` with the structure network's logits, if the file has that network."""
        if not (structure := self.networks.structure):
            return components
        relation = self.pairs.index_relations(triples, default=-1)
        rows = np.flatnonzero((relation >= 0) & structure.graph.has_relation(relation))
        logits = torch.full_like(components.pair, torch.nan)
        if len(rows):
            known = triples.take(rows)
            start, end = (
                structure.find_term_indices(known.terms.text[side].tolist())
                for side in (known.start, known.end)
            )
            vectors = self.pairs.gather_ends(known, get_vectors(term_features))
            links = EdgeIndices(relation[rows], start, end)
            known_logits = structure.compute_log_odds(
                links, *vectors, exclude_reverse=reversed_edges
            )
            logits[self._to_device(rows)] = known_logits.to(self.device)
        return replace(components, structure=Blend(logits, structure.blend))

    def compute_strengths(
        self, triples: Triples, term_features: Tensor, logits: Tensor, weight: Floats
    ) -> Tensor:
        """Return [direction, triple]: the share of people who think of one end given the other.

        `logits` is the result of `ComponentLogits.combine` for `triples`, and `weight` has their
        source weights, as multiples of the graph's typical one.
        """
        log_weight = logits.new_tensor(np.log(weight.clip(0.05, 50)))
        # A source gives a round weight to all its edges, and any other weight was measured.
        is_measured = logits.new_tensor(~np.isclose(weight, weight.round()))
        # Given negative logits, the network would learn to cancel an edge's implausibility.
        edge_features = torch.column_stack(
            [logits.relu() / 3, log_weight == 0, is_measured, is_measured * log_weight]
        )
        strength_logits = self.pairs.compute_strength_logits(
            triples, term_features, edge_features, log_weight
        )
        return compute_strength_factor(logits.sigmoid()) * strength_logits.sigmoid()
