"""Converts a model to the lowest precision that the hardware runs quickly and accurately."""

import logging
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor, nn

from lm4kg.core.errors import InputError
from lm4kg.scoring.encoders.threads import run_concurrently

log = logging.getLogger(__name__)

_FLOATS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
_FIRST_CUDA_WITH_BFLOAT16 = (8, 0)
_TOLERANCE = 0.03  # of a checked layer; rounding to 8 bits costs about 0.01

# From a linear layer and typical input for it, a faster layer that does the same.
Replacement = Callable[[nn.Linear, Tensor], nn.Module]


def _has_instructions(instructions: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(instructions))


def select_precision(device: torch.device, architecture: str) -> str:
    """Return the name of the fastest safe precision for `architecture` on `device`."""
    if device.type == "cuda":
        capability = torch.cuda.get_device_capability(device)
        if capability >= _FIRST_CUDA_WITH_BFLOAT16:
            return "bfloat16"
        return "float32" if architecture == "t5" else "float16"  # T5 overflows in float16
    if device.type != "cpu":
        return "float32"
    # BERT and T5 keep their quality in 8 bits; RoBERTa-large does not.
    if (
        architecture in ("bert", "t5")
        and _has_instructions("avx2")
        and is_layer_correct(Int8Linear)
    ):
        return "int8"
    # Without instructions of their own, bfloat16 products are slower than float32 ones.
    return "bfloat16" if _has_instructions("avx512_bf16") else "float32"


def select_float_dtype(device: torch.device) -> torch.dtype:
    """Return the fastest floating-point type on `device`."""
    return _FLOATS[select_precision(device, architecture="any")]


def create_linear(weight: nn.Parameter, bias: nn.Parameter) -> nn.Linear:
    """Return a linear layer with `weight` and `bias`, leaving the random generator unchanged."""
    # The `meta` device would avoid the random numbers too, but it imports sympy.
    with torch.random.fork_rng(devices=[]):
        linear = nn.Linear(1, 1)
    linear.weight, linear.bias = weight, bias
    linear.out_features, linear.in_features = weight.shape
    return linear


def _multiply_int8(inputs: Tensor, packed_weight: Tensor, weight_step: Tensor) -> Tensor:
    """Return the float32 product of uint8 `inputs` and int8 weights, scaled by `weight_step`."""
    zero_points = torch.zeros(len(weight_step), dtype=torch.long)
    product: Tensor = torch.ops.onednn.qlinear_pointwise(
        *(inputs, 1.0, 0),
        *(packed_weight, weight_step, zero_points, None),
        *(1.0, 0, torch.float32, "none", [], ""),
    )
    return product


@cache
def _find_max_int8_weight() -> int:
    """Return the largest weight whose products this CPU's kernel sums exactly.

    Without VNNI, two products are added in 16 bits, which saturates unless weights have 7 bits.
    The kernel is probed, because settings such as `ONEDNN_MAX_CPU_ISA` hide instructions from it.
    """
    size = 64
    weight = torch.ops.onednn.qlinear_prepack(torch.full((size, size), 127, dtype=torch.int8), None)
    inputs = torch.full((size, size), 255, dtype=torch.uint8)
    is_exact = (_multiply_int8(inputs, weight, torch.ones(size)) == size * 255 * 127).all()
    return 127 if is_exact else 63


