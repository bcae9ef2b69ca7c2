"""Grammar correction by a language model."""

import pytest
import torch

from lm4kg.core.edges import Edges
from lm4kg.scoring.verbalization.corrector import GrammarCorrector, replace_text
from lm4kg.scoring.verbalization.sentences import Verbalizer
from lm4kg.scoring.verbalization.templates import read_builtin_templates


def make_sentence(start, end):
    """Return the sentence for an IsA edge, with no grammar rule applied."""
    edges = Edges(["IsA"], [f"/c/en/{start}"], [f"/c/en/{end}"])
    return Verbalizer(read_builtin_templates(), grammar=False).verbalize_edges(edges)[0]


def test_correction_must_keep_both_terms_in_order():
    original = make_sentence("owl", "animal")
    assert replace_text(original, "An Owl is an animal.") == (
        "An Owl is an animal.",
        (3, 6),
        (13, 19),
    )
    for changed in ("An owlet is an animal.", "An animal is an owl.", ""):
        assert replace_text(original, changed) == original


@pytest.mark.slow
def test_real_correction_model_keeps_both_terms():
    pairs = [("owl", "animal"), ("xqzzy", "blorf"), ("apple", "fruit")]
    before = [make_sentence(*pair) for pair in pairs]
    corrector = GrammarCorrector("google/flan-t5-small|Fix the grammar: ", torch.device("cpu"))
    after = corrector.correct_sentences(before)
    assert after != before
    term_pairs = [(s.text[slice(*s.start)].lower(), s.text[slice(*s.end)].lower()) for s in after]
    assert term_pairs == pairs
