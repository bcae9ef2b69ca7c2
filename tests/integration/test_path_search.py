"""Path search matches brute force, both when it queries Neo4j and on in-memory arrays."""

import itertools
import math

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lm4kg.paths import search

TERMS = [f"n{n}" for n in range(9)]
FRENCH = TERMS[-1]
RELATIONS = ["IsA", "RelatedTo", "NotHasA"]
HALF_STRENGTH_WEIGHT = 50

term_strategy = st.sampled_from(TERMS)
edge_strategy = st.fixed_dictionaries(
    {
        "start": term_strategy,
        "end": term_strategy,
        "relation": st.sampled_from(RELATIONS),
        "weight": st.sampled_from([0.5, 1.0, 1.0, 4.0, 30.0, 900.0]),
        "plausibility": st.sampled_from([None, 0.2, 0.5, 0.9, 0.9]),
        "state": st.sampled_from(["plain"] * 6 + ["rejected", "pinned", "derived"]),
    }
)
query_strategy = st.tuples(st.permutations(TERMS[:-1]), st.integers(1, 2), st.integers(1, 2)).map(
    lambda drawn: (drawn[0][: drawn[1]], drawn[0][-drawn[2] :])
)
rule_strategy = st.fixed_dictionaries(
    {"negative": st.booleans(), "min_plausibility": st.sampled_from([None, None, 0.1, 0.6])}
)


def store_edges(graph, edges):
    def make_properties(edge):
        weight = 0.0 if edge["state"] == "rejected" else edge["weight"]
        return {
            "weight": weight,
            "lm4kg_weight": weight,
            "plausibility": edge["plausibility"],
            "correction": weight if edge["state"] in ("rejected", "pinned") else None,
            "lm4kg_derived": edge["state"] == "derived" or None,
        }

    graph.cypher("MATCH (:Concept)-[edge]->() DELETE edge")
    graph.cypher(
        "UNWIND $edges AS row MATCH (a:Concept {term: row.start}), (b:Concept {term: row.end}) "
        "CREATE (a)-[edge:$(row.relation)]->(b) SET edge = row.properties",
        edges=[edge | {"properties": make_properties(edge)} for edge in edges],
    )


@pytest.fixture
def concept_graph(graph):
    graph.database.ensure_schema()
    graph.cypher(
        "UNWIND $terms AS term "
        "CREATE (:Concept {term: term, language: CASE term WHEN $french THEN 'fr' ELSE 'en' END})",
        terms=TERMS[::-1],
        french=FRENCH,
    )
    return graph


class BruteForce:
    """A direct implementation of the manual's definition of a path's weight."""

    def __init__(self, edges, negative, min_plausibility):
        def is_plausible(edge):
            if edge["plausibility"] is None:
                return min_plausibility is None
            return edge["plausibility"] >= (min_plausibility or 0.5)

        self.edges = [
            edge
            for edge in edges
            if (edge["state"] == "pinned" or (edge["state"] == "plain" and is_plausible(edge)))
            and (negative or edge["relation"] != "NotHasA")
            and len({edge["start"], edge["end"], FRENCH}) == 3
        ]
        degrees = {t: sum(t in (edge["start"], edge["end"]) for edge in edges) for t in TERMS}
        self.discount = {term: (1 + degree / 100) ** -0.4 for term, degree in degrees.items()}

    def compute_strength(self, a, b):
        weights = [edge["weight"] for edge in self.edges if {edge["start"], edge["end"]} == {a, b}]
        weight = max(weights, default=0)
        return weight / (weight + HALF_STRENGTH_WEIGHT) * self.discount[a] * self.discount[b]

    def find_paths(self, starts, ends, hops, seeds):
        inner = [term for term in TERMS if term not in seeds]
        routes = [
            (start, *middle, end)
            for length in range(hops)
            for start, end in itertools.product(starts, ends)
            for middle in itertools.permutations(inner, length)
            if end not in (start, *middle)
        ]
        weights = (math.prod(map(self.compute_strength, route, route[1:])) for route in routes)
        return {route: weight for route, weight in zip(routes, weights, strict=True) if weight}


