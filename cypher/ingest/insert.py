"""Adding edges to a running database with batched Cypher."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from lm4kg.core.edges import Edges
from lm4kg.core.errors import DatabaseError
from lm4kg.core.terms import CONCEPTNET_RELATIONS, split_sense
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.ids import IdSet
from lm4kg.cypher.connection.query_loader import fill_query, load_query
from lm4kg.cypher.connection.schema_mapping import quote_name
from lm4kg.cypher.connection.transactions import Row, Transaction
from lm4kg.cypher.ingest.concepts import ensure_concepts
from lm4kg.cypher.ingest.exports import ExportRestorer, get_creation_columns
from lm4kg.cypher.ingest.verdicts import adopt_replacements
from lm4kg.cypher.scores.corrections import Statement, inherit_corrections, register_edges
from lm4kg.cypher.scores.queue import enqueue_edges
from lm4kg.cypher.sync.canonicalization import canonicalize_concepts
from lm4kg.cypher.sync.edge_counts import track_counts

# A query with a literal relationship type runs faster, but is planned again for each type.
_LITERAL_TYPE_THRESHOLD = 1000
# A load that has not written for this long is assumed to have been killed.
_LOAD_TIMEOUT_MILLISECONDS = 30_000
_MARK_LOADING = "MATCH (state:Lm4kgState) SET state.loading_until = timestamp() + $milliseconds"


def iter_edge_keys(edges: Edges) -> Iterator[tuple[Any, ...]]:
    """Yield what identifies each of `edges`: start, end, relation, start sense and end sense."""
    starts, ends = map(split_sense, edges.start), map(split_sense, edges.end)
    for relation, start, end in zip(edges.relation, starts, ends, strict=True):
        yield start[0], end[0], relation, start[1] or None, end[1] or None


@dataclass
class _BatchOutcome:
    """The edge id for each row of a batch, by what the graph held for that row."""

    created: dict[int, int] = field(default_factory=dict)
    placeholders: dict[int, int] = field(default_factory=dict)
    """The graph had the edge with no real weight: from the sample, or from plain Cypher."""
    changed: dict[int, int] = field(default_factory=dict)
    """The graph had the edge with another source weight."""
    unchanged: dict[int, int] = field(default_factory=dict)
    repeated: dict[int, int] = field(default_factory=dict)
    """An earlier batch of this load had the edge."""
    other_corrections: int = 0
    rejected_by_pair: list[Statement] = field(default_factory=list)


@dataclass
class LoadTotals:
    """What a load did."""

    added: int = 0
    changed: int = 0
    """The rows whose edge the graph had with another source weight."""
    other_corrections: int = 0
    """The rows whose correction differs from the one that the graph had."""
    rejected_by_pair: list[Statement] = field(default_factory=list)
    """The new edges that an earlier rejection of their pair of concepts applies to."""
    refused_scores: bool = False
    """Whether an exported file had scores from another scorer or scale than the graph's."""


