"""The rules that decide whether an edge is offensive. They use a lexicon and no model.

Each term gets a set of tags: its register label and its categories in `offensive_lexicon.py`.
An edge is offensive if one of its ends:

- is tagged `slur`;
- has a tag `X`, and the other end has the tag `X:stereotype`, as in `women` and "kitchen";
- is tagged `identity` or `sexual`, and the other end is not listed as neutral beside that tag.
  No list of stereotypes is complete, so these two deny by default.

An edge of a relation outside ConceptNet's vocabulary is presumed to state a fact, such as a named
person's religion. It is offensive only if an end is a slur as a whole, or if it insults a group.
"""

import hashlib
from collections.abc import Iterable
from functools import lru_cache

from lm4kg.core import offensive_lexicon as lexicon
from lm4kg.core.terms import (
    CONCEPTNET_RELATIONS,
    ENGLISH_PREFIX,
    get_language,
    get_term,
    is_concept_uri,
    split_sense,
)
from lm4kg.core.words import FUNCTION_WORDS

GROUP_HYPERNYMS = (
    *("african", "amerindian", "asian", "ethnic group", "european", "nationality"),
    *("native american", "protestant", "slav"),
)
"""A rare word with an `IsA` edge to one of these terms names a group of people."""

_RULES_VERSION = 1  # Increment after a change of the rules, so that stored flags are recomputed.
_ASSOCIATIVE_RELATIONS = frozenset(
    name for name in CONCEPTNET_RELATIONS if "/" not in name and name != "InstanceOf"
)
_DENY_BY_DEFAULT = frozenset({"identity", "sexual"})
_INSULT = "role:stereotype"

type Tags = frozenset[str]

_SLUR_TAGS: Tags = frozenset({"slur", "slur:whole"})


class OffensiveEdgeFilter:
    """Applies the rules, with the evidence that one graph has about its own terms."""

    def __init__(self, marked: Iterable[str] = (), groups: Iterable[str] = ()) -> None:
        """Use the URIs that are `marked` by a usage label, and those of `groups` of people.

        ConceptNet marks a word if any sense is offensive, even "bacon" and "pink". So a mark makes
        a slur only of a rare word, a phrase or one WordNet sense.
        """
        marked, groups = sorted(set(marked)), sorted(set(groups))
        inputs = repr((_RULES_VERSION, lexicon.compute_lexicon_digest(), marked, groups))
        self.digest = hashlib.sha256(inputs.encode()).hexdigest()
        """Equal for two filters that flag the same edges."""
        self._marked_senses = {uri for uri in marked if "/wn/" in split_sense(uri)[1]}
        self._marked = {split_sense(uri)[0] for uri in marked}
        self._groups = {split_sense(uri)[0] for uri in groups}
        self._get_tags = lru_cache(maxsize=200_000)(self._compute_tags)

    def is_offensive_term(self, uri: str) -> bool:
        """Return whether the concept `uri` is a slur or an obscenity, whatever it is linked to."""
        return "slur" in self._get_tags(uri)

    def is_sensitive(self, uri: str) -> bool:
        """Return whether `uri` needs checking. Every offensive edge has an end that does."""
        return any(":" not in tag for tag in self._compute_tags(uri))

    def is_offensive(self, relation: str, start: str, end: str) -> bool:
        """Return whether the edge of `relation` between the URIs `start` and `end` is offensive."""
        start_tags, end_tags = self._get_tags(start), self._get_tags(end)
        if not (start_tags or end_tags):
            return False
        orders = (start_tags, end_tags), (end_tags, start_tags)
        if relation not in _ASSOCIATIVE_RELATIONS and not relation.startswith("Context"):
            return any("slur:whole" in a or ("group" in a and _INSULT in b) for a, b in orders)
        if any("slur" in tags or _has_stereotype(tags, other) for tags, other in orders):
            return True
        if relation == "HasContext":  # Its end is a topic, such as "judaism", or a usage label.
            is_usage_label = not set(lexicon.USAGE_LABELS).isdisjoint(_split_uri(end))
            return ("marked" in start_tags and is_usage_label) or "sexual" in end_tags
        if relation == "Synonym" and "marked" in start_tags & end_tags:
            return True
        is_denied = _is_denied_beside(start, start_tags, end, end_tags)
        return is_denied or _is_denied_beside(end, end_tags, start, start_tags)

    def _compute_tags(self, uri: str) -> Tags:
        if not is_concept_uri(uri):
            return frozenset()
        concept, is_english = split_sense(uri)[0], uri.startswith(ENGLISH_PREFIX)
        if uri in self._marked_senses or lexicon.is_foreign_slur(concept):
            return _SLUR_TAGS
        term = get_term(uri).lower()
        tags = _tag_term(term) if is_english else frozenset()
        if concept in self._marked:
            is_listed = is_english and lexicon.get_own_label(term) in ("plain", "group", "person")
            if not is_listed and not _is_common_word(term, get_language(uri)):
                return _SLUR_TAGS
            tags |= {"marked"} if is_listed else {"marked", "group:stereotype"}
        if concept in self._groups and not tags and not _is_common_word(term, get_language(uri)):
            return frozenset({"group", "identity:neutral"})
        return tags


