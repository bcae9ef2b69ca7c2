"""The trained method's model: loads a weight file, and scores and explains edges."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from lm4kg.core.arrays import Floats, Ints
from lm4kg.core.edges import Edges
from lm4kg.core.terms import make_concept_uri, split_sense
from lm4kg.scoring.encoders.devices import resolve_device, translate_out_of_memory
from lm4kg.scoring.encoders.model_cache import cache_last_model
from lm4kg.scoring.encoders.precision import select_precision, set_precision
from lm4kg.scoring.encoders.sentence_encoder import CALIBRATION_TERMS
from lm4kg.scoring.methods.protocol import PreparedEdges, ScoreDetails
from lm4kg.scoring.methods.trained.logits import Blend, ComponentLogits
from lm4kg.scoring.methods.trained.networks import Networks, compute_cosines
from lm4kg.scoring.methods.trained.relations import describe_relation
from lm4kg.scoring.methods.trained.term_encoder import TermEncoder, TermTokens
from lm4kg.scoring.methods.trained.terms import LANGUAGES, Terms, get_primary_languages
from lm4kg.scoring.methods.trained.triple_scorer import TripleBatch, TripleScorer
from lm4kg.scoring.methods.trained.triples import Triples
from lm4kg.scoring.methods.trained.verifier import Verifier
from lm4kg.scoring.settings import DeviceConfig, ScorerSettings

_TYPICAL_RELATIONS = ("IsA", "UsedFor", "RelatedTo", "CapableOf", "AtLocation", "Synonym")
UNKNOWN_LANGUAGE = "the model does not know an end's language"


def _factorize(names: Sequence[str]) -> tuple[list[str], Ints]:
    """Return the distinct `names`, and the index of each name among them."""
    index_of: defaultdict[str, int] = defaultdict(count().__next__)
    indices = np.fromiter(map(index_of.__getitem__, names), np.int64, len(names))
    return list(index_of), indices


def _index_edges(edges: Edges, *, latin_only: bool) -> Triples:
    relations, relation = _factorize(edges.relation)
    uris, ends = _factorize([*edges.start, *edges.end])
    concepts, concept = _factorize([split_sense(uri)[0] for uri in uris])
    start, end = concept[ends].reshape(2, -1)
    terms = Terms.from_uris(concepts, latin_only=latin_only)
    return Triples(list(map(describe_relation, relations)), terms, relation, start, end)


class LoadedTripleScorer(TripleScorer):
    """A `TripleScorer` for inference, in the precision that suits the hardware."""

    def __init__(self, path: Path, hardware: DeviceConfig) -> None:
        """Load the weight file at `path` on the device that `hardware` selects."""
        networks = Networks.read(path).eval().requires_grad_(False)
        super().__init__(networks, resolve_device(hardware.device))
        self._requested_precision = precision = hardware.precision
        self.term_encoder = TermEncoder(networks, self.device, precision)
        if precision == "auto":
            precision = select_precision(self.device, networks.statement.architecture)
        layers = torch.nn.ModuleList([networks.statement.encoder, networks.pair, networks.strength])
        with torch.inference_mode():
            set_precision(layers, self.device, precision, self._create_typical_run())

    def _create_typical_run(self) -> Callable[[], object]:
        """Return a function that shows the range of the activations, for quantization."""
        terms = Terms.from_uris(list(map(make_concept_uri, CALIBRATION_TERMS)), latin_only=True)
        if self.networks.word_vectors:
            terms = terms.take(np.flatnonzero(terms.english))
        relations = list(map(describe_relation, _TYPICAL_RELATIONS))
        start, relation = np.divmod(np.arange(len(terms) * len(relations)), len(relations))
        triples = Triples(relations, terms, relation, start, (start + relation + 1) % len(terms))
        features = self.term_encoder.compute_features(self.term_encoder.tokenize_terms(terms))

        def run_networks() -> None:
            logits = self.compute_components(self.prepare_batch(triples), features).pair
            weight = np.geomspace(0.1, 10, len(triples))
            weight[::5] = 1
            self.compute_strengths(triples, features, logits, weight)

        return run_networks

    @cached_property
    def verifier(self) -> Verifier:
        """The larger model, which is loaded on first use."""
        config = self.networks.config
        assert config.verifier  # the caller has checked the weight file
        return Verifier(
            config.verifier, config.verifier_revision, self.device, self._requested_precision
        )


@cache_last_model
def load_triple_scorer(path: Path, hardware: DeviceConfig) -> LoadedTripleScorer:
    """Return the scorer for the weight file at `path` on `hardware`."""
    with translate_out_of_memory("the trained model", hardware.device or "this machine's"):
        return LoadedTripleScorer(path, hardware)


@dataclass(frozen=True)
class TrainedInputs:
    """The edges that the model can read, tokenized."""

    batch: TripleBatch
    term_tokens: TermTokens
    weight: Floats
    """The source weights, as multiples of the graph's typical one."""


