"""The writer for the five-column format of ConceptNet's assertions dump."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import batched
from pathlib import Path
from typing import Any

import orjson

from lm4kg.core.edges import Edge
from lm4kg.core.files import open_atomic_text

_DEFAULT_PROVENANCE: dict[str, Any] = {"dataset": "/d/unknown", "sources": []}
_LINES_PER_WRITE = 1000


def make_assertion_uri(edge: Edge) -> str:
    """Return ConceptNet's `/a/[...]` URI for `edge`."""
    return f"/a/[/r/{edge.relation}/,{edge.start}/,{edge.end}/]"


def get_provenance(edge: Edge) -> Mapping[str, Any]:
    """Return the provenance of `edge`, with the two keys that ConceptNet's readers require.

    An edge created in plain Cypher may have a value that is not a JSON object. It is returned under
    the key `provenance`.
    """
    if isinstance(edge.provenance, str):
        return _parse_provenance(edge.provenance)
    return (
        _DEFAULT_PROVENANCE
        if edge.provenance is None
        else _DEFAULT_PROVENANCE | {"provenance": edge.provenance}
    )


@lru_cache(maxsize=4096)  # most provenance strings are shared by many edges
def _parse_provenance(provenance: str) -> Mapping[str, Any]:
    with suppress(orjson.JSONDecodeError):
        if isinstance(parsed := orjson.loads(provenance), dict):
            return _DEFAULT_PROVENANCE | parsed
    return _DEFAULT_PROVENANCE | {"provenance": provenance}


def _format_line(edge: Edge) -> str:
    relation, start, end, source_weight, _, weight, correction, exported, texts = edge
    details = {**get_provenance(edge), "weight": weight, "source_weight": source_weight}
    if correction is not None:
        details["correction"] = correction
    if exported:
        details["lm4kg"] = exported
    if texts:
        details["lm4kg_texts"] = texts
    text = orjson.dumps(details, str, orjson.OPT_SORT_KEYS).decode()
    return f"{make_assertion_uri(edge)}\t/r/{relation}\t{start}\t{end}\t{text}\n"


def write_dump(path: Path, edges: Iterable[Edge]) -> int:
    """Write `edges` with their current weights to `path`, and return their number."""
    edge_count = 0
    with open_atomic_text(path) as file:
        for lines in batched(map(_format_line, edges), _LINES_PER_WRITE):
            file.write("".join(lines))
            edge_count += len(lines)
    return edge_count
