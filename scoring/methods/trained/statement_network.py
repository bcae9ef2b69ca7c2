"""A cross-encoder that reads an English edge as one statement."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from lm4kg.core.arrays import concatenate_ranges
from lm4kg.core.errors import ModelError
from lm4kg.scoring.encoders.encoder_loading import load_encoder
from lm4kg.scoring.encoders.packed import PackedEncoder
from lm4kg.scoring.encoders.tokens import TokenBatch
from lm4kg.scoring.encoders.word_tokenizer import WordTokenizer
from lm4kg.scoring.methods.trained.terms import MAX_TERM_TOKENS
from lm4kg.scoring.methods.trained.triples import Triples
from lm4kg.scoring.methods.trained.word_vectors import average_embeddings

# The outputs are logits: that the edge is true, and that people affirm it rather than deny it.
TRUE, AFFIRMED = range(2)
OUTPUT_COUNT = 2


class WordFeatures(NamedTuple):
    """The features of terms that come from the published embedding table alone."""

    vector: Tensor
    """The normalized mean of the term's token embeddings."""
    token: Tensor
    """The term's token id, or 0 if it has several tokens."""
    log_token_count: Tensor


class StatementNetwork(nn.Module):
    """A pretrained BERT with a classification head. It reads `[CLS] start phrase end [SEP]`."""

    word_centre: Tensor

    def __init__(self, model: str, revision: str | None) -> None:
        """Load the encoder `model` at `revision`."""
        super().__init__()
        encoder, tokenizer, _, self.architecture, hidden_size = load_encoder(model, revision)
        if not isinstance(encoder, PackedEncoder):
            raise ModelError(f"{model} is not a BERT model; choose another statement encoder")
        self.encoder = encoder.requires_grad_(True)
        self.vocabulary = tokenizer.get_vocab()
        self._tokenize = WordTokenizer(tokenizer, MAX_TERM_TOKENS)
        # The published table stays frozen, so that the weight file need not hold it.
        table = encoder.embeddings.word_embeddings.weight.requires_grad_(False)
        self.vocabulary_size = len(table)
        self.register_buffer("word_centre", table.mean(0), persistent=False)
        self.output = nn.Linear(hidden_size, OUTPUT_COUNT)
        # The output `AFFIRMED` has no effect until labels train it.
        self.output.weight.detach()[AFFIRMED] = self.output.bias.detach()[AFFIRMED] = 0

    def tokenize_triples(self, triples: Triples) -> TokenBatch:
        """Tokenize `triples` without their negations, by splicing the tokens of their terms."""
        term_indices, start, end = triples.index_terms()
        phrases = [relation.phrase for relation in triples.relations]
        parts = self._tokenize([*triples.terms.text[term_indices], *phrases])
        # Four segments: the opening token and the start, the phrase, the end, the closing token.
        rows = np.array([start, len(term_indices) + triples.relation, end])
        offset, length = parts.first[rows] + 1, parts.length[rows] - 2
        offset[0] -= 1
        length[0] += 1
        segment_ends = length.cumsum(0).clip(max=MAX_TERM_TOKENS - 1)
        offsets = np.column_stack([*offset, offset[2] + length[2]])
        lengths = np.diff([*segment_ends, segment_ends[-1] + 1], axis=0, prepend=0).T
        ids = parts.ids[concatenate_ranges(offsets.ravel(), lengths.ravel())]
        return TokenBatch(ids, segment_ends[-1] + 1)

    def forward(self, tokens: TokenBatch) -> Tensor:
        """Return [statement, output] for `tokens`, whose rows are sorted by length."""
        logits: Tensor = self.output(self.encoder(tokens, tokens.first).float()).float()
        return logits

    def compute_word_features(self, terms: Sequence[str]) -> WordFeatures:
        """Return the `WordFeatures` of `terms`, which cost no forward pass."""
        tokens, table = self._tokenize(terms), self.encoder.embeddings.word_embeddings.weight
        token_count = tokens.length - 2
        vector = normalize((average_embeddings(table, tokens) - self.word_centre).float())
        token = np.where(token_count == 1, tokens.ids[tokens.first + 1], 0)
        to_tensor = partial(torch.as_tensor, device=vector.device)
        return WordFeatures(vector, to_tensor(token), to_tensor(token_count.clip(min=1)).log())
