"""The rule-based grammar step: the article, number and verb form of one term.

LemmInflect's lexicon gives the possible parts of speech of a word, and word frequencies decide
between them.
"""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from lemminflect import getAllInflections, getAllLemmas, getInflection
from wordfreq import get_frequency_dict


def parse_word_set(text: str) -> frozenset[str]:
    """Return the set of the whitespace-separated words in `text`."""
    return frozenset(text.split())


_DETERMINERS = parse_word_set("""
    a all an another any anyone anything both each every everybody everyone everything few he her
    him his i it its many me more most much my no nobody nothing one other our several she some
    somebody someone something somewhere that the their them these they this those two three four
    five six seven eight nine ten us we what you your yourself
""")
_PREPOSITIONS = parse_word_set("""
    about after against and around as at away before between by down for from in into near not of
    off on onto or out over through to under up with without
""")
# Common nouns whose countability the frequency of the plural predicts wrongly.
_UNCOUNTABLE = """
    art behavior behaviour blood bread china cloth communication control death earth fabric fear
    food fruit glass grass ground hope land law life light medicine metal oil pain paper power rain
    salt sand science soap space strength sugar time war water weight wind wine wood work
"""
_COUNTABLE = "aircraft can deer fish fox home mouth neck nose person sheep species university"
_COUNTABILITY_OVERRIDES = dict.fromkeys(_UNCOUNTABLE.split(), False) | dict.fromkeys(
    _COUNTABLE.split(), True
)
_FUNCTION_WORDS = _DETERMINERS | _PREPOSITIONS
_PLURAL_ONLY = frozenset({"people", "police", "cattle", "clothes", "scissors", "trousers"})
_VOWEL_SOUND_PATTERN = re.compile(
    r"hour|honest|hono|heir|x\b|8|1[18]\b|(?!eu|ewe|onc?e\b|uni[^nm]|u[bkrst][aeiou])[aeiou]"
)
_UNCOUNTABLE_PATTERN = re.compile(
    r".*(ness|ism|ity|ology|ics|ly|ous|ful|less|able|ish|ical|ing|ed)"
)

# Thresholds on a form's frequency relative to its lemma's. For example, "sleeps" has 5% of the
# frequency of "sleep", and "playing" and "played" together 90% of that of "play".
_MIN_PLURAL_RATIO = 0.08
_MIN_VERB_RATIO = 0.4


class Phrase(NamedTuple):
    """A term in its surface form, with a `prefix` such as "an " or "to "."""

    prefix: str
    text: str
    plural: bool = False


def _get_frequency(word: str) -> float:
    return get_frequency_dict("en").get(word, 0.0)


def get_zipf_frequency(term: str) -> float:
    """Return the Zipf frequency of the rarest word in `term`: 0 if unknown, 6 if very common."""
    return math.log10(1 + 1e9 * min(map(_get_frequency, term.lower().split()), default=0.0))


def inflect_verb(verb: str, tag: str) -> str:
    """Return the form of `verb` for the Penn Treebank `tag`."""
    return str(getInflection(verb, tag)[0])


def lemmatize_gerund(word: str) -> str:
    """Return the lemma of the gerund `word`: "snoring" gives "snore", and "thing" is unchanged."""
    return str(getAllLemmas(word, "VERB").get("VERB", (word,))[0])


def compute_verb_ratio(word: str) -> float:
    """Return the frequency of the -ing and -ed forms of `word`, relative to its own."""
    inflected = sum(_get_frequency(inflect_verb(word, tag)) for tag in ("VBG", "VBD"))
    return inflected / (_get_frequency(word) or 1.0)


def _is_verb_phrase(words: list[str], part_of_speech: str, *, expects_verb: bool) -> bool:
    first = words[0]
    lemmas = getAllLemmas(first)
    if part_of_speech:
        return part_of_speech == "v" and first.isalpha() and first in lemmas.get("VERB", (first,))
    if first in _FUNCTION_WORDS or first not in lemmas.get("VERB", ()) or words[1:2] == ["of"]:
        return False
    if lemmas.keys() == {"VERB"} or first in ("be", "do", "go", "have"):
        return True
    if "AUX" in lemmas:
        return False
    if (
        len(words) > 1
        and words[1] in _FUNCTION_WORDS
        and (expects_verb or words[1] in _DETERMINERS)
    ):
        return True
    verb_ratio = compute_verb_ratio(first)
    if expects_verb:
        return verb_ratio > _MIN_VERB_RATIO / (2 if len(words) == 1 else 8)
    return len(words) > 1 and verb_ratio > _MIN_VERB_RATIO


def _inflect_first_word(tag: str, words: list[str]) -> Phrase:
    return Phrase("", " ".join([inflect_verb(words[0], tag), *words[1:]]))


