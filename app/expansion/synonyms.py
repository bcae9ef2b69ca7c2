"""Export of synonym files for Solr, Elasticsearch, OpenSearch and Querqy."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import batched, chain
from pathlib import Path

from tqdm import tqdm

from lm4kg.core.errors import InputError
from lm4kg.core.files import open_atomic_text
from lm4kg.core.offensive_lexicon import is_slur
from lm4kg.core.words import FUNCTION_WORDS
from lm4kg.expansion.expander import Expander
from lm4kg.expansion.lexicon import get_parts_of_speech
from lm4kg.expansion.queries import Expansion
from lm4kg.expansion.spans import MAX_PHRASE_WORDS, generate_spans
from lm4kg.expansion.substitutes import Candidate
from lm4kg.expansion.vocabulary import Vocabulary
from lm4kg.expansion.words import split_words, stem_term

DEFAULT_LIMIT, DEFAULT_MIN_BOOST = 5, 0.45

Rules = dict[str, list[Expansion]]
"""The synonyms of each term."""

# A rule applies regardless of the query context, so only the closest relations qualify.
_SYNONYM_RELATIONS = ("Synonym", "FormOf", "SimilarTo")
_MIN_DOCUMENT_FREQUENCY = 5
_MIN_ZIPF = 3  # Once per million words of English.
_NUMBER = re.compile(r"\d+")
_TERM_BATCH_SIZE = 200
_ALPHANUMERIC_TERM = re.compile(r"[^\W_]+(?:[ '][^\W_]+)*")


def _format_solr_rule(term: str, synonyms: Sequence[Expansion]) -> str:
    # `delimitedBoost` reads each token separately, so every word of a phrase needs the boost.
    boosted = (" ".join(f"{word}|{s.boost:g}" for word in s.term.split()) for s in synonyms)
    return f"{term} => {', '.join([term, *boosted])}\n"


def _format_elasticsearch_rule(term: str, synonyms: Sequence[Expansion]) -> str:
    return f"{term} => {', '.join([term, *(s.term for s in synonyms)])}\n"


def _format_querqy_rule(term: str, synonyms: Sequence[Expansion]) -> str:
    return f"{term} =>\n" + "".join(f"  SYNONYM({s.boost:g}): {s.term}\n" for s in synonyms) + "\n"


_RULE_FORMATTERS: dict[str, Callable[[str, Sequence[Expansion]], str]] = {
    "solr": _format_solr_rule,
    "elasticsearch": _format_elasticsearch_rule,
    "opensearch": _format_elasticsearch_rule,
    "querqy": _format_querqy_rule,
}


def check_format(format_name: str) -> None:
    """Raise InputError unless `format_name` is a format of synonym files."""
    if format_name not in _RULE_FORMATTERS:
        raise InputError(
            f"format must be one of {', '.join(_RULE_FORMATTERS)}, got {format_name!r}"
        )


def write_rules(rules: Rules, path: Path, format_name: str) -> None:
    """Write `rules` to `path` in the format `format_name`."""
    with open_atomic_text(path, private=False) as file:  # A search engine's own user reads it.
        file.writelines(_RULE_FORMATTERS[format_name](*rule) for rule in rules.items())


def find_rules(
    expander: Expander, queries: Iterable[str] | None = None, *, progress: bool = False
) -> Rules:
    """Return the rules of `expander`; with `queries`, only for the terms in those.

    `progress` shows a progress bar.
    """
    rules: Rules = {}
    terms = _collect_terms(expander, queries)
    with (
        ThreadPoolExecutor(2) as pool,
        tqdm(total=len(terms), unit=" terms", disable=not progress) as progress_bar,
    ):
        for batch in pool.map(partial(_find_synonyms, expander), batched(terms, _TERM_BATCH_SIZE)):
            rules |= {term: synonyms for term, synonyms in batch.items() if synonyms}
            progress_bar.update(len(batch))
    return rules


def apply_rules(rules: Mapping[str, Sequence[Expansion]], query: str) -> Iterator[Expansion]:
    """Yield the synonyms that `rules` add to `query`, by the longest match, as Lucene does."""
    words, start = split_words(query), 0
    while start < len(words):
        ends = range(start + MAX_PHRASE_WORDS, start, -1)
        end = next((end for end in ends if " ".join(words[start:end]) in rules), start + 1)
        yield from rules.get(" ".join(words[start:end]), ())
        start = end


def _collect_terms(expander: Expander, queries: Iterable[str] | None) -> list[str]:
    """Return the terms that may appear on the left-hand side of a rule."""
    terms = set(expander.thesaurus.read_terms_with_synonyms())
    words = expander.vocabulary.terms if expander.vocabulary else []
    if queries is not None:
        keys = {stem_term(term).replace(" ", "") for term in chain(terms, words)}
        spans = {span.text for text in queries for span in generate_spans(split_words(text), False)}
        terms = {
            span
            for span in spans
            if not keys.isdisjoint(
                [stem_term(span).replace(" ", ""), stem_term(span.replace(" ", ""))]
            )
        }
    elif vocabulary := expander.vocabulary:
        for word in filter(str.isalpha, words[: len(vocabulary.meanings)]):
            terms |= {word, vocabulary.split_compound(word) or word}
    if not expander.offensive:
        offensive = expander.thesaurus.find_excluded(terms, (), marked=True)
        terms = {term for term in terms - offensive if not is_slur(term)}
    return sorted(filter(_is_analyzer_safe, terms))


def _find_synonyms(expander: Expander, terms: Sequence[str]) -> Rules:
    synonyms = {}
    for query in expander.parse_queries(terms):
        if query.words != query.original_words:  # A typo correction is no synonym.
            continue
        candidates = [[c for c in group if _is_synonym(c, expander)] for group in query.candidates]
        shortlist = expander.shortlist_candidates(replace(query, candidates=candidates))
        synonyms[query.text] = [
            expansion
            for expansion in expander.select_expansions(query, shortlist)
            if expansion.source == query.text and _is_analyzer_safe(expansion.term)
            if expansion.edge or _is_frequent(expansion.term, expander.vocabulary)
        ]
    return synonyms


def _is_analyzer_safe(term: str) -> bool:
    """Return whether an analyzer leaves `term` intact; engines reject or misread other rules."""
    return (
        bool(_ALPHANUMERIC_TERM.fullmatch(term))
        and all(c.isalpha() or c.isdecimal() for c in term if c.isalnum())  # Not `½` or `²`.
        and FUNCTION_WORDS.isdisjoint(term.split())
        and len(term) < 100
    )


def _is_synonym(candidate: Candidate, expander: Expander) -> bool:
    """Return whether `candidate` may be a rule, which needs more evidence than an expansion."""
    from wordfreq import zipf_frequency

    span, term, vocabulary = candidate.span, candidate.term, expander.vocabulary
    if len(span.words) < len(span.query_words) or candidate.link.relation not in _SYNONYM_RELATIONS:
        return False
    if candidate.is_certain:
        return True
    if _NUMBER.findall(span.text) != _NUMBER.findall(term):
        return False
    if not (vocabulary and vocabulary.is_representative):
        return True
    parts_of_speech = get_parts_of_speech(term)
    return (
        _is_frequent(term, vocabulary)
        and (not parts_of_speech or not parts_of_speech.isdisjoint({"NOUN", "ADJ"}))
        and (vocabulary.has_spelling(span.text) or zipf_frequency(span.text, "en") >= _MIN_ZIPF)
    )


def _is_frequent(term: str, vocabulary: Vocabulary | None) -> bool:
    if not (vocabulary and vocabulary.is_representative):
        return True
    return vocabulary.get_frequency(term) >= _MIN_DOCUMENT_FREQUENCY
