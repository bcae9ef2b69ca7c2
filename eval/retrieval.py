"""BM25 with weighted queries, RM3, MAP and nDCG@10, through bm25s and pytrec_eval."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from Stemmer import Stemmer

from lm4kg.core.arrays import Floats
from lm4kg.core.extras import require_extra
from lm4kg.eval.metrics import bootstrap_mean, compute_interval, draw_bootstrap_samples
from lm4kg.loaders.datasets.benchmarks import RetrievalCollection

Query = Mapping[tuple[str, ...], float]
"""The boost of each stem, or of each phrase of stems."""

FEEDBACK_DOCUMENTS = 10
_FEEDBACK_TERMS, _ORIGINAL_QUERY_WEIGHT = 10, 0.5
_RANKING_DEPTH = 1000
_WORST_QUERY_COUNT = 5


class BoostedTerm(Protocol):
    """An expansion term with its boost."""

    @property
    def term(self) -> str:
        """The text of the term."""

    @property
    def boost(self) -> float:
        """The weight of the term, relative to 1 for an original query word."""


Additions = Sequence[Sequence[BoostedTerm]]
"""The expansion terms for each query of a collection."""


class QueryMetrics(NamedTuple):
    """The average precision and the nDCG@10 of each query."""

    precisions: Floats
    ndcgs: Floats


class Bm25Index:
    """Lucene's BM25 (k1 1.2, b 0.75) over Snowball stems, without English stop words."""

    def __init__(self, collection: RetrievalCollection) -> None:
        """Index the documents of `collection`."""
        reason = "you asked to measure retrieval"
        self._bm25s = require_extra("bm25s", "eval", reason)
        pytrec_eval = require_extra("pytrec_eval", "eval", reason, package="pytrec-eval-terrier")
        self.collection, self._stemmer = collection, Stemmer("english")
        self.texts = list(collection.queries.values())
        self._document_ids = list(collection.documents)
        self._document_texts = list(collection.documents.values())
        self._index = self._bm25s.BM25(k1=1.2, b=0.75)
        self._index.index(self._stem_texts(self._document_texts), show_progress=False)
        self._evaluator = pytrec_eval.RelevanceEvaluator(
            collection.judgments, {"map", "ndcg_cut.10"}
        )

    def _stem_texts(self, texts: list[str]) -> list[list[str]]:
        stems: list[list[str]] = self._bm25s.tokenize(
            texts, stopwords="en_plus", stemmer=self._stemmer, return_ids=False, show_progress=False
        )
        return stems

    def build_query(self, text: str, additions: Iterable[tuple[str, float]] = ()) -> Query:
        """Return a query of the words in `text` at boost 1, and `additions` at their boosts."""
        expansions = list(additions)
        original, *added = self._stem_texts([text, *(term for term, _ in expansions)])
        boosts: dict[tuple[str, ...], float] = dict(Counter((stem,) for stem in original))
        for stems, (_, boost) in zip(map(tuple, added), expansions, strict=True):
            if stems:
                boosts[stems] = boosts.get(stems, 0) + boost
        return boosts

    def expand_queries(self, additions: Additions) -> list[Query]:
        """Return each query of the collection with its entry of `additions`."""
        return [
            self.build_query(text, [(term.term, term.boost) for term in terms])
            for text, terms in zip(self.texts, additions, strict=True)
        ]

    def score_documents(self, query: Query) -> Floats:
        """Return the BM25 score of each document for `query`.

        The index has no positions, so a phrase scores the minimum over its words.
        """
        total = np.zeros(len(self._document_ids))
        for stems, boost in query.items():
            if all(stem in self._index.vocab_dict for stem in stems):
                total += boost * np.min([self._index.get_scores([stem]) for stem in stems], 0)
        return total

    def search_documents(self, query: Query, depth: int) -> list[tuple[int, float]]:
        """Return the row and score of the best `depth` documents for `query`."""
        scores = self.score_documents(query)
        matches = np.flatnonzero(scores > 0)
        best = matches[np.argsort(-scores[matches], kind="stable")[:depth]]
        return list(zip(best.tolist(), scores[best].tolist(), strict=True))

    def get_feedback_texts(self, query: Query) -> list[str]:
        """Return the texts of the top feedback documents for `query`."""
        return [
            self._document_texts[row] for row, _ in self.search_documents(query, FEEDBACK_DOCUMENTS)
        ]

    def apply_rm3(self, query: Query) -> Query:
        """Return `query` expanded by RM3 (Abdul-Jaleel et al. 2004).

        The settings are Anserini's defaults: 10 documents, 10 terms and an original weight of 0.5.
        """
        top, relevance_model = self.search_documents(query, FEEDBACK_DOCUMENTS), dict[str, float]()
        for stems, (_, score) in zip(
            self._stem_texts([self._document_texts[n] for n, _ in top]), top, strict=True
        ):
            for stem, count in Counter(stems).items():
                relevance_model[stem] = relevance_model.get(stem, 0) + score * count / len(stems)
        best = sorted(relevance_model, key=lambda stem: (-relevance_model[stem], stem))[
            :_FEEDBACK_TERMS
        ]
        mixed = {
            term: _ORIGINAL_QUERY_WEIGHT * boost / sum(query.values())
            for term, boost in query.items()
        }
        for stem in best:
            share = (
                (1 - _ORIGINAL_QUERY_WEIGHT)
                * relevance_model[stem]
                / sum(relevance_model[other] for other in best)
            )
            mixed[stem,] = mixed.get((stem,), 0) + share
        return mixed

    def compute_metrics(
        self, queries: Sequence[Query], query_ids: Sequence[str] | None = None
    ) -> QueryMetrics:
        """Return the metrics of `queries` for `query_ids`, by default those of the collection."""
        run = {
            query_id: {
                self._document_ids[row]: score
                for row, score in self.search_documents(query, _RANKING_DEPTH)
            }
            for query_id, query in zip(query_ids or self.collection.queries, queries, strict=True)
        }
        results = self._evaluator.evaluate(run)
        precisions, ndcgs = (
            np.array([results.get(query_id, {}).get(measure, 0.0) for query_id in run])
            for measure in ("map", "ndcg_cut_10")
        )
        return QueryMetrics(precisions, ndcgs)


