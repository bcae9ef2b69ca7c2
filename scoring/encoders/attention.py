"""Self-attention over rows of equal length, with kernels optimized for short rows."""

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

# Torch's CPU kernel makes two library calls for each head of each row. Up to these lengths, plain
# tensor operations take about half as long.
_MAX_ELEMENTWISE_LENGTH, _MAX_BATCHED_LENGTH = 6, 32
# Neither kernel builds a plan per shape. Flash attention would pad a row of ten tokens to a tile of
# 128.
_CUDA_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def compute_attention(projected: Tensor) -> Tensor:
    """Return the attention output for `projected`, of shape [row, token, head, channel].

    `projected` has the shape [row, token, 3, head, channel], with query, key and value on axis 2.
    """
    length = projected.shape[1]
    if projected.is_cpu and not projected.requires_grad and length <= _MAX_BATCHED_LENGTH:
        kernel = (
            _run_elementwise_kernel if length <= _MAX_ELEMENTWISE_LENGTH else _run_batched_kernel
        )
        with torch.autocast("cpu", enabled=False):
            return kernel(projected.float()).to(projected.dtype)
    if projected.is_cuda:
        with sdpa_kernel(_CUDA_KERNELS):
            return _run_fused_kernel(projected)
    return _run_fused_kernel(projected)


def _run_fused_kernel(projected: Tensor) -> Tensor:
    query, key, value = projected.permute(2, 0, 3, 1, 4)
    return scaled_dot_product_attention(query, key, value).transpose(1, 2)


def _run_batched_kernel(projected: Tensor) -> Tensor:
    query, key, value = projected.permute(2, 0, 3, 1, 4).contiguous()
    # [row, head, key, query]: a softmax along a short last axis is slow.
    weights = (key @ query.mT).mul_(query.shape[-1] ** -0.5).softmax(2)
    return torch.matmul(weights.mT, value).transpose(1, 2)


def _run_elementwise_kernel(projected: Tensor) -> Tensor:
    query, key, value = projected.unbind(2)
    products = (query[:, None] * key[:, :, None]).sum(-1)  # [row, key, query, head]
    weights = products.mul_(query.shape[-1] ** -0.5).softmax(1)[..., None]
    output = weights[:, 0] * value[:, :1]
    for position in range(1, value.shape[1]):
        output.addcmul_(weights[:, position], value[:, position, None])
    return output
