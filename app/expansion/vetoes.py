"""Detection of terms that contradict a query: competing values, and what the query negates."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import product

from lm4kg.core.words import FUNCTION_WORDS, stem_word
from lm4kg.expansion.encoder import Embeddings
from lm4kg.expansion.lexicon import get_singular
from lm4kg.expansion.words import get_content_stems

_NEGATING_WORDS = frozenset({"without", "no", "non"})
_DETERMINERS = frozenset({"a", "an", "the", "any"})
_MIN_NEGATED_SIMILARITY = 0.6
# Most words share some parent in a large graph, so only similar words count as alternatives.
_MIN_COMPETITOR_SIMILARITY = 0.45
_MIN_COOCCURRENCE = 0.5

Pair = tuple[str, str]


def find_negated_words(words: Sequence[str]) -> dict[int, int]:
    """Return the index of each of `words` that is negated, with that of the negating word."""
    negated, negation_index = {}, None
    for index, word in enumerate(words):
        if word in _NEGATING_WORDS:
            negation_index = index
        elif negation_index is not None and word not in _DETERMINERS:
            if word not in FUNCTION_WORDS:
                negated[index] = negation_index
            negation_index = None
    return negated


def find_negated_terms(
    terms: Collection[str], negated_words: Collection[str], vectors: Mapping[str, Embeddings]
) -> set[str]:
    """Return the `terms` that name one of `negated_words`, as `armrest` does `arms`."""
    return {
        term
        for term, word in product(terms, negated_words)
        if not term.endswith("less")
        if any(stem.startswith(stem_word(word)) for stem in get_content_stems(term))
        or vectors[term] @ vectors[word] >= _MIN_NEGATED_SIMILARITY
    }


def find_competing_terms(
    terms: Collection[str],
    typed_words: Collection[str],
    vectors: Mapping[str, Embeddings],
    documents: Sequence[frozenset[str]],
    find_siblings: Callable[[Collection[Pair]], set[Pair]],
) -> set[str]:
    """Return the `terms` that are alternatives to one of `typed_words`, as `purple` is to `teal`.

    Args:
        terms: The terms that would be added to the query.
        typed_words: The words of the query.
        vectors: The embedding of each of those.
        documents: The stems of the documents that `terms` come from. A term that mostly occurs
            together with a word there is no alternative to it.
        find_siblings: Returns those pairs of a word and a term that share a parent in the graph.
    """
    terms_by_pair = {
        (get_singular(word), get_singular(term)): term
        for word, term in product(typed_words, terms)
        if vectors[word] @ vectors[term] >= _MIN_COMPETITOR_SIMILARITY
        if _compute_cooccurrence(word, term, documents) < _MIN_COOCCURRENCE
    }
    return {terms_by_pair[pair] for pair in find_siblings(terms_by_pair)}


def _compute_cooccurrence(word: str, term: str, documents: Sequence[frozenset[str]]) -> float:
    """Return the fraction of the `documents` with `term` that also have `word`."""
    with_term = [stems for stems in documents if get_content_stems(term) <= stems]
    return sum(stem_word(word) in stems for stems in with_term) / max(len(with_term), 1)