class Int8Linear(nn.Module):
    """A linear layer with 8-bit weights, and inputs rounded to 8 bits token by token.

    Each token has its own scale, so a result does not depend on its batch. Channels are centred
    and their ranges shared with the weights (SmoothQuant, Xiao et al. 2023), because a few of
    BERT's channels are far larger than the rest.
    """

    weight = None  # transformers' T5 inspects this attribute

    def __init__(self, linear: nn.Linear, typical: Tensor) -> None:
        super().__init__()
        centre = typical.median(0).values
        spread = (typical - centre).abs().amax(0).clamp(min=1e-3)
        smoothing = (spread / linear.weight.abs().amax(0).clamp(min=1e-5)).sqrt()
        weight = linear.weight * smoothing
        self.gain, self.shift = 1 / smoothing, -centre / smoothing
        self.weight_step = weight.abs().amax(1).clamp(min=1e-12) / _find_max_int8_weight()
        rounded = (weight / self.weight_step[:, None]).round()
        self.weight_sum = rounded.sum(1) * self.weight_step
        self.offset = linear.forward(centre)
        # Eight zero columns pass over the step and minimum that end each packed input row.
        padded = nn.functional.pad(rounded, (0, 8)).to(torch.int8)
        self.packed_weight = torch.ops.onednn.qlinear_prepack(padded, None)

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer to `inputs`, quantizing each token separately."""
        smooth = torch.addcmul(self.shift, inputs.flatten(0, -2), self.gain)
        packed = torch.ops.quantized.embedding_bag_byte_prepack(smooth)
        tail = packed[:, -8:].clone(memory_format=torch.contiguous_format)
        step, minimum = tail.view(torch.float32).split(1, dim=1)
        product = _multiply_int8(packed, self.packed_weight, self.weight_step)
        torch.addcmul(self.offset, product, step, out=product)
        return product.addcmul_(minimum, self.weight_sum).view(*inputs.shape[:-1], -1)


class OneDnnLinear(nn.Module):
    """A float32 linear layer on oneDNN. Torch's default, MKL, runs at half the speed on AMD."""

    def __init__(self, linear: nn.Linear, typical: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer to `inputs`."""
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self.weight, self.bias, "none", [], ""
        )
        return product


@cache
def is_layer_correct(replacement: Replacement) -> bool:
    """Return whether `replacement`, which calls private operators, agrees with `nn.Linear`."""
    random = torch.Generator().manual_seed(0)
    with torch.inference_mode(), torch.autocast("cpu", enabled=False):
        linear = create_linear(
            nn.Parameter(torch.randn(48, 64, generator=random)),
            nn.Parameter(torch.randn(48, generator=random)),
        )
        inputs = torch.randn(32, 64, generator=random)
        expected = linear(inputs)
        try:
            error = (replacement(linear, inputs)(inputs) - expected).norm() / expected.norm()
            problem = None if error < _TOLERANCE else "wrong results"
        except Exception as failure:  # a private operator may fail in any way
            problem = str(failure).partition("\n")[0] or type(failure).__name__
    if problem:
        log.warning("Using torch's plain layers, which are slower: a faster one gave %s", problem)
    return not problem


def set_precision(
    model: nn.Module, device: torch.device, precision: str, run_sample: Callable[[], object]
) -> None:
    """Convert `model` in place to `precision` on `device`. `run_sample` runs typical input."""
    on_x86 = device.type == "cpu" and _has_instructions("avx2")
    replacement = {"int8": Int8Linear, "float32": OneDnnLinear}.get(precision)
    if replacement and on_x86 and is_layer_correct(replacement):
        _replace_linear_layers(model, replacement, run_sample)
    elif precision in _FLOATS:
        model.to(device, _FLOATS[precision])  # in one step: the float32 model might not fit there
    else:
        raise InputError(
            f"precision {precision!r} is not available: use auto, {', '.join(_FLOATS)} "
            "or, on an x86 CPU, int8"
        )


def _replace_linear_layers(
    model: nn.Module, build: Replacement, run_sample: Callable[[], object]
) -> None:
    """Replace each linear layer that `run_sample` calls, given the input that it got."""
    built: dict[nn.Module, nn.Module] = {}

    def record_input(linear: nn.Linear, inputs: tuple[Tensor]) -> None:
        hooks.pop(linear).remove()
        built[linear] = build(linear, inputs[0].flatten(0, -2))

    hooks = {
        module: module.register_forward_pre_hook(record_input)
        for module in model.modules()
        if type(module) is nn.Linear
    }
    list(run_concurrently([run_sample]))  # as one task, so that the inputs arrive in order
    for name, module in list(model.named_modules(remove_duplicate=False)):
        if module in built:
            model.set_submodule(name, built[module])
