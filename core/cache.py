"""The location of the cache for downloads and other reproducible files."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory() -> Path:
    """Return the directory named by `LM4KG_CACHE`, or else the platform's user cache directory."""
    return Path(os.environ.get("LM4KG_CACHE") or user_cache_path("lm4kg")).expanduser().absolute()
