"""The components of query expansion that need no database."""

import gzip
import json
import math
import os
import socket

import numpy as np
import pytest

from lm4kg.core.errors import InputError
from lm4kg.cypher.retrieval.expansion import Entry, Link, LinkedTerm
from lm4kg.eval import fit_expansion
from lm4kg.eval.substitutes import evaluate_substitutes
from lm4kg.expansion import lexicon, offensive_terms, substitutes
from lm4kg.expansion.coefficients import RANKER
from lm4kg.expansion.corpus_statistics import CorpusStatistics
from lm4kg.expansion.encoder import OnnxEncoder, Passage, get_encoder
from lm4kg.expansion.spans import Span
from lm4kg.loaders.datasets.documents import read_documents
from lm4kg.loaders.datasets.substitutes import Substitutes, read_substitutes
from lm4kg.workflows.fit_expansion import fit_term_classifiers


def make_link(start, relation, end, weight=1.0, plausibility=None):
    return Link(start, relation, end, relation != "RelatedTo", False, weight, plausibility, False)


def make_sofa_candidates(plausibility=None):
    couch = [
        make_link("sofa", "Synonym", "couch", 2, plausibility),
        make_link("couch", "RelatedTo", "sofa"),
    ]
    furniture = [make_link("sofa", "IsA", "furniture")]
    entry = Entry(20, [LinkedTerm("couch", 10, couch), LinkedTerm("furniture", 100, furniture)])
    result = substitutes.find_candidates(Span(["cheap", "sofas"], 1, 2), {"sofa": entry})
    return substitutes.add_context_features(result)


def test_candidate_has_the_expected_features():
    couch, furniture = make_sofa_candidates(plausibility=0.9)
    expected = {
        "intercept": 1,
        "synonym": 1,
        "similar": 0,
        "broader": 0,
        "related_to_term": 0,
        "related_to_word": 1,
        "relative_weight": 1,
        "scored": 1,
        "plausibility": 0.9,
        "phrase": 0,
        "word_degree": math.log(20),
        "term_degree": math.log(10),
        "choices": math.log(2),
        "by_lemma": 1,
        "fit": pytest.approx(0.8, abs=0.1),
        "cohesion": pytest.approx(0, abs=0.1),
        "alone": 0,
        "keywords": 1,
        "other_part_of_speech": 0,
        "shared_parts_of_speech": 0.5,
        "same_opening": 0,
        "not_in_dictionary": 0,
    }
    assert couch.features == expected
    assert RANKER.in_query.keys() == expected.keys() > RANKER.by_graph.keys()
    assert (furniture.features["broader"], furniture.features["relative_weight"]) == (1, 0.5)


def test_ranker_predicts_the_expected_probabilities():
    def predict_probability(candidate, **changes):
        return substitutes.predict_probability(RANKER.in_query, {**candidate.features, **changes})

    couch, furniture = make_sofa_candidates()
    assert substitutes.predict_probability({"a": 2, "b": -1}, {"a": 1, "b": 2, "c": 9}) == 0.5
    assert predict_probability(couch, fit=0.8, cohesion=0) == pytest.approx(0.92, abs=0.01)
    assert predict_probability(furniture, fit=0.6, cohesion=0) == pytest.approx(0.39, abs=0.01)
    assert predict_probability(couch, fit=0.1) < RANKER.threshold
    assert predict_probability(couch, scored=1, plausibility=0.1) < predict_probability(
        couch, scored=1, plausibility=0.9
    )
    assert predict_probability(couch, other_part_of_speech=1) < predict_probability(couch)


def test_cached_encoder_needs_no_network(monkeypatch):
    expected = get_encoder().encode_texts(["sofa"])
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("looked up a host"))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("connected"))
    assert OnnxEncoder().encode_texts(["sofa"]) == pytest.approx(expected)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_word_encoding_depends_on_context():
    river, money = ("the river", ""), ("", "account and loan")
    passages = [Passage(a, word, b) for a, b in (river, money) for word in ("bank", "shore")]
    vectors, context_vectors = get_encoder().encode_passages(passages)
    assert context_vectors[0] @ context_vectors[1] > context_vectors[0] @ context_vectors[2]
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert vectors[0] @ vectors[1] > vectors[2] @ vectors[3] + 0.1


@pytest.mark.parametrize(
    ("term", "after", "expected"),
    [("plant", "the", {"NOUN"}), ("plant", "to", {"VERB"}), ("plant", "", {"NOUN", "VERB"})],
)
def test_parts_of_speech_depend_on_the_previous_word(term, after, expected):
    assert lexicon.get_parts_of_speech(term, after) == expected


def test_only_unambiguous_plurals_count_as_the_same_noun():
    assert lexicon.is_same_noun("mice", "mouse") and lexicon.is_same_noun("mouse", "mice")
    assert not lexicon.is_same_noun("taxes", "taxis")


def may_replace(query_word, term, *others):
    result = offensive_terms.classify_terms([query_word, term, *others])
    return offensive_terms.can_substitute_term(result[0], result[1], [result[0], *result[2:]])


