"""In-memory scoring for experiments, which leaves the scores in the database unchanged."""

from dataclasses import replace

from lm4kg.core.edges import Edge
from lm4kg.core.subgraph import Subgraph
from lm4kg.scoring.resolution import create_settings
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides


def score_in_memory(
    graph: Subgraph, method: str, typical_weight: float, hardware: DeviceConfig, *, progress: bool
) -> Subgraph:
    """Return `graph` with the scores of the default model of `method` as extra columns.

    `typical_weight` is the scale of the source weights, `hardware` selects the device, and
    `progress` shows a progress bar.
    """
    settings = replace(
        create_settings(ScorerOverrides(method), hardware), typical_weight=typical_weight
    )
    columns = (graph.relation, graph.start, graph.end, graph.columns["source_weight"])
    edges = [
        Edge(graph.relations[relation], graph.uris[start], graph.uris[end], weight)
        for relation, start, end, weight in zip(*columns, strict=True)
    ]
    return graph.with_columns(**Scorer(settings, hardware).score_edges(edges, progress=progress))
