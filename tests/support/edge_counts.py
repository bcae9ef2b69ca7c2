"""Count edges by scoring stage from their stored properties, without lm4kg's counting code."""

import math
import time
from collections import Counter
from contextlib import suppress

STAGES = "scored", "pending", "skipped", "failed", "left_alone"
RESERVED_NAMES = {
    *("correction", "plausibility", "strength_from_start", "strength_from_end", "perplexity"),
    *("skipped", "failure", "lm4kg_unscored_by"),
}
# Groups the edges by all that decides their stage, so that a large graph gives few rows.
EDGE_GROUPS = """
MATCH (start:Concept)-[edge]->(end:Concept)
WITH edge, coalesce(edge.weight = edge.lm4kg_weight, false) AS is_managed,
  edge.lm4kg_read_as <> coalesce(start.lm4kg_uri, '') + coalesce('/' + edge.start_sense, '') + ' '
    + coalesce(end.lm4kg_uri, '') + coalesce('/' + edge.end_sense, '') + ' '
    + toFloatOrNull(edge.source_weight) + ' ' + type(edge)
    + coalesce(' ' + toStringOrNull(edge.text), '') AS is_stale
RETURN keys(edge) AS names, is_stale, edge[$scorer_property] AS scored_by,
  edge.lm4kg_unscored_by AS unscored_by,
  type(edge) STARTS WITH 'Context' AND edge.lm4kg_derived IS NOT NULL AS is_context,
  CASE WHEN NOT is_managed THEN [edge.weight, edge.source_weight] END AS unmanaged_weights,
  count(*) AS edge_count
"""


def is_finite_number(value):
    with suppress(TypeError, ValueError):
        return not isinstance(value, bool) and math.isfinite(float(value))
    return False


def classify_edge_group(group, scorer_id, reserved_names):
    names = set(group["names"])
    if weights := group["unmanaged_weights"]:
        has_bad_weight = not all(weight is None or is_finite_number(weight) for weight in weights)
        if has_bad_weight or ("lm4kg_weight" not in names and names & reserved_names):
            return "left_alone"
    if group["is_stale"]:
        return "pending"
    if group["scored_by"] == scorer_id:
        return "scored"
    if group["unscored_by"] != scorer_id and not group["is_context"]:
        return "pending"
    return "skipped" if "skipped" in names else "failed"


def count_edges_by_stage(graph):
    """Return the number of edges at each of `STAGES`, as `status` should report them."""
    rows = graph.cypher("MATCH (state:Lm4kgState) RETURN properties(state) AS state")
    state = rows[0]["state"] if rows else {}
    scorer_property = f"{state.get('method')}_scorer"
    scorer_id = state.get(scorer_property, "no scorer")
    counts = Counter()
    for group in graph.cypher(EDGE_GROUPS, scorer_property=scorer_property):
        stage = classify_edge_group(
            group, scorer_id, RESERVED_NAMES.union(state.get("reserved", ()))
        )
        counts[stage] += group["edge_count"]
    counts["skipped"] += counts["left_alone"]
    return {stage: counts[stage] for stage in STAGES}


def assert_status_matches_edges(graph, timeout=15):
    """Assert that `graph.status()` counts the stored edges correctly.

    Retries for `timeout` seconds, because a killed worker's last commit may still be in flight.
    """
    deadline = time.monotonic() + timeout
    while True:
        status, expected = graph.status(), count_edges_by_stage(graph)
        assert not status.attached, "a test must detach the graph that it attaches"
        actual = {stage: getattr(status, stage) for stage in STAGES}
        if actual == expected or time.monotonic() > deadline:
            break
        time.sleep(0.1)
    assert actual == expected
    assert status.exact
