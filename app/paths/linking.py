"""Concept linking: finds the mentions of graph concepts in texts."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lm4kg.core.errors import InputError
from lm4kg.core.terms import get_term, is_concept_uri
from lm4kg.cypher.retrieval.paths import PathNode
from lm4kg.expansion.lexicon import get_lemmas, get_lemmas_in_context
from lm4kg.paths.tokens import MAX_PHRASE_TOKENS, Token, find_token_spans, tokenize_text

MAX_TEXT_LENGTH = 10_000

ConceptLookup = Callable[[Collection[str]], Mapping[str, PathNode]]
"""Maps spellings to concepts, omitting spellings that match none."""

# ConceptNet omits these inside phrases: `read book`, `brush teeth`.
_DETERMINERS = frozenset({"a", "an", "the", "my", "your", "his", "her", "its", "our", "their"})
_PLURAL_ONLY_NOUNS = frozenset(
    {"glasses", "spectacles", "shorts", "pants", "tights", "briefs", "goods", "customs", "manners"}
)
# A word that is itself a lemma (`saw`) yields only to a lemma with this multiple of its degree.
_OWN_LEMMA_DEGREE_RATIO = 4
# A phrase below this degree (`people use`) does not suppress a word with this multiple of it.
_LOW_DEGREE_THRESHOLD, _NESTED_DEGREE_RATIO = 5, 20


@dataclass(frozen=True)
class Mention:
    """An occurrence of a concept in a text."""

    term: str
    start: int
    end: int
    """`start` and `end` are character offsets into the input text."""
    text: str
    edges: int
    """The degree of the concept."""


class _SpanCandidate(NamedTuple):
    """A span of tokens and the spellings under which it is looked up."""

    start: int
    end: int
    surface_forms: list[str]
    """The original spelling, then its lower-case form."""
    base_forms: list[str]
    """Spellings without inflection or determiners."""
    is_own_lemma: bool
    proper_name_only: bool


class _LinkedSpan(NamedTuple):
    start: int
    end: int
    concept: PathNode


@dataclass(frozen=True)
class Linker:
    """Links a batch of texts to concepts with a single lookup."""

    find_concepts: ConceptLookup
    language: str
    nested: bool = False
    """Whether to also link the words and phrases inside a longer phrase."""

    def find_mentions(self, texts: Sequence[str]) -> list[list[Mention]]:
        """Return the mentions in each of `texts`, in text order."""
        candidates = {text: list(self._generate_candidates(text)) for text in dict.fromkeys(texts)}
        concepts = self.find_concepts(_collect_spellings(candidates))
        return [
            [
                Mention(concept.term, start, end, text[start:end], concept.degree)
                for start, end, concept in self._link_spans(candidates[text], concepts)
            ]
            for text in texts
        ]

    def link_concepts(self, texts: Sequence[str]) -> dict[str, list[PathNode]]:
        """Return the distinct concepts in each of `texts`.

        A text that is exactly a term or a URI links to that concept, even if it is a function word.
        """
        candidates = {text: list(self._generate_candidates(text)) for text in dict.fromkeys(texts)}
        exact_spellings = {text: _get_exact_spellings(text) for text in candidates}
        spellings = _collect_spellings(candidates).union(*exact_spellings.values())
        concepts = self.find_concepts(spellings)
        concepts_by_text = {}
        for text, text_candidates in candidates.items():
            linked = [span.concept for span in self._link_spans(text_candidates, concepts)]
            if exact := next(filter(None, map(concepts.get, exact_spellings[text])), None):
                linked = [
                    exact,
                    *(inner for inner in linked if self._should_link_nested(inner, exact)),
                ]
            concepts_by_text[text] = list(dict.fromkeys(linked))
        return concepts_by_text

    def _generate_candidates(self, text: str) -> Iterator[_SpanCandidate]:
        if len(text) > MAX_TEXT_LENGTH:
            raise InputError(
                f"text must have at most {MAX_TEXT_LENGTH:,} characters, got {len(text):,}"
            )
        if is_concept_uri(text.strip()):
            return
        tokens = tokenize_text(text, self.language)
        for first, stop, proper_name_only in find_token_spans(text, tokens):
            span = tokens[first:stop]
            start, end = span[0].start, span[-1].end
            original, lower = " ".join(text[start:end].split()), _join_tokens(span)
            bases, is_own_lemma = [], False
            if self.language == "en" and not proper_name_only:
                previous_word = tokens[first - 1].word if span[0].separator else ""
                bases = _get_base_forms(span, previous_word)
                is_own_lemma = lower in bases
                if original != lower:  # Preserve the case: `iPhones` gives `iPhone`.
                    cased = [original[: len(base)] for base in bases if lower.startswith(base)]
                    bases = cased + bases
            forms = [original] if proper_name_only or original == lower else [original, lower]
            if len(span) > 1 and text.startswith(".", end) and original != lower:  # `Apple Inc.`
                forms.append(original + ".")
            yield _SpanCandidate(start, end, forms, bases, is_own_lemma, proper_name_only)

    def _link_spans(
        self, candidates: list[_SpanCandidate], concepts: Mapping[str, PathNode]
    ) -> list[_LinkedSpan]:
        """Resolve `candidates` against `concepts`, and drop spans that a longer one suppresses."""
        linked = [
            _LinkedSpan(candidate.start, candidate.end, concept)
            for candidate in candidates
            if (concept := _select_concept(candidate, concepts))
        ]
        selected: list[_LinkedSpan] = []
        for span in sorted(linked, key=lambda span: (span.start, -span.end)):
            enclosing = [outer for outer in selected[-MAX_PHRASE_TOKENS:] if span.end <= outer.end]
            if all(self._should_link_nested(span.concept, outer.concept) for outer in enclosing):
                selected.append(span)
        return selected

    def _should_link_nested(self, inner: PathNode, outer: PathNode) -> bool:
        """Return whether `inner` is linked although the span of `outer` encloses it."""
        return self.nested or (
            outer.degree < _LOW_DEGREE_THRESHOLD
            and inner.degree >= _NESTED_DEGREE_RATIO * max(outer.degree, 1)
        )


def _collect_spellings(candidates: Mapping[str, list[_SpanCandidate]]) -> set[str]:
    return {
        spelling
        for text_candidates in candidates.values()
        for candidate in text_candidates
        for spelling in (*candidate.surface_forms, *candidate.base_forms)
    }


def _get_exact_spellings(text: str) -> list[str]:
    term = get_term(text.strip()) if is_concept_uri(text.strip()) else " ".join(text.split())
    return [term, term.casefold()] if term.isprintable() and term.strip(" _") else []


def _join_tokens(span: Sequence[Token]) -> str:
    return span[0].word + "".join([f"{token.separator}{token.word}" for token in span[1:]])


def _get_base_forms(span: list[Token], previous_word: str) -> list[str]:
    """Lemmatize the first word of `span` (`ate lunch`), the last (`ice creams`), or both."""
    first, last = span[0].word, span[-1].word
    if len(span) == 1:
        return [] if first in _PLURAL_ONLY_NOUNS else get_lemmas_in_context(first, previous_word)
    reduced = [span[0], *(t for t in span[1:-1] if t.word not in _DETERMINERS), span[-1]]
    infixes = {_join_tokens(tokens)[len(first) : -len(last)]: None for tokens in (span, reduced)}
    return [
        prefix + infix + suffix
        for infix in infixes
        for prefix in (first, *get_lemmas(first))
        for suffix in (last, *get_lemmas(last))
    ][1:]


def _select_concept(candidate: _SpanCandidate, concepts: Mapping[str, PathNode]) -> PathNode | None:
    """Choose between the surface form (`dogs`) and a base form (`dog`) of `candidate` by degree."""
    surface = next(filter(None, map(concepts.get, candidate.surface_forms)), None)
    if surface and not surface.term.islower():  # A proper name: `Windows` is not `window`.
        matches_case = surface.term in candidate.surface_forms
        return surface if matches_case or not candidate.proper_name_only else None
    if candidate.proper_name_only:
        return None
    bases = filter(None, map(concepts.get, candidate.base_forms))
    base = max(bases, key=lambda concept: concept.degree, default=None)
    if not surface or not base:
        return surface or base
    ratio = _OWN_LEMMA_DEGREE_RATIO if candidate.is_own_lemma else 1
    return surface if surface.degree * ratio > base.degree else base
