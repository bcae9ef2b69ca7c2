"""One training run, stage by stage."""

import hashlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from lm4kg.core.arrays import Floats, Mask, iter_slices
from lm4kg.core.metrics import compute_auc, compute_calibration_error
from lm4kg.core.subgraph import Subgraph
from lm4kg.scoring.encoders.checkpoints import resolve_revision
from lm4kg.scoring.encoders.devices import resolve_device
from lm4kg.scoring.encoders.encoder_loading import load_encoder
from lm4kg.scoring.encoders.term_vectors import encode_terms
from lm4kg.scoring.methods.trained import get_weights_path
from lm4kg.scoring.methods.trained.config import ModelConfig
from lm4kg.scoring.methods.trained.logits import ComponentLogits
from lm4kg.scoring.methods.trained.networks import Networks
from lm4kg.scoring.methods.trained.relations import GENERAL_RELATION
from lm4kg.scoring.methods.trained.term_encoder import TermEncoder
from lm4kg.scoring.methods.trained.terms import Terms
from lm4kg.scoring.methods.trained.triple_scorer import TripleScorer
from lm4kg.scoring.methods.trained.triples import Triples
from lm4kg.scoring.training.checkpoints import CheckpointDirectory, hash_inputs
from lm4kg.scoring.training.examples import Examples, ExampleSampler, select_all
from lm4kg.scoring.training.graph import TrainingGraph, select_trainable_edges
from lm4kg.scoring.training.labels import LabelSampler
from lm4kg.scoring.training.optimization import TrainingRun
from lm4kg.scoring.training.options import TrainingOptions, TrainingReport
from lm4kg.scoring.training.plausibility import (
    FINE_TUNING,
    FROM_SCRATCH,
    LABELS,
    fit_logistic_parameters,
    fit_pair_network,
    fit_statement_network,
    fit_whitening,
)
from lm4kg.scoring.training.split import Split
from lm4kg.scoring.training.strength import find_cues, fit_strength
from lm4kg.scoring.training.structure import StructureTrainer
from lm4kg.scoring.training.verifier import fit_verifier
from lm4kg.scoring.training.word_vectors import fit_word_vectors

_HELD_BACK_SAMPLE_SIZE = 8000
_REPORT_SAMPLE_SIZE = 4000
_WHITENING_SAMPLE_SIZE = 50_000
_TERM_BATCH_SIZE = 4096
_LABELLED_PAIR_WEIGHT = 1.2


def train(
    subgraph: Subgraph,
    options: TrainingOptions,
    out: Path,
    checkpoints: CheckpointDirectory,
    *,
    device: str | None = None,
    progress: bool = False,
) -> TrainingReport:
    """Train a scorer on `subgraph` as `options` say, and write it to `out`."""
    subgraph = select_trainable_edges(subgraph, np.random.default_rng(options.seed))
    base = None if options.from_scratch else get_weights_path(options.base)
    config = ModelConfig.read(base) if base else _create_config(options)
    key = _hash_run(subgraph, options, config, base)
    run = TrainingRun(checkpoints, key, options.seed, resolve_device(device), progress)
    run.seed_stage("initial weights")
    if base:
        networks = Networks.read(base)
    else:
        vector_size = load_encoder(config.term_encoder, config.term_revision).hidden_size
        networks = Networks(config, vector_size)
    # These belong to the base's graph and weights.
    networks.structure = None
    networks.set_verifier(None)
    encoder = TermEncoder(networks.to(run.device), run.device)
    split = Split(options.excluded, options.reserve_fifth, len(subgraph))
    latin_only = options.word_vectors or bool(networks.word_vectors)
    graph = TrainingGraph.from_subgraph(
        subgraph, split, encoder, options.labels, latin_only=latin_only
    )
    networks.add_relations([relation.name for relation in graph.positives.relations])
    return _Trainer(TripleScorer(networks, run.device), graph, encoder, options, run).fit(out)


def _create_config(options: TrainingOptions) -> ModelConfig:
    return ModelConfig(
        term_encoder=options.term_encoder,
        term_revision=resolve_revision(options.term_encoder, None),
        statement_encoder=options.statement_encoder,
        statement_revision=resolve_revision(options.statement_encoder, None),
        relations=[GENERAL_RELATION],
    )


def _hash_run(
    graph: Subgraph, options: TrainingOptions, config: ModelConfig, base: Path | None
) -> str:
    edges = (graph.uris, graph.relations, graph.start, graph.relation, graph.end)
    columns = (graph.columns["source_weight"], graph.columns["correction"])
    base_digest = base and hashlib.sha256(base.read_bytes()).hexdigest()
    return hash_inputs(*edges, *columns, vars(options), config, base_digest)


