"""Verbalization of a relation that has no template, from its name alone.

    WORKS_AT    X works at Y          BORN_IN         X was born in Y
    ACQUIRED    X acquired Y          ceoOf           X is the CEO of Y
    HAS_SKILL   X has the skill Y     place_of_birth  the place of birth of X is Y

The first word's part of speech selects the pattern. The word lists below resolve ambiguous words.
"""

import re
from typing import NamedTuple

from lemminflect import getAllInflections, getAllLemmas

from lm4kg.core.terms import split_relation_words
from lm4kg.scoring.verbalization.grammar import (
    choose_indefinite_article,
    compute_verb_ratio,
    inflect_verb,
    is_plural,
    make_phrase,
    parse_word_set,
)

_PREPOSITIONS = parse_word_set("""
    about above across after against along among around as at before behind below beneath beside
    between beyond by down during for from in inside into near of off on onto out outside over
    since than through to toward towards under until up upon via with within without
""")
_ARTICLES = parse_word_set("a an the")
_FORMS_OF_BE = {"is": "is", "are": "is", "be": "is", "was": "was", "were": "was"}
_MODALS = parse_word_set("can cannot could did does may might must shall should will would")
_ADVERBS = parse_word_set("also always never often once sometimes still")
_ACRONYMS = parse_word_set(
    "api ceo cfo cio cmo coo cto dna doi gdp hq id ip isbn os sku uri url vp"
)

# The lexicon lists these as verbs too, but in a relation's name they are nouns.
_NOUNS = parse_word_set("""
    address age alias author award branch brand building cast chair class coach code color colour
    cost date field format founding friend funding gender group head headquarter label level
    location market model name neighbor neighbour number origin parent partner place position price
    program project rank rating role school setting size source sport stage state subject tag team
    title type value
""")
_ROLE_NOUNS = parse_word_set("author chair coach head")  # but HEADS is a verb
# An entity has only one of these, so they take the definite article: "the CEO of".
_UNIQUE_NOUNS = parse_word_set("""
    address age author birthday birthplace capital captain category ceo cfo chair chairman cio
    city cmo color colour coo country creator cto currency date designer director father founder
    gender governor head headquarters home hq husband id inventor king leader location manager
    manufacturer mayor minister mother name nationality opposite origin owner place population
    predecessor president price publisher queen size source spouse status successor title type url
    value wife winner year
""")
_NON_UNIQUE_BEFORE_OF = parse_word_set(
    "category type"
)  # before "of": "a type of", though "the type of X is"
# These need no article before a preposition: "takes place in", "is friends with".
_BARE_NOUNS = parse_word_set("""
    access advantage business care charge contact control experience expertise home influence
    knowledge part place responsibility support use
""")
# With a preposition, other participles are passive: "worked at", but "is located in".
_INTRANSITIVE = parse_word_set("""
    acted agreed appeared applied arrived belonged benefited campaigned collaborated commented
    communicated competed consisted consulted contributed cooperated corresponded departed
    depended died disagreed emigrated escaped evolved fled fought graduated happened immigrated
    interacted interned invested joined lectured led lived merged met migrated moved negotiated
    occurred operated originated participated partnered performed played reacted replied reported
    resided resigned responded resulted retired returned served settled signed starred started
    stayed studied subscribed succeeded suffered talked taught testified traded trained traveled
    travelled visited volunteered voted worked ended
""")
# These passives describe an event and take "was". Others describe a state and take "is".
_EVENT_PARTICIPLES = parse_word_set("""
    acquired appointed approved arrested authored awarded born bought built buried coined
    commissioned completed composed created defeated designed destroyed developed diagnosed
    directed discovered educated elected established filed filmed formed founded given hired
    incorporated influenced inspired introduced invented issued killed launched nominated
    painted posted preceded produced proposed published purchased raised recorded released renamed
    replaced reviewed sent signed sold succeeded sued written
""")
# Before a noun these are adjectives: RELATED_PRODUCT.
_ADJECTIVES = parse_word_set("affiliated associated estimated expected preferred related required")
_TIME_NOUNS = parse_word_set("date day month time year")
_EXPANSIONS = {
    "affiliated": "is affiliated with",
    "aka": "is also known as",
    "associated": "is associated with",
    "based": "is based in",
    "born": "was born in",
    "connected": "is connected to",
    "headquartered": "is headquartered in",
    "headquarters in": "has headquarters in",
    "linked": "is linked to",
    "located": "is located in",
    "next": "is followed by",
    "previous": "comes after",
    "related": "is related to",
    "same as": "is the same as",
    "similar": "is similar to",
}
# The minimum `compute_verb_ratio` at which a noun-or-verb word is treated as a verb.
_MIN_CONJUGATED_VERB_RATIO, _MIN_BASE_FORM_VERB_RATIO = 0.05, 0.3


