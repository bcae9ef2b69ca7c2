"""The features of terms, from the word vectors or from the multilingual encoder."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lm4kg.core.arrays import Ints
from lm4kg.scoring.encoders.devices import to_device
from lm4kg.scoring.encoders.sentence_encoder import SentenceEncoder
from lm4kg.scoring.encoders.state_cache import HiddenStateCache
from lm4kg.scoring.encoders.tokens import TokenBatch
from lm4kg.scoring.methods.trained.networks import SCALAR_FEATURE_COUNT, Networks
from lm4kg.scoring.methods.trained.terms import Terms, find_token_errors

_MAX_CACHED_TERMS = 1 << 21  # 1.6 GB when full


@dataclass(frozen=True)
class _TokenizedGroup:
    is_static: bool
    rows: Ints
    tokens: TokenBatch


@dataclass(frozen=True)
class TermTokens:
    """Tokenized terms, grouped by what encodes them."""

    terms: Terms
    groups: list[_TokenizedGroup]
    errors: NDArray[np.object_]
    """Why each term cannot be read, or None."""


class TermEncoder:
    """Encodes English terms with the word vectors, if there are any, and the rest with BERT."""

    def __init__(self, networks: Networks, device: torch.device, precision: str = "auto") -> None:
        """Encode for `networks`, which are on `device`, in `precision`."""
        self._networks, self._device, self._precision = networks, device, precision

    @cached_property
    def multilingual(self) -> SentenceEncoder:
        """The multilingual encoder, which is loaded only for a term that has no static vector."""
        config = self._networks.config
        return SentenceEncoder(
            config.term_encoder,
            revision=config.term_revision,
            device=str(self._device),
            precision=self._precision,
        )

    @cached_property
    def _cache(self) -> HiddenStateCache:
        example = self._networks.whitening(self.multilingual.encode_texts(["term"]))[0]
        return HiddenStateCache(example, _MAX_CACHED_TERMS)

    def tokenize_terms(self, terms: Terms) -> TermTokens:
        """Return the tokens of `terms`."""
        word_vectors = self._networks.word_vectors
        groups, errors = [], np.full(len(terms), None)
        for is_static in (True, False):
            if len(rows := np.flatnonzero((terms.english & bool(word_vectors)) == is_static)):
                encoder = word_vectors if word_vectors and is_static else self.multilingual
                tokens = encoder.tokenize(terms.text[rows].tolist())
                groups.append(_TokenizedGroup(is_static, rows, tokens))
                errors[rows] = find_token_errors(tokens, encoder.unknown_id)
        return TermTokens(terms, groups, errors)

    @torch.inference_mode()
    def compute_features(self, tokenized: TermTokens) -> Tensor:
        """Return [term, feature] for the terms of `tokenized`."""
        networks, terms = self._networks, tokenized.terms
        size = len(networks.whitening.centre) + SCALAR_FEATURE_COUNT
        table = torch.empty(len(terms), size, dtype=torch.half, device=self._device)
        for group in tokenized.groups:
            encode = networks.word_vectors if group.is_static else None
            whitened = (encode or self._encode_with_cache)(group.tokens).half()
            scalars = whitened.new_tensor(terms.compute_features(group.rows, group.tokens))
            table[to_device(group.rows, self._device)] = torch.cat([whitened, scalars], 1)
        return table

    def _encode_with_cache(self, tokens: TokenBatch) -> Tensor:
        """Return the whitened vectors of `tokens`, running the encoder on cache misses only."""
        encoder, whitening = self.multilingual, self._networks.whitening
        keys = tokens.compute_hashes()
        whitened, missing = self._cache.get(keys)
        if len(missing):
            vectors = encoder.encode_rows(tokens.take(missing))
            encoded = encoder.map_slices(len(missing), lambda rows: whitening(vectors[rows]))
            whitened[to_device(missing, self._device)] = encoded
            self._cache.put(keys[missing], encoded)
        return whitened
