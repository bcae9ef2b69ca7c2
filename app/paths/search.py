"""The search for paths, and for the nodes of a subgraph.

A path follows edges in either direction, and contains seed nodes (the concepts of the texts) only
at its two ends. Its weight is the product of the strengths of its steps. A step is the strongest
edge between two nodes.

Paths of one or two steps are enumerated exhaustively. Beyond that, the search expands neighbours in
descending order of strength until their summed degree reaches `EDGE_BUDGET`.
"""

from typing import NamedTuple

import numpy as np

from lm4kg.core.arrays import Floats, Ints, Mask, concatenate_ranges
from lm4kg.cypher.retrieval.paths import Incidence
from lm4kg.paths.search_graph import SearchGraph, compute_degree_discount

MAX_HOPS = 3
EDGE_BUDGET = 30_000
NO_NODE = -1


class _StepTable(NamedTuple):
    """Steps in columnar form, with at most one row per pair of nodes."""

    node: Ints
    other: Ints
    strength: Floats

    def select_rows(self, rows: Ints | Mask) -> "_StepTable":
        return _StepTable(self.node[rows], self.other[rows], self.strength[rows])


class _PathTable(NamedTuple):
    nodes: Ints
    """One row per path: the first node, two inner nodes or `NO_NODE`, and the last node."""
    weight: Floats


class RankedNodes(NamedTuple):
    """Nodes in descending order of score."""

    nodes: Ints
    scores: Floats


def find_best_paths(
    graph: SearchGraph, starts: Ints, ends: Ints, hops: int, limit: int
) -> list[tuple[Ints, float]]:
    """Return the nodes and weights of the `limit` best paths of at most `hops` steps, best first.

    `starts` and `ends` must be disjoint.
    """
    if not len(starts) or not len(ends):
        return []
    seeds = np.concatenate([starts, ends])
    rows = graph.get_incident_edges(seeds)
    paths = _find_short_paths(graph, rows, seeds, np.arange(len(seeds)) >= len(starts), hops)
    if hops == MAX_HOPS:
        min_weight = _get_cutoff(paths.weight, limit)
        paths = _concatenate_paths(paths, _find_long_paths(graph, rows, starts, ends, min_weight))
    is_best = paths.weight >= _get_cutoff(paths.weight, limit)
    best_paths = [
        (nodes[nodes != NO_NODE], weight)
        for nodes, weight in zip(paths.nodes[is_best], paths.weight[is_best].tolist(), strict=True)
    ]
    return sorted(best_paths, key=lambda path: (-path[1], graph.get_terms(path[0])))[:limit]


def find_nodes_between(
    graph: SearchGraph, starts: Ints, ends: Ints, hops: int, limit: int
) -> RankedNodes:
    """Return up to `limit` inner nodes of paths from `starts` to `ends`, scored by their best path.

    Paths have at most `hops` steps. If they give too few nodes, the nodes that join two starts or
    two ends follow, as in MHGRN and QA-GNN.
    """
    seeds = np.concatenate([starts, ends])
    if hops == 1 or not limit or len(seeds) < 2:
        return RankedNodes(seeds[:0], np.zeros(0))
    rows = graph.get_incident_edges(seeds)
    paths = _find_short_paths(graph, rows, seeds, np.arange(len(seeds)), hops)
    if hops == MAX_HOPS and len(starts) and len(ends):
        paths = _concatenate_paths(paths, _find_long_paths(graph, rows, starts, ends, 0.0))
    crosses = _is_member(paths.nodes[:, 0], starts) & _is_member(paths.nodes[:, -1], ends)
    inner = paths.nodes[:, 1:-1]
    row, column = np.nonzero(inner != NO_NODE)
    nodes, weight, crosses = inner[row, column], paths.weight[row], crosses[row]

    primary = _rank_nodes(graph, nodes[crosses], weight[crosses], limit)
    others = ~crosses & ~_is_member(nodes, primary.nodes)
    secondary = _rank_nodes(graph, nodes[others], weight[others], limit - len(primary.nodes))
    return RankedNodes(*map(np.concatenate, zip(primary, secondary, strict=True)))


