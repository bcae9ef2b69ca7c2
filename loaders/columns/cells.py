"""Predicates that classify a cell as a relation, an id, a number or a heading."""

import re
from collections.abc import Callable, Sequence
from urllib.parse import unquote

from lm4kg.core.terms import CONCEPTNET_RELATIONS

_ATOMIC_AND_WN18_RELATIONS = """
    HinderedBy MadeUpOf ObjectUse isAfter isBefore isFilledBy oEffect oReact oWant xAttr xEffect
    xIntent xNeed xReact xReason xWant _also_see _derivationally_related_form _has_part _hypernym
    _hyponym _instance_hypernym _member_meronym _part_of _similar_to _verb_group
"""
_EXACT_RELATIONS = CONCEPTNET_RELATIONS | frozenset(_ATOMIC_AND_WN18_RELATIONS.split())
_FOLDED_RELATIONS = frozenset(name.lower() for name in _EXACT_RELATIONS)

_AUXILIARY_VERBS = frozenset({"is", "are", "was", "were", "has", "have", "had", "can"})
_PREPOSITIONS = frozenset({"of", "in", "by", "to", "for", "with", "at", "on", "from", "as"})
_RELATION_FORM = re.compile(
    r"[a-z]{2,}([A-Z][a-z]+)+"  # birthPlace
    r"|(/[a-z_.]{2,}){3,}"  # Freebase's /film/film/genre
    r"|(_[a-z]+)+"  # WN11's _type_of
    r"|(wdt:)?P\d+"  # Wikidata
    r"|(rdfs?|owl|skos|biolink|schema|dbo|dbp|foaf):[a-z]\w+"
)
_THIRD_PERSON = re.compile(r"[a-z]{2,}[^\Wsui\d]s")

_NUMBER = re.compile(r"[+\u2212-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")
_ID = re.compile(r"[A-Za-z]{0,2}_?\d+|\w+[:_]\d+|/[mg]/\w+|.+::.+|\(.+,.+\)|(?!/c/)\S*\d{4}\S*")
_RELATION_ABBREVIATION = re.compile(r"[A-Z]{1,2}[a-z]>?[A-Z]{1,2}")  # Hetionet's CtD
_IRI = re.compile(r"<[^<>\s]+>|(https?://|urn:)\S+")
_WORD = re.compile(r"[^\W_]+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")

# Common words of headings, in a few languages. They only distinguish a header from a data row.
_HEADING_WORDS = frozenset(
    """
    action arg argument association attribute category child class col column concept connection
    dest destination disease drug dst edge effect end entity field finish first from gene head id
    interaction item key kind label left lemma lhs link name node obj object origin other parent
    pred predicate property rel relation relationship rhs right role second source src start subj
    subject tail target term text thing to type value verb vertex word
    begriff beziehung kante knoten nach objekt prädikat quelle subjekt typ von wort ziel
    cible lien mot objet prédicat sujet terme
    concepto destino objeto origem origen palabra predicado relación relacion relação sujeito
    sujeto tipo oggetto predicato relazione soggetto relatie bron doel
    субъект объект отношение связь предикат
    主语 谓语 宾语 关系 实体 头实体 尾实体 主語 述語 目的語 関係
    """.split()  # noqa: SIM905
)

BOOLEANS = dict.fromkeys(["1", "1.0", "true", "yes", "t", "y"], True) | dict.fromkeys(
    ["0", "0.0", "-1", "-1.0", "false", "no", "f", "n"], False
)


def compute_fraction(predicate: Callable[[str], object], cells: Sequence[str]) -> float:
    """Return the fraction of `cells` that satisfy `predicate`, or 0 if there are none."""
    return sum(bool(predicate(cell)) for cell in cells) / max(len(cells), 1)


def split_words(cell: str) -> list[str]:
    """Return the lowercase words of `cell`: `birthPlace` and `BIRTH_PLACE` give the same two."""
    return _WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", cell).casefold())


