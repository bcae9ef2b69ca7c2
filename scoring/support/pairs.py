"""The pairs of a premise and a claim by which an edge is checked, and their best score."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lm4kg.core.arrays import Floats
from lm4kg.core.terms import get_term, split_relation_words
from lm4kg.scoring.support.features import compute_lexical_features
from lm4kg.scoring.support.selection import MAX_PREMISES, EdgeWords, select_premises
from lm4kg.scoring.support.words import extract_words
from lm4kg.scoring.verbalization.english import build_sentence
from lm4kg.scoring.verbalization.sentences import Sentence

_SUFFICIENT_SUPPORT = 0.8
_LETTERS = re.compile(r"[^\W\d_]+")


class Pair(NamedTuple):
    """An excerpt of an edge's text, the edge as a sentence, and their lexical features."""

    premise: str
    claim: Sentence
    features: tuple[float, ...]


def build_pairs(relation: str, start: str, end: str, texts: Sequence[str]) -> list[Pair]:
    """Return the pairs for the edge of `relation` between the URIs `start` and `end`.

    The premises are from `texts`, the most promising first.
    """
    parts = get_term(start), " ".join(split_relation_words(relation)), get_term(end)
    words = EdgeWords(*(set(extract_words(part)) for part in parts))
    return [
        Pair(
            premise,
            build_sentence(relation, _restore_case(start, premise), _restore_case(end, premise)),
            tuple(compute_lexical_features(words, premise)),
        )
        for premise in select_premises(texts, words)
    ]


def _restore_case(uri: str, premise: str) -> str:
    """Spell the words of `uri` as `premise` does, if `load` has folded their case."""
    parts = uri.split("/", 4)
    if parts[3].islower():
        spellings = {word.casefold(): word for word in _LETTERS.findall(premise)}
        parts[3] = _LETTERS.sub(lambda word: spellings.get(word[0], word[0]), parts[3])
    return "/".join(parts)


def find_best_support(
    pairs_by_edge: Sequence[Sequence[Pair]], score_pairs: Callable[[Sequence[Pair]], Floats]
) -> tuple[Floats, list[str]]:
    """Return each edge's highest result of `score_pairs` among `pairs_by_edge`, and its premise.

    An edge's further pairs are not scored once one has `_SUFFICIENT_SUPPORT`.
    """
    support, evidence = np.full(len(pairs_by_edge), -1.0), [""] * len(pairs_by_edge)
    for rank in range(MAX_PREMISES):
        rows = [
            row
            for row, pairs in enumerate(pairs_by_edge)
            if rank < len(pairs) and support[row] < _SUFFICIENT_SUPPORT
        ]
        pairs = [pairs_by_edge[row][rank] for row in rows]
        for row, pair, score in zip(rows, pairs, score_pairs(pairs) if rows else (), strict=True):
            if score > support[row]:
                support[row], evidence[row] = score, pair.premise
    return support, evidence
