import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import ByteLevelBPETokenizer
from tokenizers.processors import RobertaProcessing
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from lm4kg.scoring.encoders.tokens import TokenBatch
from lm4kg.scoring.encoders.word_tokenizer import WordTokenizer
from lm4kg.scoring.methods.trained import get_weights_path
from lm4kg.scoring.methods.trained.config import ModelConfig

WORDS = st.sampled_from(
    ["dog", "Xylophonist", "<s>", "[SEP]", "é", "\u0301", "图书", "x" * 120, ""]
)
TEXTS = st.lists(WORDS | st.text(st.characters(codec="ascii"), max_size=8)).map(" ".join)


def assert_same_tokens(tokenize, tokenizer, texts):
    actual, expected = (
        tokenize(texts),
        TokenBatch.tokenize_texts(texts, tokenizer.backend_tokenizer),
    )
    assert np.array_equal(actual.ids, expected.ids)
    assert np.array_equal(actual.length, expected.length)


@pytest.mark.parametrize("encoder", ["term", "statement"])
@pytest.mark.slow
def test_word_tokenizer_matches_the_default_encoders_tokenizers(encoder):
    config = vars(ModelConfig.read(get_weights_path(None)))
    tokenizer = AutoTokenizer.from_pretrained(
        config[f"{encoder}_encoder"], revision=config[f"{encoder}_revision"]
    )
    tokenize = WordTokenizer(tokenizer.backend_tokenizer, max_length=16)
    assert tokenize.splits_at_spaces

    @settings(max_examples=150, deadline=None)
    @given(st.lists(TEXTS, max_size=6))
    def check_texts(texts):
        assert_same_tokens(tokenize, tokenizer, texts)

    check_texts()


def test_byte_level_tokenizer_is_called_on_whole_texts():
    bpe_tokenizer = ByteLevelBPETokenizer()
    bpe_tokenizer.train_from_iterator(["ice cream"] * 3, special_tokens=["<s>", "</s>"])
    bpe_tokenizer.post_processor = RobertaProcessing(("</s>", 1), ("<s>", 0))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=bpe_tokenizer._tokenizer)
    tokenize = WordTokenizer(tokenizer.backend_tokenizer, max_length=16)
    assert not tokenize.splits_at_spaces
    assert_same_tokens(tokenize, tokenizer, ["ice cream", "cream ice"])