class Inserter:
    """One load. Of several equal edges in it, the first is kept, with the texts of all."""

    def __init__(self, database: Database, *, update: bool = False, sample: bool = False) -> None:
        """Load into `database`. `update` replaces weights and texts; `sample` marks the edges."""
        self._database, self._update, self._sample = database, update, sample
        self._seen, self._has_written = IdSet(), False
        self._restorer = ExportRestorer(database, update=update)
        self.totals = LoadTotals()

    def insert_edges(self, edges: Edges) -> None:
        """Add those `edges` that the graph lacks, and queue them for scoring."""
        first_rows: dict[tuple[Any, ...], int] = {}
        texts: defaultdict[int, list[str]] = defaultdict(list)
        for row, key in enumerate(iter_edge_keys(edges)):
            first_row = first_rows.setdefault(key, row)
            if edges.texts and edges.texts[row]:
                texts[first_row] += edges.texts[row]
        if not self._has_written:
            canonicalize_concepts(self._database, checkpoint=True)
        self.totals.refused_scores |= not self._restorer.apply_header(edges)
        keys = {row: key for key, row in first_rows.items()}
        outcome = self._database.write(self._write_batch, edges, keys, texts)
        for ids in outcome.created, outcome.placeholders, outcome.changed, outcome.unchanged:
            self._seen.update(ids.values())
        self._has_written = True
        self.totals.added += len(outcome.created) + len(outcome.placeholders)
        self.totals.changed += len(outcome.changed)
        self.totals.other_corrections += outcome.other_corrections
        self.totals.rejected_by_pair += outcome.rejected_by_pair

    def close(self) -> None:
        """Tell waiting workers that the load has ended. If Neo4j is down, the mark expires."""
        if self._has_written and not isinstance(sys.exception(), DatabaseError):
            self._database.write(lambda tx: tx.fetch_all(_MARK_LOADING, milliseconds=None))

    def _write_batch(
        self, tx: Transaction, edges: Edges, keys: dict[int, Any], texts: dict[int, list[str]]
    ) -> _BatchOutcome:
        tx.fetch_all(_MARK_LOADING, milliseconds=_LOAD_TIMEOUT_MILLISECONDS)
        uris = dict.fromkeys(uri for key in keys.values() for uri in key[:2])
        node_ids, new_uris = ensure_concepts(tx, list(uris))
        rows_by_relation = defaultdict(list)
        for row, key in keys.items():
            rows_by_relation[key[2]].append(row)

        def run_query(path: str, relation: str, rows: Sequence[int], **parameters: Any) -> Row:
            starts, ends, _, *senses = zip(*map(keys.__getitem__, rows), strict=True)
            parameters |= {"relation": relation, "start_sense": senses[0], "end_sense": senses[1]}
            start_ids, end_ids = ([node_ids[uri] for uri in uris] for uris in (starts, ends))
            is_literal = relation in CONCEPTNET_RELATIONS or len(rows) >= _LITERAL_TYPE_THRESHOLD
            query = fill_query(path, type=quote_name(relation) if is_literal else "$($relation)")
            return tx.fetch_one(query, start=start_ids, end=end_ids, **parameters)

        outcome = _BatchOutcome()
        for relation, rows in rows_by_relation.items():
            existing: set[int] = set()
            if candidates := [row for row in rows if new_uris.isdisjoint(keys[row][:2])]:
                found = run_query("ingest/find_edges", relation, candidates)
                existing = self._classify_existing(found, candidates, edges, outcome)
            if missing := [row for row in rows if row not in existing]:
                columns = _get_source_columns(edges, missing) | {"sample": self._sample or None}
                columns |= get_creation_columns(edges, missing)
                created = run_query("ingest/create_edges", relation, missing, **columns)
                if created["relation"] != relation:  # Neo4j 5.26.3 caches the first dynamic type
                    raise DatabaseError(f"this Neo4j did not create type {relation!r}; upgrade it")
                outcome.created |= zip(missing, created["id"], strict=True)

        replaced = outcome.placeholders | (outcome.changed if self._update else {})
        with track_counts(tx, list(replaced.values())):
            replaced_ids = _replace_source_weights(tx, edges, replaced)
        all_ids = outcome.created | outcome.placeholders | outcome.changed | outcome.unchanged
        reset_ids = self._add_texts(tx, texts, all_ids, outcome)
        outcome.other_corrections = self._restorer.restore_edges(tx, edges, all_ids)
        found_ids = (outcome.changed | outcome.unchanged).items()
        adopt_replacements(tx, (id for row, id in found_ids if not edges.exported[row]))
        new_keys = ((id, *keys[row][:3]) for row, id in outcome.created.items())
        rejected_ids = {e.id for e in inherit_corrections(tx, new_keys) if e.pair_weight == 0}
        outcome.rejected_by_pair = [
            Statement(keys[row][0], keys[row][2], keys[row][1])
            for row, id in outcome.created.items()
            if id in rejected_ids and edges.correction[row] is None
        ]
        enqueue_edges(tx, [*outcome.created.values(), *(replaced_ids | reset_ids)])
        return outcome

    def _add_texts(
        self,
        tx: Transaction,
        texts: dict[int, list[str]],
        first_ids: dict[int, int],
        outcome: _BatchOutcome,
    ) -> set[int]:
        """Store the `texts` of each row, and return the ids of the older edges that changed."""
        ids = first_ids | outcome.repeated
        rows = [
            {"id": ids[row], "texts": texts[row], "replace": self._update and row in first_ids}
            for row in texts.keys() & ids.keys()
        ]
        if not rows:
            return set()
        old_ids = [ids[row] for row in (texts.keys() & ids.keys()) - outcome.created.keys()]
        with track_counts(tx, old_ids):
            register_edges(tx, old_ids)
            changed_ids = tx.fetch_one(load_query("ingest/add_texts"), rows=rows)["ids"]
            return set(register_edges(tx, list(set(old_ids).intersection(changed_ids))))

    def _classify_existing(
        self, found: Row, rows: list[int], edges: Edges, outcome: _BatchOutcome
    ) -> set[int]:
        """Record in `outcome` those `rows` whose edge was `found`, and return them."""
        existing: set[int] = set()
        columns = *found.values(), self._seen.contains(found["id"]).tolist()
        for index, id, weight, is_placeholder, is_seen in zip(*columns, strict=True):
            if (row := rows[index]) not in existing and not is_seen:
                ids = outcome.unchanged if weight == edges.source_weight[row] else outcome.changed
                (outcome.placeholders if is_placeholder else ids)[row] = id
            elif is_seen:
                outcome.repeated[row] = id
            existing.add(row)
        return existing


def _replace_source_weights(tx: Transaction, edges: Edges, ids: dict[int, int]) -> set[int]:
    """Copy source weights from the rows of `edges` to their `ids`, and return the managed ids."""
    managed_ids = set(register_edges(tx, list(ids.values())))
    if rows := [row for row, id in ids.items() if id in managed_ids]:
        columns = _get_source_columns(edges, rows) | {"id": [ids[row] for row in rows]}
        query = load_query("ingest/replace_source_weights")
        tx.fetch_all(query, cleared=tx.state.build_removal_map(), **columns)
    return managed_ids


def _get_source_columns(edges: Edges, rows: Sequence[int]) -> Row:
    columns: Row = {"source_weight": edges.source_weight, "provenance": edges.provenance}
    return {name: [column[row] for row in rows] for name, column in columns.items()}


def is_loading(database: Database) -> bool:
    """Return whether a load into `database` is in progress."""
    query = "MATCH (state:Lm4kgState) WHERE state.loading_until > timestamp() RETURN true"
    return bool(database.read(query))


def has_edges(database: Database) -> bool:
    """Return whether `database` has an edge between two concepts."""
    return bool(database.read("MATCH (:<Concept>)-[<types>]->(:<Concept>) RETURN true LIMIT 1"))


def delete_sample(tx: Transaction, starts: Sequence[str]) -> int:
    """Delete the unmodified sample edges that start at the URIs `starts`, and count them."""
    query, results = load_query("ingest/delete_sample"), tx.state.scoring.result_properties
    if count := tx.fetch_one(query, starts=starts, results=results)["removed"]:
        tx.save_state(tx.state.request_scan())
    return int(count)
