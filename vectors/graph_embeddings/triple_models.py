"""TransE, TransH and DistMult as scoring functions, independent of storage and training.

A model computes a query vector from an anchor (one end of a triple), the relation, and a direction
(1 to predict the tail, -1 to predict the head). Candidates for the other end are scored by their
similarity to the query.
"""

import math
from abc import ABC, abstractmethod
from typing import override

import torch
from torch import Tensor
from torch.nn.functional import normalize


class TripleModel(ABC):
    """A scoring function, with the hyperparameters that did best on WN18RR's validation set."""

    relation_parts = 1
    is_translational: bool
    """A translational model keeps its entities at unit length."""
    uses_paths = False
    """Whether the model trains on paths as well as on triples."""
    pool_sizes = (768, 256)
    """The numbers of negatives shared by a batch: sampled uniformly, and weighted by degree."""
    learning_rate: float
    relation_learning_rate = 2.0
    weight_decay: float
    logit_scale: float

    @abstractmethod
    def compute_queries(self, anchors: Tensor, relation: Tensor, direction: Tensor) -> Tensor:
        """Return the query vectors for `anchors` under `relation` in `direction`."""

    @abstractmethod
    def compute_logits(self, queries: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
        """Return training logits of `queries` under `relations` against their own `candidates`.

        `candidates` has the shape [query, candidate, dimension].
        """

    @abstractmethod
    def compute_negative_logits(
        self, queries: Tensor, relations: Tensor, anchors: Tensor, pool: Tensor, products: Tensor
    ) -> Tensor:
        """Return the logits of the negatives of `queries`, drawn from the shared `pool`.

        `products` has the dot products of `queries` with `pool`; `relations` and `anchors` have one
        row per query. Each logit is increased by the logarithm of the number of entities that it
        represents.
        """

    @abstractmethod
    def score_entities(self, queries: Tensor, relation: Tensor, entities: Tensor) -> Tensor:
        """Return ranking scores of all `entities` for `queries` of one `relation`."""


def _compute_argmax(values: Tensor, chunk_size: int = 32) -> Tensor:
    """Return the argmax of 3-D `values` along the last axis.

    Two stages, with chunks of `chunk_size`, are faster on a CPU than `torch.argmax`.
    """
    chunks = values.unflatten(2, (-1, chunk_size))
    best_chunk = chunks.amax(3).argmax(2)
    within = chunks.flatten(0, 1)[
        torch.arange(best_chunk.numel(), device=best_chunk.device), best_chunk.flatten()
    ]
    return torch.add(within.argmax(1).view_as(best_chunk), best_chunk, alpha=chunk_size)


class TransE(TripleModel):
    """TransE: -|h + r - t| in the L1 norm (Bordes et al. 2013)."""

    is_translational = True
    uses_paths = True
    learning_rate = 2.0
    weight_decay = 0.0
    logit_scale = 14.0

    def project_vectors(self, vectors: Tensor, relation: Tensor) -> Tensor:
        """Project `vectors` into the space of `relation`, which for TransE is the identity."""
        return vectors

    @override
    def compute_queries(self, anchors: Tensor, relation: Tensor, direction: Tensor) -> Tensor:
        return self.project_vectors(
            anchors + direction * relation[..., : anchors.shape[-1]], relation
        )

    @override
    def compute_logits(self, queries: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
        differences = queries[:, None] - self.project_vectors(candidates, relations[:, None])
        logits: Tensor = differences.abs().sum(2) * (-self.logit_scale / queries.shape[1] ** 0.5)
        return logits

    @override
    def compute_negative_logits(
        self, queries: Tensor, relations: Tensor, anchors: Tensor, pool: Tensor, products: Tensor
    ) -> Tensor:
        # L1 distances are expensive, so compute one only for the nearest entity in each quarter of
        # the pool.
        quarters = products.detach().view(len(queries), 4, -1)
        nearest = (
            _compute_argmax(quarters) + torch.arange(4, device=pool.device) * quarters.shape[2]
        )
        negatives = pool.index_select(0, nearest.flatten()).view(*nearest.shape, -1)
        return self.compute_logits(queries, relations, negatives) + math.log(25)

    @override
    def score_entities(self, queries: Tensor, relation: Tensor, entities: Tensor) -> Tensor:
        return -torch.cdist(self.project_vectors(entities, relation), queries, p=1).T


class TransH(TransE):
    """TransH: TransE within one hyperplane per relation (Wang et al. 2014)."""

    relation_parts = 2

    @override
    def project_vectors(self, vectors: Tensor, relation: Tensor) -> Tensor:
        normal = normalize(relation[..., vectors.shape[-1] :], dim=-1)
        return torch.addcmul(vectors, (vectors * normal).sum(-1, keepdim=True), normal, value=-1)


class SquaredTransE(TransE):
    """TransE in the squared L2 norm, which needs only one matrix product.

    It converges sooner than the L1 model, to a lower MRR.
    """

    uses_paths = False
    pool_sizes = (256, 0)
    learning_rate = 1.5
    relation_learning_rate = 0.3
    logit_scale = 6.0

    @override
    def compute_logits(self, queries: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
        differences = queries[:, None] - self.project_vectors(candidates, relations[:, None])
        return -self.logit_scale * differences.square().sum(2)

    def compute_similarity(self, products: Tensor, relations: Tensor, pool: Tensor) -> Tensor:
        """Return the negative squared distance to `pool`, up to a constant per query.

        `products` has the queries' dot products with `pool`, and `relations` their relations. The
        omitted constant is the query's squared norm plus 1.
        """
        return 2 * products

    @override
    def compute_negative_logits(
        self, queries: Tensor, relations: Tensor, anchors: Tensor, pool: Tensor, products: Tensor
    ) -> Tensor:
        pool_logits = (
            (self.logit_scale * self.compute_similarity(products, relations, pool))
            .float()
            .logsumexp(1)
        )
        pool_logits = pool_logits - self.logit_scale * (queries.square().sum(1) + 1) + math.log(55)
        return torch.cat(
            [pool_logits[:, None], self.compute_logits(queries, relations, anchors[:, None])], 1
        )

    @override
    def score_entities(self, queries: Tensor, relation: Tensor, entities: Tensor) -> Tensor:
        return self.compute_similarity(queries @ entities.T, relation[None], entities)


class SquaredTransH(SquaredTransE, TransH):
    """TransH in the squared L2 norm."""

    @override
    def compute_similarity(self, products: Tensor, relations: Tensor, pool: Tensor) -> Tensor:
        normals = normalize(relations[:, pool.shape[1] :]).to(products.dtype)
        normal_components = normals @ pool.to(products.dtype).T
        return torch.addcmul(2 * products, normal_components, normal_components)


class DistMult(TripleModel):
    """DistMult: sum(h * r * t) (Yang et al. 2015)."""

    is_translational = False
    learning_rate = 1.0
    weight_decay = 0.4
    logit_scale = 4.0

    @override
    def compute_queries(self, anchors: Tensor, relation: Tensor, direction: Tensor) -> Tensor:
        return anchors * relation

    @override
    def compute_logits(self, queries: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
        return self.logit_scale * (queries[:, None] * candidates).sum(2)

    @override
    def compute_negative_logits(
        self, queries: Tensor, relations: Tensor, anchors: Tensor, pool: Tensor, products: Tensor
    ) -> Tensor:
        pool_logits = (self.logit_scale * products.float()).logsumexp(1, keepdim=True) + math.log(
            25
        )
        # Add the anchor as a negative; otherwise it would rank first.
        return torch.cat(
            [
                pool_logits,
                self.compute_logits(queries, relations, anchors[:, None]) + math.log(0.3),
            ],
            1,
        )

    @override
    def score_entities(self, queries: Tensor, relation: Tensor, entities: Tensor) -> Tensor:
        return queries @ entities.T


_MODELS: dict[str, tuple[TripleModel, TripleModel]] = {
    "transe": (TransE(), SquaredTransE()),
    "transh": (TransH(), SquaredTransH()),
    "distmult": (DistMult(), DistMult()),
}


def get_triple_model(name: str, norm: int) -> TripleModel:
    """Return the model called `name` with the distance `norm`, which is 1 or 2."""
    return _MODELS[name][norm - 1]