class RelationPhrase(NamedTuple):
    """The words of a relation, in the order `leading_text`, start term, `predicate`, end term."""

    leading_text: str
    predicate: str
    end_is_labelled: bool = False
    """Whether `predicate` names the end's type, as in "has the skill", so it takes no article."""


def derive_relation_phrase(relation: str) -> RelationPhrase:
    """Derive the English phrase for `relation` from its name."""
    words = split_relation_words(relation) or [relation]
    leading_text, predicate, labelled = _build_phrase(_join_prefixes(words))
    return RelationPhrase(
        _capitalize_acronyms(leading_text), _capitalize_acronyms(predicate), labelled
    )


def _join_prefixes(words: list[str]) -> list[str]:
    """Join prefixes in `words` to the next word: CO_FOUNDED gives "co-founded"."""
    return re.sub(r"\b(co|ex|non|re|sub) ", r"\1-", " ".join(words)).split() or words


def _capitalize_acronyms(text: str) -> str:
    return " ".join(
        word.upper() if word in _ACRONYMS or re.fullmatch(r"[a-z]\d+", word) else word
        for word in text.split()
    )


def _build_phrase(words: list[str]) -> RelationPhrase:
    first, *rest = words
    if expansion := _EXPANSIONS.get(" ".join(words)):
        return RelationPhrase("", expansion)
    if rest and first == "not":
        return _negate_phrase(_build_phrase(rest))
    if rest and _is_adverb(first):
        return _insert_adverb(first, _build_phrase(rest))
    if first in _FORMS_OF_BE:
        return _build_be_phrase(_FORMS_OF_BE[first], rest)
    if first in ("has", "have", "had"):
        return _build_have_phrase("had" if first == "had" else "has", rest)
    if first in _MODALS:
        return RelationPhrase("", " ".join(words))
    if first in _PREPOSITIONS:
        return _build_verb_phrase(f"is {first}", rest, bare=True)
    if verb := _conjugate_verb(first, rest):
        return _build_verb_phrase(verb, rest)
    if words[-1] in _PREPOSITIONS:
        return _build_be_phrase("is", words)
    return _build_attribute_phrase(words)


def _strip_prefix(word: str) -> str:
    return word.rpartition("-")[2] or word


def _get_parts_of_speech(word: str) -> set[str]:
    return set(getAllLemmas(_strip_prefix(word)))


def _is_adverb(word: str) -> bool:
    return word in _ADVERBS or (word.endswith("ly") and _get_parts_of_speech(word) <= {"ADV"})


def _analyze_verb(word: str) -> tuple[str, set[str]]:
    """Return the lemma of `word` and its Penn Treebank tags, which are empty for a non-verb."""
    stem = _strip_prefix(word)
    if lemmas := getAllLemmas(stem, "VERB").get("VERB"):
        # "found" is a base form too, but a relation means the past of "find".
        lemma = next((lemma for lemma in lemmas if lemma != stem), stem)
        forms = getAllInflections(lemma, "VERB")
        forms.setdefault("VBN", forms.get("VBD", ()))
        return lemma, {tag for tag, spellings in forms.items() if stem in spellings}
    if _get_parts_of_speech(word) - {"ADJ"}:
        return stem, set()
    if stem.endswith("ed") or stem == "born":
        return stem, {"VBD", "VBN"}
    # Technical verbs that the lexicon lacks, such as UPREGULATES.
    return stem[:-1], {"VBZ"} if stem.endswith(("ates", "izes", "ises", "ifies")) else set()


