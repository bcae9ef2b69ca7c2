"""Generate the text of input files."""

import json
import random

import numpy as np


def make_edge_csv(edge_count, start=0):
    """Return `edge_count` distinct edges, from index `start` of one fixed sequence."""
    relations = ("IsA", "RelatedTo", "HasA")
    return "".join(
        f"{relations[n % 3]},dog{n % 97},cat{n // 97},{1 + n % 4}\n"
        for n in range(start, start + edge_count)
    )


def make_dump_line(relation, start, end, **details):
    """Return one line of a ConceptNet dump, with `details` in its JSON column."""
    uri = f"/a/[/r/{relation}/,{start}/,{end}/]"
    return f"{uri}\t/r/{relation}\t{start}\t{end}\t{json.dumps({'weight': 1.0} | details)}\n"


def make_glove_text(words, dimensions=8, seed=0):
    """Return a random vector for each of `words`, in GloVe's text format."""
    rows = np.random.default_rng(seed).normal(size=(len(words), dimensions)).round(4)
    return "".join(
        f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, rows, strict=True)
    )


def make_club_splits():
    """Return splits in which club members are all linked, so held-out links are predictable."""
    rows = [
        (f"p{club}x{a}", "_knows", f"p{club}x{b}")
        for club in range(40)
        for a in range(6)
        for b in range(6)
        if a != b
    ] + [(f"p{club}x{a}", "_joined", f"club{club}") for club in range(40) for a in range(6)]
    random.Random(0).shuffle(rows)
    return {
        "train": rows[200:],
        "valid": rows[:100],
        "test": [*rows[100:200], ("new", "_knows", "p0x0")],
    }
