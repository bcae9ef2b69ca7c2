"""English morphology: lemmas, parts of speech and negating affixes."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from lm4kg.core.words import get_base_forms, stem_word

_WORDS_BEFORE_NOUNS = frozenset(
    "a an the my your his her its our their this of in on for with some any no".split()  # noqa: SIM905
)
_WORDS_BEFORE_VERBS = frozenset(
    "to i you we they he she will would can could should must may might not t".split()  # noqa: SIM905
)
_NUMBER_WORDS = frozenset(
    """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
    hundred thousand million billion trillion
    """.split()  # noqa: SIM905
)
_NEGATING_PREFIXES = ("un", "non", "in", "im", "il", "ir", "dis", "mis", "anti", "ab", "de", "a")


@lru_cache(maxsize=100_000)
def _get_entry(word: str) -> Mapping[str, Sequence[str]]:
    """Return the lemmas of `word` by part of speech; empty if it is not in the dictionary."""
    from lemminflect import getAllLemmas

    return dict(getAllLemmas(word))


def is_in_dictionary(term: str) -> bool:
    """Return whether every word of `term` is in the dictionary."""
    return all(map(_get_entry, term.split()))


@lru_cache(maxsize=100_000)
def get_lemmas(word: str) -> list[str]:
    """Return the lemmas of `word` other than itself, or its base forms if it is unknown."""
    lemmas = {lemma for part_lemmas in _get_entry(word).values() for lemma in part_lemmas}
    return sorted(lemmas - {word}) if lemmas else get_base_forms(word)


def get_singular(word: str) -> str:
    """Return the first noun lemma of `word`; an unknown word only loses a final `s`."""
    entry = _get_entry(word)
    return entry.get("NOUN", [word])[0] if entry else word.removesuffix("s")


def get_parts_of_speech(term: str, previous_word: str = "") -> frozenset[str]:
    """Return the parts of speech that `term` can have after `previous_word`; empty if unknown."""
    first, *others = term.split()
    parts = frozenset(_get_entry(first))
    if others:  # The head of a verb phrase is first (`look over`), that of a noun phrase last.
        parts = (parts - {"NOUN"}) | ({"NOUN"} & _get_entry(others[-1]).keys())
    if previous_word in _WORDS_BEFORE_NOUNS:
        return (parts - {"VERB", "ADV"}) or parts
    return (parts & {"VERB"} or parts) if previous_word in _WORDS_BEFORE_VERBS else parts


@lru_cache(maxsize=100_000)
def get_lemmas_in_context(word: str, previous_word: str) -> list[str]:
    """Return the lemmas that `word` can have after `previous_word`, possibly including itself.

    `I saw` gives `see`, and `a saw` does not.
    """
    entry = _get_entry(word)
    lemmas = {lemma for part in get_parts_of_speech(word, previous_word) for lemma in entry[part]}
    return sorted(lemmas) if entry else get_base_forms(word)


def has_common_lemma(word: str, other: str, part_of_speech: str) -> bool:
    """Return whether `word` and `other` share a lemma as `part_of_speech`."""
    return not set(_get_entry(word).get(part_of_speech, ())).isdisjoint(
        _get_entry(other).get(part_of_speech, ())
    )


def is_same_noun(word: str, other: str) -> bool:
    """Return whether `word` has exactly one noun lemma, and `other` shares it.

    This holds for `mice` and `mouse`, but not for `taxes` and `taxis`: `taxes` has two lemmas.
    """
    return len(_get_entry(word).get("NOUN", ())) == 1 and has_common_lemma(word, other, "NOUN")


def is_number_or_letter(term: str) -> bool:
    """Return whether `term` is a single character, a number word, or has no letters."""
    return len(term) < 2 or term in _NUMBER_WORDS or not any(map(str.isalpha, term))


def is_negation(term: str, other: str) -> bool:
    """Return whether `term` and `other` differ by a negating affix, such as `un-` or `-less`."""
    shorter, longer = sorted((term.replace(" ", ""), other.replace(" ", "")), key=len)
    bases = {longer.removeprefix(prefix) for prefix in _NEGATING_PREFIXES}
    bases.add(longer.removesuffix("less"))
    return any(base != longer and stem_word(base) == stem_word(shorter) for base in bases)