class TrainedModel:
    """The `ScoringModel` of the trained method."""

    def __init__(self, scorer: LoadedTripleScorer, settings: ScorerSettings) -> None:
        """Score with `scorer`, which has the weight file of `settings`."""
        self.scorer, self._settings = scorer, settings
        if settings.verifies:
            scorer.verifier  # noqa: B018 (a failed download must not replace a working scorer)

    def get_skip_reasons(self, edges: Edges) -> list[str | None]:
        """Return a reason for each of `edges` that has an end in an unsupported language."""
        languages = zip(*map(get_primary_languages, (edges.start, edges.end)), strict=True)
        return [
            None if start in LANGUAGES and end in LANGUAGES else UNKNOWN_LANGUAGE
            for start, end in languages
        ]

    def prepare_batch(self, edges: Edges) -> PreparedEdges[TrainedInputs]:
        """Tokenize `edges`, and set aside those that cannot be read."""
        scorer = self.scorer
        triples = _index_edges(edges, latin_only=bool(scorer.networks.word_vectors))
        term_tokens = scorer.term_encoder.tokenize_terms(triples.terms)
        is_start_unreadable = term_tokens.errors.astype(bool)[triples.start]
        errors = term_tokens.errors[np.where(is_start_unreadable, triples.start, triples.end)]
        inputs = None
        if len(readable := np.flatnonzero(~errors.astype(bool))):
            weight = np.array(edges.source_weight)[readable] / self._settings.typical_weight
            batch = scorer.prepare_batch(triples.take(readable))
            inputs = TrainedInputs(batch, term_tokens, weight)
        return PreparedEdges([None] * len(edges), errors.tolist(), inputs)

    def _compute_components(self, batch: TripleBatch, term_features: Tensor) -> ComponentLogits:
        scorer, head = self.scorer, self.scorer.networks.verifier
        components = scorer.compute_components(batch, term_features)
        if not (self._settings.verifies and head and batch.triples.english.any()):
            return components
        english = batch.triples.take(rows := np.flatnonzero(batch.triples.english))
        states = scorer.verifier.compute_states(english)
        logits = torch.full_like(components.pair, torch.nan)
        logits[torch.as_tensor(rows)] = head(states, scorer.pairs.index_relations(english))
        return replace(components, verifier=Blend(logits, head.blend))

    @torch.inference_mode()
    def score_batch(self, inputs: TrainedInputs) -> Floats:
        """Return [score, edge] for `inputs`, in the order of `Trained.scores`."""
        scorer, triples = self.scorer, inputs.batch.triples
        calibration = scorer.networks.calibration
        features = scorer.term_encoder.compute_features(inputs.term_tokens)
        logits = self._compute_components(inputs.batch, features).combine(calibration)
        strengths = scorer.compute_strengths(triples, features, logits, inputs.weight)
        # Only an implausible edge raises the question whether it is reversed.
        is_doubted = (logits < 0).cpu().numpy() & ~triples.symmetric & ~triples.negated
        reverse_logits = torch.full_like(logits, torch.nan)
        if len(doubted := np.flatnonzero(is_doubted)):
            reversed_batch = scorer.prepare_batch(triples.take(doubted).swap_ends())
            components = scorer.compute_components(reversed_batch, features, reversed_edges=True)
            reverse_logits[torch.as_tensor(doubted)] = components.combine(calibration)
        scores = torch.stack([logits.sigmoid(), *strengths, reverse_logits.sigmoid()])
        return scores.cpu().numpy().astype(np.float64)

    @torch.inference_mode()
    def explain_edges(self, edges: Edges) -> list[ScoreDetails]:
        """Return the probability that each network gives for each of `edges`."""
        scorer, inputs = self.scorer, self.prepare_batch(edges).inputs
        assert inputs is not None  # the caller passes readable edges only
        triples = inputs.batch.triples
        features = scorer.term_encoder.compute_features(inputs.term_tokens)
        components = self._compute_components(inputs.batch, features)
        sign = torch.where(components.negated, -1, 1)
        columns = {
            "from the two terms": (np.ones(len(triples), bool), sign * components.pair),
            "from the whole statement": (inputs.batch.stated, sign * components.statement),
            "from what people deny": (scorer.is_deniable(triples), sign * components.affirmed),
        }
        blends = {"larger model": components.verifier, "rest of the graph": components.structure}
        for source, blend in blends.items():
            if blend:
                is_known = ~blend.logits.isnan().cpu().numpy()
                columns[f"from the {source}"] = is_known, sign * blend.logits
        details = []
        for row in range(len(triples)):
            factors = {
                name: float(logits[row].sigmoid())
                for name, (applies, logits) in columns.items()
                if applies[row]
            }
            ends = scorer.pairs.gather_ends(triples.take(np.array([row])), features)
            factors["cosine of the terms"] = float(compute_cosines(*ends))
            details.append(ScoreDetails(factors=factors))
        return details
