"""Removes the terms that must not be added to a query."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from lm4kg.core.offensive_lexicon import is_slur
from lm4kg.core.words import FUNCTION_WORDS
from lm4kg.expansion import lexicon, offensive_terms, vetoes
from lm4kg.expansion.encoder import HIDDEN_SIZE, Embeddings, get_encoder
from lm4kg.expansion.queries import Expansion, ParsedQuery, ThesaurusProtocol, find_listed_words
from lm4kg.expansion.vocabulary import Vocabulary


@dataclass(frozen=True)
class TermFilter:
    """Filters expansions by one thesaurus, vocabulary and set of options."""

    thesaurus: ThesaurusProtocol
    vocabulary: Vocabulary | None
    never_offer: frozenset[str]
    offensive: bool

    def remove_blocked_terms(
        self,
        query: ParsedQuery,
        expansions: Sequence[Expansion],
        documents: Sequence[frozenset[str]],
    ) -> list[Expansion]:
        """Remove contradicting, rejected, offensive and `never_offer` terms from `expansions`.

        `documents` holds the stems of the documents that the related terms come from.
        """
        expansions = [
            expansion
            for expansion in expansions
            if not find_listed_words(self.never_offer, expansion.term.split())
        ]
        if not expansions:
            return []
        blocked = self.thesaurus.find_excluded(
            {expansion.term for expansion in expansions},
            {form for span in query.spans for form in span.forms},
            marked=not self.offensive,
        )
        expansions = [expansion for expansion in expansions if expansion.term not in blocked]
        if not (self.thesaurus.language == "en" and expansions):
            return [e for e in expansions if self.offensive or not is_slur(e.term)]
        vectors: dict[str, Embeddings] = {}

        def encode_terms(terms: Sequence[str]) -> Embeddings:
            encode = self.vocabulary.encode_terms if self.vocabulary else get_encoder().encode_texts
            missing = [term for term in terms if term not in vectors]
            vectors.update(zip(missing, encode(missing), strict=True))
            return np.array([vectors[term] for term in terms]).reshape(-1, HIDDEN_SIZE)

        if related := [expansion.term for expansion in expansions if expansion.kind == "related"]:
            words = [word for word in dict.fromkeys(query.words) if word not in FUNCTION_WORDS]
            negated = {query.words[index] for index in query.negated}
            encode_terms([*related, *words])
            blocked = vetoes.find_negated_terms(related, negated, vectors)
            blocked |= vetoes.find_competing_terms(
                related, words, vectors, documents, self.thesaurus.find_siblings
            )
            expansions = [expansion for expansion in expansions if expansion.term not in blocked]
        if self.offensive or not expansions:
            return expansions
        return _remove_offensive_terms(query, expansions, encode_terms)


def _remove_offensive_terms(
    query: ParsedQuery,
    expansions: Sequence[Expansion],
    encode: Callable[[Sequence[str]], Embeddings],
) -> list[Expansion]:
    """Check each substitute against both the query word (`disabled`) and its lemma (`disable`)."""
    span_texts = [span.text for span in query.spans]
    replaced_terms = {
        e.term: {e.source, e.edge["start"], e.edge["end"]} - {e.term} for e in expansions if e.edge
    }
    terms = sorted({*span_texts, *(e.term for e in expansions)}.union(*replaced_terms.values()))
    classes = dict(zip(terms, offensive_terms.classify_terms(terms, encode), strict=True))
    for candidate in chain.from_iterable(query.candidates):
        # The classifiers are unreliable on jargon, which is what stated synonyms mostly are.
        for term in classes.keys() & {candidate.term, candidate.span.text}:
            if candidate.is_certain and not (
                classes[term].is_labelled or lexicon.is_in_dictionary(term)
            ):
                classes[term] = replace(classes[term], rude=0, group=0, person=0)
    query_classes = [classes[text] for text in span_texts]
    exempt_terms = {c.term for c in chain.from_iterable(query.candidates) if c.is_exempt}
    exempt_terms.update(e.term for e in expansions if e.kind == "compound")  # The typed words.

    def is_allowed(term: str) -> bool:
        if term in exempt_terms:
            return not classes[term].is_slur
        if term in replaced_terms:
            return all(
                offensive_terms.can_substitute_term(classes[original], classes[term], query_classes)
                for original in replaced_terms[term]
            )
        return offensive_terms.can_add_term(classes[term], query_classes)

    return [expansion for expansion in expansions if is_allowed(expansion.term)]
