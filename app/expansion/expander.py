"""Query expansion from graph substitutes, the nearest documents and relevance feedback."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, repeat

from lm4kg.core.errors import InputError
from lm4kg.core.words import FUNCTION_WORDS, stem_word
from lm4kg.cypher.retrieval.expansion import Entry
from lm4kg.expansion import lexicon, substitutes, vetoes
from lm4kg.expansion.coefficients import NEARNESS, RANKER, Nearness, Ranker
from lm4kg.expansion.feedback import compute_feedback_boosts, compute_length_factor
from lm4kg.expansion.queries import Expansion, ParsedQuery, ThesaurusProtocol, find_listed_words
from lm4kg.expansion.related_terms import NearestDocuments, find_nearest_documents
from lm4kg.expansion.spans import Span, generate_spans, select_spans
from lm4kg.expansion.substitutes import Candidate
from lm4kg.expansion.term_filter import TermFilter
from lm4kg.expansion.vocabulary import Vocabulary
from lm4kg.expansion.words import get_content_stems, normalize_text, split_words, stem_term

DEFAULT_MIN_BOOST = 0.05

_MAX_TERMS = 1000
_MAX_BOOST = 0.8
_GRAPH_ONLY_THRESHOLD = 0.2  # For languages that the encoder does not support.
_EXTRA_TERM_COUNT = 6  # Compensates for the terms that are filtered out after ranking.
_SHORT_QUERY_LENGTH = 2


@dataclass(frozen=True)
class Expander:
    """Expands queries with one thesaurus, vocabulary and set of options."""

    thesaurus: ThesaurusProtocol
    limit: int = 10
    offensive: bool = False
    vocabulary: Vocabulary | None = None
    never_offer: frozenset[str] = frozenset()
    never_expand: frozenset[str] = frozenset()
    """`never_offer` and `never_expand` hold the results of `stem_term`."""
    ranker: Ranker = RANKER
    nearness: Nearness = NEARNESS
    min_boost: float = DEFAULT_MIN_BOOST

    def __post_init__(self) -> None:
        if not 0 < self.limit <= _MAX_TERMS:
            raise InputError(f"limit must be between 1 and {_MAX_TERMS:,}, got {self.limit}")
        if not 0 <= self.min_boost <= 1:
            raise InputError(f"min_boost must be between 0 and 1, got {self.min_boost}")

    @property
    def _is_english(self) -> bool:
        return self.thesaurus.language == "en"

    @property
    def _filter(self) -> TermFilter:
        return TermFilter(self.thesaurus, self.vocabulary, self.never_offer, self.offensive)

    def expand_queries(
        self, texts: Sequence[str], feedback: Sequence[Sequence[str]] | None = None
    ) -> list[list[Expansion]]:
        """Return the expansions of each of `texts`, best first.

        `feedback` holds one list of top-ranked documents per text.
        """
        if feedback is not None and len(feedback) != len(texts):
            raise InputError(
                f"feedback must have one list per query ({len(texts)}), got {len(feedback)}"
            )
        results = []
        queries = self.parse_queries(texts)
        for query, documents in zip(queries, feedback or repeat(()), strict=False):
            candidates, nearest = self.shortlist_candidates(query), self.find_nearest(query)
            expansions = self.select_expansions(query, candidates, nearest)
            results.append(self.add_feedback(query, expansions, documents))
        return results

    def parse_queries(self, texts: Sequence[str]) -> list[ParsedQuery]:
        """Correct typos in `texts`, find their spans, and fetch all candidates in one query."""
        original_words = list(map(split_words, texts))
        corrected_words = list(map(self._correct_typos, original_words))
        forms = {
            form
            for words in set(map(tuple, [*original_words, *corrected_words]))
            if _compute_boost_scale(words) >= DEFAULT_MIN_BOOST
            for span in generate_spans(words, self._is_english)
            for form in span.forms
        }
        entries = self.thesaurus.read_entries(forms)
        return [
            self._parse_query(*arguments, entries)
            for arguments in zip(texts, original_words, corrected_words, strict=True)
        ]

    def _parse_query(
        self, text: str, original: list[str], corrected: list[str], entries: Mapping[str, Entry]
    ) -> ParsedQuery:
        words = [
            word if word in entries and entries[word].has_stated_synonym() else correction
            for word, correction in zip(original, corrected, strict=True)
        ]
        protected = find_listed_words(self.never_expand, words)
        negated = vetoes.find_negated_words(words) if self._is_english else {}
        spans = self._select_spans(words, protected, entries)
        candidates = [
            [] if span.start in negated else self._find_candidates(span, entries) for span in spans
        ]
        return ParsedQuery(text, words, original, spans, candidates, protected, negated)

    def _correct_typos(self, words: list[str]) -> list[str]:
        if not self.vocabulary:
            return words
        protected = find_listed_words(self.never_expand, words)
        return [
            word if index in protected else self.vocabulary.correct_typo(word) or word
            for index, word in enumerate(words)
        ]

    def _select_spans(
        self, words: Sequence[str], protected: set[int], entries: Mapping[str, Entry]
    ) -> list[Span]:
        def is_collocation(span: Span) -> bool:
            return self.vocabulary is not None and self.vocabulary.has_phrase(span.text)

        spans = generate_spans(words, self._is_english)
        return select_spans(
            [span for span in spans if protected.isdisjoint(range(span.start, span.end))],
            is_known=lambda span: is_collocation(span) or not entries.keys().isdisjoint(span.forms),
            # The words of `ice cream` must not be expanded separately; those of `coffee mug` may.
            is_atomic=lambda span: (
                is_collocation(span) or bool(substitutes.find_candidates(span, entries))
            ),
        )

    def _find_candidates(self, span: Span, entries: Mapping[str, Entry]) -> list[Candidate]:
        """Return the candidates for `span`, restricted to the vocabulary if there is one."""
        return [
            candidate
            for candidate in substitutes.find_candidates(span, entries)
            if not self.vocabulary or candidate.term in self.vocabulary
        ]

    def _filter_senses(self, candidates: list[Candidate]) -> list[Candidate]:
        """Return the certain `candidates` of one span, and synonyms in the documents' sense."""
        if not (candidates and self.vocabulary and self.vocabulary.is_representative):
            return candidates
        synonyms = [c.term for c in candidates if not (c.is_certain or c.features["broader"])]
        accepted = self.vocabulary.filter_same_sense(candidates[0].span.text, synonyms)
        return [c for c in candidates if c.is_certain or c.term in accepted]

    def shortlist_candidates(self, query: ParsedQuery) -> list[Candidate]:
        """Return the best candidates of `query` by graph features, with context features added."""
        candidates = list(map(self._filter_senses, query.candidates))
        shortlist = substitutes.shortlist_candidates(candidates, self.ranker.by_graph)
        return substitutes.add_context_features(shortlist) if self._is_english else shortlist

    def find_nearest(self, query: ParsedQuery) -> NearestDocuments | None:
        """Return the documents nearest to `query`, or None without a vocabulary or a span."""
        if not (self.vocabulary and query.spans):
            return None
        omitted = query.protected.union(query.negated, query.negated.values())
        words = [word for index, word in enumerate(query.words) if index not in omitted]
        words = [expansion.term for expansion in self._find_privatives(query)] + words
        return find_nearest_documents(self.vocabulary, words) if words else None

    def select_expansions(
        self,
        query: ParsedQuery,
        candidates: Sequence[Candidate],
        nearest: NearestDocuments | None = None,
    ) -> list[Expansion]:
        """Return up to `limit` expansions of `query`: new terms, and then its reweighted words.

        The new terms are other spellings, `candidates`, and words of the `nearest` documents.
        Search engines stem their input, so each stem occurs once among them.
        """
        new = [*self._find_spellings(query), *self._rank_candidates(query, candidates)]
        typed = []
        if nearest:
            new += [
                Expansion(term, min(boost, _MAX_BOOST), query.text, kind="related")
                for term, boost in nearest.compute_new_boosts(self.nearness).items()
                if not any(lexicon.is_negation(term, span.text) for span in query.spans)
            ]
            typed = [
                Expansion(word, round(min(boost, _MAX_BOOST), 3), word, kind="typed")
                for word, boost in nearest.compute_typed_boosts(self.nearness).items()
                if word in query.original_words and boost >= max(self.min_boost, DEFAULT_MIN_BOOST)
            ]
        query_stems = get_content_stems(" ".join(query.original_words))
        new = [e for e in _merge_by_stem(new, query_stems) if e.boost >= self.min_boost]
        new = self._filter.remove_blocked_terms(
            query, new[: self.limit + _EXTRA_TERM_COUNT], nearest.stems if nearest else ()
        )
        return [*new, *_sort_by_boost(typed)][: self.limit]

    def _find_spellings(self, query: ParsedQuery) -> Iterator[Expansion]:
        """Yield the typo corrections of `query`, and the compounds that the documents use."""
        if not (vocabulary := self.vocabulary):
            return
        yield from self._find_privatives(query)
        for original, word in zip(query.original_words, query.words, strict=True):
            if word != original:
                yield Expansion(word, _MAX_BOOST, original, kind="correction")
        words = [
            word if word.isalpha() and index not in {*query.protected, *query.negated} else ""
            for index, word in enumerate(query.original_words)
        ]
        for word, next_word in pairwise([*words, ""]):
            if not word or word in FUNCTION_WORDS:
                continue
            compounds = {word: vocabulary.split_compound(word)}
            if next_word:
                compounds[f"{word} {next_word}"] = vocabulary.join_compound(word, next_word)
            for source, term in compounds.items():
                if term:
                    boost = _MAX_BOOST * vocabulary.compute_idf_ratio(source, term)
                    yield Expansion(term, boost, source, kind="compound")

    def _find_privatives(self, query: ParsedQuery) -> Iterator[Expansion]:
        """Yield `armless` for `without arms`, if the documents have that word."""
        assert self.vocabulary
        for index, start in query.negated.items():
            term = f"{lexicon.get_singular(query.words[index])}less"
            if term in self.vocabulary and index not in query.protected:
                source = " ".join(query.original_words[start : index + 1])
                yield Expansion(term, _MAX_BOOST, source, kind="compound")

    def _rank_candidates(
        self, query: ParsedQuery, candidates: Sequence[Candidate]
    ) -> Iterator[Expansion]:
        for candidate, probability in self._select_candidates(candidates):
            edge = {name: getattr(candidate.link, name) for name in ("start", "relation", "end")}
            source = " ".join(query.original_words[candidate.span.start : candidate.span.end])
            boost = probability * _compute_boost_scale(query.words)
            if self.vocabulary and not candidate.is_certain:
                boost *= self.vocabulary.compute_idf_ratio(candidate.span.text, candidate.term)
            yield Expansion(candidate.term, boost, source, edge)

    def _select_candidates(
        self, candidates: Sequence[Candidate]
    ) -> Iterable[tuple[Candidate, float]]:
        ranker = self.ranker
        if self._is_english:
            return substitutes.select_candidates(candidates, ranker.in_query, ranker.threshold)
        return substitutes.select_candidates(candidates, ranker.by_graph, _GRAPH_ONLY_THRESHOLD)

    def add_feedback(
        self, query: ParsedQuery, expansions: Sequence[Expansion], documents: Sequence[str]
    ) -> list[Expansion]:
        """Merge feedback terms from `documents`, the ranking for `query`, into `expansions`."""
        if not documents:
            return list(expansions)
        query_words = [word for word in query.words if word not in FUNCTION_WORDS]
        query_word_by_stem = {stem_word(word): word for word in query_words}
        feedback = [
            Expansion(query_word, boost, query_word, kind="typed")
            if (query_word := query_word_by_stem.get(stem_word(word)))
            else Expansion(word, boost, query.text, kind="related")
            for word, boost in compute_feedback_boosts(query_words, documents).items()
        ]
        negated = {query.words[index] for index in query.negated}
        repeated = [e for e in feedback if e.kind == "typed" and e.term not in negated]
        new = [expansion for expansion in feedback if expansion.kind == "related"]
        stems = [frozenset(stem_term(normalize_text(text)).split()) for text in documents]
        merged = {stem_word(expansion.term): expansion for expansion in expansions}
        factor = compute_length_factor(query_words)
        for expansion in [*repeated, *self._filter.remove_blocked_terms(query, new, stems)]:
            existing = merged.get(stem_word(expansion.term), replace(expansion, boost=0))
            boost = min(existing.boost + factor * expansion.boost, factor * _MAX_BOOST)
            merged[stem_word(expansion.term)] = replace(existing, boost=round(boost, 3))
        return _sort_by_boost(e for e in merged.values() if e.boost >= self.min_boost)


def _compute_boost_scale(words: Sequence[str]) -> float:
    """Return a factor that falls with the number of `words`; full boosts harm long queries."""
    return _SHORT_QUERY_LENGTH / max(len(get_content_stems(" ".join(words))), _SHORT_QUERY_LENGTH)


def _merge_by_stem(expansions: Iterable[Expansion], query_stems: frozenset[str]) -> list[Expansion]:
    """Keep one expansion per set of stems with the highest boost, preferring a substitute."""
    merged: dict[frozenset[str], Expansion] = {}
    for expansion in _sort_by_boost(expansions):
        if not (stems := get_content_stems(expansion.term)) <= query_stems:
            best = merged.setdefault(stems, expansion)
            if best.kind == "related" != expansion.kind:
                merged[stems] = replace(expansion, boost=best.boost)
    return [replace(best, boost=round(min(best.boost, _MAX_BOOST), 3)) for best in merged.values()]


def _sort_by_boost(expansions: Iterable[Expansion]) -> list[Expansion]:
    return sorted(expansions, key=lambda e: (-e.boost, e.kind == "related", e.term))
