"""Language models for tests. Importing this module does not import torch."""

import string

BERT = "google-bert/bert-base-uncased"
WORDS = "a an the is are to related of can has dog cat animal word language god pet and or"


def save_tiny_model(directory, seed=0, model_class=None):
    """Save a two-layer BERT with random weights in `directory`, and return the path as a string.

    `model_class` defaults to `BertForMaskedLM`.
    """
    import torch
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer

    letters = string.ascii_lowercase + string.digits
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split(), *string.punctuation]
    tokens = dict.fromkeys([*tokens, *letters, *(f"##{letter}" for letter in letters)])
    BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(directory)
    torch.manual_seed(seed)
    config = BertConfig(
        vocab_size=len(tokens),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=128,
        initializer_range=0.2,
    )
    (model_class or BertForMaskedLM)(config).save_pretrained(directory)
    return str(directory)
