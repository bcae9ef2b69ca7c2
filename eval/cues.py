"""Sampling of the cues on which a ranking is evaluated."""

import random
from collections.abc import Collection, Mapping

MIN_NEIGHBOURS = 10


def sample_cues(
    shares: Mapping[str, Mapping[str, float]],
    neighbours: Mapping[str, Collection[str]],
    count: int | None,
    seed: int,
) -> list[str]:
    """Return `count` eligible cues of `shares`, sampled with `seed`, or all if `count` is None.

    A cue is eligible if it has at least ten `neighbours`, one of which is a response.
    """
    eligible = sorted(
        cue
        for cue, responses in shares.items()
        if len(cue_neighbours := neighbours.get(cue, ())) >= MIN_NEIGHBOURS
        and any(share > 0 and response in cue_neighbours for response, share in responses.items())
    )
    return (
        sorted(random.Random(seed).sample(eligible, count))
        if count and count < len(eligible)
        else eligible
    )
