"""Verbalization and masked prediction, shared by the masked-LM methods."""

import numpy as np

from lm4kg.core.arrays import Floats, Ints
from lm4kg.core.edges import Edges
from lm4kg.core.terms import ENGLISH_PREFIX
from lm4kg.scoring.encoders.engine import MaskedLmEngine
from lm4kg.scoring.encoders.model_cache import cache_last_model
from lm4kg.scoring.encoders.tokens import AlignedTokenBatch
from lm4kg.scoring.methods.protocol import PreparedEdges, ScoreDetails, WordProbability
from lm4kg.scoring.settings import DeviceConfig, ScorerSettings
from lm4kg.scoring.verbalization.corrector import GrammarCorrector
from lm4kg.scoring.verbalization.sentences import Verbalizer
from lm4kg.scoring.verbalization.tokenized import TokenizedSentences

# The masked copies of a sentence have quadratically many tokens, so their total is bounded.
_MAX_TOKENS_PER_BATCH = 2_000_000


@cache_last_model
def load_engine(model: str, revision: str | None, hardware: DeviceConfig) -> MaskedLmEngine:
    """Load `model` at `revision`, with the device and precision in `hardware`."""
    return MaskedLmEngine(
        model, revision=revision, device=hardware.device, precision=hardware.precision
    )


def compute_span_log_probabilities(
    engine: MaskedLmEngine, tokens: AlignedTokenBatch, spans: Ints
) -> Floats:
    """Return the log-probability of each of `spans` in `tokens`, masked alone, from `engine`."""
    batch_index = np.cumsum(tokens.length[tokens.row[spans[:, 0]]]) // _MAX_TOKENS_PER_BATCH
    batches = np.split(spans, np.flatnonzero(np.diff(batch_index)) + 1)
    return np.concatenate(
        [engine.compute_log_probabilities(tokens, batch, batch[:, None]) for batch in batches]
    )


class MaskedModel:
    """The part of the `ScoringModel` protocol that all masked-LM methods share."""

    def __init__(self, settings: ScorerSettings, hardware: DeviceConfig) -> None:
        """Load the model and the grammar step of `settings` onto the device in `hardware`."""
        self.settings = settings
        self.engine = load_engine(settings.model, settings.revision, hardware)
        grammar = settings.grammar != "off"
        self._verbalizer = Verbalizer(
            settings.templates,
            grammar=grammar,
            capitalize=self.engine.cased,
            legacy_wording=settings.wording == 1,
        )
        uses_corrector = settings.grammar not in ("rules", "off")
        self._corrector = (
            GrammarCorrector(settings.grammar, self.engine.device) if uses_corrector else None
        )

    def get_skip_reasons(self, edges: Edges) -> list[str | None]:
        """Return a reason for each of `edges` that has a non-English term, and None for others."""
        return [
            None
            if start.startswith(ENGLISH_PREFIX) and end.startswith(ENGLISH_PREFIX)
            else "an end is not English"
            for start, end in zip(edges.start, edges.end, strict=True)
        ]

    def verbalize_edges(self, edges: Edges) -> PreparedEdges[TokenizedSentences]:
        """Return the sentences of `edges`, and the tokens of those that the model can score."""
        sentences = self._verbalizer.verbalize_edges(edges)
        if self._corrector:
            sentences = self._corrector.correct_sentences(sentences)
        tokenized = TokenizedSentences.from_sentences(sentences, self.engine)
        texts, failure = [s.text for s in sentences], tokenized.find_failures(self.engine)
        if not any(failure):
            return PreparedEdges(texts, failure, tokenized)
        valid = [s for s, reason in zip(sentences, failure, strict=True) if not reason]
        return PreparedEdges(
            texts, failure, TokenizedSentences.from_sentences(valid, self.engine) if valid else None
        )

    def explain_edges(self, edges: Edges) -> list[ScoreDetails]:
        """Return the probability of each word in the sentence of each of `edges`."""
        return [
            ScoreDetails(self._compute_word_probabilities(text))
            for text in map(str, self.verbalize_edges(edges).sentence)
        ]

    def _compute_word_probabilities(self, sentence: str) -> list[WordProbability]:
        tokens = self.engine.tokenize_texts([sentence])
        words = tokens.get_word_spans()
        starts, ends = tokens.characters[words[:, 0], 0], tokens.characters[words[:, 1] - 1, 1]
        probabilities = np.exp(compute_span_log_probabilities(self.engine, tokens, words))
        return [
            WordProbability(sentence[start:end].strip(), float(probability))
            for start, end, probability in zip(starts, ends, probabilities, strict=True)
        ]
