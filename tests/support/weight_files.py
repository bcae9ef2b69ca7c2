"""Rebuilds a weight file from its frozen header, with pseudo-random tensors."""

import zlib

import numpy as np
from safetensors.numpy import save_file


def write_random_weights(path, metadata, shapes):
    def make_tensor(name, shape):
        # RandomState's stream is frozen across NumPy releases.
        values = np.random.RandomState(zlib.crc32(name.encode())).normal(0, 0.05, shape)
        is_scale = name.endswith("LayerNorm.weight") or name == "calibration"
        return np.array(values + is_scale, np.float16)

    save_file({name: make_tensor(name, shape) for name, shape in shapes.items()}, path, metadata)
    return path
