"""From format 2 to format 3.

To add a step, append an idempotent function of a `Database` to `STEPS`. A step runs while the
connection is opening, so it must query from the calling thread only. If it changes a property that
`export graph` writes, `ExportRestorer` must apply the same change to the rows of older files.
"""

import logging
from collections.abc import Sequence

import numpy as np

from lm4kg.core.association import STRENGTHS, compute_association_weights
from lm4kg.core.weight_regression import WeightRegression
from lm4kg.cypher.connection.database import LONG_TIMEOUT, Database
from lm4kg.cypher.connection.ids import iter_id_pages
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.transactions import Transaction
from lm4kg.cypher.scores.corrections import Scope, bind_corrections, read_corrections
from lm4kg.cypher.scores.scores import read_scores
from lm4kg.cypher.sync.offensive_flags import update_offensive_flags

log = logging.getLogger(__name__)


def _delete_tickets(database: Database) -> None:
    """Delete the writer tickets that killed workers left, and keep their regression sums."""

    def merge_tickets(tx: Transaction) -> None:
        query = "MATCH (n:Lm4kgTicket) WITH n, n.trend AS trend DELETE n RETURN trend"
        for row in tx.fetch_all(query):
            sums = WeightRegression(*row["trend"] or ())
            tx.save_state(tx.state.add_regression(sums).request_scan())

    database.write(merge_tickets)


def _recompute_weights(database: Database) -> None:
    """Replace the weights that format 2 computed from the arithmetic mean of the two strengths.

    Corrections and weights set by hand are kept. So is the regression on source weights, which
    estimates a typical strength under either formula; `strongest` therefore gives the same results.
    """
    if database.read_state().weighting.strength_exponent:
        for ids in iter_id_pages(database, "edge"):
            database.write_in_batches(_recompute_page, ids, idempotent=True)


def _recompute_page(tx: Transaction, ids: Sequence[int]) -> None:
    maximum, exponent = tx.state.weighting.maximum_weight, tx.state.weighting.strength_exponent
    if maximum and exponent:
        stored = read_scores(tx, ids, STRENGTHS)
        weights = compute_association_weights(stored.scores, stored.self_loops, maximum, exponent)
        outdated = np.isfinite(weights) & (weights != stored.weights)
        # An edge with a correction, or with a weight that was set by hand, is not written to.
        query = """UNWIND range(0, size($id) - 1) AS i MATCH ()-[edge]->() WHERE id(edge) = $id[i]
            WITH edge, $weight[i] AS weight WHERE <correction> IS NULL
            SET edge.<weight> = weight, edge.lm4kg_weight = weight"""
        tx.fetch_all(query, id=stored.ids[outdated].tolist(), weight=weights[outdated].tolist())


def _record_inputs(database: Database) -> None:
    """Store in `lm4kg_read_as` what each edge's results and correction were made for."""
    name = "convert_inputs" if database.attachment else "record_inputs"

    def write_page(tx: Transaction, ids: Sequence[int]) -> None:
        results = ["correction", *tx.state.scoring.result_properties]
        tx.fetch_all(load_query(f"migrations/{name}"), ids=ids, results=results)

    state = database.read_state()
    if state.attachment or state.scoring.scorer_id or read_corrections(database.read):
        for ids in iter_id_pages(database, "edge"):
            database.write_in_batches(write_page, ids, idempotent=True)


def _link_corrections(database: Database) -> None:
    """Add node ids to the corrections of an attached graph, and mark the edges that inherited one.

    Format 2 marked only the edges that have the correction of their pair.
    """

    def link_corrections(tx: Transaction) -> None:
        query = load_query("migrations/read_corrected_edges")
        edges = [e for e in tx.fetch_all(query, is_attached=bool(tx.state.attachment)) if e["ends"]]
        if tx.state.attachment:
            keys = {key for scope in read_corrections(tx.fetch_all) for key in scope[:2]}
            bind_corrections(tx, {k for k in keys if k.startswith("/")}, [e["ends"] for e in edges])
        stored = {scope: c.weight for scope, c in read_corrections(tx.fetch_all).items()}
        ids = [
            e["id"]
            for e in edges
            if stored.get(Scope.of(e["ends"][0], e["ends"][1], e["relation"])) == e["correction"]
        ]
        query = """MATCH ()-[edge]->() WHERE id(edge) IN $ids
            SET edge.lm4kg_relation_correction = edge.<correction>"""
        tx.fetch_all(query, ids=ids)

    if read_corrections(database.read):
        database.write(link_corrections, timeout=LONG_TIMEOUT, idempotent=True)


def _drop_name_index(database: Database) -> None:
    """Drop the range index on an attached graph's names, which blocked or replaced the user's."""
    if database.read("SHOW INDEXES YIELD name WHERE name = 'lm4kg_name'"):
        database.run("DROP INDEX lm4kg_name IF EXISTS")
        log.warning(
            "Dropped the index lm4kg_name on your nodes' names; if your own queries used it, "
            "run your CREATE INDEX or CREATE CONSTRAINT statements again"
        )


STEPS = (
    _drop_name_index,
    _delete_tickets,
    _recompute_weights,
    _record_inputs,
    _link_corrections,
    update_offensive_flags,
)
