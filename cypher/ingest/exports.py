"""Exporting a whole graph, and restoring it from the exported edges.

An exported edge has its weights, its scores and the corrections that cover it, and with either of
those, the time when it was added. The first edge also has a header with the scorers and the scheme,
which are needed to interpret the scores.
"""

import base64
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from lm4kg.core.arrays import nan_to_none
from lm4kg.core.association import STRENGTHS, compute_association_weights
from lm4kg.core.edges import Edge, Edges
from lm4kg.core.errors import InputError
from lm4kg.core.terms import split_sense
from lm4kg.core.timestamps import get_timestamp
from lm4kg.core.weight_regression import WeightRegression
from lm4kg.cypher.connection.database import LONG_TIMEOUT, Database
from lm4kg.cypher.connection.ids import iter_id_pages
from lm4kg.cypher.connection.query_loader import fill_query, load_query
from lm4kg.cypher.connection.schema_mapping import quote_name
from lm4kg.cypher.connection.state import GraphState
from lm4kg.cypher.connection.transactions import Row, Transaction
from lm4kg.cypher.retrieval.paging import prefetch_pages
from lm4kg.cypher.scores import corrections, scorers
from lm4kg.cypher.scores.corrections import Correction, Scope
from lm4kg.cypher.sync.change_detection import reset_stale_edges
from lm4kg.cypher.sync.edge_counts import track_counts

_WEIGHTING_FIELDS = ("scheme", "maximum_weight", "strength_exponent")
_DAMAGED = "the `lm4kg` entry of an exported row is damaged; export the graph again"


def read_all_edges(database: Database, min_plausibility: float | None = None) -> Iterator[Edge]:
    """Yield the edges of `database` that reach `min_plausibility`, without context edges."""
    reset_stale_edges(database)
    state, stored = database.read_state(), corrections.read_corrections(database.read)
    stored = {scope.strip_node_ids(): correction for scope, correction in stored.items()}
    header, names = _encode_header(database, state), state.scoring.result_properties
    columns = ", ".join(f"edge.{quote_name(state.get_stored_name(name))}" for name in names)
    query = fill_query("ingest/export_edges", results=columns)

    def read_page(ids: list[int]) -> Any:
        return database.read(query, ids=ids, min_plausibility=min_plausibility)[0]["edges"]

    corrected_uris = {uri for scope in stored for uri in (scope.start, scope.end)}
    for rows in prefetch_pages(read_page, iter_id_pages(database, "edge")):
        for relation, start, end, source, provenance, weight, correction, *others in rows:
            added_at, replaces, values, text = others
            extra: Row = {}
            if results := {n: v for n, v in zip(names, values, strict=False) if v is not None}:
                extra["results"] = results
            if correction is not None or (stored and split_sense(start)[0] in corrected_uris):
                scopes = _get_scopes(relation, start, end).items()
                covering = {name: stored[scope] for name, scope in scopes if scope in stored}
                if covering or correction is not None:
                    extra["corrections"] = {name: one.weight for name, one in covering.items()}
                    extra["corrected_at"] = {n: one.corrected_at for n, one in covering.items()}
                if any(one.accepted for one in covering.values()):
                    extra["accepted"] = True
            if replaces:
                extra["replaces"] = list(Scope(*replaces).strip_node_ids())
            if extra:  # a row with no `lm4kg` entry can be loaded by the offline importer
                extra["added_at"] = added_at
            if header:
                extra["header"], header = header, None
            edge = Edge(relation, start, end, source, provenance, weight, correction, extra or None)
            yield edge._replace(texts=(text,)) if text else edge


def get_creation_columns(edges: Edges, rows: Sequence[int]) -> Row:
    """Return `added_at` and `replaces` of the `rows` of `edges`: as exported, or of a new edge."""
    defaults = {"added_at": get_timestamp(), "replaces": None}
    exported = [edges.exported[row] or defaults for row in rows]
    return {name: [one.get(name, value) for one in exported] for name, value in defaults.items()}


def _get_scopes(relation: str, start: str, end: str) -> dict[str, Scope]:
    scope = Scope.of(split_sense(start)[0], split_sense(end)[0], relation)
    return {"pair": scope.pair, "relation": scope}


def _get_scale(state: GraphState) -> Row:
    """Return the header fields that must be equal for two graphs' scores to be comparable."""
    weighting = {name: getattr(state.weighting, name) for name in _WEIGHTING_FIELDS}
    return {"method": state.scoring.method, "scorers": state.scoring.scorers} | weighting


def _encode_header(database: Database, state: GraphState) -> str | None:
    """Return the header, compressed so that it stays below the cell limit of CSV readers."""
    if not state.weighting.scheme:
        return None
    header = _get_scale(state) | {"score_properties": state.scoring.score_properties}
    header["trend"] = state.weighting.regression
    header["settings"] = scorers.read_settings(database, state)
    return base64.b64encode(zlib.compress(json.dumps(header).encode())).decode()