def is_plural(noun: str) -> bool:
    """Return whether `noun` is a plural form."""
    if noun in _PLURAL_ONLY:
        return True
    if lemmas := getAllLemmas(noun, "NOUN").get("NOUN"):
        return bool(noun not in lemmas)
    return (
        noun.endswith("s")
        and not noun.endswith("ss")
        and _get_frequency(noun[:-1]) > _get_frequency(noun)
    )


def _is_countable(word: str, part_of_speech: str) -> bool:
    if word in _COUNTABILITY_OVERRIDES:
        return _COUNTABILITY_OVERRIDES[word]
    lemmas = getAllLemmas(word)
    plurals = getAllInflections(word, "NOUN").get("NNS", ())
    if not plurals:
        if (lemmas and part_of_speech != "n") or _UNCOUNTABLE_PATTERN.fullmatch(word):
            return False
        # A common word with no plural in use is a name; a rare one is likely a plain noun.
        return _get_frequency(word) < 1e-7 or _get_frequency(word + "s") > 0.03 * _get_frequency(
            word
        )
    if word not in plurals and ("ADJ" not in lemmas or part_of_speech == "n"):
        return True
    plural = max((_get_frequency(form) for form in plurals if form != word), default=0.0)
    return plural > _MIN_PLURAL_RATIO * _get_frequency(word)


def choose_indefinite_article(text: str) -> str:
    """Return "a " or "an ", whichever agrees with the first sound of `text`."""
    return "an " if _VOWEL_SOUND_PATTERN.match(text) else "a "


def _find_head_noun(words: list[str]) -> str:
    """Return the head noun of `words`: "piece" in "large piece of cake"."""
    for index, word in enumerate(words[1:]):
        if word in _PREPOSITIONS:
            return words[index]
    return words[-1]


@lru_cache(maxsize=500_000)
def make_phrase(term: str, part_of_speech: str, role: str) -> Phrase:
    """Inflect `term` for its `role` in a template: `a`, `the`, `ing`, `ed`, `to` or empty.

    `part_of_speech` is ConceptNet's one-letter tag, or empty if it is unknown.
    """
    words = term.split()
    is_verb = role != "" and _is_verb_phrase(
        words, part_of_speech, expects_verb=role not in ("a", "the")
    )
    if is_verb:
        if role == "to":
            return Phrase("to ", term)
        return _inflect_first_word("VBN" if role == "ed" else "VBG", words)
    head = _find_head_noun(words)
    plural = part_of_speech in ("", "n") and is_plural(head)
    takes_article = (
        role not in ("", "ed")
        and part_of_speech in ("", "n")
        and words[0] not in _FUNCTION_WORDS
        and not words[0].isdigit()
    )
    if takes_article and role == "the":
        return Phrase("the ", term, plural)
    if takes_article and not plural and _is_countable(head, part_of_speech):
        return Phrase(choose_indefinite_article(term), term)
    return Phrase("", term, plural)


def is_proper_name(term: str) -> bool:
    """Return whether `term` has a capital letter.

    Loaded terms are lower-case, so a capital comes from the user's own spelling.
    """
    return term != term.lower()


def make_class_phrase(name: str) -> Phrase:
    """Return the phrase for the capitalized `name` after "is a".

    Some extractors capitalize every term, as in "Apple is a Company".
    """
    common = make_phrase(name.lower(), "n", "a")
    is_noun = "NOUN" in getAllLemmas(_find_head_noun(name.lower().split()))
    return Phrase(common.prefix if is_noun else "", name)


def make_entity_phrase(term: str, part_of_speech: str) -> Phrase:
    """Return the phrase for a lower-case `term` of a custom relation, which may be a name.

    Unless `part_of_speech` says so, a single word is not treated as a verb. Only words in the
    lexicon get an article, so "tim cook" gets none.
    """
    first, *rest = term.split()
    if not (possible_tags := getAllLemmas(first).keys()):
        return Phrase("", term)
    if not (part_of_speech or rest):
        part_of_speech = "n" if possible_tags - {"VERB"} == {"NOUN"} else "a"
    return make_phrase(term, part_of_speech, "a")


@lru_cache(maxsize=1024)
def pluralize_predicate(predicate: str) -> str:
    """Return `predicate` for a plural subject: " is part of " gives " are part of "."""
    match = re.match(r" (\w+s)\b", predicate)
    if not match or not (lemmas := getAllLemmas(match[1], "VERB").get("VERB")):
        return predicate
    plural = {"is": "are", "was": "were"}.get(match[1], lemmas[0])
    return f" {plural}{predicate[match.end() :]}"
