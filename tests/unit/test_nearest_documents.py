"""Expansion from a vocabulary alone: nearest documents, spellings and negation."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from lm4kg.cypher.retrieval.expansion import Entry, Link, LinkedTerm
from lm4kg.eval.retrieval import QueryMetrics, summarize_metrics
from lm4kg.expansion import document_index
from lm4kg.expansion.corpus_statistics import CorpusStatistics
from lm4kg.expansion.expander import Expander
from lm4kg.workflows.compare_expansion import _StaticThesaurus

PRODUCTS = [
    "sofa with armrest",
    "armless sofa",
    "couch cushion",
    "bar stool",
    "nightstand with drawer",
    "garden fountain",
    "pedestal sink",
    "king headboard",
    "monarch butterfly print",
    "laundry hamper",
]
NAMES = "alda bryn cato dara elke finn gert hugo ines jola kira lars mona nils olga pia".split()  # noqa: SIM905
DOCUMENTS = [f"{name} {size} {title}" for name, size, title in product(NAMES, (1, 2), PRODUCTS)]


@pytest.fixture(scope="module")
def expander():
    entries = {
        start: Entry(
            1, [LinkedTerm(end, 1, [Link(start, "Synonym", end, True, False, 1, None, False)])]
        )
        for start, end in [("king", "monarch"), ("settee", "sofa"), ("arm", "armrest")]
    }
    vocabulary = CorpusStatistics().add_documents(DOCUMENTS).build_vocabulary()
    return Expander(_StaticThesaurus(entries), vocabulary=vocabulary)


def get_kinds(expander, query):
    return {expansion.term: expansion.kind for expansion in expander.expand_queries([query])[0]}


@pytest.mark.parametrize(
    ("query", "term", "kind"),
    [
        ("barstool", "bar stool", "compound"),
        ("oak night stand", "nightstand", "compound"),
        ("sofa without arms", "armless", "compound"),
        ("foutains", "fountain", "correction"),
        ("pedistole sink", "pedestal", "correction"),
        ("basket for dirty clothes", "laundry hamper", "related"),
    ],
)
def test_query_gains_the_expected_term(expander, query, term, kind):
    assert get_kinds(expander, query).get(term) == kind


def test_negated_word_and_other_sense_are_not_added(expander):
    assert "armrest" not in get_kinds(expander, "sofa without arms")
    assert "monarch" in get_kinds(replace(expander, vocabulary=None), "king headboard")
    assert "monarch" not in get_kinds(expander, "king headboard")


def test_word_that_the_nearest_documents_share_gains_weight(expander):
    kinds = get_kinds(expander, "garden fountain cushion")
    assert kinds["fountain"] == "typed" and "cushion" not in kinds


def test_index_is_the_same_bounded_sample_in_any_order(monkeypatch):
    monkeypatch.setattr(document_index, "MAX_DOCUMENTS", 8)
    batch = CorpusStatistics().add_documents(DOCUMENTS[:20])
    incremental = CorpusStatistics().add_documents(DOCUMENTS[12:20]).add_documents(DOCUMENTS[:20])
    expected, actual = (
        [{s.keys[word_id] for word_id in s.index.get_word_ids(row)} for row in range(len(s.index))]
        for s in (batch, incremental)
    )
    assert (len(incremental.digests), len(actual)) == (20, 8)
    assert actual == expected


def test_summary_names_the_queries_that_lose():
    baseline = QueryMetrics(np.full(4, 0.5), np.full(4, 0.5))
    metrics = QueryMetrics(np.full(4, 0.75), np.array([0.25, 1, 0, 0.5]))
    summary = summarize_metrics(metrics, baseline, ["a", "b", "c", "d"])
    assert (summary["relative_gain"], summary["ndcg_gain"], summary["losing"]) == (
        0.5,
        -1 / 16,
        0.5,
    )
    assert [row["query"] for row in summary["worst"]] == ["c", "a"]