def get_best_weight_by_term(paths, term_slice):
    scores = {}
    for route, weight in sorted(paths.items(), key=lambda path: path[1]):
        scores |= dict.fromkeys(route[term_slice], weight)
    return scores


def assert_top_results(actual, tiers, count):
    """Assert that `actual` has the top `count` weights of `tiers`. Ties may be in any order."""
    expected = [weight for tier in tiers for weight in sorted(tier.values(), reverse=True)][:count]
    weights = {name: weight for tier in tiers for name, weight in tier.items()}
    assert [weight for _, weight in actual] == pytest.approx(expected)
    assert dict(actual) == pytest.approx({name: weights[name] for name, _ in actual})
    assert len(dict(actual)) == len(actual)


@settings(max_examples=50, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(edge_strategy, min_size=12, max_size=40),
    query_strategy,
    st.sampled_from([3, 3, 2, 1]),
    st.sampled_from([1, 2, 4, 100]),
    rule_strategy,
)
@pytest.mark.slow
def test_search_matches_brute_force(concept_graph, edges, query, hops, count, rules):
    store_edges(concept_graph, edges)
    starts, ends = query
    seeds, reference = starts + ends, BruteForce(edges, **rules)
    pair, options = (" and ".join(starts), " and ".join(ends)), rules | {"hops": hops}
    crossing = reference.find_paths(starts, ends, hops, seeds)

    actual = concept_graph.paths(*pair, limit=count, **options)
    assert concept_graph.paths_many([pair] * 10, limit=count, **options)[-1] == actual
    assert_top_results([(tuple(path.terms), path.weight) for path in actual], [crossing], count)
    for edge in (edge for path in actual for edge in path.edges):
        joining = [e for e in reference.edges if {e["start"], e["end"]} == {edge.start, edge.end}]
        assert (edge.start, edge.relation) in [(e["start"], e["relation"]) for e in joining]

    between = get_best_weight_by_term(crossing, slice(1, -1))
    within = get_best_weight_by_term(
        reference.find_paths(seeds, seeds, min(hops, 2), seeds), slice(1, -1)
    )
    within = {term: weight for term, weight in within.items() if term not in between}
    others = [term for term in TERMS if term not in starts]
    around = get_best_weight_by_term(
        reference.find_paths(starts, others, hops, starts), slice(-1, None)
    )
    for texts, seed_terms, tiers in (pair, seeds, [between, within]), (pair[:1], starts, [around]):
        options["nodes"] = len(seed_terms) + count
        graph = concept_graph.subgraph(*texts, **options)
        loaded = concept_graph.subgraph_many([texts] * 10, **options)[-1]
        assert graph.terms == loaded.terms and graph.terms[: len(seed_terms)] == seed_terms
        scored = zip(graph.terms, graph.node_score.tolist(), strict=True)
        assert_top_results(list(scored)[len(seed_terms) :], tiers, count)
        max_weights = {
            (edge["start"], edge["relation"], edge["end"]): edge["weight"]
            for edge in sorted(reference.edges, key=lambda edge: edge["weight"])
            if {edge["start"], edge["end"]} <= set(graph.terms)
        }
        rows = [edge[:4] for edge in graph.edges()]
        assert rows == [edge[:4] for edge in loaded.edges()]
        assert sorted(rows) == sorted((*triple, weight) for triple, weight in max_weights.items())


def test_search_follows_the_strongest_neighbours_when_over_budget(graph, write_file, monkeypatch):
    rows = [f"IsA,start,a{n},{n + 1}\nIsA,a{n},b{n},1\nIsA,b{n},end,1\n" for n in range(4)]
    graph.load(
        write_file("".join(rows) + "IsA,start,hub,99\nIsA,hub,end,1\nIsA,hub,b0,1\nIsA,c,end,1\n")
    )
    monkeypatch.setattr(search, "EDGE_BUDGET", 5)
    actual = graph.paths("start", "end", limit=100)
    assert [path.terms[1:-1] for path in actual] == [["hub"], ["a3", "b3"], ["a2", "b2"]]
    assert graph.paths_many([("start", "end")] * 10, limit=100)[0] == actual
