"""How the trained method reads each relation."""

import re
from dataclasses import dataclass
from functools import lru_cache

from lm4kg.core.terms import SYMMETRIC_RELATIONS, get_conceptnet_spelling, is_negation

# A relation that was not trained on gets this relation's embeddings.
GENERAL_RELATION = "RelatedTo"

# Any other relation is verbalized by the words of its name.
_PHRASES = {
    "AtLocation": "found in",
    "CapableOf": "can",
    "CausesDesire": "makes you want to",
    "Desires": "wants",
    "HasA": "has",
    "HasPrerequisite": "requires",
    "HasProperty": "is",
    "HasSubevent": "involves",
    "HasFirstSubevent": "begins with",
    "HasLastSubevent": "ends with",
    "MotivatedByGoal": "in order to",
    "ReceivesAction": "can be",
    "Synonym": "means",
    "Antonym": "opposite of",
}

# The statement network has a second output for these: whether people affirm or deny the statement.
DENIABLE_RELATIONS = ("CapableOf", "HasA", "HasProperty", "IsA")

# The pair network alone scores these.
_LEXICAL_RELATIONS = SYMMETRIC_RELATIONS | {
    "DerivedFrom",
    "EtymologicallyDerivedFrom",
    "FormOf",
    "HasContext",
    "MannerOf",
}


@dataclass(frozen=True)
class Relation:
    """The properties of a relation that decide how its edges are scored."""

    name: str
    """The name without `Not`: a negation is as plausible as its positive is implausible."""
    negated: bool
    symmetric: bool
    lexical: bool
    phrase: str
    """The words between the terms in the positive statement."""


@lru_cache(maxsize=4096)
def describe_relation(stored_name: str) -> Relation:
    """Return the `Relation` for the relationship type `stored_name`."""
    name, negated = get_conceptnet_spelling(stored_name), is_negation(stored_name)
    if negated:
        name = get_conceptnet_spelling(name.removeprefix("Not"))
    last_part = name.rstrip("/").rpartition("/")[2]
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[_-]", " ", last_part).lower()
    symmetric, lexical = name in SYMMETRIC_RELATIONS, name in _LEXICAL_RELATIONS
    return Relation(name, negated, symmetric, lexical, _PHRASES.get(name, words))
