"""A frozen Flan-T5 encoder that reads an edge as a question, and the head on its states."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from lm4kg.core.arrays import Ints
from lm4kg.core.terms import make_concept_uri
from lm4kg.scoring.encoders.devices import to_device
from lm4kg.scoring.encoders.sentence_encoder import SentenceEncoder
from lm4kg.scoring.methods.trained.triples import Triples

_PROMPT = "Is it true that {}?"
_CALIBRATION_SENTENCES = (
    *("a heron is a bird", "you can find a kettle in the volcano", "gloomy is similar to 42"),
    *("the word xylophonist comes from xylophone", "when you pay the bill, you boil water"),
    *("a fox has a wheel", "thunder is related to lightning", "hot is the opposite of paris"),
)


class Verifier:
    """Computes one state for each triple."""

    def __init__(
        self, model: str, revision: str | None, device: torch.device, precision: str = "auto"
    ) -> None:
        """Load the encoder of `model` at `revision` onto `device`, in `precision`."""
        # The lexicon is slow to import.
        from lm4kg.scoring.verbalization.sentences import Verbalizer
        from lm4kg.scoring.verbalization.templates import read_builtin_templates

        self._verbalizer = Verbalizer(read_builtin_templates())
        self._encoder = SentenceEncoder(
            model,
            revision=revision,
            device=str(device),
            precision=precision,
            typical_texts=list(map(_PROMPT.format, _CALIBRATION_SENTENCES)),
        )

    def compute_states(self, triples: Triples) -> Tensor:
        """Return a unit vector for each of the English `triples`, without its negation."""
        names = triples.map_relations(lambda relation: relation.name).tolist()
        start, end = triples.terms.text[[triples.start, triples.end]]
        # A symmetric edge is read in alphabetical order, so that its stored one cannot matter.
        swapped = triples.symmetric & (start > end)
        start[swapped], end[swapped] = end[swapped], start[swapped]
        uris = (map(make_concept_uri, side) for side in (start, end))
        sentences = map(self._verbalizer.verbalize_edge, names, *uris)
        prompts = [_PROMPT.format(sentence.text.removesuffix(".")) for sentence in sentences]
        return normalize(self._encoder.encode_texts(prompts))


class VerifierHead(nn.Module):
    """A logistic probe on the verifier's states, with a bias for each relation."""

    centre: Tensor
    deviation: Tensor

    def __init__(self, state_size: int, relation_count: int) -> None:
        """Create a zero probe for states of `state_size` and `relation_count` relations."""
        super().__init__()
        self.register_buffer("centre", torch.zeros(state_size))
        self.register_buffer("deviation", torch.ones(state_size))
        self.weight = nn.Parameter(torch.zeros(state_size))
        self.relation_bias = nn.Parameter(torch.zeros(relation_count))
        # The weights of the calibrated logit and of the probe's, and a bias.
        self.blend = nn.Parameter(torch.tensor([0.5, 0.5, 0.0]))

    def forward(self, states: Tensor, relation: Ints) -> Tensor:
        """Return the logits of the triples that have `states` and the indices `relation`."""
        bias = self.relation_bias[to_device(relation, states.device)]
        return (states - self.centre) / self.deviation @ self.weight + bias
