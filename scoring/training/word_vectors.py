"""Distils the term encoder into static vectors for English."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
from torch import Tensor

from lm4kg.core.terms import make_concept_uri
from lm4kg.scoring.encoders.devices import to_device
from lm4kg.scoring.methods.trained.networks import Networks
from lm4kg.scoring.methods.trained.terms import TERM_FEATURE_COUNT, Terms
from lm4kg.scoring.training.graph import TrainingGraph
from lm4kg.scoring.training.optimization import Schedule, TrainingRun
from lm4kg.scoring.training.plausibility import plan_batches

_MAX_WORDS = 20_000  # each takes one byte for each dimension in the weight file
_EPOCHS, _BATCH_RANGE, _RATE = 10, (256, 8192), 0.06


def fit_word_vectors(
    networks: Networks, graph: TrainingGraph, encode: Callable[[Terms], Tensor], run: TrainingRun
) -> None:
    """Add vectors to `networks` that imitate the term features of `encode` on `graph`."""
    edges, pieces = graph.edges, networks.statement.vocabulary
    degree = np.bincount(np.append(edges.start, edges.end), minlength=len(edges.terms))
    english = edges.terms.english
    use_count = Counter(dict(zip(edges.terms.text[english], degree[english].tolist(), strict=True)))
    words = _select_words(use_count, set(pieces))
    texts = sorted({*use_count, *words, *(piece for piece in pieces if piece.isalpha())})
    terms = Terms.from_uris(list(map(make_concept_uri, texts)), latin_only=False)
    targets = encode(terms)[:, :-TERM_FEATURE_COUNT]

    network = networks.add_word_vectors(words)
    tokens = network.tokenize(texts)
    is_word = tokens.length == 3
    word_ids = to_device(tokens.ids[tokens.first[is_word] + 1], run.device)
    network.table.detach()[word_ids] = targets[to_device(is_word, run.device)].float()
    # A word's own vector matters more than any one phrase that has it.
    odds = np.sqrt([1 + use_count[text] for text in texts]) * np.where(is_word, 2, 1)
    batch_size, step_count = plan_batches(_EPOCHS * len(texts), _BATCH_RANGE)

    def generate_losses(steps: int, rng: np.random.Generator) -> Iterator[Tensor]:
        for rows in rng.choice(len(odds), (steps, batch_size), p=odds / odds.sum()):
            error = network(tokens.take(rows)) - targets[to_device(rows, run.device)]
            yield error.square().sum(1).mean()

    schedule = Schedule(step_count, step_count, lambda name: _RATE, weight_decay=0)
    run.optimize("word vectors", network, schedule, generate_losses)


def _select_words(use_count: Counter[str], known: set[str]) -> list[str]:
    """Return the words of the terms in `use_count` that gain most from a vector, bar `known`."""
    word_count: Counter[str] = Counter()
    for term, count in use_count.items():
        word_count.update(dict.fromkeys(term.split(), count))
    words = sorted(word for word in word_count.keys() - known if word.isascii() and word.isalpha())
    terms = Terms.from_uris(list(map(make_concept_uri, words)), latin_only=False)
    value = 2 * terms.frequency + np.log1p([word_count[word] for word in words])
    return sorted(words[index] for index in np.argsort(-value, kind="stable")[:_MAX_WORDS])
