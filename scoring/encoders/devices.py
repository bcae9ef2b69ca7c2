"""Device selection and out-of-memory handling. Torch is imported only on demand."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from lm4kg.core.errors import ModelError

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

# Only CUDA's allocator has a dedicated exception type. "Illegal memory access" must not match.
_OUT_OF_MEMORY_PATTERN = re.compile(
    "out of memory|can't allocate memory|not enough memory|_ALLOC_FAILED|Invalid buffer size"
)


class DeviceOutOfMemoryError(ModelError):
    """The model, or its smallest micro-batch, does not fit in device memory."""

    def __init__(self, model: str, device: object) -> None:
        """Store the names of `model` and `device` as picklable arguments."""
        super().__init__(model, str(device))

    def __str__(self) -> str:
        """Return the message, which names the model and the device."""
        model, device = self.args
        return f"{model} does not fit in {device} memory; free some, or choose a smaller model"


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether `error` reports an out-of-memory condition, on any backend."""
    if isinstance(error, MemoryError | DeviceOutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and bool(_OUT_OF_MEMORY_PATTERN.search(str(error)))


@contextmanager
def translate_out_of_memory(model: str, device: object) -> Iterator[None]:
    """Convert out-of-memory errors into DeviceOutOfMemoryError for `model` on `device`."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if is_out_of_memory(error):
            raise DeviceOutOfMemoryError(model, device) from error
        raise


def find_device_error(name: str) -> str | None:
    """Return why torch cannot compute on the device `name`, or None if it can.

    This runs a real operation, because torch also lists GPUs whose driver is too old, and allocates
    memory on GPUs for which it has no kernels.
    """
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):  # the warnings duplicate the error
            ones = torch.ones(8, 8, device=name)
            (ones @ ones).sum().item()
    except Exception as error:  # the exception type depends on the backend
        return re.split(r"\. |\n", str(error).strip())[0] or type(error).__name__
    return None


@cache
def select_best_device() -> str:
    """Return the name of the first usable GPU, or "cpu"."""
    import torch

    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if torch.cuda.is_initialized():  # prefer the device that the caller has selected
        gpus.insert(0, gpus.pop(torch.cuda.current_device()))
    for name in gpus + ["mps"] * torch.backends.mps.is_available():
        if not (error_message := find_device_error(name)):
            return name
        log.warning("Not using %s: %s", name, error_message)
    return "cpu"


def resolve_device(name: str | None) -> "torch.device":
    """Return the device `name`, or the best usable device if `name` is None."""
    import torch

    if name and (error_message := find_device_error(name)):
        raise ModelError(
            f"device {name!r} is not usable on this machine ({error_message}); use cpu"
        )
    device = torch.empty(0, device=name or select_best_device()).device
    if device.type == "cuda":
        # On an H100 torch prefers cuDNN's attention, which builds a plan for every new shape.
        torch.backends.cuda.enable_cudnn_sdp(False)
    return device


def resolve_cuda_device(device: str | None) -> str | None:
    """Return the CUDA device that `device` resolves to, or None to retrofit on the CPU."""
    if device == "cpu":
        return None
    resolved = resolve_device(device)
    return str(resolved) if resolved.type == "cuda" else None  # MPS has no sparse product


def get_memory_bytes(device: "torch.device") -> int:
    """Return the free memory of `device` if it is a CUDA GPU, or else the total system memory."""
    import psutil
    import torch

    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    return psutil.virtual_memory().total


def to_device(array: NDArray[Any], device: "torch.device") -> "torch.Tensor":
    """Copy `array` to `device`, through pinned memory for CUDA so that the copy does not block."""
    import torch

    if device.type == "cuda":
        return torch.as_tensor(array).contiguous().pin_memory().to(device, non_blocking=True)
    return torch.as_tensor(array, device=device)
