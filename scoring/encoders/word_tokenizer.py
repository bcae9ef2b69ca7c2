"""Fast tokenization of many short texts, with a per-word cache."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, compress, repeat
from struct import pack

import numpy as np
from tokenizers import Tokenizer

from lm4kg.core.arrays import concatenate_ranges
from lm4kg.scoring.encoders.tokens import TokenBatch, configure_tokenizer

_WORD_CACHE_SIZE = 1 << 18  # about 50 MB
_ID_BYTES = 4
_PROBE_TEXTS = (
    "ice cream",
    "xylophonist",
    " it's  C++, not (c#) ",
    "a 1.5 b-c",
    "a [MASK] <s>",
    "",
)


class WordTokenizer:
    """A wrapper that returns the same ids as its tokenizer, several times faster.

    WordPiece and SentencePiece never merge across a space, so the tokens of an ASCII text are those
    of its words. Other texts, and all texts of other tokenizers, are tokenized whole.
    """

    def __init__(self, tokenizer: Tokenizer, max_length: int) -> None:
        """Wrap `tokenizer`, truncating texts to `max_length` tokens including special ones."""
        self._tokenizer = configure_tokenizer(tokenizer)
        self._tokenizer.enable_truncation(max_length)
        self._max_length = max_length
        self._model = self._tokenizer.model
        self._packed_ids = lru_cache(_WORD_CACHE_SIZE)(self._tokenize_word)
        self._special_ids = self._tokenizer.encode("").ids
        self._word_prefix = ""
        if splitter := self._tokenizer.pre_tokenizer:
            self._word_prefix = splitter.pre_tokenize_str("a")[0][0].removesuffix("a")
        self.splits_at_spaces = self._matches_tokenizer()

    def __call__(self, texts: Sequence[str]) -> TokenBatch:
        """Return one row of tokens for each of `texts`."""
        is_ascii = np.fromiter(map(str.isascii, texts), bool)
        if not self.splits_at_spaces or not is_ascii.any():
            return TokenBatch.tokenize_texts(texts, self._tokenizer)
        if is_ascii.all():
            return self._tokenize_by_word(texts)
        by_word = self._tokenize_by_word(list(compress(texts, is_ascii.tolist())))
        whole = TokenBatch.tokenize_texts(
            list(compress(texts, (~is_ascii).tolist())), self._tokenizer
        )
        ascii_first = np.argsort(~is_ascii, kind="stable")
        return by_word.concatenate(whole).take(np.argsort(ascii_first))

    def _matches_tokenizer(self) -> bool:
        added = self._tokenizer.get_added_tokens_decoder().values()
        if len(self._special_ids) != 2 or not all(token.special for token in added):
            return False
        expected = TokenBatch.tokenize_texts(_PROBE_TEXTS, self._tokenizer)
        return np.array_equal(self._tokenize_by_word(_PROBE_TEXTS).ids, expected.ids)

    def _tokenize_word(self, word: str) -> bytes:
        # Normalization and pre-tokenization dominate the time, and leave such a word unchanged.
        if word.isalpha() and word.islower():
            ids = [token.id for token in self._model.tokenize(self._word_prefix + word)]
        else:
            ids = self._tokenizer.encode(word, add_special_tokens=False).ids
        return pack(f"{len(ids)}i", *ids)

    def _tokenize_by_word(self, texts: Sequence[str]) -> TokenBatch:
        packed = list(map(self._packed_ids, " ".join(texts).split(" ")))
        ids = np.frombuffer(b"".join(packed), np.int32)
        ids_before_word = np.cumsum(np.fromiter(chain([0], map(len, packed)), int)) // _ID_BYTES
        word_count = np.fromiter(map(str.count, texts, repeat(" ")), int) + 1
        bounds = ids_before_word[np.append(0, np.cumsum(word_count))]
        lengths = np.diff(bounds).clip(max=self._max_length - 2)

        rows = TokenBatch(np.empty((lengths + 2).sum(), np.int64), lengths + 2)
        rows.ids[rows.first], rows.ids[rows.first + lengths + 1] = self._special_ids
        content_ids = ids[concatenate_ranges(bounds[:-1], lengths)]
        rows.ids[concatenate_ranges(rows.first + 1, lengths)] = content_ids
        return rows
