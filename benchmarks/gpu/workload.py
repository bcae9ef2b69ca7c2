"""A synthetic workload: real architectures with random weights, and edges between English words."""

import string
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from tokenizers import BertWordPieceTokenizer
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, BertTokenizer

from lm4kg.core.edges import Edge
from lm4kg.core.terms import make_concept_uri

# Approximate frequencies in English ConceptNet.
_RELATIONS = {
    "RelatedTo": 0.5,
    "IsA": 0.16,
    "Synonym": 0.08,
    "DerivedFrom": 0.08,
    "Antonym": 0.04,
    "AtLocation": 0.05,
    "CapableOf": 0.04,
    "UsedFor": 0.04,
    "NotDesires": 0.01,
}
_TERMS_PER_EDGE, _PHRASE_FRACTION = 0.5, 0.4
_TINY = {"width": 32, "layers": 2, "heads": 2}


class StepResult(NamedTuple):
    """The outcome of one check or measurement."""

    outcome: Literal["agrees", "FAILED", "timed", "not measured"]
    name: str
    detail: str

    @staticmethod
    def from_check(agrees: bool, name: str, detail: str) -> "StepResult":
        """Return the result of the check `name`, which passed if `agrees`, with `detail`."""
        return StepResult("agrees" if agrees else "FAILED", name, detail)


@dataclass(frozen=True)
class WorkloadSize:
    """The model shapes and input counts of a workload."""

    masked_model: dict[str, int]
    term_encoder: dict[str, int]
    statement_encoder: dict[str, int]
    verifier: dict[str, int]
    words: int
    tokens: int
    edges: int
    edges_checked: int
    edges_for_masked_models: int
    edges_for_minicons: int
    has_targets: bool


# BERT-large, the default method's two MiniLMs, and the encoder of Flan-T5-large.
FULL = WorkloadSize(
    masked_model={"width": 1024, "layers": 24, "heads": 16},
    term_encoder={"width": 384, "layers": 12, "heads": 12},
    statement_encoder={"width": 384, "layers": 6, "heads": 12},
    verifier={"d_model": 1024, "d_ff": 2816, "num_layers": 24, "num_heads": 16},
    words=150_000,
    tokens=30_522,
    edges=600_000,
    edges_checked=48,
    edges_for_masked_models=50_000,
    edges_for_minicons=2000,
    has_targets=True,
)
SMALL = WorkloadSize(
    masked_model=_TINY,
    term_encoder=_TINY,
    statement_encoder=_TINY,
    verifier={"d_model": 32, "d_ff": 64, "num_layers": 2, "num_heads": 2},
    words=500,
    tokens=300,
    edges=200,
    edges_checked=16,
    edges_for_masked_models=32,
    edges_for_minicons=8,
    has_targets=False,
)


