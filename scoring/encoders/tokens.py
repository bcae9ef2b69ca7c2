"""Ragged batches of tokens, and masked copies of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from lm4kg.core.arrays import Ints, concatenate_ranges


def hash_integers(values: Ints) -> NDArray[np.uint64]:
    """Hash `values` with the SplitMix64 finalizer, whose outputs can be summed safely."""
    bits = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed: NDArray[np.uint64] = bits ^ (bits >> np.uint64(31))
    return mixed


def configure_tokenizer(tokenizer: Tokenizer) -> Tokenizer:
    """Disable padding, truncation and special-token parsing in `tokenizer`, and return it."""
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # treat "[MASK]" in a term as plain text
    return tokenizer


@dataclass(frozen=True)
class TokenBatch:
    """Rows of token ids, concatenated without padding. A span is two indices into `ids`."""

    ids: Ints
    length: Ints

    @staticmethod
    def tokenize_texts(texts: Sequence[str], tokenizer: Any) -> "TokenBatch":
        """Tokenize `texts` with `tokenizer`, without tracking words or offsets."""
        ids = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
        return TokenBatch(
            np.fromiter(chain.from_iterable(ids), np.int64), np.fromiter(map(len, ids), np.int64)
        )

    @cached_property
    def first(self) -> Ints:
        """The index in `ids` of each row's first token."""
        return np.cumsum(self.length) - self.length

    @cached_property
    def row(self) -> Ints:
        """The row that each token belongs to."""
        return np.repeat(np.arange(len(self.length)), self.length)

    @property
    def positions(self) -> Ints:
        """Each token's position within its row."""
        return concatenate_ranges(np.zeros_like(self.length), self.length)

    def take(self, rows: Ints) -> "TokenBatch":
        """Return a copy of the given `rows`."""
        return TokenBatch(
            self.ids[concatenate_ranges(self.first[rows], self.length[rows])], self.length[rows]
        )

    def concatenate(self, other: "TokenBatch") -> "TokenBatch":
        """Return these rows followed by those of `other`."""
        return TokenBatch(np.append(self.ids, other.ids), np.append(self.length, other.length))

    def slice_rows(self, start: int, stop: int) -> "TokenBatch":
        """Return a view of the rows from `start` up to `stop`."""
        length = self.length[start:stop]
        return TokenBatch(self.ids[self.first[start] :][: length.sum()], length)

    def mask_spans(self, rows: Ints, spans: Ints, mask_id: int) -> "TokenBatch":
        """Return copies of `rows`, with `spans[i, :]` of copy `i` replaced by `mask_id`."""
        copies = self.take(rows)
        starts = spans[..., 0] + (copies.first - self.first[rows])[:, None]
        copies.ids[concatenate_ranges(starts.ravel(), np.diff(spans).ravel())] = mask_id
        return copies

    def compute_hashes(self) -> NDArray[np.uint64]:
        """Return a 64-bit hash of each row."""
        return np.add.reduceat(hash_integers(self.ids << 20 | self.positions), self.first)


@dataclass(frozen=True)
class AlignedTokenBatch(TokenBatch):
    """Rows tokenized from text, with each token's word index and character offsets."""

    word: Ints
    """Each token's word index within its sentence, or -1 for a special token."""
    characters: Ints

    @classmethod
    def from_texts(cls, texts: Sequence[str], tokenizer: Any) -> Self:
        """Tokenize `texts` with `tokenizer`."""
        encodings = tokenizer.encode_batch(texts)
        word = np.array(list(chain.from_iterable(e.word_ids for e in encodings)), np.float32)
        offsets = chain.from_iterable(chain.from_iterable(e.offsets for e in encodings))
        return cls(
            np.fromiter(chain.from_iterable(e.ids for e in encodings), np.int64),
            np.fromiter(map(len, encodings), np.int64),
            np.nan_to_num(word, nan=-1).astype(np.int64),
            np.fromiter(offsets, np.int64).reshape(-1, 2),
        )

    def get_word_spans(self) -> Ints:
        """Return the token span of every word; a punctuation mark counts as a word."""
        new_word = np.diff(self.word, prepend=-1) != 0
        new_word[self.first] = True
        first = np.flatnonzero(new_word)
        spans = np.column_stack([first, np.append(first[1:], len(self.ids))])
        return spans[self.word[first] >= 0]

    def get_piece_spans(self) -> Ints:
        """Return a one-token span for every non-special token."""
        first = np.flatnonzero(self.word >= 0)
        return np.column_stack([first, first + 1])

    def find_token_spans(self, characters: Ints) -> Ints:
        """Return the token span that covers each row's character span in `characters`."""
        target = characters[self.row]
        inside = (
            (self.word >= 0)
            & (self.characters[:, 1] > target[:, 0])
            & (self.characters[:, 0] < target[:, 1])
        )
        count = np.bincount(self.row[inside], minlength=len(self.length))
        first = np.append(np.flatnonzero(inside), 0)[np.cumsum(count) - count]
        return np.column_stack([first, first + count])
