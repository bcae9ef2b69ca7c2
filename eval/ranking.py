"""Evaluation of each interface's neighbour ranking against free-association responses.

| Interface | A neighbour is ranked by |
|---|---|
| `strongest` | Its pooled weight |
| `cypher` | Its heaviest edge's stored `weight`, as in `ORDER BY edge.weight DESC` |
| `route` | Its heaviest edge in the response of `/c/en/CUE` |
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import batched

import numpy as np
from tqdm import tqdm

from lm4kg.core.arrays import Ints
from lm4kg.core.association import STRENGTHS, compute_mean_strengths
from lm4kg.core.errors import InputError
from lm4kg.core.subgraph import Subgraph
from lm4kg.core.terms import get_language, get_term, make_concept_uri
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.transactions import Read
from lm4kg.cypher.retrieval.edge_search import search_edges
from lm4kg.cypher.retrieval.lookups import (
    MAX_LIMIT,
    NeighbourQuery,
    read_edge_weights,
    read_neighbour_terms,
)
from lm4kg.cypher.retrieval.subgraph import read_subgraph
from lm4kg.cypher.scores.scores import filter_scored_terms
from lm4kg.eval.cues import sample_cues
from lm4kg.eval.in_memory import score_in_memory
from lm4kg.eval.metrics import bootstrap_mean, compute_ndcg
from lm4kg.scoring.methods import METHODS, get_method
from lm4kg.scoring.resolution import supports_scheme
from lm4kg.scoring.schemes import Scheme
from lm4kg.scoring.settings import DeviceConfig
from lm4kg.scoring.worker import scorer_store
from lm4kg.scoring.worker.weights import query_with_scheme

Shares = Mapping[str, Mapping[str, float]]

NdcgByInterface = dict[str, float]

_CUES_PER_TRANSACTION = 25


def select_cues(database: Database, shares: Shares, count: int | None, seed: int) -> list[str]:
    """Return `count` eligible cues of `shares` in `database`, sampled with `seed`."""
    cues = sample_cues(shares, read_neighbour_terms(database.read, list(shares)), count, seed)
    if not cues:
        raise InputError(
            "no cue has ten neighbours with a response among them; load a larger graph"
        )
    return cues


def evaluate_ranking(
    database: Database,
    shares: Shares,
    cues: Sequence[str],
    *,
    methods: Sequence[str] = (),
    hardware: DeviceConfig | None = None,
    progress: bool = False,
) -> dict[str, dict[str, float]]:
    """Return nDCG@10 of the source weights and of each method that has scores, on the same cues.

    A system's key holds the result of `strongest`; "SYSTEM, cypher" and "SYSTEM, route" hold those
    of the other interfaces.

    Only the `cues` whose edges every such method has scored are used. Further `methods` score their
    edges in memory, since two methods that write the same properties cannot share a graph.
    """
    for name in methods:
        if "strength_from_start" not in get_method(name).scores:
            raise InputError(f"{name} has no strengths; run `lm4kg score --method {name}` first")
    schemes = {}
    for method in METHODS:
        scorer = scorer_store.read_scorer(database, method)
        if scorer and (scored_cues := filter_scored_terms(database, method, cues)):
            cues, schemes[method] = scored_cues, _resolve_method_scheme(database, method)
    ndcg_by_system = {"source": _evaluate_cues(shares, cues, database.read, source=True)}
    for method, scheme in schemes.items():
        ndcg_by_system[method] = []
        for batch in tqdm(list(batched(cues, _CUES_PER_TRANSACTION)), method, disable=not progress):
            ndcg_by_system[method] += query_with_scheme(
                database, scheme, batch, partial(_evaluate_cues, shares, batch)
            )
    for method in methods:
        if method not in ndcg_by_system:
            graph = _score_cue_edges(database, cues, method, hardware or DeviceConfig(), progress)
            ndcg_by_system[method] = _evaluate_in_memory(graph, shares, cues)
    return {
        system if interface == "strongest" else f"{system}, {interface}": bootstrap_mean(
            "ndcg", np.array([by_interface[interface] for by_interface in by_cue])
        )
        for interface in ("strongest", "cypher", "route")
        for system, by_cue in ndcg_by_system.items()
    }


def _score_cue_edges(
    database: Database, cues: Sequence[str], method: str, hardware: DeviceConfig, progress: bool
) -> Subgraph:
    graph = read_subgraph(database, languages=["en"])
    cue_uris = {make_concept_uri(cue) for cue in cues}
    is_cue = np.array([uri in cue_uris for uri in graph.uris])
    graph = graph.take(is_cue[graph.start] | is_cue[graph.end])
    typical_weight = scorer_store.calibrate_scale(database, Scheme("source")).median
    return score_in_memory(graph, method, typical_weight, hardware, progress=progress)


def find_incident_edges(graph: Subgraph, cues: Sequence[str]) -> Iterator[tuple[Ints, list[str]]]:
    """Yield the edges of each of `cues` as row indices, and the terms at their other ends.

    Index `i` is edge `i` of `graph` seen from its start, and `len(graph) + i` from its end.
    """
    origin, other = np.append(graph.start, graph.end), np.append(graph.end, graph.start)
    index_of = {uri: index for index, uri in enumerate(graph.uris)}
    for cue in cues:
        rows = np.flatnonzero(origin == index_of[make_concept_uri(cue)])
        yield rows, [get_term(graph.uris[index]) for index in other[rows].tolist()]


def _evaluate_in_memory(
    graph: Subgraph, shares: Shares, cues: Sequence[str]
) -> list[NdcgByInterface]:
    """Evaluate the ranking that each interface would give if `graph`'s strengths were stored."""
    self_loops = graph.start == graph.end
    mean = np.nan_to_num(np.tile(compute_mean_strengths(graph.columns, self_loops), 2))
    strength = np.nan_to_num(np.concatenate([graph.columns[s] * ~self_loops for s in STRENGTHS]))
    results = []
    for cue, (rows, terms) in zip(cues, find_incident_edges(graph, cues), strict=True):
        neighbours, neighbour = np.unique(terms, return_inverse=True)
        rankings = {
            "strongest": zip(neighbours, np.bincount(neighbour, strength[rows]), strict=True),
            "cypher": zip(terms, mean[rows], strict=True),
            "route": zip(terms, strength[rows], strict=True),
        }
        results.append(
            {name: compute_ranking_ndcg(shares[cue], pairs) for name, pairs in rankings.items()}
        )
    return results


