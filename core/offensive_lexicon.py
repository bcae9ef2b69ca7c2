"""The lexicon of offensive terms and of terms for people, which lookups and expansion share.

`data/register.tsv.gz` has one model-labelled `label<TAB>term` row per line; it is compressed so
that its slurs do not appear in searches and diffs. A term that is not English is a URI.

A term has at most one register label: `slur`, `rude`, `group`, `person` or `plain`. With the suffix
`:rare` it is not a training example for expansion's classifiers. A `root` row is a regular
expression for slurs whose compounds are too many to list. The other labels are the categories of
`offensive_edges.py`, of which a term may have several.
"""

import hashlib
import re
from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path

from lm4kg.core.files import read_lines
from lm4kg.core.words import get_base_forms

USAGE_LABELS = (
    *("derogatory", "disparagement", "obscene", "obscenity", "offensive", "pejorative"),
    *("racist", "slur", "vulgar"),
)
"""The words with which ConceptNet's `HasContext` edges mark an offensive sense."""

_LEXICON_PATH = Path(__file__).with_name("data") / "register.tsv.gz"
_REGISTER_LABELS = ("slur", "rude", "group", "person", "plain")


def is_slur(term: str) -> bool:
    """Return whether `term` or one of its words is labelled as a slur."""
    return get_label(term) == "slur"


def get_label(term: str) -> str | None:
    """Return the register label of `term`, or else the most severe one among its words."""
    if label := get_own_label(term):
        return label
    words = split_term(term)
    word_labels = set(map(get_own_label, words)) if len(words) > 1 else set()
    return next((label for label in ("slur", "rude", "group") if label in word_labels), None)


@lru_cache(maxsize=100_000)
def get_own_label(term: str) -> str | None:
    """Return the register label of `term` as a whole or of its base form; a root gives `slur`."""
    labels = _load_register()
    label = labels.get(term) or next(filter(None, map(labels.get, get_base_forms(term))), None)
    return label or ("slur" if _compile_root_pattern().search(term) else None)


def is_foreign_slur(uri: str) -> bool:
    """Return whether the concept `uri`, which is not English, is a listed slur or obscenity."""
    return _load_register().get(uri.lower()) == "slur"


def get_categories(term: str) -> set[str]:
    """Return the categories of `term` as a whole, and those of its base forms."""
    categories = _load_categories()
    return {name for form in (term, *get_base_forms(term)) for name in categories.get(form, ())}


def split_term(term: str) -> list[str]:
    """Split `term` at spaces and hyphens."""
    return term.replace("-", " ").split()


@cache
def compute_lexicon_digest() -> str:
    """Return the SHA-256 of the lexicon's file."""
    return hashlib.sha256(_LEXICON_PATH.read_bytes()).hexdigest()


@cache
def load_term_labels() -> dict[str, str]:
    """Return the register label of each term that is a training example."""
    return {term: label for label, term in _read_rows() if label in _REGISTER_LABELS}


@cache
def _load_register() -> dict[str, str]:
    labels = ((term, label.removesuffix(":rare")) for label, term in _read_rows())
    return {term: label for term, label in labels if label in _REGISTER_LABELS}


@cache
def _load_categories() -> dict[str, list[str]]:
    categories = defaultdict(list)
    for label, term in _read_rows():
        if label.removesuffix(":rare") not in (*_REGISTER_LABELS, "root"):
            categories[term].append(label)
    return dict(categories)


@cache
def _compile_root_pattern() -> re.Pattern[str]:
    return re.compile("|".join(pattern for label, pattern in _read_rows() if label == "root"))


@cache
def _read_rows() -> list[list[str]]:
    return [line.rstrip("\n").split("\t") for line in read_lines(_LEXICON_PATH)]
