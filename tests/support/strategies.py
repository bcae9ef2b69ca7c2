"""Hypothesis settings and strategies."""

from contextlib import suppress

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from lm4kg.core.errors import InputError
from lm4kg.core.terms import make_concept_uri


def make_settings(example_count):
    return settings(
        max_examples=example_count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def is_term(text):
    with suppress(InputError):
        return bool(make_concept_uri(text))
    return False


TERMS = st.sampled_from(
    ["nan", "null", "007", "=1+1", "a/b", '"', "[MASK]", "/c/fr/été/n"]
) | st.text(st.characters(exclude_categories=["C"]), min_size=1, max_size=12).filter(is_term)
RELATIONS = st.sampled_from(["IsA", "lives in", "a`b", "Synonym", "dbpedia/genre"])
EDGES = st.lists(st.tuples(RELATIONS, TERMS, TERMS, st.floats(0, 1e6)), min_size=1, max_size=20)
