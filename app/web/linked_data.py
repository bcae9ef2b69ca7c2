"""Serialization of nodes and edges in the JSON-LD format of ConceptNet's API."""

import re
from collections.abc import Mapping
from typing import Any

from lm4kg.core.edges import Edge
from lm4kg.core.terms import get_language, get_term, is_concept_uri, split_sense
from lm4kg.loaders.formats.dump_writer import get_provenance, make_assertion_uri

Json = dict[str, Any]

_SURFACE_TERM = re.compile(r"\[\[(.*?)\]\]")


def serialize_node(uri: str, label: str | None = None) -> Json:
    """Return the JSON-LD node for `uri`; `label` defaults to its term."""
    if not is_concept_uri(uri):
        return {"@id": uri, "@type": "Node", "label": uri}
    term, sense = split_sense(uri)
    fields = {"label": label or get_term(uri), "language": get_language(uri), "term": term}
    if sense:  # The part of speech, then the name of a WordNet or Wikipedia sense.
        part_of_speech, *rest = sense.split("/")
        name = rest[-1:] if rest and rest[0] in ("wn", "wp") else []
        fields["sense_label"] = ", ".join([part_of_speech, *name])
    return {"@id": uri, "@type": "Node"} | fields


def serialize_relation(name: str) -> Json:
    """Return the JSON-LD object for the relation `name`."""
    return {"@id": f"/r/{name}", "@type": "Relation", "label": name.rpartition("/")[2]}


def serialize_edge(edge: Edge) -> Json:
    """Return the JSON-LD object for `edge`, with its provenance."""
    details = get_provenance(edge)
    start_label, end_label = _extract_labels(details)
    return {
        "@id": make_assertion_uri(edge),
        "@type": "Edge",
        "start": serialize_node(edge.start, start_label),
        "rel": serialize_relation(edge.relation),
        "end": serialize_node(edge.end, end_label),
        "weight": edge.weight,
        "source_weight": edge.source_weight,
        "dataset": details["dataset"],
        "license": details.get("license"),
        "sources": [_serialize_source(source) for source in details.get("sources", ())],
        "surfaceText": details.get("surfaceText"),
    }


def _serialize_source(source: Any) -> Json:
    parts = source if isinstance(source, dict) else {"contributor": source}
    names = sorted(map(str, parts.values()))
    joined = f"/and/[{','.join(f'{name}/' for name in names)}]"
    return {"@id": names[0] if len(names) == 1 else joined, "@type": "Source"} | parts


def _extract_labels(details: Mapping[str, Any]) -> list[str | None]:
    """Return the labels of the start and end from `details`, as in `[[A dog]] has [[a tail]]`."""
    text = str(details.get("surfaceText"))
    bracketed = _SURFACE_TERM.findall(text)
    if text.startswith("*"):  # The sentence has the end before the start.
        bracketed.reverse()
    explicit = details.get("surfaceStart"), details.get("surfaceEnd")
    pairs = zip(explicit, bracketed if len(bracketed) == 2 else [None, None], strict=True)
    return [label if isinstance(label, str) else in_text for label, in_text in pairs]
