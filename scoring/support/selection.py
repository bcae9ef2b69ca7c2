"""Selection of the sentences of an edge's passages that the entailment model reads."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import lru_cache
from typing import NamedTuple

from lm4kg.scoring.support.words import extract_words

MAX_PREMISES = 3
"""The number of premises for each edge. A premise is one sentence or two."""
_MAX_ANCHORS_PER_PASSAGE = 8
_MAX_SENTENCE_WORDS = 48
_CACHED_PASSAGES = 256
# A further premise is read only if its word overlap is within this of the best one's.
_MAX_OVERLAP_GAP = 0.35
_RELATION_WEIGHT = 0.3
# A name counts for this much if it is in the other sentence of a premise, less for each between.
_CONTEXT_WEIGHT, _DISTANCE_PENALTY = 0.7, 0.02
_CONTEXT_OFFSETS = (-1, -2, 1, -3, -4, -5, -6, 2)

_ABBREVIATIONS = "Mr Mrs Ms Dr Prof St Mt Jr Sr Inc Ltd Co Corp No Gen Gov Sen Rev vs etc"
_SENTENCE_BREAK = re.compile(
    r"\n\s*(?:\n|(?=[-*•#] |[A-Z][\w ]{0,30}: ))\s*|"
    + "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS.split())
    + r"(?<!\b[A-Za-z]\.)(?:(?<=[.!?])|(?<=[.!?][\"')\u201d]))\s+(?=[^a-z\s])"
)


class EdgeWords(NamedTuple):
    """The normalized words of an edge's two names and relation."""

    start: Set[str]
    relation: Set[str]
    end: Set[str]


def split_sentences(passage: str) -> Iterator[str]:
    """Yield the sentences of `passage`. A long one is split into overlapping windows."""
    stride = _MAX_SENTENCE_WORDS // 2
    for sentence in _SENTENCE_BREAK.split(passage):
        words = sentence.split()
        for first in range(0, max(len(words) - stride, bool(words)), stride):
            yield " ".join(words[first : first + _MAX_SENTENCE_WORDS])


class _PassageIndex:
    """The sentences of a passage, and an inverted index of their words."""

    def __init__(self, passage: str) -> None:
        self.sentences = list(split_sentences(passage))
        self._postings: defaultdict[str, list[int]] = defaultdict(list)
        for index, sentence in enumerate(self.sentences):
            for word in set(extract_words(sentence)):
                self._postings[word].append(index)

    def compute_coverage(self, words: Set[str]) -> defaultdict[int, float]:
        """Return the fraction of `words` that each sentence contains."""
        counts = Counter(index for word in words for index in self._postings.get(word, ()))
        return defaultdict(float, {index: count / len(words) for index, count in counts.items()})

    def iter_premises(self, words: EdgeWords) -> Iterator[tuple[float, str]]:
        """Yield the premises that best match `words`, each after its word overlap."""
        start, relation, end = map(self.compute_coverage, words)
        overlaps = {
            index: start[index] + end[index] + _RELATION_WEIGHT * relation[index]
            for index in sorted({0, *start, *end})
        }
        for anchor in heapq.nlargest(_MAX_ANCHORS_PER_PASSAGE, overlaps, overlaps.__getitem__):
            # A pronoun may stand for one name, so add the nearby sentence that has more of it.
            weaker = end if end[anchor] < start[anchor] else start
            gains = {anchor: 0.0} | {
                anchor + offset: _CONTEXT_WEIGHT * (weaker[anchor + offset] - weaker[anchor])
                - _DISTANCE_PENALTY * rank
                for rank, offset in enumerate(_CONTEXT_OFFSETS)
            }
            context = max(gains, key=gains.__getitem__)
            premise = " ".join(self.sentences[index] for index in sorted({anchor, context}))
            yield overlaps[anchor] + gains[context], premise


_index_passage = lru_cache(maxsize=_CACHED_PASSAGES)(_PassageIndex)


def select_premises(passages: Sequence[str], words: EdgeWords) -> list[str]:
    """Return up to `MAX_PREMISES` excerpts of `passages` that match `words`, the best first."""
    indexes = [index for index in map(_index_passage, passages) if index.sentences]
    candidates = [candidate for index in indexes for candidate in index.iter_premises(words)]
    candidates.sort(key=lambda candidate: -candidate[0])
    premises = [
        text for overlap, text in candidates if overlap >= candidates[0][0] - _MAX_OVERLAP_GAP
    ]
    return list(dict.fromkeys(premises))[:MAX_PREMISES]
