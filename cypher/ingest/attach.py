"""Attaching lm4kg to a user's own nodes, and removing everything that it wrote."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from lm4kg.core.errors import InputError
from lm4kg.cypher.connection.database import LONG_TIMEOUT, Database
from lm4kg.cypher.connection.ids import iter_id_pages
from lm4kg.cypher.connection.query_loader import load_query, render_query
from lm4kg.cypher.connection.schema_mapping import PREFIX, Attachment
from lm4kg.cypher.connection.state import GraphState
from lm4kg.cypher.connection.transactions import Transaction
from lm4kg.cypher.ingest.schema_detection import detect_schema, format_attach_command
from lm4kg.cypher.ingest.verdicts import delete_all_replacements
from lm4kg.cypher.scores.corrections import read_corrections
from lm4kg.cypher.sync.edge_counts import read_totals

_MAX_NAMES_SHOWN = 12
_GENERIC_TYPES = frozenset(
    {"DIRECTED", "RELATES_TO", "RELATED", "RELATION", "RELATIONSHIP", "REL", "EDGE", "LINK"}
)


class AttachCounts(NamedTuple):
    """The nodes and edges that an attachment covers."""

    nodes: int
    unnamed: int
    edges: int


def attach_graph(database: Database, attachment: Attachment) -> AttachCounts:
    """Store `attachment`, unless it matches no node or would overwrite one of the user's values."""
    if (current := database.read_state().attachment) and replace(
        current, generic_type=None
    ) != attachment:
        raise InputError(
            f"lm4kg is attached to the {current.label} nodes here with other options; "
            "run `lm4kg detach` first"
        )
    query = """MATCH (start:<LoadedConcept>)-[edge]->()
        WHERE start.lm4kg_uri IS NOT NULL AND edge.lm4kg_weight IS NOT NULL RETURN true LIMIT 1"""
    if not current and database.read(query):
        raise InputError(
            "this database holds a graph of lm4kg's own concepts, and can hold only one graph of "
            "lm4kg's; set NEO4J_URI to the database with your nodes"
        )
    counts = _validate_attachment(database, attachment, is_new=not current)
    attachment = current or replace(
        attachment, generic_type=_find_generic_type(database, attachment)
    )

    def add_attachment(state: GraphState) -> GraphState:
        reset = state.remove_scorers().request_scan().replace_sync(canonicalized_at=None, next_id=0)
        return state if state.attachment else replace(reset, attachment=attachment)

    database.attachment = attachment
    database.update_state(add_attachment)
    return counts


def _validate_attachment(database: Database, attachment: Attachment, is_new: bool) -> AttachCounts:
    label, name, weight = attachment.label, attachment.name, attachment.weight
    if not all((label, name, weight, *attachment.relations)):
        raise InputError("--label, --name, --weight and each --relation must have a value")
    read_only = attachment.source_weight, attachment.exclude_property
    if weight.startswith(PREFIX) or weight in read_only:
        raise InputError(f"the weights cannot go in {weight!r}; choose a name such as lm_weight")
    types = _list_tokens(database, "relationshipTypes")
    if missing := [relation for relation in attachment.relations if relation not in types]:
        raise InputError(f"no relationship has the type {missing[0]!r}; {_format_names(types)}")
    [row] = database.run(render_query(load_query("ingest/count_attached"), attachment, ()))
    if not row["nodes"]:
        labels = _list_tokens(database, "labels")
        raise InputError(f"no node has the label {label!r}; {_format_names(labels)}")
    if not row["named"]:
        raise InputError(f"no {label} node has a property {name!r}; {_format_names(row['keys'])}")
    if is_new and row["with_weight"]:
        raise InputError(
            f"{row['with_weight']} of the edges already have a property {weight!r}, which would "
            f"be overwritten; choose a new name for --weight, and read yours with --source-weight"
        )
    if attachment.source_weight and row["edges"] and not row["with_source_weight"]:
        raise InputError(f"none of the edges has a number in {attachment.source_weight!r}")
    if row["edges"]:
        _validate_properties(database, attachment)
    return AttachCounts(row["nodes"], row["nodes"] - row["named"], row["edges"])


