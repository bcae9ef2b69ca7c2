"""Path and subgraph queries: link the texts, select a search graph, search, build the results."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched, pairwise
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np

from lm4kg.core.arrays import Ints, nan_to_none
from lm4kg.core.errors import InputError
from lm4kg.core.terms import (
    DEFAULT_LANGUAGE,
    as_list,
    format_uri,
    get_language,
    is_concept_uri,
    is_negative,
    normalize_relation,
)
from lm4kg.cypher.connection.transactions import Read
from lm4kg.cypher.retrieval.lookups import check_plausibility
from lm4kg.cypher.retrieval.paths import (
    Overview,
    PathNode,
    PathReader,
    find_path_nodes,
    read_overview,
)
from lm4kg.cypher.retrieval.term_resolution import UnknownTermError, find_term, resolve_language
from lm4kg.loaders.datasets.text_pairs import read_text_pairs
from lm4kg.paths import search
from lm4kg.paths.linking import Linker, Mention
from lm4kg.paths.results import FoundPath, PathEdge, TextSubgraph
from lm4kg.paths.search_graph import EdgeFilter, InMemoryGraph, LazyGraph, SearchGraph
from lm4kg.scoring.schemes import Scheme

# Querying Neo4j for one pair takes about as long as preloading this many edges.
_PRELOAD_EDGES_PER_PAIR = 4000
_MIN_PAIRS_TO_PRELOAD = 10
_LINK_BATCH_SIZE = 5000
_MAX_WORDS_FOR_SUGGESTIONS = 3

Pair = tuple[str, str | None]
Pairs = Iterable[str | Sequence[str | None]] | str | Path
"""Pairs of texts, single texts, or the path of a file of pairs."""


class SearchOptions(TypedDict, total=False):
    """Path search options. The defaults are English and every non-negative relation."""

    language: str
    relations: Collection[str]
    negative: bool
    offensive: bool
    min_plausibility: float | None
    nested: bool


class _SearchQuery(NamedTuple):
    graph: SearchGraph
    starts: Ints
    ends: Ints | None


def link_texts(
    read: Read, texts: Iterable[str], language: str, nested: bool
) -> list[list[Mention]]:
    """Return the concept mentions in each of `texts`; `nested` includes those inside phrases."""
    language = resolve_language(read, language)

    def find_concepts(spellings: Collection[str]) -> dict[str, PathNode]:
        return find_path_nodes(read, list(spellings), language)

    return Linker(find_concepts, language, nested).find_mentions(_validate_texts(texts))


@dataclass(frozen=True)
class PathFinder:
    """Finds paths and subgraphs between texts."""

    read: Read
    strict: bool = False
    """Whether a text without concepts raises an error instead of giving an empty result."""
    language: str = DEFAULT_LANGUAGE
    relations: Collection[str] = ()
    negative: bool = False
    offensive: bool = False
    min_plausibility: float | None = None
    nested: bool = False

    def find_paths(self, pairs: Sequence[Pair], limit: int, hops: int) -> list[list[FoundPath]]:
        """Return the `limit` best paths of at most `hops` edges for each of `pairs`."""
        _validate_limits(hops, "limit", limit)
        if unpaired := [start for start, end in pairs if end is None]:
            raise InputError(f"a path needs two texts, got no end for {unpaired[0]!r:.200}")
        reader, edge_filter, queries = self._prepare_search(pairs)
        return [
            [
                _build_path(graph, nodes, weight, edge_filter.relations, reader.language)
                for nodes, weight in search.find_best_paths(graph, starts, ends, hops, limit)
            ]
            for graph, starts, ends in queries
            if ends is not None
        ]

    def find_subgraphs(
        self, pairs: Sequence[Pair], max_nodes: int, hops: int
    ) -> Iterator[TextSubgraph]:
        """Yield a subgraph of at most `max_nodes` nodes within `hops` for each of `pairs`."""
        _validate_limits(hops, "nodes", max_nodes)
        _, edge_filter, queries = self._prepare_search(pairs)
        return (_build_subgraph(query, max_nodes, hops, edge_filter.relations) for query in queries)

    def _prepare_search(
        self, pairs: Sequence[Pair]
    ) -> tuple[PathReader, EdgeFilter, Iterator[_SearchQuery]]:
        language = self._resolve_language(_flatten_pairs(pairs))
        min_plausibility = check_plausibility(self.min_plausibility)
        reader = PathReader(self.read, language, min_plausibility, self.offensive)
        overview = read_overview(self.read)
        edge_filter = self._create_edge_filter(overview)
        preload = len(pairs) >= max(_MIN_PAIRS_TO_PRELOAD, overview.edges / _PRELOAD_EDGES_PER_PAIR)
        return reader, edge_filter, self._generate_queries(pairs, reader, edge_filter, preload)

    def _generate_queries(
        self, pairs: Sequence[Pair], reader: PathReader, edge_filter: EdgeFilter, preload: bool
    ) -> Iterator[_SearchQuery]:
        preloaded = InMemoryGraph(reader, edge_filter) if preload else None
        for batch in batched(pairs, _LINK_BATCH_SIZE if preload else 1):
            graph = preloaded or LazyGraph(reader, edge_filter)
            linker = Linker(graph.find_concepts, reader.language, self.nested)
            concepts = linker.link_concepts(_flatten_pairs(batch))
            if self.strict:
                fallback = partial(self._resolve_unlinked_text, graph, reader.language)
                concepts = {text: linked or fallback(text) for text, linked in concepts.items()}
            for start, end in batch:
                yield _create_query(graph, concepts[start], None if end is None else concepts[end])

    def _resolve_unlinked_text(
        self, graph: SearchGraph, language: str, text: str
    ) -> list[PathNode]:
        """Resolve `text` as a lookup does, which raises with suggestions for an unknown term."""
        if not 0 < len(text.split()) <= _MAX_WORDS_FOR_SUGGESTIONS:
            raise UnknownTermError(f"the graph has no concept for any word of {text[:200]!r}")
        return list(graph.find_concepts([find_term(self.read, text, language).term]).values())

    def _resolve_language(self, texts: Sequence[str]) -> str:
        """Return the language of the URIs among `texts`, or else the configured language."""
        languages = sorted(
            {get_language(text) for text in map(str.strip, texts) if is_concept_uri(text)}
        )
        if len(languages) > 1:
            raise InputError(f"URIs must be in one language, got {' and '.join(languages)}")
        return resolve_language(self.read, languages[0] if languages else self.language)

    def _create_edge_filter(self, overview: Overview) -> EdgeFilter:
        names = overview.relations
        if requested := {normalize_relation(name) for name in as_list(self.relations)}:
            if unknown := requested - set(map(normalize_relation, names)):
                raise InputError(f"the graph has no {min(unknown)} edge; it has {', '.join(names)}")
            allowed = {name for name in names if normalize_relation(name) in requested}
        else:
            allowed = {name for name in names if self.negative or not is_negative(name)}
        return EdgeFilter(names, allowed, overview.maximum_weight or Scheme("source").maximum)


def parse_pairs(source: Pairs) -> Sequence[Pair]:
    """Convert `source` to pairs of texts. A single text becomes `(text, None)`."""
    if isinstance(source, str | Path):
        return read_text_pairs(Path(source))
    # Iterating over a data frame would yield its column names.
    rows = source.itertuples(index=False) if hasattr(source, "itertuples") else source
    pairs: list[Pair] = []
    for row in rows:
        match row:
            case str(start) | (str(start),) | (str(start), None):
                pairs.append((start, None))
            case (str(start), str(end)):
                pairs.append((start, end))
            case _:
                raise InputError(f"pair {len(pairs) + 1} must be one text or two, got {row!r:.200}")
    return pairs


def _validate_texts(source: Iterable[str]) -> list[str]:
    texts = [source] if isinstance(source, str) else list(source)
    for text in texts:
        if not isinstance(text, str):
            raise InputError(f"text must be a string, got {text!r:.200}; for a list, use link_many")
    return texts


def _flatten_pairs(pairs: Sequence[Pair]) -> list[str]:
    return [text for pair in pairs for text in pair if text is not None]


def _validate_limits(hops: int, count_name: str, count: int) -> None:
    if not 1 <= hops <= search.MAX_HOPS:
        raise InputError(f"hops must be between 1 and {search.MAX_HOPS}, got {hops}")
    if count < 1:
        raise InputError(f"{count_name} must be at least 1, got {count}")


def _create_query(
    graph: SearchGraph, starts: list[PathNode], ends: list[PathNode] | None
) -> _SearchQuery:
    """Assign shared concepts to `ends`, as KagNet does, unless that leaves `starts` empty."""
    if ends is None:
        return _SearchQuery(graph, _get_node_ids(starts), None)
    starts = [concept for concept in starts if concept not in ends] or starts
    ends = [concept for concept in ends if concept not in starts]
    return _SearchQuery(graph, _get_node_ids(starts), _get_node_ids(ends))


def _get_node_ids(concepts: list[PathNode]) -> Ints:
    return np.array(
        [n.node for concept in concepts for n in (concept, *concept.homonyms)], np.int64
    )


def _build_subgraph(
    query: _SearchQuery, max_nodes: int, hops: int, relations: Sequence[str]
) -> TextSubgraph:
    graph, starts, ends = query
    seeds = starts if ends is None else np.concatenate([starts, ends])
    seed_types = (np.arange(len(seeds)) >= len(starts)).astype(np.int64)
    remaining = max(max_nodes - len(seeds), 0)
    if ends is None:
        others = search.find_nodes_around(graph, starts, hops, remaining)
    else:
        others = search.find_nodes_between(graph, starts, ends, hops, remaining)
    if len(seeds) > max_nodes:  # Low-degree seeds are the most specific to the texts.
        selected = np.sort(graph.get_degrees(seeds).argsort(kind="stable")[:max_nodes])
        seeds, seed_types = seeds[selected], seed_types[selected]

    nodes = np.concatenate([seeds, others.nodes])
    edges = graph.get_induced_edges(nodes)
    # Sort by (start, end, relation), so that both SearchGraph implementations give one order.
    # Of edges that differ only in sense, keep the one with the highest weight.
    triples = (edges.start * len(nodes) + edges.end) * len(relations) + edges.relation
    order = triples.argsort()
    if (np.diff(triples[order]) == 0).any():
        order = np.argsort(-edges.weight)
        order = order[np.unique(triples[order], return_index=True)[1]]
    edges = edges.select_rows(order)
    return TextSubgraph(
        terms=graph.get_terms(nodes),
        node_type=np.concatenate([seed_types, np.full(len(others.nodes), 2)]),
        node_score=np.concatenate([np.ones(len(seeds)), others.scores], dtype=np.float32),
        relations=relations,
        edge_index=np.stack([edges.start, edges.end]),
        edge_type=edges.relation,
        edge_weight=edges.weight.astype(np.float32),
        edge_plausibility=edges.plausibility.astype(np.float32),
    )


def _build_path(
    graph: SearchGraph, nodes: Ints, weight: float, relations: Sequence[str], language: str
) -> FoundPath:
    from lm4kg.scoring.verbalization.english import verbalize  # Its lexicon is slow to import.

    terms = graph.get_terms(nodes)
    term_by_node = dict(zip(nodes.tolist(), terms, strict=True))
    steps = []
    for node, next_node in pairwise(term_by_node):
        edges = graph.get_edges_between(node, next_node)
        best = np.lexsort((edges.start != node, edges.relation, -edges.weight))[0]
        start, end = term_by_node[edges.start[best]], term_by_node[edges.end[best]]
        relation = relations[edges.relation[best]]
        sentence = verbalize(relation, format_uri(start, language), format_uri(end, language))
        plausibility = nan_to_none(edges.plausibility)[best]
        steps.append(
            PathEdge(start, relation, end, float(edges.weight[best]), plausibility, sentence)
        )
    text = " ".join(step.sentence for step in steps)
    return FoundPath(terms, [step.relation for step in steps], weight, text, steps)
