"""Support from source text, and neutral scores for edges that the model cannot judge."""

import numpy as np
import pytest

import lm4kg
from lm4kg.scoring.support.selection import (
    MAX_PREMISES,
    EdgeWords,
    select_premises,
    split_sentences,
)
from lm4kg.scoring.support.words import extract_words

TEXT = "Ada Brook founded Lumet in 2004. It makes bicycle lamps. Rain fell on Tarnby all week."


def select_for_edge(passages, *parts):
    return select_premises(passages, EdgeWords(*(set(extract_words(part)) for part in parts)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("1998-07-21", "21st of July, 1998"),
        ("29000.0", "29,000"),
        ("US", "the U.S."),
        ("Agremiacao", "Agremiação"),
        ("lamp", "Lamps"),
    ],
)
def test_spellings_of_one_name_have_equal_words(name, text):
    assert set(extract_words(name)) == set(extract_words(text))


def test_sentences_are_not_split_at_abbreviations_or_wrapped_lines():
    sentences = ["Dr. A. B. Cole works at Acme Inc. in\nthe U.S. Navy yard.", "Is it open?", "Yes"]
    expected = [sentence.replace("\n", " ") for sentence in sentences]
    assert list(split_sentences(" ".join(sentences))) == expected


def test_premise_includes_the_antecedent_of_a_pronoun():
    [premise, *_] = select_for_edge([TEXT], "Lumet", "produces", "bicycle lamps")
    assert premise == "Ada Brook founded Lumet in 2004. It makes bicycle lamps."


def test_premises_are_bounded_in_number_and_length():
    passage = " ".join(f"Lumet sold lamps to shop {n}." for n in range(500)) + " Lumet lamps" * 999
    premises = select_for_edge([passage, " ", ""], "Lumet", "sells", "lamps")
    assert len(premises) == MAX_PREMISES
    assert all(len(premise.split()) <= 96 for premise in premises)
    assert select_for_edge([" \n"], "Lumet", "sells", "lamps") == []


@pytest.mark.slow
def test_packed_deberta_matches_transformers():
    import torch
    from transformers import DebertaV2Config, DebertaV2Model

    from lm4kg.scoring.encoders.deberta import MAX_LENGTH, PackedDeberta
    from lm4kg.scoring.encoders.packed import BertCheckpoint
    from lm4kg.scoring.encoders.tokens import TokenBatch

    config = DebertaV2Config(
        **{"vocab_size": 50, "hidden_size": 16, "intermediate_size": 24, "initializer_range": 0.5},
        **{"num_hidden_layers": 2, "num_attention_heads": 2, "position_buckets": 256},
        **{"relative_attention": True, "share_att_key": True, "position_biased_input": False},
        **{"norm_rel_ebd": "layer_norm", "pos_att_type": ["p2c", "c2p"]},
    )
    torch.manual_seed(0)
    reference = DebertaV2Model(config).eval()
    rows = [torch.randint(1, 50, (length,)) for length in (3, 7, 7, MAX_LENGTH)]
    tokens = TokenBatch(torch.cat(rows).numpy(), np.array(list(map(len, rows))))
    with torch.inference_mode():
        packed = PackedDeberta(BertCheckpoint(config.to_dict(), dict(reference.named_parameters())))
        expected = torch.cat([reference(row[None])[0][0] for row in rows])
        actual = packed(tokens, np.arange(len(tokens.ids)))
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.slow
def test_rate_checks_edges_against_the_text_column(write_file):
    rows = [
        ("Ada Brook,FOUNDED,Lumet", TEXT),
        ("lumet,PRODUCES,bicycle lamps", TEXT),
        ("Lumet,FOUNDED,Ada Brook", TEXT),
        ("Lumet,foundingYear,2005", TEXT),
        ("Lumet,owner,Unknown", TEXT),
        ("dog,IsA,animal", ""),
        ("/c/fr/chien,IsA,/c/fr/animal", "Le chien est un animal."),
    ]
    file = write_file("Start,Relation,End,Text\n" + "".join(f"{e},{t}\n" for e, t in rows))
    *checked, untexted, french = lm4kg.rate(file)
    assert [rating.score > 0.5 for rating in checked] == [True, True, False, False, False]
    assert all(rating.score == rating.scores["support"] for rating in checked)
    assert checked[0].evidence == "Ada Brook founded Lumet in 2004."
    strengths = [rating.scores["strength_from_start"] for rating in checked]
    assert min(strengths[:2]) > max(strengths[2:])
    assert {untexted.scores["support"], french.scores["support"], french.evidence} == {None}
    assert untexted.score > 0.5


@pytest.mark.slow
def test_unknown_names_and_relations_are_not_implausible():
    people = ["Osric Vantel", "Mira Dobrescu", "Kofi Lindgren", "Ann Perrin", "Tao Mbeki"]
    places = ["Quellin Group", "Zorvik Labs", "Tarnby College", "Arvale", "Holm Shipping"]
    relations = ["WORKS_AT", "CONSULTED_FOR", "employer", "PART_OF"]
    facts = [(relation, a, b) for relation in relations for a in people for b in places]
    wrong = [("PART_OF", "United States", "New York"), ("IsA", "dog", "spoon")]
    ratings = lm4kg.rate([*facts, *wrong])
    scores = np.array([rating.score for rating in ratings])
    assert (scores[: len(facts)] < 0.5).mean() <= 0.25
    assert np.median([rating.scores["strength_from_end"] for rating in ratings]) >= 0.003
    assert scores[len(facts) :].max() < 0.5