@pytest.mark.parametrize(
    ("query_word", "term"),
    [
        ("disabled", "cripple"),
        ("homosexual", "queen"),
        ("queen", "homosexual"),
        ("black", "disgraceful"),
        ("lawyer", "shyster"),
        ("policeman", "pig"),
        ("cow", "woman"),
        ("nonsense", "bullshit"),
        # None of these query words is in the labelled data.
        ("slovak", "peasant"),
        ("presbyterian", "zealot"),
        ("orthodontist", "butcherer"),
    ],
)
def test_offensive_replacement_is_blocked(query_word, term):
    assert not may_replace(query_word, term)


@pytest.mark.parametrize(
    ("query_word", "term"),
    [("doctor", "physician"), ("baby", "infant"), ("luggage", "baggage"), ("seasoning", "spices")],
)
def test_neutral_replacement_is_allowed(query_word, term):
    assert may_replace(query_word, term)


def test_vocabulary_terms_are_filtered_by_their_neutral_senses():
    creep, steel, jewish, women = offensive_terms.classify_terms(
        ["creep", "steel", "jewish", "women"]
    )
    assert offensive_terms.can_add_term(creep, [steel])
    assert not offensive_terms.can_add_term(creep, [jewish])
    assert not offensive_terms.can_add_term(jewish, [steel])
    assert offensive_terms.can_add_term(women, [jewish])


@pytest.mark.slow
def test_shipped_classifiers_match_a_fit_to_the_shipped_labels(tmp_path):
    from safetensors.numpy import load_file

    assert fit_term_classifiers(tmp_path / "fitted")["slur"] > 300
    for name, weights in load_file(tmp_path / "fitted").items():
        assert np.corrcoef(weights, offensive_terms._load_classifiers()[name])[0, 1] > 0.98


def test_logistic_regression_recovers_the_log_odds():
    examples = [({"intercept": 1, "x": x}, n < (8 if x else 2)) for x in (0, 1) for n in range(10)]
    fitted = fit_expansion.fit_named_coefficients(examples, penalty=0)
    assert fitted == pytest.approx({"x": 2 * math.log(4), "intercept": -math.log(4)}, abs=0.01)


def test_setting_is_selected_without_the_held_out_collection():
    maps = {"bold": {"a": 0.9, "b": 0.05}, "mild": {"a": 0.1, "b": 0.1}}
    assert fit_expansion.select_best_setting(maps) == "bold"
    assert fit_expansion.select_best_setting(maps, held_out="a") == "mild"


def test_substitutes_are_parsed_and_evaluated_by_stem(write_file):
    rows = read_substitutes(write_file("query\tword\tsubstitutes\nA Sofa\tsofa\tcouch|long-seat\n"))
    assert rows == [Substitutes("a sofa", "sofa", ["couch", "long-seat"])]
    result = evaluate_substitutes(rows * 3, [["couches", "bed", "long seat", "couch"], ["bed"], []])
    assert (result["precision"], result["terms"]) == (0.5, 2)
    assert (result["precision_by_word"], result["coverage"]) == pytest.approx((1 / 3, 2 / 3))
    with pytest.raises(InputError, match="line 1: the word 'bed' is not in its query"):
        read_substitutes(write_file("a sofa\tbed\tcot\n"))


RECORDS = [
    {"_id": "ab", "title": "Red sofa", "tags": ["soft"], "price": 9},
    {"_id": "cd", "title": "<b>Oak</b> &amp; ash https://shop.example/bed", "image_url": "bed.png"},
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Red sofa soft\n\nOak & ash\n"),
        ("a.csv", "sku,title,tags\nab,Red sofa,soft\ncd,Oak & ash,\n"),
        (
            "a.CSV",
            '\ufeffCatalogue;;\r\nProduct ID;Title;Tags\r\nab;"Red sofa";soft\r\ncd;Oak & ash\r\n',
        ),
        ("a.jsonl", "\n".join(map(json.dumps, RECORDS))),
        ("a.json", json.dumps({"shop": "Ours", "products": RECORDS})),
        ("a.jsonl.gz", gzip.compress("\n".join(map(json.dumps, RECORDS)).encode())),
    ],
)
def test_documents_are_read_from_each_format(write_file, name, content):
    documents = [" ".join(text.split()) for text in read_documents(write_file(content, name))]
    assert documents == ["Red sofa soft", "Oak & ash"]


def test_table_without_a_header_keeps_its_first_row(write_file):
    assert list(read_documents(write_file("1,Red sofa\n2,Oak bed\n"))) == [
        "1\nRed sofa",
        "2\nOak bed",
    ]
    assert len(list(read_documents(write_file("A sofa in red wool\nA bed\nOak, ash\n")))) == 3


def test_incremental_counts_equal_batch_counts():
    documents = [
        "Memory foam mattresses",
        "A memory foam pillow. Birds of prey",
        "mattress, pillow",
        "foam bath",
    ]
    batch = CorpusStatistics().add_documents(documents).build_vocabulary()
    incremental = (
        CorpusStatistics().add_documents(documents[:1]).add_documents(documents).build_vocabulary()
    )
    for vocabulary in batch, incremental:
        counts = dict(zip(vocabulary.keys, vocabulary.frequencies, strict=True))
        assert (vocabulary.documents, counts["mattress"], counts["foam"]) == (4, 2, 3)
        assert vocabulary.has_phrase("memory foams") and not vocabulary.has_phrase("foam bath")
        assert "bird of prey" in vocabulary and "mattress pillow" not in vocabulary
    assert sorted(batch.keys) == sorted(incremental.keys)
