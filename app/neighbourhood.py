"""The subgraph around a set of terms, with conversions for other libraries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from lm4kg.core.errors import InputError
from lm4kg.core.extras import require_extra
from lm4kg.cypher.connection.transactions import Read, Row
from lm4kg.cypher.retrieval import lookups
from lm4kg.cypher.retrieval.term_resolution import TermMatch, find_term, log_remarks


@dataclass(frozen=True)
class Neighbourhood:
    """Terms, their strongest neighbours, and the edges among them."""

    terms: list[str]
    """The requested terms, then the neighbours of each, strongest first."""
    edges: list[Row]
    """`start`, `relation`, `end`, `weight` and `source_weight`, in descending order of weight."""

    def to_pandas(self) -> Any:
        """Return a pandas `DataFrame` with one row per edge."""
        columns = ["start", "relation", "end", "weight", "source_weight"]
        return require_extra("pandas", "pandas", "you asked for to_pandas()").DataFrame(
            self.edges, columns=columns
        )

    def to_networkx(self) -> Any:
        """Return a NetworkX `MultiDiGraph` whose nodes are the terms."""
        graph = require_extra("networkx", "networkx", "you asked for to_networkx()").MultiDiGraph()
        graph.add_nodes_from(self.terms)
        for edge in self.edges:
            graph.add_edge(
                edge["start"], edge["end"], relation=edge["relation"], **_get_weights(edge)
            )
        return graph

    def to_py2neo(self) -> Any:
        """Return a py2neo `Subgraph` that is not bound to a database."""
        py2neo = require_extra("py2neo", "py2neo", "you asked for to_py2neo()")
        nodes = {term: py2neo.Node("Concept", term=term) for term in self.terms}
        # py2neo keeps one edge per type and node pair: the first, which has the highest weight.
        edges = [
            py2neo.Relationship(
                nodes[e["start"]], e["relation"], nodes[e["end"]], **_get_weights(e)
            )
            for e in self.edges
        ]
        return py2neo.Subgraph(nodes.values(), edges)


def read_neighbourhood(
    read: Read, texts: str | Sequence[str], query: lookups.NeighbourQuery
) -> Neighbourhood:
    """Read the subgraph induced by `texts` and the result of `query` for each."""
    centres = [
        find_term(read, text, query.language)
        for text in ([texts] if isinstance(texts, str) else texts)
    ]
    languages = sorted({centre.language for centre in centres})
    if len(languages) != 1:
        raise InputError(f"term must be one term or more in one language, got {texts!r:.200}")
    terms = [centre.term for centre in centres]
    for centre in centres:
        neighbours = query.find_neighbours_of_matches(read, TermMatch(centre, []))
        log_remarks(neighbours.remarks)
        terms += [neighbour.term for neighbour in neighbours]
    terms = list(dict.fromkeys(terms))
    edges = lookups.read_edges_among(read, terms, replace(query, language=languages[0]))
    return Neighbourhood(terms, edges)


def _get_weights(edge: Row) -> Row:
    return {name: edge[name] for name in ("weight", "source_weight")}
