"""Static vectors for English terms, distilled from the term encoder."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize

from lm4kg.core.arrays import concatenate_ranges
from lm4kg.scoring.encoders.devices import to_device
from lm4kg.scoring.encoders.tokens import TokenBatch
from lm4kg.scoring.encoders.word_tokenizer import WordTokenizer
from lm4kg.scoring.methods.trained.terms import MAX_TERM_TOKENS

_SPECIAL_TOKENS = ("[UNK]", "[CLS]", "[SEP]")


def average_embeddings(table: Tensor, tokens: TokenBatch) -> Tensor:
    """Return the mean of `table` over each row of `tokens`, without its two special tokens."""
    count = tokens.length - 2
    ids = tokens.ids[concatenate_ranges(tokens.first + 1, count)]
    offsets = np.cumsum(count) - count
    return embedding_bag(to_device(ids, table.device), table, to_device(offsets, table.device))


class WordVectors(nn.Module):
    """Approximates a term's whitened vector by the mean of one vector for each word or piece."""

    unknown_id = 0

    def __init__(self, pieces: Mapping[str, int], words: Sequence[str], vector_size: int) -> None:
        """Create a zero table for the WordPiece vocabulary `pieces` and the further `words`."""
        super().__init__()
        tokens = list(dict.fromkeys([*_SPECIAL_TOKENS, *sorted(pieces), *words]))
        tokenizer = Tokenizer(models.WordPiece({token: i for i, token in enumerate(tokens)}))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
        self.tokenize = WordTokenizer(tokenizer, MAX_TERM_TOKENS)
        self.table = nn.Parameter(torch.zeros(len(tokens), vector_size + 1))

    def forward(self, tokens: TokenBatch) -> Tensor:
        """Return what `Whitening` would return for each row of `tokens`."""
        mean = average_embeddings(self.table, tokens)
        vectors, log_length = mean[:, :-1], mean[:, -1:]
        return torch.cat([normalize(vectors) * vectors.shape[1] ** 0.5, log_length], 1)
