"""REWEIGHT's score (Omeliyanenko et al. 2020, equation 2).

Each word is masked in turn, all its pieces at once. The perplexity is
`exp(-sum of the pieces' log-probabilities / number of words)`.
"""

import numpy as np

from lm4kg.core.arrays import Floats
from lm4kg.core.edges import Edges
from lm4kg.scoring.encoders.engine import MaskedLmEngine
from lm4kg.scoring.encoders.tokens import AlignedTokenBatch
from lm4kg.scoring.methods.masked.model import MaskedModel, compute_span_log_probabilities
from lm4kg.scoring.methods.protocol import PreparedEdges
from lm4kg.scoring.verbalization.tokenized import TokenizedSentences


def compute_perplexity(
    engine: MaskedLmEngine, tokens: AlignedTokenBatch, masking: str = "word"
) -> Floats:
    """Return the perplexity of each sentence in `tokens` under `engine`.

    `masking` is "word" to mask all pieces of a word together, or "piece" to mask each alone.
    """
    spans = tokens.get_word_spans() if masking == "word" else tokens.get_piece_spans()
    sentence = tokens.row[spans[:, 0]]
    loss = -np.bincount(
        sentence, compute_span_log_probabilities(engine, tokens, spans)
    ) / np.bincount(sentence)
    return np.exp(np.minimum(loss, 700))  # beyond that a double overflows


class PerplexityModel(MaskedModel):
    """A masked language model that scores perplexity."""

    def prepare_batch(self, edges: Edges) -> PreparedEdges[TokenizedSentences]:
        """Verbalize and tokenize `edges`."""
        return self.verbalize_edges(edges)

    def score_batch(self, inputs: TokenizedSentences) -> Floats:
        """Return one row with the perplexity of each sentence in `inputs`."""
        return compute_perplexity(self.engine, inputs.tokens, self.settings.masking)[None]