class ExportRestorer:
    """Restores the scores and corrections of the edges of an exported file."""

    def __init__(self, database: Database, *, update: bool) -> None:
        """Restore into `database`. With `update`, the file's corrections replace the graph's."""
        self._database, self._update = database, update
        self._header: Row = {}

    def apply_header(self, edges: Edges) -> bool:
        """Give a graph with no scores the scorers and scheme of any header among `edges`.

        Returns False if the graph has different ones, so that the file's scores cannot be used.
        """
        is_usable = True
        for exported in filter(None, edges.exported):
            if not isinstance(exported, dict):
                raise InputError(_DAMAGED)
            if "header" in exported:
                try:
                    self._header = json.loads(zlib.decompress(base64.b64decode(exported["header"])))
                except (ValueError, TypeError, zlib.error) as error:
                    raise InputError(_DAMAGED) from error
                is_usable &= self._database.write(self._save_header, timeout=LONG_TIMEOUT)
        return is_usable

    def restore_edges(self, tx: Transaction, edges: Edges, ids: Mapping[int, int]) -> int:
        """Restore each row of `edges` to the edge that `ids` maps it to.

        Returns how many of those edges have a different correction in the graph.
        """
        if not (rows := [row for row in ids if edges.weight[row] is not None]):
            return 0
        edges, edge_ids = edges.take(rows), [ids[row] for row in rows]
        # A file with no header has only weights, which are kept until the edges are scored.
        if self._is_compatible(tx.state):
            self._restore_scores(tx, edges, edge_ids)
        return self._restore_corrections(tx, edges, edge_ids)

    def _is_compatible(self, state: GraphState) -> bool:
        scale = _get_scale(state).items()
        return not self._header or all(self._header.get(name) == value for name, value in scale)

    def _save_header(self, tx: Transaction) -> bool:
        header, state = self._header, tx.state
        names = tuple(dict.fromkeys([*state.scoring.score_properties, *header["score_properties"]]))
        if self._is_compatible(state):
            tx.save_state(state.replace_scoring(score_properties=names))
            return True
        if scorers.has_scores(tx.fetch_all, state, sample=False):
            return False
        for method, settings in header["settings"].items():
            scorers.save_settings(tx, header["scorers"][method], settings)
        state = state.request_rewrite() if state.weighting.scheme else state.request_scan()
        state = state.replace_scoring(method=header["method"], scorers=header["scorers"])
        weighting = {name: header[name] for name in _WEIGHTING_FIELDS}
        state = state.replace_weighting(regression=WeightRegression(*header["trend"]), **weighting)
        tx.save_state(state.replace_scoring(score_properties=names))
        return True

    def _restore_scores(self, tx: Transaction, edges: Edges, ids: list[int]) -> None:
        allowed = set(tx.state.scoring.result_properties) if self._header else set()
        results = [(exported or {}).get("results", {}) for exported in edges.exported]
        properties = [{n: v for n, v in one.items() if n in allowed} for one in results]
        weights = _recompute_weights(tx.state, edges, properties)
        for row, correction in enumerate(edges.correction):
            if weights[row] is None and correction is None:
                weights[row] = edges.weight[row]
        rows = list(zip(ids, edges.source_weight, weights, properties, strict=True))
        with track_counts(tx, ids):
            tx.fetch_all(load_query("ingest/restore_scores"), rows=rows)

    def _restore_corrections(self, tx: Transaction, edges: Edges, ids: list[int]) -> int:
        in_file: corrections.Corrections = {}
        corrected: list[corrections.EdgeCorrection] = []
        for row, id in enumerate(ids):
            correction = edges.correction[row]
            exported = edges.exported[row] or {}
            own: Any = exported.get("corrections")
            if own is None and correction is None:
                continue
            own = {"relation": correction} if own is None else own
            scopes = _get_scopes(edges.relation[row], edges.start[row], edges.end[row])
            for name in scopes.keys() & own:
                is_accepted = name == "relation" and bool(exported.get("accepted"))
                corrected_at = exported.get("corrected_at", {}).get(name)
                in_file[scopes[name]] = Correction(own[name], is_accepted, corrected_at)
            if correction is not None:
                weights = None if "relation" in own else own.get("pair"), own.get("relation")
                corrected.append(corrections.EdgeCorrection(id, correction, *weights))
        if not (in_file or corrected):
            return 0
        stored = corrections.read_corrections(tx.fetch_all)
        saved = {  # an update replaces a weight only by another
            scope: correction
            for scope, correction in in_file.items()
            if scope not in stored or (self._update and correction.weight is not None)
        }
        corrections.save_corrections(tx, saved)
        corrections.register_edges(tx, [edge.id for edge in corrected], inherit=False)
        differing_count = corrections.correct_edges(tx, corrected, replace=self._update)
        corrections.propagate_corrections(tx, in_file)
        return differing_count


def _recompute_weights(state: GraphState, edges: Edges, results: list[Row]) -> list[float | None]:
    """Return the association weight of each of `edges` from its `results`, or else None.

    A file that format 2 wrote has the same strengths, but weights from an older formula.
    """
    maximum, exponent = state.weighting.maximum_weight, state.weighting.strength_exponent
    if not (maximum and exponent):
        return [None] * len(results)
    try:
        scores = {name: np.array([row.get(name) for row in results], float) for name in STRENGTHS}
    except (ValueError, TypeError) as error:
        raise InputError(_DAMAGED) from error
    ends = zip(edges.start, edges.end, strict=True)
    self_loops = np.array([split_sense(start)[0] == split_sense(end)[0] for start, end in ends])
    return nan_to_none(compute_association_weights(scores, self_loops, maximum, exponent))
