"""Link prediction: filtered MRR and Hits@k, over both ends of every triple."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product

import numpy as np
from torch import Tensor

from lm4kg.core.arrays import Floats, Ints, iter_slices
from lm4kg.vectors.graph_embeddings.trainer import EmbeddingTrainer
from lm4kg.vectors.graph_embeddings.triples import IndexedTriples

_MAX_SCORES_PER_BATCH = 5_000_000


def index_splits(splits: Mapping[str, Sequence[Sequence[str]]]) -> dict[str, IndexedTriples]:
    """Index all `splits` with one vocabulary, so that entities unseen in training are ranked."""
    rows = [row for split in splits.values() for row in split]
    entities = sorted({name for head, _, tail in rows for name in (head, tail)})
    relations = sorted({relation for _, relation, _ in rows})
    return {
        name: IndexedTriples.from_names(split, entities, relations)
        for name, split in splits.items()
    }


def compute_filtered_ranks(
    score: Callable[[Ints, int, int], Tensor], test_triples: Ints, known_triples: Iterable[Ints]
) -> Floats:
    """Return the filtered rank of the head and the tail of each of `test_triples`.

    `score` scores all entities. Entities that form one of `known_triples` are excluded, and ties
    count half.
    """
    known_targets = defaultdict(list)
    rows = np.concatenate(list(known_triples))
    for head, relation, tail in rows.tolist():
        known_targets[head, relation, 1].append(tail)
        known_targets[tail, relation, -1].append(head)
    ranks, batch_size = [], max(1, _MAX_SCORES_PER_BATCH // int(rows.max() + 1))
    for relation, direction in product(np.unique(test_triples[:, 1]).tolist(), (1, -1)):
        relation_triples = test_triples[test_triples[:, 1] == relation]
        for batch in iter_slices(len(relation_triples), batch_size):
            anchors, _, targets = relation_triples[batch, ::direction].T.copy()
            scores = score(anchors, relation, direction).cpu().numpy()
            target_scores = np.take_along_axis(scores, targets[:, None], 1)
            for row, anchor in enumerate(anchors.tolist()):
                scores[row, known_targets[anchor, relation, direction]] = -np.inf
            ranks.append(
                1 + ((scores > target_scores).sum(1) + (scores >= target_scores).sum(1)) / 2
            )
    return np.concatenate(ranks)


def evaluate_link_prediction(
    trainer: EmbeddingTrainer, splits: Mapping[str, IndexedTriples], split_name: str
) -> dict[str, float]:
    """Return the filtered MRR and Hits@k of `trainer` on `splits[split_name]`."""
    ranks = compute_filtered_ranks(
        trainer.score_entities, splits[split_name].rows, (split.rows for split in splits.values())
    )
    hits = {f"hits@{k}": float((ranks <= k).mean()) for k in (1, 3, 10)}
    return {"mrr": float((1 / ranks).mean()), **hits, "count": len(ranks) // 2}
