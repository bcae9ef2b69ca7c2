"""The cues that nothing is trained on, so that a ranking can be evaluated on them."""

import zlib


def is_held_back(cue: str) -> bool:
    """Return whether `cue` is among the fixed twentieth that training leaves out."""
    return zlib.crc32(cue.encode()) % 20 == 0
