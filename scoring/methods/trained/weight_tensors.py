"""The storage of a weight file's tensors: large matrices in 8 bits, and the others in 16."""

from collections.abc import Mapping

import torch
from torch import Tensor

_STEP_SUFFIX = ".step"
_MIN_QUANTIZED_SIZE = 1 << 17


def compress_tensors(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return `tensors` as they are stored. A quantized matrix has a step for each row."""
    stored: dict[str, Tensor] = {}
    for name, values in tensors.items():
        if values.ndim == 2 and values.numel() >= _MIN_QUANTIZED_SIZE and "whitening" not in name:
            step = values.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            stored |= {name: (values / step).round().to(torch.int8), name + _STEP_SUFFIX: step}
        else:
            stored[name] = values.half()
    return {name: values.cpu().contiguous() for name, values in stored.items()}


def decompress_tensors(stored: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return the tensors that `compress_tensors` turned into `stored`."""
    return {
        name: values * stored[name + _STEP_SUFFIX] if name + _STEP_SUFFIX in stored else values
        for name, values in stored.items()
        if not name.endswith(_STEP_SUFFIX)
    }