def find_nodes_around(graph: SearchGraph, seeds: Ints, hops: int, limit: int) -> RankedNodes:
    """Return up to `limit` nodes within `hops` steps of `seeds`, scored by their best path."""
    best = RankedNodes(seeds[:0], np.zeros(0))
    if not len(seeds) or not limit:
        return best
    # Neighbours of hubs are the least specific to a text, so hubs come last for the budget.
    by_degree = _rank_nodes(graph, seeds, 1 / (1 + graph.get_degrees(seeds)), len(seeds)).nodes
    selected = _select_within_budget(graph, by_degree) | (by_degree == by_degree[0])
    frontier = RankedNodes(by_degree[selected], np.ones(selected.sum()))
    for _ in range(hops):
        rows = graph.get_incident_edges(frontier.nodes)
        steps = _get_steps(graph, rows, ~_is_member(rows.other, seeds))
        step_rows, frontier_rows = _join_keys(steps.node, frontier.nodes)
        scores = frontier.scores[frontier_rows] * steps.strength[step_rows]
        previous = best
        best = _rank_nodes(
            graph, np.r_[best.nodes, steps.other[step_rows]], np.r_[best.scores, scores], limit
        )
        best_rows, previous_rows = _join_keys(best.nodes, previous.nodes)
        upper_bound = best.scores * compute_degree_discount(graph.get_degrees(best.nodes))
        expand = upper_bound >= _get_cutoff(best.scores, limit)
        expand[best_rows] &= best.scores[best_rows] > previous.scores[previous_rows]
        expand[expand] = _select_within_budget(graph, best.nodes[expand])
        if not expand.any():
            break
        frontier = RankedNodes(best.nodes[expand], best.scores[expand])
    return best


def _find_short_paths(
    graph: SearchGraph, rows: Incidence, seeds: Ints, groups: Ints | Mask, hops: int
) -> _PathTable:
    """Return all paths of one or two steps from a seed to a seed with a higher value in `groups`.

    `rows` holds the edges incident to `seeds`.
    """
    order = seeds.argsort()
    seeds, sorted_groups = seeds[order], groups[order].astype(np.int64)

    def get_groups(nodes: Ints) -> Ints:
        return sorted_groups[seeds.searchsorted(nodes)]

    group, is_direct = get_groups(rows.node), _is_member(rows.other, seeds)
    mask = _has_multiple_groups(rows.other, group) if hops > 1 else np.zeros_like(is_direct)
    mask[is_direct] = group[is_direct] < get_groups(rows.other[is_direct])
    steps = _get_steps(graph, rows, mask)

    is_direct = _is_member(steps.other, seeds)
    direct, steps = steps.select_rows(is_direct), steps.select_rows(~is_direct)
    group = get_groups(steps.node)
    left, right = _join_keys(steps.other, steps.other)
    is_ordered = group[left] < group[right]
    first, last = steps.select_rows(left[is_ordered]), steps.select_rows(right[is_ordered])
    return _concatenate_paths(
        _PathTable(_stack_nodes(direct.node, None, None, direct.other), direct.strength),
        _PathTable(
            _stack_nodes(first.node, first.other, None, last.node), first.strength * last.strength
        ),
    )


def _find_long_paths(
    graph: SearchGraph, rows: Incidence, starts: Ints, ends: Ints, min_weight: float
) -> _PathTable:
    """Return three-step paths that may reach `min_weight`, expanding the side of lower degree."""
    seeds = np.concatenate([starts, ends])
    start_degree, end_degree = graph.get_degrees(starts).sum(), graph.get_degrees(ends).sum()
    sources = starts if start_degree <= end_degree else ends
    if min(start_degree, end_degree) > EDGE_BUDGET:  # Two such hubs have many shorter paths.
        return _PathTable(np.zeros((0, MAX_HOPS + 1), np.int64), np.zeros(0))
    to_non_seed, from_source = ~_is_member(rows.other, seeds), _is_member(rows.node, sources)

    first = _get_steps(graph, rows, to_non_seed & from_source)
    neighbours, scores = _rank_nodes(graph, first.other, first.strength, len(first.other))
    upper_bound = scores * compute_degree_discount(graph.get_degrees(neighbours))
    neighbours = neighbours[upper_bound >= min_weight]
    middle_rows = graph.get_incident_edges(neighbours[_select_within_budget(graph, neighbours)])
    is_reachable = _is_member(rows.other, middle_rows.other)
    last = _get_steps(graph, rows, to_non_seed & ~from_source & is_reachable)
    # Read the strength of a middle edge only if its path can reach `min_weight`.
    upper_bound = _get_max_strengths(first, middle_rows.node)
    upper_bound *= _get_max_strengths(last, middle_rows.other)
    upper_bound *= compute_degree_discount(graph.get_degrees(middle_rows.node))
    middle = _get_steps(graph, middle_rows, (upper_bound > 0) & (upper_bound >= min_weight))

    left, right = _join_keys(first.other, middle.node)
    first, middle = first.select_rows(left), middle.select_rows(right)
    left, right = _join_keys(middle.other, last.other)
    first, middle, last = first.select_rows(left), middle.select_rows(left), last.select_rows(right)
    nodes = _stack_nodes(first.node, middle.node, middle.other, last.node)
    weight = first.strength * last.strength * middle.strength  # Rounds alike in both directions.
    return _PathTable(nodes if sources is starts else nodes[:, ::-1], weight)


