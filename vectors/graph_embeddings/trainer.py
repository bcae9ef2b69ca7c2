"""Training of graph embeddings, with a softmax loss over hard negatives and sparse Adagrad."""

import json
import logging
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor
from torch.nn.functional import normalize, pad, softplus
from tqdm import tqdm

from lm4kg.core.arrays import Ints, iter_slices
from lm4kg.core.errors import InputError
from lm4kg.core.files import create_atomically
from lm4kg.vectors.graph_embeddings.triple_models import get_triple_model
from lm4kg.vectors.graph_embeddings.triples import EmbeddingConfig, IndexedTriples
from lm4kg.vectors.graph_embeddings.walks import PathSampler, SampledPaths

_BATCH_SIZE = 512
_CHECKPOINT_INTERVAL_SECONDS = 60

log = logging.getLogger(__name__)


class AdagradEmbedding:
    """An embedding table with one Adagrad accumulator per row."""

    def __init__(self, rows: Tensor, *, unit_norm: bool = False) -> None:
        """Start from `rows`. With `unit_norm`, rows are kept at unit length."""
        self.rows, self._unit_norm = normalize(rows) if unit_norm else rows, unit_norm
        self.accumulator = rows.new_full((len(rows), 1), 0.01)

    def apply_gradient(self, row_indices: Tensor, gradient: Tensor, learning_rate: float) -> None:
        """Apply an Adagrad step to `row_indices`, which must be distinct.

        `gradient` has one row per index and may be modified. `learning_rate` scales the step.
        """
        rows = self.rows.index_select(0, row_indices)
        if self._unit_norm:
            gradient.addcmul_(rows, (rows * gradient).sum(1, keepdim=True), value=-1)
        accumulator = self.accumulator[row_indices] + gradient.square().sum(1, keepdim=True)
        rows.addcmul_(gradient, accumulator.rsqrt(), value=-learning_rate)
        self.rows.index_copy_(0, row_indices, normalize(rows) if self._unit_norm else rows)
        self.accumulator[row_indices] = accumulator