@dataclass(frozen=True)
class Workload:
    """The models and edges of a run, each created on first use."""

    directory: Path
    device: torch.device
    size: WorkloadSize

    @cached_property
    def words(self) -> list[str]:
        """English words, most frequent first."""
        from wordfreq import top_n_list

        return [w for w in top_n_list("en", self.size.words) if w.isascii() and w.isalpha()]

    @cached_property
    def edges(self) -> list[Edge]:
        """Edges in a dump's order, with a heavy-tailed degree distribution."""
        rng, count = np.random.default_rng(0), self.size.edges

        def sample_skewed(index_count: int, sample_count: int) -> list[int]:
            indices: list[int] = (index_count * rng.random(sample_count) ** 3).astype(int).tolist()
            return indices

        term_count = int(_TERMS_PER_EDGE * count)
        uris = [
            make_concept_uri(f"{self.words[modifier]} {self.words[head]}")
            if is_phrase
            else make_concept_uri(self.words[n % len(self.words)])
            for n, modifier, head, is_phrase in zip(
                range(term_count),
                sample_skewed(len(self.words), term_count),
                sample_skewed(len(self.words), term_count),
                rng.random(term_count) < _PHRASE_FRACTION,
                strict=True,
            )
        ]
        relations = rng.choice(list(_RELATIONS), count, p=list(_RELATIONS.values())).tolist()
        starts, ends = ([uris[n] for n in sample_skewed(term_count, count)] for _ in range(2))
        return sorted(map(Edge, relations, starts, ends, rng.uniform(0.1, 3, count).tolist()))

    def sample_edges(self, count: int) -> list[Edge]:
        """Return `count` evenly spaced edges, which share fewer rows than adjacent edges do."""
        return self.edges[:: max(1, len(self.edges) // count)][:count]

    @cached_property
    def tokenizer(self) -> Any:
        """A WordPiece tokenizer in which common words are one token, as in BERT's."""
        pieces = BertWordPieceTokenizer()
        repeated = (f"{word} " * (1 + 2000 // rank) for rank, word in enumerate(self.words, 100))
        frequent_words = self.words[: self.size.tokens // 2] * 4
        pieces.train_from_iterator(
            [*repeated, *frequent_words],
            self.size.tokens,
            initial_alphabet=list(string.ascii_lowercase + string.digits + string.punctuation),
            show_progress=False,
        )
        continuations = (f"##{letter}" for letter in string.ascii_lowercase)
        vocabulary = pieces.get_vocab()
        tokens = dict.fromkeys([*sorted(vocabulary, key=vocabulary.get), *continuations])
        token_ids = {token: index for index, token in enumerate(tokens)}
        return BertTokenizer(vocab=token_ids, model_input_names=["input_ids", "attention_mask"])

    def save_model(self, name: str, auto_class: Any, model_type: str = "bert", **shape: int) -> str:
        """Save a random `auto_class` model of `model_type` as `name`, and return its directory.

        `shape` overrides the tiny default dimensions.
        """
        directory, shape = self.directory / name, _TINY | shape
        if not directory.exists():
            config = AutoConfig.for_model(
                model_type,
                vocab_size=len(self.tokenizer),
                hidden_size=shape["width"],
                num_hidden_layers=shape["layers"],
                num_attention_heads=shape["heads"],
                intermediate_size=4 * shape["width"],
                # Large enough that results depend on the context, as a trained model's do.
                initializer_range=shape["width"] ** -0.5,
                pad_token_id=self.tokenizer.pad_token_id,
            )
            torch.manual_seed(0)
            auto_class.from_config(config).save_pretrained(directory)
            self.tokenizer.save_pretrained(directory)
        return str(directory)

    @property
    def masked_model(self) -> str:
        """The directory of the masked language model."""
        return self.save_model("masked", AutoModelForMaskedLM, "bert", **self.size.masked_model)

    @property
    def term_encoder(self) -> str:
        """The directory of the term encoder."""
        return self.save_model("terms", AutoModel, "bert", **self.size.term_encoder)

    @property
    def statement_encoder(self) -> str:
        """The directory of the statement encoder."""
        return self.save_model("statements", AutoModel, "bert", **self.size.statement_encoder)

    @cached_property
    def verifier(self) -> str:
        """The directory of the verifier's model."""
        directory, shape = self.directory / "verifier", self.size.verifier
        options = {"num_decoder_layers": 1, "feed_forward_proj": "gated-gelu"}
        config = AutoConfig.for_model("t5", vocab_size=len(self.tokenizer), **options, **shape)
        torch.manual_seed(0)
        AutoModel.from_config(config).save_pretrained(directory)
        self.tokenizer.save_pretrained(directory)
        return str(directory)

    @cached_property
    def weight_files(self) -> dict[str, str]:
        """The path of a weight file in each configuration, by the name of its shipped scorer."""
        from lm4kg.scoring.methods.trained.config import ModelConfig
        from lm4kg.scoring.methods.trained.networks import Networks
        from lm4kg.scoring.methods.trained.verifier import VerifierHead

        first = ModelConfig(self.term_encoder, None, self.statement_encoder, None, [*_RELATIONS])
        static = replace(first, words=self.words[: self.size.tokens])
        configs, paths = {"version 1": first, "lm4kg-small": static, "lm4kg-large": static}, {}
        for name, config in configs.items():
            torch.manual_seed(0)
            networks = Networks(config, self.size.term_encoder["width"])
            if name == "lm4kg-large":
                head = VerifierHead(self.size.verifier["d_model"], len(_RELATIONS))
                networks.set_verifier(head, self.verifier)
            for values in networks.parameters():
                if not values.any():  # left at zero, it would hide the path through it
                    torch.nn.init.normal_(values, std=0.01)
            paths[name] = str(self.directory / f"{name}.safetensors")
            networks.write(Path(paths[name]))
        return paths
