"""Normalization of language tags to ConceptNet's language codes."""

from functools import lru_cache

from lm4kg.core.errors import InputError

# ConceptNet merges these closely related languages under one code (conceptnet5, languages.py).
_MERGED_LANGUAGES = {
    "ar": "arb ary arz",
    "et": "vro",
    "ff": "ffm",
    "fil": "tl",
    "ku": "ckb",
    "lt": "sgs",
    "mn": "mvf",
    "ms": "zsm",
    "no": "nb nn",
    "oj": "ciw",
    "sh": "bs hbs hr sr",
    "xwo": "xal",
    "zh": "cmn yue",
}
_CODE_BY_MERGED_LANGUAGE = {
    tag: code for code, tags in _MERGED_LANGUAGES.items() for tag in tags.split()
}
# `en` lets most commands skip importing langcodes; Old Portuguese is not a dialect of `roa`.
_UNCHANGED_TAGS = ("en", "roa-opt")


@lru_cache(maxsize=1024)
def normalize_language(text: str) -> str:
    """Return ConceptNet's code for the language tag `text`, or raise `InputError`.

    `EN`, `eng` and `en-US` become `en`; `nb` becomes `no`, and `zh-CN` becomes `zh`.
    """
    tag = text.strip().lower().replace("_", "-")
    if tag in _UNCHANGED_TAGS:
        return tag

    import langcodes

    code = langcodes.Language.get(tag).language if langcodes.tag_is_valid(tag) else None
    if not code or not code.isalpha():
        raise InputError(
            f"{text[:40]!r} is not a known language; give a code such as en, fr, ja or zh"
        )
    return _CODE_BY_MERGED_LANGUAGE.get(code, code)
