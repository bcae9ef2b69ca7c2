"""Neutral scores for the edges that the weights were not trained to judge.

A model gives a true fact a low logit if it does not know the relation or the names. How low depends
on the weights, so it is measured on reference facts, and their lower bound is mapped to a
plausibility of 0.5. The mapping is increasing, so the order of such edges is kept.
"""

import csv
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import expit, logit

from lm4kg.core.arrays import Floats, Ints
from lm4kg.core.edges import Edge, Edges
from lm4kg.core.terms import CONCEPTNET_RELATIONS, get_term, make_concept_uri
from lm4kg.scoring.methods.protocol import PreparedEdges, ScoreDetails
from lm4kg.scoring.methods.trained import SUFFIX, Trained
from lm4kg.scoring.methods.trained.model import TrainedInputs, TrainedModel
from lm4kg.scoring.methods.trained.relations import describe_relation
from lm4kg.scoring.settings import DATA
from lm4kg.scoring.strengths import replace_plausibility

# The last is an unknown relation between common words, where the wrong type of thing is visible.
_KNOWN, _UNKNOWN_NAME, _UNKNOWN_RELATION, _COMMON_WORDS = range(4)
_LOWER_BOUND_DEVIATIONS = 1.5
# The new logit at an old one of 0. From `_CONFIDENT_LOGIT` up, a logit is unchanged.
_NEUTRAL_LOGIT, _CONFIDENT_LOGIT = 0.4, 1.0
_MIN_REVERSE_PLAUSIBILITY = 0.75
_MIN_FAMOUS_FREQUENCY = 4.5  # on the Zipf scale


@lru_cache(maxsize=1 << 16)
def _is_unknown_name(uri: str) -> bool:
    """Return whether the term of `uri` has a capital, and is not a common or dictionary word."""
    if (term := get_term(uri)) == (word := term.lower()):
        return False
    from lemminflect import getAllLemmas  # slow to import

    from lm4kg.scoring.verbalization.grammar import get_zipf_frequency

    return " " in word or not (
        get_zipf_frequency(word) >= _MIN_FAMOUS_FREQUENCY or getAllLemmas(word)
    )


@lru_cache(maxsize=1 << 16)
def _is_common_word(uri: str) -> bool:
    """Return whether the term of `uri` is a dictionary word in lower case."""
    from lemminflect import getAllLemmas  # slow to import

    return (term := get_term(uri)).islower() and bool(getAllLemmas(term))


def _group_unknown_relation(start: str, end: str) -> int:
    """Return the group of an edge from the URI `start` to `end`, whose relation is unknown."""
    return _COMMON_WORDS if _is_common_word(start) and _is_common_word(end) else _UNKNOWN_RELATION


@dataclass(frozen=True)
class _GroupedInputs(TrainedInputs):
    group: Ints


class AbstainingModel(TrainedModel):
    """A `TrainedModel` that does not take an unknown relation or name as evidence of an error."""

    def _knows_relation(self, relation: str) -> bool:
        name, config = describe_relation(relation).name, self.scorer.networks.config
        return name in CONCEPTNET_RELATIONS or config.get_relation_index(name) is not None

    def _group_edges(self, edges: Edges) -> Ints:
        groups = np.full(len(edges), _KNOWN)
        knows_names = self._settings.model.endswith(SUFFIX)  # trained on the user's own graph
        if not knows_names and not "".join([*edges.start, *edges.end]).islower():
            for ends in edges.start, edges.end:
                groups[list(map(_is_unknown_name, ends))] = _UNKNOWN_NAME
        if unknown := {name for name in set(edges.relation) if not self._knows_relation(name)}:
            for row in np.flatnonzero([name in unknown for name in edges.relation]).tolist():
                groups[row] = _group_unknown_relation(edges.start[row], edges.end[row])
        return groups

    def prepare_batch(self, edges: Edges) -> PreparedEdges[TrainedInputs]:
        """Tokenize `edges`, and find those with an unknown relation or name."""
        prepared = super().prepare_batch(edges)
        if not prepared.inputs:
            return prepared
        groups = self._group_edges(edges)[~np.array(prepared.failure, object).astype(bool)]
        return replace(prepared, inputs=_GroupedInputs(**vars(prepared.inputs), group=groups))

    @cached_property
    def _lower_bounds(self) -> dict[int, float]:
        """The lowest logit that is usual for a true fact of each group."""
        with (DATA / "reference-facts.tsv").open(encoding="utf-8", newline="") as lines:
            facts = [
                Edge(relation, make_concept_uri(start), make_concept_uri(end))
                for start, relation, end in csv.reader(lines, delimiter="\t")
            ]
        inputs = super().prepare_batch(Edges.from_rows(facts)).inputs
        if not inputs or len(inputs.weight) < len(facts):  # the tokenizer cannot spell them
            return {}
        logits = _to_logits(super().score_batch(inputs)[0])
        fact_groups = np.array([_group_unknown_relation(fact.start, fact.end) for fact in facts])
        fact_groups[[fact.relation in CONCEPTNET_RELATIONS for fact in facts]] = _UNKNOWN_NAME
        groups = {group: logits[fact_groups == group] for group in np.unique(fact_groups).tolist()}
        return {
            group: min(values.mean() - _LOWER_BOUND_DEVIATIONS * values.std(), -_NEUTRAL_LOGIT)
            for group, values in groups.items()
        }

    def score_batch(self, inputs: TrainedInputs) -> Floats:
        """Return [score, edge] for `inputs`, in the order of `Trained.scores`."""
        table = super().score_batch(inputs)
        if not isinstance(inputs, _GroupedInputs) or (inputs.group == _KNOWN).all():
            return table
        scores = dict(zip(Trained.scores, table, strict=True))
        # The direction of a known relation is visible even between unknown names.
        is_reversed = (inputs.group == _UNKNOWN_NAME) & (
            scores["reverse_plausibility"] >= _MIN_REVERSE_PLAUSIBILITY
        )
        for group, bound in self._lower_bounds.items():
            rows = np.flatnonzero((inputs.group == group) & ~is_reversed)
            old = _to_logits(scores["plausibility"][rows])
            knots = [bound, 0, _CONFIDENT_LOGIT]
            new = old + np.interp(old, knots, [-bound, _NEUTRAL_LOGIT, 0])
            replace_plausibility(scores, rows, expit(new), inputs.weight[rows])
        return table

    def explain_edges(self, edges: Edges) -> list[ScoreDetails]:
        """Return each network's probability for each of `edges`, and any bound that applies."""
        details = super().explain_edges(edges)
        for row, group in enumerate(self._group_edges(edges).tolist()):
            if group != _KNOWN and group in self._lower_bounds:
                bound = {
                    "lowest usual for an unknown fact": float(expit(self._lower_bounds[group]))
                }
                details[row] = replace(details[row], factors={**details[row].factors, **bound})
        return details


def _to_logits(probabilities: Floats) -> Floats:
    return np.asarray(logit(probabilities.clip(1e-7, 1 - 1e-7)))
