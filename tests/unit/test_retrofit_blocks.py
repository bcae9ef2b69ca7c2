"""Large matrices are processed in blocks of rows, which must not change the result."""

import zlib

import numpy as np
import pytest

from lm4kg.core.edges import Edge, Edges
from lm4kg.core.subgraph import Subgraph
from lm4kg.vectors.key_graph import KeyGraph
from lm4kg.vectors.retrofit.numberbatch import run_numberbatch_recipe
from lm4kg.vectors.retrofit.tuned import TunedRecipe
from lm4kg.vectors.table import Vectors, normalize_key

WORDS = [f"w{first}{second}" for first in "abcdefgh" for second in "abcdefgh"]


def encode_texts(texts):
    seeds = (zlib.crc32(text.encode()) for text in texts)
    rows = [np.random.default_rng(seed).normal(size=6) for seed in seeds]
    return np.array(rows, "f").reshape(-1, 6)


def run_retrofit(recipe):
    random = np.random.default_rng(0)
    pairs = [*random.choice(WORDS[:50], (90, 2)), ("alone", "apart")]
    graph = Subgraph.from_edges(
        Edges.from_rows(Edge("IsA", f"/c/en/{a}", f"/c/en/{b}") for a, b in pairs)
    )
    file = Vectors([*WORDS[25:], "r2"], random.normal(size=(40, 8)).astype("f"))
    network, weights = KeyGraph.from_subgraph(graph), graph.columns["weight"]
    if recipe == "numberbatch":
        return run_numberbatch_recipe([file], network, weights)
    return TunedRecipe([file], encode_texts if recipe == "tuned" else None, network)(weights)


@pytest.mark.parametrize("recipe", ["tuned", "no encoder", "numberbatch"])
def test_block_size_does_not_change_the_result(recipe, monkeypatch):
    monkeypatch.setattr("lm4kg.vectors.retrofit.tuned._SAMPLE_SIZE", 20)
    unblocked = run_retrofit(recipe)
    monkeypatch.setattr("lm4kg.vectors.table._ROW_BATCH_SIZE", 3)
    blocked = run_retrofit(recipe)
    assert blocked.keys == unblocked.keys
    assert ("alone" in unblocked.keys) == (recipe == "tuned")
    cosines = (vectors.matrix @ vectors.matrix.T for vectors in (unblocked, blocked))
    assert next(cosines) == pytest.approx(next(cosines), abs=1e-4)


def test_attached_node_names_match_vector_file_keys():
    for name in "Tim_Cook", "Apple", "Émile_Zola", "R2-D2":
        assert normalize_key(f"/c/en/{name}") == normalize_key(name)
