"""The training loop: rounds of steps, each seeded separately and saved when it ends."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from lm4kg.scoring.encoders.precision import select_float_dtype
from lm4kg.scoring.training.checkpoints import CheckpointDirectory

# Given a number of steps and a random generator, yields the loss of each step.
type LossGenerator = Callable[[int, np.random.Generator], Iterator[Tensor]]

_WARM_UP_SHARE = 0.05


@dataclass(frozen=True)
class Schedule:
    """The optimizer's settings for one stage of training."""

    step_count: int
    steps_per_round: int
    get_learning_rate: Callable[[str], float]
    """Returns the peak learning rate for a parameter's name. The rate decays linearly to 0."""
    weight_decay: float
    sparse_parameter: str = ""
    """A parameter whose values few examples touch. Adam must not amplify their gradients."""
    max_gradient_norm: float | None = None


@dataclass(frozen=True)
class TrainingRun:
    """The state that all stages of one training run share."""

    checkpoints: CheckpointDirectory
    key: str
    """A digest of all the inputs that decide the result."""
    seed: int
    device: torch.device
    progress: bool

    def seed_stage(self, stage: str, step: int = 0) -> np.random.Generator:
        """Seed torch for `stage` at `step`, and return a generator with the same seed."""
        rng = np.random.default_rng([self.seed, zlib.crc32(stage.encode()), step])
        torch.manual_seed(int(rng.integers(2**62)))
        return rng

    def autocast(self) -> torch.autocast:
        """Return a context that computes in bfloat16 where the device supports it."""
        is_supported = select_float_dtype(self.device) == torch.bfloat16
        return torch.autocast(self.device.type, torch.bfloat16, enabled=is_supported)

    def optimize(
        self, stage: str, network: nn.Module, schedule: Schedule, generate_losses: LossGenerator
    ) -> None:
        """Train `network` on `generate_losses`, resuming from the checkpoint of `stage`."""
        parameters = {name: p for name, p in network.named_parameters() if p.requires_grad}
        optimizer = _create_optimizer(parameters, schedule)
        step, checkpoint, total = 0, f"{stage}-{self.key}", schedule.step_count
        if saved := self.checkpoints.read(checkpoint):
            step = saved["step"]
            network.load_state_dict(saved["network"], strict=False)
            optimizer.load_state_dict(saved["optimizer"])
        title = f"Training {stage}"
        with tqdm(desc=title, total=total, initial=step, disable=not self.progress) as bar:
            while step < total:
                round_steps = min(schedule.steps_per_round, total - step)
                losses = generate_losses(round_steps, self.seed_stage(stage, step))
                for _ in range(round_steps):
                    factor = min((step + 1) / total / _WARM_UP_SHARE, 1 - step / total)
                    for group in optimizer.param_groups:
                        group["lr"] = group["peak_lr"] * factor
                    with self.autocast():
                        loss = next(losses)
                    loss.backward()
                    if schedule.max_gradient_norm:
                        nn.utils.clip_grad_norm_(parameters.values(), schedule.max_gradient_norm)
                    optimizer.step()
                    optimizer.zero_grad()
                    step += 1
                    bar.update()
                state = {"step": step, "network": parameters, "optimizer": optimizer.state_dict()}
                self.checkpoints.write(checkpoint, state)


def _create_optimizer(parameters: dict[str, nn.Parameter], schedule: Schedule) -> torch.optim.AdamW:
    groups = defaultdict(list)
    for name, values in parameters.items():
        epsilon = 1e-3 if name == schedule.sparse_parameter else 1e-8
        decay = schedule.weight_decay * (values.ndim > 1 and "table" not in name)
        groups[schedule.get_learning_rate(name), epsilon, decay].append(values)
    return torch.optim.AdamW(
        [
            {"params": members, "peak_lr": rate, "eps": epsilon, "weight_decay": decay}
            for (rate, epsilon, decay), members in groups.items()
        ],
        fused=True,
    )
