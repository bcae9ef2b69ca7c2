"""English function words, stems and inflections."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import product
from pathlib import Path

from Stemmer import Stemmer

FUNCTION_WORDS = frozenset(
    """
    a about above after again against all also am among an and another any are as at be because been
    before being below between both but by can cannot could did do does doing done down during each
    either else few for from further had has have having he her here hers him his how i if in into
    is it its itself just may me might more most much must my neither no nor not of off on once only
    onto or other others our out over own s same shall she should so some such t than that the their
    them then there these they this those though through to too under until up upon us very via was
    we were what when where whether which while who whom whose why will with within without would
    you your
    """.split()  # noqa: SIM905
)

_MIN_STEM_LENGTH = 3
_INFLECTIONAL_SUFFIXES = ("'s", "s", "es", "ed", "ing")


def strip_suffixes(word: str, suffixes: Iterable[str]) -> Iterator[str]:
    """Yield candidate stems of `word` without one of `suffixes`. Most are not real words."""
    for suffix in suffixes:
        if word.endswith(suffix) and len(stem := word[: -len(suffix)]) >= _MIN_STEM_LENGTH - 1:
            if len(stem) >= _MIN_STEM_LENGTH:
                yield stem
            if suffix[0] in "aeiouy":
                yield stem + "e"
                yield stem + "y"
                if stem[-1] == stem[-2] and len(stem) > _MIN_STEM_LENGTH:
                    yield stem[:-1]
            if stem[-1] == "i" and len(stem) >= _MIN_STEM_LENGTH:
                yield stem[:-1] + "y"


@lru_cache(maxsize=200_000)
def stem_word(word: str) -> str:
    """Return the Snowball English stem of `word`."""
    return str(Stemmer("english", 0).stemWord(word))  # A shared Stemmer is not thread-safe.


def get_base_forms(word: str) -> list[str]:
    """Return `word` without each inflectional suffix whose removal preserves the stem.

    `sofas` gives `sofa`, but `news` does not give `new`.
    """
    if not word.endswith(_INFLECTIONAL_SUFFIXES):
        return []
    bases = dict.fromkeys(strip_suffixes(word, _INFLECTIONAL_SUFFIXES))
    return [base for base in bases if stem_word(base) == stem_word(word)]


@lru_cache(maxsize=100_000)
def get_lemma_keys(term: str) -> frozenset[str]:
    """Return keys that the English `term` shares with its other inflections.

    The first and the last word of a phrase may be inflected, as in `eating apples`.
    """
    words = term.lower().split() or [term]
    if len(words) == 1:
        return frozenset(_list_lemmas(words[0]))
    first, *middle, last = words
    pairs = product(_list_lemmas(first), _list_lemmas(last))
    return frozenset("".join([start, *middle, end]) for start, end in pairs)


def _list_lemmas(word: str) -> list[str]:
    forms, irregular_forms = [word, *get_base_forms(word)], _load_irregular_forms()
    return forms + [lemma for form in forms for lemma in irregular_forms.get(form, ())]


@cache
def _load_irregular_forms() -> dict[str, list[str]]:
    """Return the lemmas of the common forms that `get_base_forms` misses, such as `feet`.

    The table is an extract of LemmInflect's dictionary (MIT licence), which would take longer to
    load than a lookup takes. It also maps British spellings to American ones.
    """
    text = (Path(__file__).with_name("data") / "irregular_forms.tsv").read_text("utf-8")
    return {form: lemmas for form, *lemmas in map(str.split, text.splitlines())}
