"""The graph's distinct triples, which `embed` trains on and `export triples` writes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from lm4kg.core.arrays import Floats, Ints
from lm4kg.core.errors import InputError
from lm4kg.core.subgraph import Subgraph
from lm4kg.core.terms import is_negative
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.retrieval.lookups import check_plausibility
from lm4kg.cypher.retrieval.subgraph import read_subgraph
from lm4kg.vectors.graph_embeddings.triples import IndexedTriples
from lm4kg.vectors.table import index_edge_keys


@dataclass(frozen=True)
class DistinctTriples:
    """Edges grouped into triples, ignoring their senses and sources."""

    triples: IndexedTriples
    edges: Subgraph
    triple_indices: Ints
    """The index into `triples` of each edge."""

    def sum_column(self, column: str) -> Floats:
        """Return the sum of `column` over the edges of each triple."""
        return np.bincount(self.triple_indices, self.edges.columns[column]).astype(float)

    def compute_maxima(self, column: str) -> Floats:
        """Return the maximum of `column` over the edges of each triple; NaN if all are NaN."""
        maxima = np.full(len(self.triples.rows), np.nan)
        np.fmax.at(maxima, self.triple_indices, self.edges.columns[column])
        return maxima


def read_distinct_triples(
    database: Database,
    *,
    scores: Sequence[str] = (),
    relations: Collection[str] = (),
    languages: Collection[str] = (),
    negative: bool = True,
    weighted: bool = False,
    context: bool = False,
    min_plausibility: float | None = None,
) -> DistinctTriples:
    """Read the triples of `database` with the columns `scores`, sorted by head, relation and tail.

    Self-loops are omitted, as are edges of weight 0 if `weighted`. The other parameters are those
    of `TripleOptions`.
    """
    graph = read_subgraph(
        database,
        scores=scores,
        relations=relations,
        languages=languages,
        derived=context,
        min_plausibility=check_plausibility(min_plausibility),
    )
    if context and not any(name.startswith("Context") for name in graph.relations):
        raise InputError("the graph has no context edges; run `lm4kg context add VECTORS` first")
    mask = (graph.start != graph.end) & (negative | ~graph.map_relations(is_negative))
    graph = graph.take(mask & (graph.columns["weight"] > 0) if weighted else mask)
    entities, head, tail = index_edge_keys(graph, exact=True)
    is_used = np.bincount(graph.relation, minlength=len(graph.relations)) > 0
    names = [name for name, used in zip(graph.relations, is_used, strict=True) if used]
    relation = (is_used.cumsum() - 1)[graph.relation]
    # Sorting one integer key per triple is many times faster than sorting rows.
    shape = len(entities) + 1, len(names) + 1, len(entities) + 1
    keys = np.ravel_multi_index((head, relation, tail), shape)
    distinct, triple_indices = np.unique(keys, return_inverse=True)
    rows = np.column_stack(np.unravel_index(distinct, shape))
    return DistinctTriples(IndexedTriples(entities, names, rows), graph, triple_indices)
