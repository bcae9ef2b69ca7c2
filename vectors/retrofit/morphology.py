"""Decomposition of rare words and phrases into more frequent words."""

from collections.abc import Mapping

from lm4kg.core.words import FUNCTION_WORDS, strip_suffixes

_SUFFIXES = """
    s es ed d ing er r est ly ally y ness ful less ish ism ist ize ise ization isation ity ility
    ation ion tion ment al ial ic ical ous ious ive able ible ably ance ence ancy ency ant ent or
    ship hood dom like ary ory ate ian an ee ery ry ify ette let age ure
""".split()  # noqa: SIM905
_PREFIXES = """
    un in im il ir non dis mis de re pre post anti over under sub super inter intra trans co en em
    semi multi micro macro hyper auto out counter pro ultra bi tri mono poly extra fore
""".split()  # noqa: SIM905
_MIN_PART_LENGTH = 4

# These indexes limit each of millions of words to a few candidate affixes.
_SUFFIXES_BY_LAST_LETTER = {s[-1]: [x for x in _SUFFIXES if x[-1] == s[-1]] for s in _SUFFIXES}
_PREFIXES_BY_FIRST_LETTERS = {p[:2]: [x for x in _PREFIXES if x[:2] == p[:2]] for p in _PREFIXES}


def decompose_key(key: str, frequency: Mapping[str, float]) -> tuple[list[str], list[str]]:
    """Return the base forms of `key`, which differ by a suffix, and its other parts.

    The other parts are the words of a phrase, the halves of a compound, or the remainder after a
    prefix. Every result is a key of `frequency`. If `key` is a single word, every result is also
    more frequent than `key`.
    """
    if "_" in key:
        return [], [
            word for word in key.split("_") if word in frequency and word not in FUNCTION_WORDS
        ]
    key_frequency = frequency[key]

    def is_more_frequent(word: str) -> bool:
        return frequency.get(word, -1) > key_frequency

    stems = strip_suffixes(key, _SUFFIXES_BY_LAST_LETTER.get(key[-1], ()))
    bases = [stem for stem in dict.fromkeys(stems) if is_more_frequent(stem)]
    parts = [
        rest
        for prefix in _PREFIXES_BY_FIRST_LETTERS.get(key[:2], ())
        if key.startswith(prefix)
        and len(rest := key[len(prefix) :]) >= _MIN_PART_LENGTH
        and is_more_frequent(rest)
    ]
    if not bases and not parts:
        split_indices = range(_MIN_PART_LENGTH, len(key) - _MIN_PART_LENGTH + 1)
        halves = [
            [key[:n], key[n:]]
            for n in split_indices
            if is_more_frequent(key[:n]) and is_more_frequent(key[n:])
        ]
        parts = max(halves, key=lambda pair: min(map(frequency.__getitem__, pair)), default=[])
    return bases, parts
