"""A cache of hidden states, for masked rows that recur across batches."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from lm4kg.scoring.encoders.devices import get_memory_bytes, to_device

Keys = NDArray[np.uint64]

_MAX_MEMORY_FRACTION = 1 / 8


class HiddenStateCache:
    """A ring buffer of recent states with a hash index. Memory is committed as it fills."""

    def __init__(self, example: Tensor, capacity: int = 1 << 18) -> None:
        """Allocate `capacity` states shaped like `example`, within an eighth of device memory."""
        memory_limit = (
            int(_MAX_MEMORY_FRACTION * get_memory_bytes(example.device)) // example.nbytes
        )
        self.capacity = capacity = max(1, min(capacity, memory_limit))
        self._states = example.new_empty(capacity, len(example))
        self._keys = np.zeros(capacity, np.uint64)
        self._index = np.zeros(16 * capacity, np.int32)
        self._next_slot = 0

    def clear(self) -> None:
        """Invalidate all entries."""
        self._keys[:] = 0

    def get(self, keys: Keys) -> tuple[Tensor, NDArray[np.intp]]:
        """Return a state for each of `keys`, and the indices of the misses.

        The states of the misses are arbitrary, and the caller must overwrite them.
        """
        slots = self._index[keys % np.uint64(len(self._index))]
        states = self._states[to_device(slots, self._states.device)]
        hit = self._keys[slots] == keys
        # Reinsert old entries that are still in use before the ring buffer overwrites them.
        age = (self._next_slot - 1 - slots.astype(np.int64)) % len(self._keys)
        expiring = np.flatnonzero(hit & (age > len(self._keys) // 2))
        self.put(keys[expiring], states[to_device(expiring, states.device)])
        return states, np.flatnonzero(~hit)

    def put(self, keys: Keys, states: Tensor) -> None:
        """Insert `states` under `keys`, evicting the oldest entries."""
        keys = keys[: len(self._keys)]
        slots = (self._next_slot + np.arange(len(keys))) % len(self._keys)
        # Write the states first, so that an out-of-memory error leaves no key without its state.
        self._states[to_device(slots, states.device)] = states[: len(keys)]
        self._next_slot += len(keys)
        self._keys[slots] = keys
        self._index[keys % np.uint64(len(self._index))] = slots
