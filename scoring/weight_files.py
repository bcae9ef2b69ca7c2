"""A content-addressed cache of weight files.

A scorer refers to its weights by digest, so it does not depend on the original file or on the
release that bundled it. The database stores a copy, from which each worker fills its cache.
A file that `train` wrote may hold a copy of the graph, so the cache is private to its owner.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

from lm4kg.core.cache import get_cache_directory
from lm4kg.core.files import open_atomic_binary


def get_cached_path(digest: str) -> Path:
    """Return the cache path of the weight file with `digest`."""
    return get_cache_directory() / "weights" / f"{digest}.safetensors"


def compute_digest(content: bytes) -> str:
    """Return the hexadecimal SHA-256 digest of `content`."""
    return hashlib.sha256(content).hexdigest()


def is_cached(digest: str) -> bool:
    """Return whether the cache has `digest`, and make its directory private if it is not yet."""
    path = get_cached_path(digest)
    with suppress(OSError):  # the directory may be missing, read-only or another user's
        path.parent.chmod(0o700)
    return path.exists()


def add_to_cache(content: bytes) -> str:
    """Write `content` to the cache unless it is already there, and return its digest."""
    digest = compute_digest(content)
    if not is_cached(digest):
        path = get_cached_path(digest)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open_atomic_binary(path) as file:
            file.write(content)
    return digest