def _conjugate_verb(word: str, rest: list[str]) -> str | None:
    """Return `word` as the main verb before `rest`, with any auxiliary, or None for a noun."""
    lemma, tags = _analyze_verb(word)
    before_preposition = bool(rest) and rest[0] in _PREPOSITIONS
    before_noun = bool(rest) and not before_preposition
    if ("VB" not in tags and tags & {"VBD", "VBN"}) or ("VBN" in tags and rest[:1] == ["by"]):
        if before_noun and (word in _ADJECTIVES or rest[-1] in _TIME_NOUNS):
            return None
        return _conjugate_past(word, tags, rest)
    if not tags or (rest[:1] == ["of"] and "NOUN" in _get_parts_of_speech(word)):
        return None
    if "VBZ" in tags and lemma in _ROLE_NOUNS:
        return word
    if {_strip_prefix(word), lemma} & _NOUNS and not (before_preposition and "VBZ" in tags):
        return None
    verb_ratio = compute_verb_ratio(lemma) if "NOUN" in _get_parts_of_speech(word) else 1.0
    if "VBZ" in tags:
        return word if verb_ratio > _MIN_CONJUGATED_VERB_RATIO else None
    if "VBG" in tags and before_preposition:
        return f"is {word}"
    if before_noun and ("NOUN" in _get_parts_of_speech(word) or "VBG" in tags):
        return None  # RELEASE_DATE, OPERATING_SYSTEM
    is_adjective = before_preposition and "ADJ" in _get_parts_of_speech(word) and word != "live"
    if verb_ratio < _MIN_BASE_FORM_VERB_RATIO or is_adjective:
        return None
    return word.removesuffix(_strip_prefix(word)) + inflect_verb(lemma, "VBZ")


def _is_usually_verb(word: str) -> bool:
    return (
        word not in _NOUNS
        and "VB" in _analyze_verb(word)[1]
        and compute_verb_ratio(word) > _MIN_BASE_FORM_VERB_RATIO
    )


def _conjugate_past(word: str, tags: set[str], rest: list[str]) -> str:
    stem, preposition = _strip_prefix(word), rest[0] if rest and rest[0] in _PREPOSITIONS else None
    passive = "VBD" not in tags or (
        "VBN" in tags and preposition and (preposition == "by" or stem not in _INTRANSITIVE)
    )
    if not passive:
        return word
    is_event = {stem, stem.removeprefix("co")} & _EVENT_PARTICIPLES and preposition != "of"
    return f"was {word}" if is_event else f"is {word}"


def _build_verb_phrase(verb: str, rest: list[str], *, bare: bool = False) -> RelationPhrase:
    """Join `verb` and `rest`, as in "won the award", "plays a role in" or "grew up in"."""
    while rest and (rest[0] in _PREPOSITIONS or (_is_adverb(rest[0]) and len(rest) > 1)):
        verb, rest, bare = f"{verb} {rest[0]}", rest[1:], True
    if not rest or rest[0] in _ARTICLES:
        return RelationPhrase("", " ".join([verb, *rest]))
    if rest[-1] not in _PREPOSITIONS:
        if verb.endswith(" to") and _is_usually_verb(rest[0]):  # USED_TO_TREAT
            return RelationPhrase("", " ".join([verb, *rest]))
        return RelationPhrase("", " ".join([verb, "the", *rest]), end_is_labelled=True)
    return RelationPhrase("", f"{verb} {' '.join(rest) if bare else _add_indefinite_article(rest)}")


def _add_indefinite_article(words: list[str]) -> str:
    """Join `words`, a noun and its preposition, with an article if the noun is countable."""
    text = " ".join(words)
    if words[0] in _BARE_NOUNS or is_plural(words[-2]):
        return text
    if words[-2] in _ACRONYMS or make_phrase(_strip_prefix(words[-2]), "n", "a").prefix:
        return choose_indefinite_article(text) + text
    return text