def is_exact_relation(cell: str) -> bool:
    """Return whether `cell` is a relation in the exact spelling of ConceptNet, ATOMIC or WN18RR."""
    return cell in _EXACT_RELATIONS or cell.startswith("/r/")


def is_unambiguous_relation(cell: str) -> bool:
    """Return whether `cell` cannot be a term: true for `IsA` and `/r/Causes`, not for `Causes`."""
    return is_exact_relation(cell) and not cell.istitle()


def is_known_relation(cell: str) -> bool:
    """Return whether `cell` is a known relation in any spelling, even the term `synonym`."""
    return is_exact_relation(cell) or re.sub(r"[\s_.-]", "", cell).lower() in _FOLDED_RELATIONS


def has_relation_form(cell: str) -> bool:
    """Return whether `cell` is spelt like a relation: `birthPlace`, `has_part` or `LIVES_IN`."""
    if is_iri(cell):
        cell = get_local_name(cell)
    return _RELATION_FORM.fullmatch(cell) is not None or (
        " " not in cell and _is_relation_phrase(cell)
    )


def may_be_verb(cell: str) -> bool:
    """Return whether `cell` may be a verb such as `treats` or `lives in`, or a plural noun."""
    cell = cell.lower()
    is_word = cell in _AUXILIARY_VERBS or _THIRD_PERSON.fullmatch(cell) is not None
    return is_word or (" " in cell and _is_relation_phrase(cell))


def _is_relation_phrase(cell: str) -> bool:
    words = split_words(cell)
    return 2 <= len(words) <= 5 and (words[0] in _AUXILIARY_VERBS or words[-1] in _PREPOSITIONS)


def is_heading_word(cell: str) -> bool:
    """Return whether `cell` ends in a word that is common in headings, or is a variable name."""
    words = [word.rstrip("0123456789") for word in split_words(cell)]
    words = [word for word in words if len(word) > 1]
    if not words:  # `x`, or `e1`
        return cell[:1].isalpha() and cell.isascii() and len(cell) <= 2
    is_listed = not _HEADING_WORDS.isdisjoint((words[-1], words[-1].removesuffix("s")))
    return is_listed and not _is_relation_phrase(cell) and not cell.startswith(("/", "<", "http"))


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number with any digit grouping and decimal separator."""
    return _NUMBER.fullmatch(cell) is not None


def is_id(cell: str) -> bool:
    """Return whether `cell` looks like an identifier, such as `Q42` or `Gene::9101`."""
    return _ID.fullmatch(cell) is not None


def is_relation_id(cell: str) -> bool:
    """Return whether the relation `cell` is an id or an abbreviation, such as `P31` or `CtD`."""
    is_abbreviation = _RELATION_ABBREVIATION.fullmatch(cell) is not None
    return (is_id(cell) or is_abbreviation) and not is_known_relation(cell)


def has_letters(cell: str) -> bool:
    """Return whether `cell` contains a letter and is not a number such as `1e5`."""
    return any(map(str.isalpha, cell)) and not is_number(cell)


def is_nested(cell: str) -> bool:
    """Return whether `cell` is a serialized list or mapping."""
    return re.match(r"""\[(["'{\[\]]|-?\d+,)|\{["'}]""", cell) is not None


def is_iri(cell: str) -> bool:
    """Return whether `cell` is an IRI, with or without angle brackets."""
    return _IRI.fullmatch(cell) is not None


def get_local_name(iri: str) -> str:
    """Return the last segment of `iri`: `<http://example.org/zoo#sea_otter>` gives `sea_otter`."""
    iri = iri.removeprefix("<").removesuffix(">")
    if prefix := re.match(r"https?://(\w+\.)?conceptnet\.io(?=/[cr]/)", iri):
        return unquote(iri[prefix.end() :])
    if prefix := re.match(r"https?://[^/]+/(resource|wiki)/(?=.)", iri):  # may contain slashes
        return unquote(iri[prefix.end() :])
    if iri.startswith("urn:"):
        iri = iri.rpartition(":")[2]
    elif "://" not in iri:
        return iri
    return unquote(re.split("[/#]", iri.rstrip("/#"))[-1])
