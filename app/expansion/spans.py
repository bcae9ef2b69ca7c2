"""Segmentation of a query into the words and phrases to expand."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from lm4kg.core.words import FUNCTION_WORDS
from lm4kg.expansion.encoder import Passage
from lm4kg.expansion.lexicon import get_lemmas
from lm4kg.expansion.words import get_content_stems

MAX_PHRASE_WORDS = 4
_CONTEXT_WINDOW_SIZE = 4


@dataclass(frozen=True)
class Span:
    """The slice `query_words[start:end]` of a query."""

    query_words: Sequence[str]
    start: int
    end: int
    is_english: bool = True
    is_nested: bool = False
    """Whether the span is a word inside a known phrase."""

    @property
    def words(self) -> Sequence[str]:
        """The words of the span."""
        return self.query_words[self.start : self.end]

    @property
    def text(self) -> str:
        """The words of the span, joined by spaces."""
        return " ".join(self.words)

    @property
    def previous_word(self) -> str:
        """The word before the span, or an empty string at the start of the query."""
        return self.query_words[self.start - 1] if self.start else ""

    @cached_property
    def query_stems(self) -> frozenset[str]:
        """The stems of the content words of the whole query."""
        return get_content_stems(" ".join(self.query_words))

    @cached_property
    def forms(self) -> list[str]:
        """`text`, then its variants with the last or first word lemmatized (`bird of prey`)."""
        words = self.words
        forms = [self.text]
        if self.is_english:
            forms += [" ".join([*words[:-1], lemma]) for lemma in get_lemmas(words[-1])]
            forms += [" ".join([lemma, *words[1:]]) for lemma in get_lemmas(words[0])]
        return list(dict.fromkeys(forms))

    def create_passage(self, target: str) -> Passage:
        """Return the context window of the span, with `target` substituted for its words."""
        before = self.query_words[max(0, self.start - _CONTEXT_WINDOW_SIZE) : self.start]
        after = self.query_words[self.end : self.end + _CONTEXT_WINDOW_SIZE]
        return Passage(" ".join(before), target, " ".join(after))


def generate_spans(query_words: Sequence[str], is_english: bool) -> Iterator[Span]:
    """Yield the spans of `query_words` from left to right, longest first.

    If `is_english`, no span starts or ends with a function word.
    """
    is_content = [not (is_english and word in FUNCTION_WORDS) for word in query_words]
    for start in range(len(query_words)):
        for end in range(min(start + MAX_PHRASE_WORDS, len(query_words)), start, -1):
            if is_content[start] and is_content[end - 1]:
                yield Span(query_words, start, end, is_english)


def select_spans(
    spans: Sequence[Span], is_known: Callable[[Span], bool], is_atomic: Callable[[Span], bool]
) -> list[Span]:
    """Return the words in `spans` and the phrases that satisfy `is_known`.

    Spans inside a phrase that satisfies `is_atomic` are omitted.
    """
    selected, phrase_end, atomic_end = [], 0, 0
    for span in spans:
        if len(span.words) == 1:
            if span.end > atomic_end:
                selected.append(replace(span, is_nested=span.end <= phrase_end))
        elif span.end > atomic_end and is_known(span):
            selected.append(span)
            phrase_end = max(phrase_end, span.end)
            atomic_end = span.end if is_atomic(span) else atomic_end
    return selected
