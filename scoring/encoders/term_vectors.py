"""Embedding of long lists of terms into NumPy arrays."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from lm4kg.core.arrays import iter_slices
from lm4kg.scoring.encoders.sentence_encoder import SentenceEncoder

_TERM_BATCH_SIZE = 4096


def load_term_encoder(
    name: str, device_name: str | None, *, progress: bool = False
) -> Callable[[Sequence[str]], NDArray[np.float32]]:
    """Load the model `name` onto `device_name`, and return a function that embeds terms.

    With `progress`, each call shows a progress bar.
    """
    encoder = SentenceEncoder(name, device=device_name, max_length=32)
    return partial(encode_terms, encoder=encoder, progress=progress)


def encode_terms(
    terms: Sequence[str], encoder: SentenceEncoder, *, progress: bool = False
) -> NDArray[np.float32]:
    """Return the embedding of each of `terms` from `encoder`; `progress` shows a progress bar."""
    vectors = np.zeros((len(terms), encoder.hidden_size), np.float32)
    with tqdm(total=len(terms), desc="Encoding", unit=" terms", disable=not progress) as bar:
        for rows in iter_slices(len(terms), _TERM_BATCH_SIZE):
            batch = terms[rows]
            vectors[rows] = encoder.encode_texts(batch).cpu().numpy()
            bar.update(len(batch))
    return vectors
