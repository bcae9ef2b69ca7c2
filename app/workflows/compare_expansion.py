"""Evaluation of query expansion against its ablations."""

from collections import abc
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lm4kg.core.terms import DEFAULT_LANGUAGE
from lm4kg.core.words import FUNCTION_WORDS, stem_word
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.retrieval.expansion import Entry, GraphThesaurus, Link, LinkedTerm
from lm4kg.eval import substitutes
from lm4kg.eval.retrieval import Additions, Bm25Index, evaluate_retrieval
from lm4kg.expansion import synonyms
from lm4kg.expansion.coefficients import RANKER, Ranker
from lm4kg.expansion.corpus_statistics import CorpusStatistics
from lm4kg.expansion.encoder import get_encoder
from lm4kg.expansion.expander import Expander
from lm4kg.expansion.queries import Expansion
from lm4kg.expansion.words import split_words
from lm4kg.loaders.datasets.benchmarks import RetrievalCollection
from lm4kg.loaders.datasets.substitutes import Substitutes
from lm4kg.scoring.worker import scorer_store
from lm4kg.scoring.worker.weights import query_with_scheme

SystemMetrics = dict[str, dict[str, Any]]
"""Metric values by system name and metric name."""

_COMMON_WORD_COUNT = 20_000
_NEAREST_WORD_COUNT = 6


@dataclass(frozen=True)
class _StaticThesaurus:
    """A thesaurus with fixed entries, for the ablation without the graph."""

    entries_by_term: dict[str, Entry] = field(default_factory=dict)
    language: str = DEFAULT_LANGUAGE

    def read_entries(self, terms: abc.Collection[str]) -> dict[str, Entry]:
        return self.entries_by_term

    def find_excluded(
        self, terms: abc.Collection[str], typed: abc.Collection[str], *, marked: bool
    ) -> set[str]:
        return set()

    def find_siblings(self, pairs: abc.Collection[tuple[str, str]]) -> set[tuple[str, str]]:
        return set()

    def read_terms_with_synonyms(self) -> list[str]:
        return list(self.entries_by_term)


def add_collection_vocabulary(expander: Expander, collection: RetrievalCollection) -> Expander:
    """Return a copy of `expander` with a vocabulary built in memory from `collection`."""
    statistics = CorpusStatistics().add_documents(collection.documents.values())
    return replace(expander, vocabulary=statistics.build_vocabulary())


def compare_on_collection(
    database: Database, engine: Bm25Index, expander: Expander | None = None
) -> SystemMetrics:
    """Measure retrieval by `engine` with `expander` and its ablations, without changing `database`.

    The default `expander` uses the vocabulary of the engine's collection.
    """
    thesaurus = GraphThesaurus(database.read)
    full = expander or add_collection_vocabulary(Expander(thesaurus), engine.collection)

    def expand_with_mod_weights(texts: Sequence[str]) -> list[list[Expansion]]:
        queries = full.parse_queries(texts)
        terms = {form for query in queries for span in query.spans for form in span.forms}
        return query_with_scheme(
            database,
            scorer_store.resolve_scheme(database, "mod"),
            sorted(terms),
            lambda read: replace(full, thesaurus=GraphThesaurus(read)).expand_queries(texts),
        )

    def expand_with_synonym_file(texts: Sequence[str]) -> Additions:
        exporter = replace(full, limit=synonyms.DEFAULT_LIMIT, min_boost=synonyms.DEFAULT_MIN_BOOST)
        rules = synonyms.find_rules(exporter, texts)
        return [list(synonyms.apply_rules(rules, text)) for text in texts]

    def expand_with_feedback_only(
        texts: Sequence[str], feedback: Sequence[Sequence[str]]
    ) -> Additions:
        return list(map(full.add_feedback, full.parse_queries(texts), [()] * len(texts), feedback))

    systems: dict[str, Callable[[Sequence[str]], Additions]] = {
        "no_vocabulary": replace(full, vocabulary=None).expand_queries,
        "no_graph": replace(full, thesaurus=_StaticThesaurus()).expand_queries,
        "source": replace(full, thesaurus=replace(thesaurus, source=True)).expand_queries,
        "expanded": full.expand_queries,
        "synonym_file": expand_with_synonym_file,
    }
    if scorer_store.read_scorer(database, "perplexity"):
        systems["paper"] = expand_with_mod_weights
    return evaluate_retrieval(
        engine,
        systems,
        {"feedback_alone": expand_with_feedback_only, "feedback": full.expand_queries},
    )


def compare_on_substitutes(
    database: Database, rows: Sequence[Substitutes], rankers: Sequence[Ranker] | None = None
) -> SystemMetrics:
    """Expand the query of each of `rows`, and measure the substitutes for its target word.

    `rankers` holds one ranker per row. The ablation without the graph ranks the common words that
    are nearest by embedding. The threshold was not fitted to those, so it returns as many terms as
    the full system does.
    """
    thesaurus, rankers = GraphThesaurus(database.read), rankers or [RANKER] * len(rows)
    words = [" ".join(split_words(row.word)) for row in rows]
    nearest = _find_nearest_words(words)
    predictions: dict[str, list[list[str]]] = {"no_graph": [], "source": [], "expanded": []}
    for row, word, ranker in zip(rows, words, rankers, strict=True):
        expanded = _predict_substitutes(row, Expander(thesaurus, ranker=ranker))
        predictions["expanded"].append(expanded)
        source = Expander(replace(thesaurus, source=True), ranker=ranker)
        predictions["source"].append(_predict_substitutes(row, source))
        static_thesaurus = _StaticThesaurus({word: nearest[word]})
        no_graph = Expander(static_thesaurus, ranker=replace(ranker, threshold=0))
        predictions["no_graph"].append(_predict_substitutes(row, no_graph)[: len(expanded)])
    return {
        name: substitutes.evaluate_substitutes(rows, terms) for name, terms in predictions.items()
    }


def _predict_substitutes(row: Substitutes, expander: Expander) -> list[str]:
    [expansions] = expander.expand_queries([row.query])
    return [e.term for e in expansions if e.source.split() == split_words(row.word)]


def _find_nearest_words(words: Sequence[str]) -> dict[str, Entry]:
    """Return entries that link each of `words` to its nearest words by identical Synonym edges."""
    from wordfreq import top_n_list

    common = top_n_list("en", _COMMON_WORD_COUNT)
    common = [word for word in common if word.isalpha() and word not in FUNCTION_WORDS]
    common = list({stem_word(word): word for word in reversed(common)}.values())
    cosines = get_encoder().encode_texts(words) @ get_encoder().encode_texts(common).T
    entries = {}
    for word, row in zip(words, cosines, strict=True):
        nearest = [common[index] for index in np.argsort(-row)[: _NEAREST_WORD_COUNT + 1]]
        links = [Link(word, "Synonym", term, True, False, 1.0, None, False) for term in nearest]
        entries[word] = Entry(1, [LinkedTerm(link.end, 1, [link]) for link in links])
    return entries
