"""A process-wide cache of loaded models."""

import gc
from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

import torch

_loaders: list[Any] = []


def cache_last_model[**Arguments, Model](
    load: Callable[Arguments, Model],
) -> Callable[Arguments, Model]:
    """Decorate `load` to cache its most recent result until `release_models` is called."""
    _loaders.append(lru_cache(maxsize=1)(load))
    return cast(Callable[Arguments, Model], _loaders[-1])


def release_models() -> None:
    """Clear all cached models, to free host and GPU memory for worker processes."""
    for loader in _loaders:
        loader.cache_clear()
    gc.collect()
    torch.cuda.empty_cache()