def _get_steps(graph: SearchGraph, rows: Incidence, mask: Mask) -> _StepTable:
    """Return the strongest usable edge per pair of nodes, among the `rows` that `mask` selects."""
    indices = mask.nonzero()[0]
    rows = Incidence(*(column[indices] for column in rows))
    steps = _StepTable(rows.node, rows.other, graph.get_strengths(rows))
    # Node ids may be any 64-bit values, so the key of a pair is built from their ranks.
    other, node = (np.unique(ids, return_inverse=True)[1] for ids in (steps.other, steps.node))
    indices, strength = _compute_group_maxima(other * len(node) + node, steps.strength)
    indices, strength = indices[strength > 0], strength[strength > 0]
    return _StepTable(steps.node[indices], steps.other[indices], strength)


def _rank_nodes(graph: SearchGraph, nodes: Ints, scores: Floats, limit: int) -> RankedNodes:
    """Return the `limit` distinct `nodes` with the highest `scores`.

    Ties are broken by term, because node ids differ between `SearchGraph` implementations.
    """
    indices, scores = _compute_group_maxima(nodes, scores)
    order = (-scores).argsort()
    if len(order) > limit:
        order = order[scores[order] >= _get_cutoff(scores, limit)]
    nodes, scores = nodes[indices[order]], scores[order]
    if (scores[1:] == scores[:-1]).any():
        keys = sorted(zip((-scores).tolist(), graph.get_terms(nodes), nodes.tolist(), strict=True))
        nodes = np.array([node for *_, node in keys])
    return RankedNodes(nodes[:limit], scores[:limit])


def _select_within_budget(graph: SearchGraph, nodes: Ints) -> Mask:
    """Select the prefix of `nodes` within `EDGE_BUDGET`, skipping any that needs over half."""
    degrees = graph.get_degrees(nodes)
    is_small = degrees <= EDGE_BUDGET // 2
    return is_small & ((degrees * is_small).cumsum() <= EDGE_BUDGET)


def _has_multiple_groups(nodes: Ints, groups: Ints) -> Mask:
    """Return for each of `nodes` whether it occurs with more than one value of `groups`."""
    order = nodes.argsort()
    groups, run_starts = groups[order], _mark_run_starts(nodes[order])
    run_ids = run_starts.cumsum()
    is_mixed, result = np.zeros(len(nodes) + 1, bool), np.empty(len(nodes), bool)
    is_mixed[run_ids[_mark_run_starts(groups) & ~run_starts]] = True  # A group changes mid-run.
    result[order] = is_mixed[run_ids]
    return result


def _get_max_strengths(steps: _StepTable, nodes: Ints) -> Floats:
    """Return the maximum strength of the `steps` that reach each of `nodes`, or 0."""
    indices, strength = _compute_group_maxima(steps.other, steps.strength)
    node_rows, step_rows = _join_keys(nodes, steps.other[indices])
    max_strengths = np.zeros(len(nodes))
    max_strengths[node_rows] = strength[step_rows]
    return max_strengths


def _get_cutoff(weights: Floats, limit: int) -> float:
    """Return the lowest of the `limit` highest `weights`, or 0 if there are fewer than `limit`."""
    if not limit:
        return np.inf
    return float(np.partition(weights, -limit)[-limit]) if len(weights) >= limit else 0.0


def _compute_group_maxima(keys: Ints, values: Floats) -> tuple[Ints, Floats]:
    """Return a row index and the maximum of `values` for each distinct key, in key order."""
    order = keys.argsort()
    run_starts = _mark_run_starts(keys[order]).nonzero()[0]
    return order[run_starts], np.maximum.reduceat(values[order], run_starts)


def _mark_run_starts(keys: Ints) -> Mask:
    """Return a mask that is true where a run of equal `keys` starts."""
    run_starts = np.empty(len(keys), bool)
    run_starts[:1] = True
    run_starts[1:] = keys[1:] != keys[:-1]
    return run_starts


def _join_keys(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """Return the row indices into `left` and `right` of their inner join on equal values."""
    order = right.argsort()
    start, stop = (right[order].searchsorted(left, side) for side in ("left", "right"))
    return np.arange(len(left)).repeat(stop - start), order[concatenate_ranges(start, stop - start)]


def _is_member(nodes: Ints, members: Ints) -> Mask:
    """Return `np.isin(nodes, members)`, about five times faster for short arrays."""
    if not len(members):
        return np.zeros(len(nodes), bool)
    members = np.sort(members)
    is_member: Mask = members.take(members.searchsorted(nodes), mode="clip") == nodes
    return is_member


def _stack_nodes(first: Ints, second: Ints | None, third: Ints | None, last: Ints) -> Ints:
    nodes = np.empty((len(first), MAX_HOPS + 1), np.int64)
    for index, column in enumerate((first, second, third, last)):
        nodes[:, index] = NO_NODE if column is None else column
    return nodes


def _concatenate_paths(*tables: _PathTable) -> _PathTable:
    return _PathTable(*map(np.concatenate, zip(*tables, strict=True)))
