"""Lexical substitution: the probability that people accept a graph term in place of a query word.

`lm4kg eval fit-expansion` fits two logistic regressions to SWORDS (Lee et al. 2021). The first uses
graph features only, and selects a shortlist. The second adds features of the term in its context.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from lm4kg.core.terms import IS_A_RELATIONS, is_negative
from lm4kg.core.words import FUNCTION_WORDS
from lm4kg.cypher.retrieval.expansion import Entry, Link
from lm4kg.expansion import lexicon
from lm4kg.expansion.encoder import get_encoder
from lm4kg.expansion.spans import Span
from lm4kg.expansion.words import get_content_stems

Features = Mapping[str, float]

# Encoding takes half a millisecond per term, so only a shortlist is encoded.
SHORTLIST_SIZE_PER_SPAN = 6
_MIN_SHORTLIST_SIZE, _MAX_SHORTLIST_SIZE = 12, 60

# A term far below the best probability for its span usually belongs to another sense.
_MIN_RELATIVE_PROBABILITY = 0.65
# Accepts `television` in `tv stand`, and rejects `lotion` in `sour cream`.
_MIN_NESTED_FIT = 0.85


@dataclass(frozen=True)
class Candidate:
    """A graph term that may substitute for a span."""

    span: Span
    term: str
    link: Link
    """The supporting edge."""
    features: Features
    is_certain: bool
    """True for the heaviest pinned edge, a curated synonym, or the span's singular or plural."""
    is_exempt: bool = False
    """True if it is certain by a pin or as the same noun, so that only a slur is blocked."""


def predict_probability(coefficients: Features, features: Features) -> float:
    """Return the logistic function of the dot product of `coefficients` and `features`."""
    log_odds = sum(value * features[name] for name, value in coefficients.items())
    return 1 / (1 + math.exp(-log_odds))


def find_candidates(span: Span, entries: Mapping[str, Entry]) -> list[Candidate]:
    """Return the neighbours in `entries` that may substitute for `span`, with graph features."""
    span_entries = [entries[form] for form in span.forms if form in entries]
    if not span_entries or (span.is_english and lexicon.is_number_or_letter(span.text)):
        return []
    links_by_term, degrees = defaultdict[str, list[Link]](list), dict[str, int]()
    for entry in span_entries:
        for neighbour in entry.neighbours:
            links_by_term[neighbour.term] += neighbour.links
            degrees[neighbour.term] = neighbour.degree
    max_weight = max((link.weight for links in links_by_term.values() for link in links), default=0)
    word_degree = max(entry.degree for entry in span_entries)
    candidates = []
    for term, links in links_by_term.items():
        if any(is_negative(link.relation) for link in links):
            continue
        best_link = max(
            links, key=lambda link: (link.stands_in, link.relation == "Synonym", link.weight)
        )
        is_pinned = any(link.pinned and link.weight == max_weight for link in links)
        if not is_pinned and span.is_english and _is_noise(span, term, best_link):
            continue
        features = _compute_edge_features(term, links, best_link, max_weight) | {
            "word_degree": math.log(word_degree),
            "term_degree": math.log(degrees[term]),
            "choices": math.log(len(links_by_term)),
            "by_lemma": span.text not in (best_link.start, best_link.end),
        }
        is_same_noun = span.is_english and lexicon.is_same_noun(span.text, term)
        # A lemma may have another meaning: `antiquities` are not the `classical period`.
        is_curated = not span.is_nested and any(
            link.is_curated and span.text in (link.start, link.end) for link in links
        )
        is_exempt = is_pinned or is_same_noun
        candidates.append(
            Candidate(span, term, best_link, features, is_exempt or is_curated, is_exempt)
        )
    return candidates


def _is_noise(span: Span, term: str, link: Link) -> bool:
    if span.is_nested and link.relation != "Synonym":
        return True
    if lexicon.is_number_or_letter(term) or FUNCTION_WORDS.issuperset(term.split()):
        return True
    # Redundant terms: `joseph black` for `black`, or `clock` for a query that has `wall clock`.
    term_stems = get_content_stems(term)
    if get_content_stems(span.text) <= term_stems or term_stems <= span.query_stems:
        return True
    if any(lexicon.has_common_lemma(span.text, term, part) for part in ("VERB", "ADJ")):
        return not lexicon.has_common_lemma(span.text, term, "NOUN")
    if link.relation == "FormOf" and not lexicon.is_in_dictionary(f"{link.start} {link.end}"):
        return True  # An archaic inflection, such as `planteth`.
    if link.relation == "SimilarTo" and lexicon.get_parts_of_speech(term) == {"NOUN"}:
        return True  # Between nouns, SimilarTo links counterparts such as `actor` and `actress`.
    # A Synonym edge overrides the affix heuristic, which misfires on `inflammable` and `awake`.
    if link.relation == "Synonym":
        return False
    return any(lexicon.is_negation(form, term) for form in span.forms)