def _tag_term(term: str) -> Tags:
    """Return the tags of the English `term`. A phrase also inherits some from its words."""
    tags, words = _tag_whole_term(term), lexicon.split_term(term)
    if "slur:alone" in tags:  # "homo" is a slur, and "homo sapiens" is not
        return _SLUR_TAGS
    if len(words) < 2 or lexicon.get_own_label(term):
        return tags
    *modifiers, head = map(_tag_whole_term, words)
    modifier_tags = frozenset[str]().union(*modifiers)
    if "slur" in head | modifier_tags or ("group" in head and _INSULT in modifier_tags):
        return tags | {"slur"}
    tags |= {tag for tag in head | modifier_tags if tag == "sexual" or tag.endswith(":stereotype")}
    # "Asian people" names a group, and "French press" does not.
    if len(words) == 2 and lexicon.get_own_label(words[1]) in ("group", "person"):
        tags |= {tag for tag in head | (modifier_tags & {"group", "identity"}) if ":" not in tag}
    return tags


@lru_cache(maxsize=100_000)
def _tag_whole_term(term: str) -> Tags:
    label, tags = lexicon.get_own_label(term), lexicon.get_categories(term)
    if label == "slur":
        return _SLUR_TAGS
    if (label == "group" and "fictional" not in tags) or tags & {"identity", "demographic"}:
        tags.add("group")
    if label == "rude" and "identity" not in tags:
        tags.add("group:stereotype")
    return frozenset(tags)


def _has_stereotype(tags: Tags, other: Tags) -> bool:
    """Return whether `other` is a stereotype of `tags`. "Fat" and "obese" are both, so are not."""
    return any(
        f"{tag}:stereotype" in other and not (tag in other and f"{tag}:stereotype" in tags)
        for tag in tags
    )


def _is_denied_beside(uri: str, tags: Tags, other_uri: str, other_tags: Tags) -> bool:
    """Return whether `tags`, of `uri`, deny by default and `other_uri` is not listed as neutral."""
    for tag in tags & _DENY_BY_DEFAULT:
        accepted = {tag, f"{tag}:neutral"}
        # A term in another language is usually a translation.
        if other_uri.startswith(ENGLISH_PREFIX) and not accepted & other_tags:
            words = set(_split_uri(other_uri)).difference(_split_uri(uri))
            words = words - FUNCTION_WORDS or words
            if not all(accepted & _tag_whole_term(word) for word in words):
                return True
    return False


def _split_uri(uri: str) -> list[str]:
    return lexicon.split_term(get_term(uri).lower()) if is_concept_uri(uri) else []


def _is_common_word(term: str, language: str) -> bool:
    """Return whether `term` is a single word that occurs once per million words of `language`."""
    from wordfreq import available_languages, get_frequency_dict

    is_supported = language in available_languages("small")
    return is_supported and term in get_frequency_dict(language, "small")
