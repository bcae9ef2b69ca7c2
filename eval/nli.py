"""Training of HBMP on an embedding table, and its accuracy over several seeds."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from lm4kg.eval.hbmp import Hbmp
from lm4kg.eval.nli_inputs import EncodedSplit, NliInputs
from lm4kg.scoring.encoders.precision import select_float_dtype

_BATCHES_PER_BUCKET = 50
_MAX_EPOCHS_WITHOUT_GAIN = 3


@dataclass(frozen=True)
class NliPreset:
    """The hyperparameters of an HBMP training run."""

    hidden_size: int
    classifier_size: int
    learning_rate: float
    batch_size: int
    epochs: int


PRESETS = {"paper": NliPreset(600, 600, 5e-4, 64, 20), "small": NliPreset(32, 128, 3e-3, 128, 4)}


def evaluate_nli(
    inputs: NliInputs, preset: NliPreset, *, frozen: bool, seed_count: int, device: torch.device
) -> dict[str, float]:
    """Return the mean and deviation of test accuracy on `inputs` over `seed_count` seeds.

    Each run trains with `preset` on `device`, and is tested at its best epoch on the dev split.
    With `frozen`, the embeddings are not trained.
    """
    runs = np.array(
        [
            _TrainingRun(inputs, preset, frozen, seed, device).train_and_test()
            for seed in range(seed_count)
        ]
    )
    deviation = runs[:, 1].std(ddof=1) if seed_count > 1 else 0.0
    metrics = {"accuracy": runs[:, 1].mean(), "spread": deviation, "dev": runs[:, 0].mean()}
    return {name: float(value) for name, value in (metrics | inputs.compute_coverage()).items()}


def uses_bfloat16(device: torch.device) -> bool:
    """Return whether to train in bfloat16 on `device`, which is true only on some CPUs.

    On a GPU, autocast runs cuDNN's LSTMs in float16 regardless of the requested dtype, and small
    gradients underflow.
    """
    return device.type == "cpu" and select_float_dtype(device) == torch.bfloat16


class _TrainingRun:
    def __init__(
        self, inputs: NliInputs, preset: NliPreset, frozen: bool, seed: int, device: torch.device
    ) -> None:
        torch.manual_seed(seed)
        self._splits, self._preset, self._device = inputs.splits, preset, device
        self._rng = np.random.default_rng(seed)
        embeddings = torch.from_numpy(inputs.build_embeddings(seed))
        self._model = Hbmp(
            embeddings, preset.hidden_size, preset.classifier_size, frozen=frozen
        ).to(device)

    def train_and_test(self) -> tuple[float, float]:
        """Train with early stopping, and return the accuracy on the dev and test splits."""
        model = self._model
        optimizer = torch.optim.Adam(model.parameters(), self._preset.learning_rate, fused=True)
        best, best_epoch, best_state = -1.0, 0, {}
        for epoch in range(self._preset.epochs):
            model.train()
            for logits, labels in self._predict_batches(self._splits["train"]):
                optimizer.zero_grad()
                cross_entropy(logits, labels).backward()
                optimizer.step()
            if (accuracy := self._compute_accuracy("valid")) > best:
                best, best_epoch, best_state = accuracy, epoch, copy.deepcopy(model.state_dict())
            elif epoch - best_epoch >= _MAX_EPOCHS_WITHOUT_GAIN:
                break
            else:
                optimizer.param_groups[0]["lr"] *= 0.2
        model.load_state_dict(best_state)
        return best, self._compute_accuracy("test")

    @torch.no_grad()
    def _compute_accuracy(self, split: str) -> float:
        self._model.eval()
        pairs = self._splits[split]
        correct_count = sum(
            int((logits.argmax(1) == labels).sum())
            for logits, labels in self._predict_batches(pairs)
        )
        return correct_count / len(pairs.labels)

    def _predict_batches(self, pairs: EncodedSplit) -> Iterator[tuple[Tensor, Tensor]]:
        autocast = uses_bfloat16(self._device)
        for batch in self._make_batches(pairs):
            sides = [
                self._pad_sentences([side[n] for n in batch])
                for side in (pairs.premises, pairs.hypotheses)
            ]
            with torch.autocast(self._device.type, torch.bfloat16, enabled=autocast):
                logits = self._model(*sides)
            yield logits.float(), torch.as_tensor(pairs.labels[batch], device=self._device)

    def _make_batches(self, pairs: EncodedSplit) -> list[np.ndarray]:
        """Return shuffled batches of `pairs`, bucketed by length to minimize padding."""
        batch_size, order = self._preset.batch_size, self._rng.permutation(len(pairs.labels))
        lengths = np.array([[len(s) for s in side] for side in (pairs.hypotheses, pairs.premises)])
        lengths[1] //= 4
        batches = []
        for bucket in np.array_split(order, -(-len(order) // (batch_size * _BATCHES_PER_BUCKET))):
            batches += np.array_split(
                bucket[np.lexsort(lengths[:, bucket])], -(-len(bucket) // batch_size)
            )
        return [batches[n] for n in self._rng.permutation(len(batches))]

    def _pad_sentences(self, sentences: list[list[int]]) -> Tensor:
        padded = np.zeros((max(map(len, sentences)), len(sentences)), np.int64)
        for column, sentence in enumerate(sentences):
            padded[: len(sentence), column] = sentence
        return torch.as_tensor(padded, device=self._device)