def _resolve_method_scheme(database: Database, method: str) -> Scheme:
    current = scorer_store.get_stored_scheme(database.read_state())
    in_use = current and current.scores and supports_scheme(METHODS[method], current)
    return (
        current
        if current and in_use
        else scorer_store.resolve_scheme(database, METHODS[method].scheme)
    )


def _evaluate_cues(
    shares: Shares, cues: Sequence[str], read: Read, *, source: bool = False
) -> list[NdcgByInterface]:
    return [_evaluate_cue(read, shares[cue], cue, source) for cue in cues]


def _evaluate_cue(
    read: Read, response_shares: Mapping[str, float], cue: str, source: bool
) -> NdcgByInterface:
    column = "source_weight" if source else "weight"
    # This measures the weights, so every interface ranks the same, unfiltered neighbours.
    [route_edges] = search_edges(
        read, {"node": make_concept_uri(cue)}, 0, MAX_LIMIT, offensive=True
    )
    query = NeighbourQuery(MAX_LIMIT, source=source, offensive=True, forms=True)
    neighbours = query.find_neighbours(read, cue)
    rankings = {
        "strongest": [(neighbour.term, neighbour.weight) for neighbour in neighbours],
        "cypher": [(row["term"], row[column]) for row in read_edge_weights(read, cue)],
        "route": [
            (
                get_term(edge.end if get_term(edge.start) == cue else edge.start),
                getattr(edge, column),
            )
            for edge in route_edges
            if get_language(edge.start) == get_language(edge.end)
        ],
    }
    return {name: compute_ranking_ndcg(response_shares, pairs) for name, pairs in rankings.items()}


def compute_ranking_ndcg(
    response_shares: Mapping[str, float], weighted_terms: Iterable[tuple[str, float]]
) -> float:
    """Return nDCG@10 of `weighted_terms` with gains `share_of`; a term has its highest weight."""
    weight_of = dict(sorted(weighted_terms, key=lambda pair: pair[1]))
    gains = np.array([response_shares.get(term, 0.0) for term in weight_of])
    # Round to float32, so that sums which differ only in their last bits count as ties.
    scores = np.array(list(weight_of.values()), np.float32).astype(float)
    return compute_ndcg(gains, scores) if gains.any() else 0.0
