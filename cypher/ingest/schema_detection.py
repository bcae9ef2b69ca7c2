"""Recognition of the graphs that extraction libraries write, to suggest an `attach` command."""

import shlex
from dataclasses import replace

from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.query_loader import load_query
from lm4kg.cypher.connection.schema_mapping import Attachment

_WEIGHT = "lm_weight"
# The label of LangChain, LlamaIndex and neo4j-graphrag, then Graphiti's.
_ENTITY_LABELS = ("__Entity__", "Entity")
_NAME_PROPERTIES = ("entity_id", "name", "id", "title")
# Graphiti's passages, those of LlamaIndex and neo4j-graphrag, and LangChain's.
_TEXT_NODES = ("Episodic.content", "Chunk.text", "Document.text")
_OPTIONS = (
    *("label", "name", "weight", "source_weight"),
    *("relation_property", "exclude_property", "text_property", "text_node"),
)


def detect_schema(database: Database) -> Attachment | None:
    """Return the options that suit a sample of the edges in `database`, or None if none do."""
    rows = {row["label"]: row for row in database.read(load_query("ingest/find_common_labels"))}
    # Passages are linked to each other too.
    others = [label for label, row in rows.items() if {*_NAME_PROPERTIES} & {*row["properties"]}]
    others = [label for label in others if not any(n.startswith(f"{label}.") for n in _TEXT_NODES)]
    if not (label := next(filter(rows.__contains__, (*_ENTITY_LABELS, *others, *rows)), None)):
        return None
    row = rows[label]
    name = next(filter(row["properties"].__contains__, _NAME_PROPERTIES), "PROPERTY")
    text_node = next(filter(row["linked_properties"].__contains__, _TEXT_NODES), None)
    attachment = Attachment(label, name, _WEIGHT, text_node=text_node)
    if "RELATES_TO" in row["types"] and {"name", "fact"} <= {*row["edge_properties"]}:  # Graphiti
        return replace(
            attachment,
            relation_property="name",
            exclude_property="invalid_at",
            text_property="fact",
        )
    if row["types"] == ["DIRECTED"] and name == "entity_id":  # LightRAG
        attachment = replace(attachment, text_property="description")
        return replace(attachment, source_weight="weight" if row["has_weight"] else None)
    return replace(attachment, text_property="text" if "text" in row["edge_properties"] else None)


def format_attach_command(attachment: Attachment) -> str:
    """Return the `attach` command for the options in `attachment` that `detect_schema` sets."""
    options = {name.replace("_", "-"): getattr(attachment, name) for name in _OPTIONS}
    words = [f"--{name} {shlex.quote(value)}" for name, value in options.items() if value]
    return " ".join(["lm4kg attach", *words])


def suggest_missing_options(database: Database, attachment: Attachment) -> str | None:
    """Return advice if `database` has relation names or texts that `attachment` does not use."""
    detected = detect_schema(database)
    if not detected or detected.label != attachment.label:
        return None
    given = {name: value for name in _OPTIONS if (value := getattr(attachment, name))}
    complete = replace(detected, **given)
    if all(
        getattr(attachment, n) == getattr(complete, n) for n in _OPTIONS if n != "source_weight"
    ):
        return None
    command = format_attach_command(complete)
    return f"To use all that this graph stores, run `lm4kg detach` and then `{command}`"