def _compute_edge_features(
    term: str, links: Sequence[Link], best_link: Link, max_weight: float
) -> dict[str, float]:
    relations = {link.relation for link in links}
    ends_at_term = {link.end == term for link in links if link.relation == "RelatedTo"}
    return {
        "intercept": 1,
        "synonym": not relations.isdisjoint({"Synonym", "FormOf"}),
        "similar": any(link.relation == "SimilarTo" or link.derived for link in links),
        "related_to_term": True in ends_at_term,
        "related_to_word": False in ends_at_term,
        "relative_weight": max(link.weight for link in links) / max_weight,
        "scored": best_link.plausibility is not None,
        "plausibility": best_link.plausibility or 0,
        "phrase": " " in term,
        "broader": best_link.relation in {*IS_A_RELATIONS, "MannerOf"},
    }


def select_candidates(
    candidates: Sequence[Candidate], coefficients: Features, threshold: float
) -> Iterator[tuple[Candidate, float]]:
    """Yield the `candidates` that reach `threshold` under `coefficients`, with probabilities."""
    scored = [
        (c, 1 if c.is_certain else predict_probability(coefficients, c.features))
        for c in candidates
    ]
    best_by_span = defaultdict[str, float](float)
    for candidate, probability in scored:
        if not (candidate.is_certain or candidate.features["broader"]):
            best_by_span[candidate.span.text] = max(best_by_span[candidate.span.text], probability)
    for candidate, probability in scored:
        if candidate.span.is_nested and candidate.features.get("fit", 0) < _MIN_NESTED_FIT:
            continue
        relative_threshold = _MIN_RELATIVE_PROBABILITY * best_by_span[candidate.span.text]
        if probability >= max(threshold, relative_threshold):
            yield candidate, probability


def shortlist_candidates(
    candidates_by_span: Sequence[Sequence[Candidate]], coefficients: Features
) -> list[Candidate]:
    """Return the best of `candidates_by_span` under `coefficients`, round-robin over the spans."""
    certain = [c for c in chain.from_iterable(candidates_by_span) if c.is_certain]
    rankings = [
        sorted(
            (c for c in candidates if not c.is_certain),
            key=lambda c: (-predict_probability(coefficients, c.features), c.term),
        )
        for candidates in candidates_by_span
    ]
    interleaved = [
        ranking[rank]
        for rank in range(SHORTLIST_SIZE_PER_SPAN)
        for ranking in rankings
        if rank < len(ranking)
    ]
    size = min(max(_MIN_SHORTLIST_SIZE, 2 * len(candidates_by_span)), _MAX_SHORTLIST_SIZE)
    return certain[:_MAX_SHORTLIST_SIZE] + interleaved[:size]


def add_context_features(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Return the `candidates` of one English query with encoder and grammar features added.

    `fit` is the cosine between the contextual vectors of the query word and the term. `cohesion` is
    the cosine of the term to the rest of the query, minus that of the query word.
    """
    if not candidates:
        return []
    originals = [c.span.create_passage(c.span.text) for c in candidates]
    substituted = [c.span.create_passage(c.term) for c in candidates]
    targets, contexts = get_encoder().encode_passages([*originals, *substituted])
    words, terms = np.split(targets, 2)
    word_cohesion, term_cohesion = np.split(np.vecdot(targets, contexts), 2)
    fits, cohesions = np.vecdot(words, terms).tolist(), (term_cohesion - word_cohesion).tolist()
    return [
        replace(
            c,
            features={**c.features, "fit": fit, "cohesion": cohesion} | _get_grammar_features(c),
        )
        for c, fit, cohesion in zip(candidates, fits, cohesions, strict=True)
    ]


def _get_grammar_features(candidate: Candidate) -> dict[str, float]:
    span, term = candidate.span, candidate.term
    span_parts = lexicon.get_parts_of_speech(span.text, span.previous_word)
    term_parts = lexicon.get_parts_of_speech(term)
    shared = span_parts & term_parts
    return {
        "alone": len(span.query_words) == len(span.words),
        "keywords": FUNCTION_WORDS.isdisjoint(span.query_words),
        "other_part_of_speech": bool(span_parts and term_parts and not shared),
        "shared_parts_of_speech": len(shared) / len(span_parts | term_parts) if shared else 0,
        "same_opening": term.startswith(span.text[:4]),
        # Unknown neighbours of a high-degree word are mostly obsolete; in a small graph, jargon.
        "not_in_dictionary": (not lexicon.is_in_dictionary(term))
        * candidate.features["word_degree"],
    }