def _build_be_phrase(be: str, rest: list[str]) -> RelationPhrase:
    if not rest or rest in (["a"], ["an"]):
        return RelationPhrase("", be)
    if rest[0] == "not":
        return _negate_phrase(_build_be_phrase(be, rest[1:]))
    first, text = rest[0], " ".join(rest)
    expansion_verb, _, expansion = _EXPANSIONS.get(text, "").partition(" ")
    if expansion_verb in _FORMS_OF_BE:
        return RelationPhrase("", f"{be} {expansion}")
    if first in _ARTICLES or _is_adverb(first):
        return RelationPhrase("", f"{be} {text}")
    if first in _PREPOSITIONS:
        return _build_verb_phrase(be, rest)
    ends_in_preposition = rest[-1] in _PREPOSITIONS and len(rest) > 1
    head = rest[-2] if ends_in_preposition else rest[-1]
    if _is_participle(rest):
        return _build_verb_phrase(f"{be} {first}", rest[1:])
    if not _is_noun(head, rest[-1]):
        return RelationPhrase("", f"{be} {text}")
    if not ends_in_preposition:  # IS_PARENT
        rest = [*rest, "of"]
    if _strip_prefix(head) in _UNIQUE_NOUNS - _NON_UNIQUE_BEFORE_OF and not head.startswith("co-"):
        return RelationPhrase("", f"{be} the {' '.join(rest)}")
    return RelationPhrase("", f"{be} {_add_indefinite_article(rest)}")


def _is_participle(words: list[str]) -> bool:
    """Return whether `words` start with a participle: "located in", not "founding member of"."""
    tags = _analyze_verb(words[0])[1]
    alone = len(words) == 1 or words[1] in _PREPOSITIONS
    return alone and bool(tags & {"VBN", "VBG"}) and "VB" not in tags and words[0] not in _NOUNS


def _is_noun(word: str, last: str) -> bool:
    """Return whether `word` is a noun in a relation name that ends with `last`.

    An ambiguous word is a noun before "of" and at the end of the name.
    """
    parts = _get_parts_of_speech(word)
    if word in _ACRONYMS or word in ("expert", "specialist", "resident"):
        return True
    if word.endswith(("ble", "ous")) and word not in ("table", "variable"):
        return False
    if "ADJ" in parts:
        return "NOUN" in parts and last in ("of", word)
    return "NOUN" in parts or not (parts or word.endswith(("ive", "al", "ent")))


def _build_have_phrase(have: str, rest: list[str]) -> RelationPhrase:
    if rest[:1] in (["a"], ["an"]):
        rest = rest[1:]
    if not rest:
        return RelationPhrase("", have)
    if rest[0] in ("no", "not", "been", "to"):
        return RelationPhrase("", " ".join([have, *rest]))
    if _is_participle(rest) and not rest[0].endswith("ing"):
        return _build_verb_phrase(f"{have} {rest[0]}", rest[1:])
    head = _find_head_noun(rest)
    if rest[-1] not in _PREPOSITIONS and (head in _UNIQUE_NOUNS or is_plural(head)):
        return _build_attribute_phrase(rest, past=have == "had")
    return _build_verb_phrase(have, rest)


def _find_head_noun(words: list[str]) -> str:
    """Return the head noun of `words`: "place" in "place of birth", "date" in "release date"."""
    return words[words.index("of", 1) - 1] if "of" in words[1:] else words[-1]


def _build_attribute_phrase(words: list[str], *, past: bool = False) -> RelationPhrase:
    """Return the phrase for a relation whose `words` name an attribute, as Wikidata's do."""
    plural = is_plural(_find_head_noun(words)) and _find_head_noun(words) not in _UNIQUE_NOUNS
    verb = ("included" if past else "include") if plural else ("was" if past else "is")
    return RelationPhrase(f"the {' '.join(words)} of", verb, end_is_labelled=True)


def _insert_adverb(adverb: str, phrase: RelationPhrase) -> RelationPhrase:
    verb, _, rest = phrase.predicate.partition(" ")
    words = [verb, adverb, rest] if verb in ("is", "was") else [adverb, verb, rest]
    return phrase._replace(predicate=" ".join(words))


def _negate_phrase(phrase: RelationPhrase) -> RelationPhrase:
    verb, _, rest = phrase.predicate.partition(" ")
    if verb in ("is", "was") or verb in _MODALS:
        negation = f"{verb} not".replace("can not", "cannot")
    else:
        lemma, tags = _analyze_verb(verb)
        negation = (
            f"{'did' if 'VBD' in tags else 'do' if phrase.leading_text else 'does'} not {lemma}"
        )
    return phrase._replace(predicate=f"{negation} {rest}")