def evaluate_retrieval(
    index: Bm25Index,
    expanders: Mapping[str, Callable[[Sequence[str]], Additions]],
    with_feedback: Mapping[str, Callable[[Sequence[str], Sequence[Sequence[str]]], Additions]],
) -> dict[str, dict[str, Any]]:
    """Return the metrics on `index` of BM25, RM3 and each expander.

    `expanders` are compared with BM25. Those in `with_feedback` also receive the top documents, and
    are compared with RM3.
    """
    original = [index.build_query(text) for text in index.texts]
    feedback_texts = list(map(index.get_feedback_texts, original))
    bm25 = index.compute_metrics(original)
    rm3 = index.compute_metrics(list(map(index.apply_rm3, original)))

    def evaluate_additions(additions: Additions, baseline: QueryMetrics) -> dict[str, Any]:
        metrics = index.compute_metrics(index.expand_queries(additions))
        return summarize_metrics(metrics, baseline, index.texts)

    return {
        "bm25": summarize_metrics(bm25, bm25, index.texts),
        **{
            name: evaluate_additions(expand(index.texts), bm25)
            for name, expand in expanders.items()
        },
        "rm3": summarize_metrics(rm3, bm25, index.texts),
        **{
            name: evaluate_additions(expand(index.texts, feedback_texts), rm3)
            for name, expand in with_feedback.items()
        },
    }


def summarize_metrics(
    metrics: QueryMetrics, baseline: QueryMetrics, texts: Sequence[str]
) -> dict[str, Any]:
    """Return the means of `metrics`, their gains over `baseline`, and the `texts` that lose most.

    A query loses if its nDCG@10 is below that of `baseline`.
    """
    gains, ndcg_gains = metrics.precisions - baseline.precisions, metrics.ndcgs - baseline.ndcgs
    baseline_map = baseline.precisions.mean()
    worst = np.argsort(ndcg_gains, kind="stable")[:_WORST_QUERY_COUNT].tolist()
    return {
        **bootstrap_mean("map", metrics.precisions),
        **_summarize_gains("gain", gains),
        "relative_gain": float(gains.mean() / baseline_map) if baseline_map else 0.0,
        "ndcg": float(metrics.ndcgs.mean()),
        **_summarize_gains("ndcg_gain", ndcg_gains),
        "losing": float(np.mean(ndcg_gains < 0)),
        "worst": [
            {"query": texts[n], "ndcg": float(metrics.ndcgs[n]), "ndcg_gain": float(ndcg_gains[n])}
            for n in worst
            if ndcg_gains[n] < 0
        ],
    }


def _summarize_gains(name: str, gains: Floats) -> dict[str, float]:
    """Return the mean of `gains` under the key `name`, with its paired 95% interval."""
    bounds = compute_interval(gains[draw_bootstrap_samples(len(gains))].mean(1))
    return {name: float(gains.mean())} | {f"{name}_{side}": value for side, value in bounds.items()}
