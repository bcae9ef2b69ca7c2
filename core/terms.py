"""Terms, relations and the ConceptNet URIs that name them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from lm4kg.core.errors import InputError

DEFAULT_LANGUAGE = "en"
ENGLISH_PREFIX = "/c/en/"

SYMMETRIC_RELATIONS = frozenset(
    {
        "Antonym",
        "DistinctFrom",
        "EtymologicallyRelatedTo",
        "LocatedNear",
        "RelatedTo",
        "SimilarTo",
        "Synonym",
    }
)

_OTHER_RELATIONS = """
    AtLocation CapableOf Causes CausesDesire CreatedBy DefinedAs DerivedFrom Desires Entails
    EtymologicallyDerivedFrom ExternalURL FormOf HasA HasContext HasFirstSubevent HasLastSubevent
    HasPrerequisite HasProperty HasSubevent InstanceOf IsA MadeOf MannerOf MotivatedByGoal
    NotCapableOf NotDesires NotHasA NotHasProperty NotIsA NotMadeOf NotUsedFor ObstructedBy PartOf
    ReceivesAction SymbolOf UsedFor dbpedia/capital dbpedia/field dbpedia/genre dbpedia/genus
    dbpedia/influencedBy dbpedia/knownFor dbpedia/language dbpedia/leader dbpedia/occupation
    dbpedia/product
"""
CONCEPTNET_RELATIONS = SYMMETRIC_RELATIONS | frozenset(_OTHER_RELATIONS.split())
_RELATION_BY_LOWERCASE = {name.lower(): name for name in CONCEPTNET_RELATIONS}

IS_A_RELATIONS = frozenset({"IsA", "Broader", "SubClassOf", "SubclassOf"})
"""`IsA`, and the relations of thesauri and ontologies that are scored and expanded as it is."""
_EQUIVALENT_BY_LOWERCASE = _RELATION_BY_LOWERCASE | {name.lower(): "IsA" for name in IS_A_RELATIONS}

_CONCEPT_URI = re.compile(r"/c/[^/\x00-\x20]+/[^/\x00-\x1f]+(/[^\x00-\x1f]*)?")
WORD_BREAK = re.compile(r"[\s_]+|(?<=[^\W\d])-(?=[^\W\d])")
_RELATION_WORD_BREAK = re.compile(r"[_.-]|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_NEGATING_WORDS = frozenset({"not", "never", "cannot"})


def as_list(names: str | Iterable[str]) -> list[str]:
    """Return `names` as a list, treating a single string as one name."""
    return [names] * bool(names) if isinstance(names, str) else list(names)


def is_concept_uri(text: str) -> bool:
    """Return whether `text` is a concept URI such as `/c/en/dog`."""
    return _CONCEPT_URI.fullmatch(text) is not None


def make_concept_uri(
    text: str, language: str = DEFAULT_LANGUAGE, *, keep_case: bool = False
) -> str:
    """Return the URI of `text` in `language`: `Ice cream` gives `/c/en/ice_cream`.

    A URI is returned unchanged. The text is case-folded unless `keep_case` is set. Unlike in
    ConceptNet, punctuation and articles are kept, so that `C++` and `C#` are different concepts.
    """
    text = text.strip()
    if is_concept_uri(text):
        return text.rstrip("/")
    words = [word for word in WORD_BREAK.split(unicodedata.normalize("NFC", text)) if word]
    if not words:
        raise InputError(f"the term {text!r} is empty")
    name = "_".join(words) if keep_case else "_".join(words).casefold()
    name = name.replace("\u2019", "'").replace("/", "%2F")
    if not language.replace("-", "").isalnum():
        raise InputError(f"{language!r} is not a language code such as 'en'")
    if not is_concept_uri(uri := f"/c/{language}/{name}"):
        raise InputError(f"the term {text!r} contains a control character")
    return uri


def format_uri(term: str, language: str) -> str:
    """Return the URI of the stored `term` in `language`, without normalizing `Coca-Cola`."""
    return f"/c/{language}/{term.replace('/', '%2F').replace(' ', '_')}"


def split_sense(uri: str) -> tuple[str, str]:
    """Split `uri` into concept and sense: `/c/en/bat/n/wn` gives `/c/en/bat` and `n/wn`."""
    if uri.count("/") <= 3:
        return uri, ""
    sense = uri.split("/", 4)[4]
    return uri[: -len(sense) - 1], sense


def get_term(uri: str) -> str:
    """Return the term of the concept `uri`, with spaces between its words."""
    return uri.split("/", 4)[3].replace("_", " ").replace("%2F", "/")


def fold_case(term: str) -> str:
    """Return `term` case-folded as `load` stores it, or unchanged if it has no capital."""
    return term if term == term.lower() else term.casefold()


def get_language(uri: str) -> str:
    """Return the language code of the concept `uri`."""
    return uri.split("/", 3)[2]


def is_negation(relation: str) -> bool:
    """Return whether `relation` negates another relation, as `NotCapableOf` does."""
    relation = get_conceptnet_spelling(relation)
    return relation.startswith("Not") and relation[3:4].isupper()


def is_negative(relation: str) -> bool:
    """Return whether `relation` is a negation or an opposition, such as `Antonym`."""
    if is_negation(relation) or get_conceptnet_spelling(relation) in ("Antonym", "DistinctFrom"):
        return True
    return not _NEGATING_WORDS.isdisjoint(split_relation_words(relation)[:2])  # DOES_NOT_SUPPORT


def split_relation_words(relation: str) -> list[str]:
    """Return the lowercase words of `relation`: `WORKS_AT` and `ex:worksAt` give `works`, `at`."""
    last_part = re.split(r"[/#:]", relation.rstrip("/#:"))[-1]
    return _RELATION_WORD_BREAK.sub(" ", last_part).lower().split()


@lru_cache(maxsize=4096)
def normalize_relation(text: str) -> str:
    """Return the relation name for `text`: `is a`, `IS_A` and `/r/IsA` all give `IsA`."""
    name = unicodedata.normalize("NFKC", text).strip().removeprefix("/r/")
    words = re.split(r"[\s_-]+", name)
    joined = "".join(words)
    if not joined or not joined.isprintable():
        raise InputError(f"{text!r} is not the name of a relation")
    if known := _RELATION_BY_LOWERCASE.get(joined.lower().rstrip(".")):
        return known
    if text.strip().startswith("/r/") and " " not in name:
        return name
    return "".join(w.capitalize() if w.isupper() else w[:1].upper() + w[1:] for w in words)


def get_conceptnet_spelling(relation: str) -> str:
    """Return ConceptNet's name for `relation`, or else `relation`.

    `IS_A`, `Broader` and `SubClassOf` all give `IsA`.
    """
    return _EQUIVALENT_BY_LOWERCASE.get(relation.replace("_", "").lower(), relation)
