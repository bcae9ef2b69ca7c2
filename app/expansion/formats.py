"""Serialization of an expanded query for search engines. User input is always escaped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from lm4kg.core.errors import InputError
from lm4kg.core.words import FUNCTION_WORDS
from lm4kg.expansion.queries import Expansion
from lm4kg.expansion.words import split_words

FORMATS = ("json", "lucene", "elasticsearch", "opensearch")
OPERATORS = ("or", "and")

_LUCENE_SYNTAX = re.compile(r'[-+=&|!(){}\[\]^"~*?:\\/]')
_LUCENE_UNESCAPABLE = re.compile(r"^(AND|OR|NOT)$|[<>\s]")


@dataclass
class _Clause:
    """A whitespace-separated token of the query as it was typed, and the terms that replace it."""

    token: str
    words: list[str]
    boost: float = 1
    alternatives: dict[str, float] = field(default_factory=dict)

    @property
    def terms(self) -> list[str]:
        return [self.token, *self.alternatives]


def _build_clauses(
    query: str, expansions: Sequence[Expansion]
) -> tuple[list[_Clause], list[Expansion]]:
    """Return the clauses of `query`, and the `expansions` that may only raise a score."""
    tokens = query.encode(errors="replace").decode().split()
    clauses = [_Clause(token, words) for token in tokens if (words := split_words(token))]
    optional = []
    for expansion in expansions:
        matches = [] if expansion.kind == "related" else _find_clauses(clauses, expansion.source)
        if not matches:
            optional.append(expansion)
        for match in matches:
            # A phrase's term is repeated for each word, so that a strict query still needs them
            # all. A stop word gets none: the analyzer would remove it and require the term.
            content = [c for c in match if not FUNCTION_WORDS.issuperset(c.words)] or match
            for clause in content:
                if expansion.kind == "typed":
                    clause.boost += expansion.boost / len(content)
                else:
                    clause.alternatives[expansion.term] = expansion.boost / len(content)
    return clauses, optional


def _find_clauses(clauses: Sequence[_Clause], source: str) -> list[Sequence[_Clause]]:
    """Return each run of `clauses` that has exactly the words of `source`."""
    source_words, matches = source.split(), []
    for start in range(len(clauses)):
        words: list[str] = []
        for end, clause in enumerate(clauses[start : start + len(source_words)], start + 1):
            words += clause.words
            if words == source_words:
                matches.append(clauses[start:end])
    return matches


def _format_term(term: str, boost: float) -> str:
    if _LUCENE_UNESCAPABLE.search(term):
        escaped = '"' + re.sub(r'["\\]', r"\\\g<0>", term) + '"'
    else:
        escaped = _LUCENE_SYNTAX.sub(r"\\\g<0>", term)
    return escaped if boost == 1 else f"{escaped}^{round(boost, 3):g}"


def _format_group(terms: Sequence[tuple[str, float]]) -> str:
    group = " OR ".join(_format_term(*term) for term in terms)
    return f"({group})" if len(terms) > 1 else group


def as_lucene(query: str, expansions: Sequence[Expansion]) -> str:
    """Return `query` and its `expansions` in Lucene query syntax.

    Each typed word is grouped with its substitutes. Terms for the whole query form a last group,
    which repeats all others at boost 0: under `q.op=AND` or `mm=100%` it only affects scores.
    """
    clauses, optional = _build_clauses(query, expansions)
    groups = [[(c.token, c.boost), *c.alternatives.items()] for c in clauses]
    if optional:
        required = dict.fromkeys((term for clause in clauses for term in clause.terms), 0.0)
        groups.append([*((e.term, e.boost) for e in optional), *required.items()])
    return " ".join(map(_format_group, groups))


def as_elasticsearch(
    query: str, expansions: Sequence[Expansion], field: str = "text", operator: str = "or"
) -> dict[str, Any]:
    """Return an Elasticsearch request body that matches `query` or its `expansions` in `field`.

    With the `operator` "and", a document must have each typed word or one of its substitutes.
    """
    if operator not in OPERATORS:
        raise InputError(f"operator must be one of {', '.join(OPERATORS)}, got {operator!r}")
    added = [{"match_phrase": {field: {"query": e.term, "boost": e.boost}}} for e in expansions]
    body: dict[str, Any] = {"should": [{"match": {field: {"query": query}}}, *added]}
    if operator == "and":
        filters = [_build_filter(c, field) for c in _build_clauses(query, expansions)[0]]
        body |= {"filter": filters, "minimum_should_match": 1}
    return {"query": {"bool": body}}


def _build_filter(clause: _Clause, field: str) -> dict[str, Any]:
    typed = {"query": clause.token, "operator": "and", "zero_terms_query": "all"}  # A stop word.
    alternatives = [{"match_phrase": {field: term}} for term in clause.alternatives]
    return {"bool": {"should": [{"match": {field: typed}}, *alternatives]}}


def format_query(
    query: str,
    expansions: Sequence[Expansion],
    format_name: str,
    field: str = "text",
    operator: str = "or",
) -> Any:
    """Return `query` and its `expansions` in the format `format_name`, one of `FORMATS`.

    `field` and `operator` are passed to `as_elasticsearch`.
    """
    if format_name not in FORMATS:
        raise InputError(f"format must be one of {', '.join(FORMATS)}, got {format_name!r}")
    if format_name == "json":
        return list(expansions)
    if format_name == "lucene":
        return as_lucene(query, expansions)
    return as_elasticsearch(query, expansions, field, operator)