def _validate_properties(database: Database, attachment: Attachment) -> None:
    """Raise InputError if a relation or text option of `attachment` matches no string."""
    edges = "(:<Concept>)-[edge<types>]->(:<Concept>) WHERE edge[$name]"
    passages = "(:<Concept>)--(passage:<Passage>) WHERE <passage_text(passage)>"
    for option, pattern, description in (
        ("relation_property", edges, "a string property of the edges"),
        ("text_property", edges, "a string property of the edges"),
        ("text_node", passages, f"LABEL.PROPERTY of nodes linked to the {attachment.label} nodes"),
    ):
        if (value := getattr(attachment, option)) is None:
            continue
        query = f"MATCH {pattern} IS :: STRING NOT NULL RETURN true LIMIT 1"
        is_wellformed = option != "text_node" or all(value.rpartition("."))
        if not (is_wellformed and database.run(render_query(query, attachment, ()), name=value)):
            raise InputError(f"--{option.replace('_', '-')} must be {description}, got {value!r}")


def _find_generic_type(database: Database, attachment: Attachment) -> str | None:
    """Return the only type between the nodes of `attachment`, if it is a generic one."""
    query = "MATCH (:<Concept>)-[edge]->(:<Concept>) RETURN DISTINCT type(edge) AS type LIMIT 2"
    types = [row["type"] for row in database.run(render_query(query, attachment, ()))]
    return types[0] if len(types) == 1 and types[0].upper() in _GENERIC_TYPES else None


def _list_tokens(database: Database, kind: str) -> list[str]:
    return [name for row in database.read(f"CALL db.{kind}()") for name in row.values()]


def _format_names(names: list[str]) -> str:
    shown = sorted(name for name in names if not name.startswith("Lm4kg"))[:_MAX_NAMES_SHOWN]
    return f"there are {', '.join(map(repr, shown)) or 'none'}"


def read_example_edges(database: Database, limit: int) -> list[list[str]]:
    """Return the relation and two URIs of one edge for each of the `limit` commonest relations."""
    rows = database.read(load_query("ingest/read_example_edges"), limit=limit)
    return [[row["relation"], *row["ends"]] for row in rows]


def detach_graph(database: Database) -> tuple[int, int]:
    """Remove lm4kg's properties, nodes, edges and indexes from `database`; rerun it if killed.

    Returns the number of edges that were cleared, and of corrections that were deleted.
    """
    if not (attachment := database.read_state().attachment):
        raise InputError("lm4kg is not attached to any nodes of this database")
    correction_count = len(read_corrections(database.read))
    fork = database.fork(detaching=True)
    fork.update_state(_begin_detach)
    fork.write(delete_all_replacements, timeout=LONG_TIMEOUT, idempotent=True)
    names = [name for name in _list_tokens(database, "propertyKeys") if name.startswith(PREFIX)]

    def clear_edges(tx: Transaction, ids: Sequence[int]) -> int:
        # A node may have lost its label since, so none is matched. A hand-set weight is kept.
        query = """MATCH ()-[edge]->() WHERE id(edge) IN $ids AND edge.lm4kg_weight IS NOT NULL
            SET edge += CASE WHEN <has_own_weight> THEN $with_weight ELSE $cleared END
            RETURN count(*) AS count"""
        cleared = dict.fromkeys(names)
        maps = {"cleared": cleared, "with_weight": cleared | {attachment.weight: None}}
        return int(tx.fetch_one(query, ids=ids, **maps)["count"])

    pages = iter_id_pages(fork, "edge")
    edge_count = sum(count for ids in pages for count in fork.write_in_batches(clear_edges, ids))
    database.drop_schema()
    database.run("MATCH (n:Lm4kgState|Lm4kgBatch|Lm4kgScorer|Lm4kgBlob|Lm4kgCorrection) DELETE n")
    database.attachment = None
    return edge_count, correction_count


def _begin_detach(state: GraphState) -> GraphState:
    return replace(state.remove_scorers(), format=replace(state.format, detaching=True))


def suggest_attach_command(database: Database) -> str | None:
    """Return advice on how to attach to `database`, if it has edges but no concepts."""
    # A node of the user's may happen to have the label; a concept also has a term or a URI.
    query = """RETURN EXISTS { (n:<LoadedConcept>) WHERE n.term IS NOT NULL }
        OR EXISTS { (n:<LoadedConcept>) WHERE n.uri IS NOT NULL } AS found"""
    if database.attachment or not read_totals(database.read).relationships:
        return None
    if database.read(query)[0]["found"]:
        return None
    command = format_attach_command(
        detect_schema(database) or Attachment("LABEL", "PROPERTY", "lm_weight")
    )
    return f"This database has edges but no concepts. To score your own nodes: `{command}`"
