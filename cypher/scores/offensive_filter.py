"""Building the filter for offensive edges from the usage labels that a graph contains."""

from lm4kg.core.offensive_edges import GROUP_HYPERNYMS, OffensiveEdgeFilter
from lm4kg.core.offensive_lexicon import USAGE_LABELS
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.state import GraphState
from lm4kg.cypher.connection.transactions import Read

_QUALIFIERS = (
    *("ethnic", "racial", "religious", "mildly", "slightly", "very", "highly", "extremely"),
    *("sometimes", "often", "usually", "possibly", "potentially", "considered", "now"),
)
_LABEL_TERMS = [*USAGE_LABELS, *(f"{q} {label}" for q in _QUALIFIERS for label in USAGE_LABELS)]

_filters_by_digest: dict[str | None, OffensiveEdgeFilter] = {}


def read_filter(read: Read) -> OffensiveEdgeFilter:
    """Return the filter for the usage labels that `read` finds now. This takes index seeks only."""
    query = load_query("scores/read_term_evidence")
    [row] = read(query, labels=_LABEL_TERMS, hypernyms=GROUP_HYPERNYMS)
    return OffensiveEdgeFilter(row["marked"], row["groups"])


def get_filter(read: Read, state: GraphState) -> OffensiveEdgeFilter:
    """Return the filter that made the flags of `state`. It is read again only if those changed."""
    digest = state.sync.flagged_with
    if not (edge_filter := _filters_by_digest.get(digest)):
        edge_filter = read_filter(read)
        _filters_by_digest.clear()
        _filters_by_digest[edge_filter.digest] = edge_filter
    return edge_filter