class _Trainer:
    def __init__(
        self,
        scorer: TripleScorer,
        graph: TrainingGraph,
        encoder: TermEncoder,
        options: TrainingOptions,
        run: TrainingRun,
    ) -> None:
        self._scorer, self._networks = scorer, scorer.networks
        self._graph, self._options, self._run = graph, options, run
        self._cues = find_cues(graph, options.associations) if options.associations else []
        self._encoder, terms = encoder, graph.edges.terms
        if options.from_scratch:
            sample = terms.text[:: 1 + len(terms) // _WHITENING_SAMPLE_SIZE].tolist()
            vectors = encode_terms(sample, encoder.multilingual, progress=run.progress)
            fit_whitening(self._networks.whitening, torch.from_numpy(vectors))
        if options.word_vectors and not self._networks.word_vectors:
            fit_word_vectors(self._networks, graph, self._encode_terms, run)
        self._features = self._encode_terms(terms)
        self._sampler = ExampleSampler(graph, self._features)

    def _encode_terms(self, terms: Terms) -> Tensor:
        encoder, run = self._encoder, self._run

        def encode_batches() -> Tensor:
            slices = list(iter_slices(len(terms), _TERM_BATCH_SIZE))
            batches = map(terms.take, tqdm(slices, "Encoding terms", disable=not run.progress))
            return torch.cat([encoder.compute_features(encoder.tokenize_terms(b)) for b in batches])

        source = "static" if self._networks.word_vectors else "encoded"
        return run.checkpoints.get_or_compute(f"{source}-{run.key}", encode_batches).to(run.device)

    def fit(self, out: Path) -> TrainingReport:
        graph, options, run, networks = self._graph, self._options, self._run, self._networks
        held_back = self._sampler.sample_held_back(
            _HELD_BACK_SAMPLE_SIZE, run.seed_stage("held back")
        )
        auc_before = None
        if not options.from_scratch:
            auc_before = compute_auc(held_back.true, self._compute_plausibility(held_back.triples))

        self._fit_plausibility(held_back)
        if options.verifier:
            fit_verifier(self._scorer, options.verifier, graph.labels, self._compute_logits, run)
        if options.structure:
            run.seed_stage("initial structure weights")
            trainer = StructureTrainer(self._scorer, graph, self._features, self._sampler.negatives)
            structure = trainer.fit_structure(self._compute_logits, run)
            networks.structure = trainer.drop_held_back_edges()
        plausibility = self._compute_plausibility(held_back.triples)
        if options.structure:
            networks.structure = structure
        if self._cues:
            fit_strength(self._scorer, graph, self._features, self._cues, run)
        networks.write(out)

        return TrainingReport(
            edges=int((~graph.held_back).sum()),
            held_back=int(graph.held_back.sum()),
            corrections=int((graph.pinned | graph.rejected).sum()),
            auc_before=auc_before,
            auc=compute_auc(held_back.true, plausibility),
            calibration_error=compute_calibration_error(held_back.true, plausibility),
            plausibility_seen=self._average_plausibility(graph.true & ~graph.held_back),
            plausibility_held_back=self._average_plausibility(graph.true & graph.held_back),
            plausibility_near_misses=float(plausibility[~held_back.true].mean()),
        )

    def _fit_plausibility(self, held_back: Examples) -> None:
        scorer, options, run, features = self._scorer, self._options, self._run, self._features
        graph, calibration = self._graph, self._networks.calibration
        stage = FROM_SCRATCH if options.from_scratch else FINE_TUNING
        if options.from_scratch or not options.labels:
            fit_pair_network(scorer, self._sampler, features, options.epochs, run, stage)
            sampler = ExampleSampler(graph, features, scorer.is_stated)
            fit_statement_network(scorer, sampler, options.epochs, run, stage)
        if options.labels:
            self._fit_labels()

        components = self._compute_components(held_back.triples)
        fit_logistic_parameters(
            calibration, lambda: components.combine(calibration), held_back.true
        )
        labels = graph.labels.take(graph.labels.held_back)  # these are English only
        if len(labels.grade):
            graded = self._compute_components(labels.triples)
            fit_logistic_parameters(
                calibration,
                lambda: graded.combine(calibration),
                labels.true,
                labels.compute_weights(),
            )

    def _fit_labels(self) -> None:
        scorer, features, run = self._scorer, self._features, self._run
        epochs = self._options.epochs
        create_sampler = partial(LabelSampler, self._graph, features)
        sampler = create_sampler(scorer.is_stated, label_share=0.6, label_repeats=1)
        fit_statement_network(scorer, sampler, epochs, run, LABELS)
        # An example costs the pair network a fiftieth as much, so it gets far more of them.
        sampler = create_sampler(select_all, label_share=0.4, label_repeats=3)
        fit_pair_network(scorer, sampler, features, epochs, run, LABELS)
        networks = self._networks
        networks.config = replace(networks.config, pair_weight=_LABELLED_PAIR_WEIGHT, softens=True)

    def _compute_components(self, triples: Triples) -> ComponentLogits:
        with torch.no_grad(), self._run.autocast():
            return self._scorer.compute_components(
                self._scorer.prepare_batch(triples), self._features
            )

    def _compute_logits(self, triples: Triples) -> Tensor:
        return self._compute_components(triples).combine(self._networks.calibration.detach())

    def _compute_plausibility(self, triples: Triples) -> Floats:
        return self._compute_logits(triples).sigmoid().cpu().numpy().astype(np.float64)

    def _average_plausibility(self, selected: Mask) -> float:
        rows = self._run.seed_stage("report").permutation(np.flatnonzero(selected))
        sample = self._graph.edges.take(rows[:_REPORT_SAMPLE_SIZE])
        return float(self._compute_plausibility(sample).mean())
