"""Tokenized sentences, with the token spans of each edge's start and end terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lm4kg.core.arrays import Ints
from lm4kg.scoring.encoders.engine import MaskedLmEngine
from lm4kg.scoring.encoders.tokens import AlignedTokenBatch
from lm4kg.scoring.verbalization.sentences import Sentence


@dataclass(frozen=True)
class TokenizedSentences:
    """A batch of tokenized sentences. `start` and `end` have one token span per sentence."""

    tokens: AlignedTokenBatch
    start: Ints
    end: Ints

    @classmethod
    def from_sentences(cls, sentences: Sequence[Sentence], engine: MaskedLmEngine) -> Self:
        """Tokenize `sentences` with the tokenizer of `engine`."""
        texts, starts, ends = zip(*sentences, strict=True)
        tokens = engine.tokenize_texts(texts)
        return cls(
            tokens,
            tokens.find_token_spans(np.array(starts)),
            tokens.find_token_spans(np.array(ends)),
        )

    def find_failures(self, engine: MaskedLmEngine) -> list[str | None]:
        """Return why `engine` cannot score each sentence, or None where it can."""
        unknown = np.append(0, np.cumsum(self.tokens.ids == engine.unknown_id))
        untokenizable = np.zeros(len(self.start), bool)
        for first, last in (self.start.T, self.end.T):
            untokenizable |= (first == last) | (unknown[last] > unknown[first])
        failures = np.full(len(untokenizable), None)
        failures[untokenizable] = "the model's tokenizer cannot spell a term"
        too_long = self.tokens.length > engine.max_length
        failures[too_long] = f"the sentence is longer than the model's {engine.max_length} tokens"
        return list(failures)