class EmbeddingTrainer:
    """Trains entity and relation embeddings on a set of triples."""

    def __init__(
        self,
        triples: IndexedTriples,
        config: EmbeddingConfig,
        device: torch.device,
        matmul_dtype: torch.dtype,
    ) -> None:
        """Initialize embeddings for `triples` on `device`, as `config` specifies.

        `matmul_dtype` is the dtype of the one large matrix product in each step.
        """
        if not len(triples.rows):
            raise InputError("there are no triples to train on; load edges, or relax the filters")
        self.triples, self.config, self.epoch = triples, config, 0
        self._model = get_triple_model(config.model, config.norm)
        self._matmul_dtype, self._device = matmul_dtype, device
        rng, dimensions = torch.Generator().manual_seed(config.seed), config.dimensions
        entities = torch.randn(len(triples.entities), dimensions, generator=rng) * (
            0.1 / dimensions**0.5
        )
        shape = len(triples.relations), dimensions * self._model.relation_parts
        relations = torch.randn(shape, generator=rng)
        if self._model.is_translational:
            relations[:, :dimensions] *= 0.1 / dimensions**0.5
            relations[:, dimensions:] /= dimensions**0.5
        else:
            relations += 1
        self.entities = AdagradEmbedding(
            entities.to(device), unit_norm=self._model.is_translational
        )
        self.relations = AdagradEmbedding(relations.to(device))
        self._directions = torch.tensor([[1.0], [-1.0]], device=device)
        self._walker = PathSampler(triples.rows, len(entities), enabled=self._model.uses_paths)
        weights = np.ones(len(triples.rows)) if triples.weights is None else triples.weights
        self._weights = weights / weights.mean()

    def score_entities(self, anchors: Ints, relation: int, direction: int) -> Tensor:
        """Score every entity as the other end of `relation`, for each entity in `anchors`.

        `direction` is 1 to predict the tail and -1 to predict the head.
        """
        entities, row = self.entities.rows, self.relations.rows[relation]
        queries = self._model.compute_queries(
            entities[self._copy_to_device(anchors)], row, row.new_tensor(direction)
        )
        return self._model.score_entities(queries, row, entities)

    def train(self, checkpoint: Path | None = None, *, progress: bool = False) -> None:
        """Run the remaining epochs, resuming from `checkpoint` if that file exists.

        `progress` shows a progress bar.
        """
        if checkpoint and checkpoint.exists():
            self.load_checkpoint(checkpoint)
            log.info("Resuming from epoch %d of %s", self.epoch, checkpoint)
        last_save_time, epochs = time.monotonic(), self.config.epochs
        with tqdm(initial=self.epoch, total=epochs, unit=" epochs", disable=not progress) as bar:
            while self.epoch < epochs:
                bar.set_postfix(loss=self.run_epoch(), refresh=False)
                bar.update()
                due = time.monotonic() - last_save_time > _CHECKPOINT_INTERVAL_SECONDS
                if checkpoint and (due or self.epoch == epochs):
                    self.save_checkpoint(checkpoint)
                    last_save_time = time.monotonic()

    def run_epoch(self) -> float:
        """Train for one epoch and return the mean loss."""
        # Seed per epoch, so that a resumed run draws the same samples as an uninterrupted one.
        rng = np.random.default_rng([self.config.seed, self.epoch])
        order = rng.permutation(len(self.triples.rows))
        loss = torch.zeros((), device=self._device)
        for rows in iter_slices(len(order), _BATCH_SIZE):
            batch = order[rows]
            paths = self._walker.sample_paths(self.triples.rows[batch], rng)
            loss += self._run_step(
                paths, self._weights[batch] * paths.compute_weights(), self._sample_negatives(rng)
            )
        self.epoch += 1
        return float(loss) / len(order) / 2

    def _sample_negatives(self, rng: np.random.Generator) -> Ints:
        uniform_count, degree_weighted_count = self._model.pool_sizes
        triple_indices = rng.integers(len(self.triples.rows), size=degree_weighted_count)
        degree_weighted = self.triples.rows[
            triple_indices, rng.choice([0, 2], degree_weighted_count)
        ]
        uniform = rng.integers(len(self.triples.entities), size=uniform_count)
        return np.concatenate([degree_weighted, uniform])

    def _run_step(self, paths: SampledPaths, weights: np.ndarray, pool: Ints) -> Tensor:
        model, count = self._model, len(weights)
        entity_ids, entity_index = self._find_unique(np.concatenate([paths.head, paths.tail, pool]))
        relation_ids, relation_index = self._find_unique(paths.relations)
        rows = self.entities.rows.index_select(0, entity_ids).requires_grad_()
        relation_rows = self.relations.rows.index_select(0, relation_ids).requires_grad_()
        relations = relation_rows.index_select(0, relation_index[:, 0])
        if model.uses_paths:
            signs = self._copy_to_device(paths.signs[:, 1:]).float()
            step_counts = signs.new_zeros(count, len(relation_ids)).scatter_add_(
                1, relation_index[:, 1:], signs
            )
            translation = step_counts @ relation_rows[:, : rows.shape[1]]
            relations = relations + pad(translation, (0, relations.shape[1] - rows.shape[1]))
        # Predict both ends of each path: the tail from the head, then the head from the tail.
        ends, negatives = entity_index.split([2 * count, len(pool)])
        anchors, relations = rows.index_select(0, ends), relations.repeat(2, 1)
        direction = self._directions.repeat_interleave(count, 0)
        queries = model.compute_queries(anchors, relations, direction)
        targets, pool_rows = ends.roll(count), rows.index_select(0, negatives)
        products = queries.to(self._matmul_dtype) @ pool_rows.to(self._matmul_dtype).T
        products.masked_fill_((negatives == targets[:, None]) | (negatives == ends[:, None]), -1e4)
        negative_logits = model.compute_negative_logits(
            queries, relations, anchors, pool_rows, products
        ).logsumexp(1)
        margins = (
            negative_logits
            - model.compute_logits(queries, relations, anchors.roll(count, 0)[:, None])[:, 0]
        )
        loss = total = softplus(margins) @ self._copy_to_device(weights).repeat(2)
        if model.weight_decay:
            total = loss + model.weight_decay * (anchors.square().sum() + queries.square().sum())
        gradient, relation_gradient = torch.autograd.grad(total, [rows, relation_rows])
        rate_factor = 1 - self.epoch / self.config.epochs
        self.entities.apply_gradient(entity_ids, gradient, model.learning_rate * rate_factor)
        self.relations.apply_gradient(
            relation_ids, relation_gradient, model.relation_learning_rate * rate_factor
        )
        return loss.detach()

    def _find_unique(self, ids: Ints) -> tuple[Tensor, Tensor]:
        """Return the unique values of `ids` and the inverse indices.

        This runs on the host, because on a GPU the output size would force a synchronization.
        """
        unique, inverse = np.unique(ids, return_inverse=True)
        return self._copy_to_device(unique), self._copy_to_device(inverse)

    def _copy_to_device(self, array: np.ndarray) -> Tensor:
        converted = array.astype(np.float32) if array.dtype.kind == "f" else array
        if self._device.type == "cuda":  # only a copy from pinned memory is asynchronous
            pinned = torch.as_tensor(converted).contiguous().pin_memory()
            return pinned.to(self._device, non_blocking=True)
        return torch.as_tensor(converted, device=self._device)

    def _get_state(self) -> dict[str, Tensor]:
        return {
            f"{name}.{part}": tensor
            for name, table in (("entities", self.entities), ("relations", self.relations))
            for part, tensor in (("rows", table.rows), ("history", table.accumulator))
        }

    def _get_metadata(self) -> dict[str, str]:
        return {
            "settings": json.dumps(asdict(self.config)),
            "triples": self.triples.compute_digest(),
        }

    def save_checkpoint(self, path: Path) -> None:
        """Write the embeddings, the optimizer state and the epoch to `path` atomically."""
        with create_atomically(path) as temporary_path:
            temporary_path.write_bytes(
                save(self._get_state(), self._get_metadata() | {"epoch": str(self.epoch)})
            )

    def load_checkpoint(self, path: Path) -> None:
        """Restore the state from `path`, which must match the config and the triples."""
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                for key, expected in self._get_metadata().items():
                    if metadata.get(key) != expected:
                        raise InputError(
                            f"{path} is the checkpoint of a run with different {key}; "
                            "delete it, or pass another checkpoint path"
                        )
                for name, tensor in self._get_state().items():
                    tensor.copy_(file.get_tensor(name))
        except SafetensorError as error:
            raise InputError(
                f"{path} is not a checkpoint; delete it, or pass another path"
            ) from error
        self.epoch = int(metadata["epoch"])
