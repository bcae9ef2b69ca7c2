"""Parsers for ConceptNet's assertions dump and association file."""

import math
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from lm4kg.core.edges import DEFAULT_WEIGHT, Edge
from lm4kg.core.errors import InputError
from lm4kg.core.terms import is_concept_uri, normalize_relation

DUMP_URL = (
    "https://s3.amazonaws.com/conceptnet/downloads/2019/edges/conceptnet-assertions-5.7.0.csv.gz"
)


def fetch_dump(*, progress: bool = False) -> Path:
    """Return the cached ConceptNet dump, downloading it first with a progress bar if `progress`."""
    from lm4kg.core.cache import get_cache_directory
    from lm4kg.core.download import download_file

    url = os.environ.get("LM4KG_CONCEPTNET_URL", DUMP_URL)
    return download_file(url, get_cache_directory() / url.rpartition("/")[2], progress=progress)


def is_dump_line(line: str) -> bool:
    """Return whether `line` starts with an assertion URI."""
    return line.startswith("/a/[")


def is_association_line(line: str) -> bool:
    """Return whether `line` has the five fields of the association file."""
    fields = line.split("\t")
    return len(fields) == 5 and fields[0].startswith("/c/") and fields[4].startswith("/r/")


def parse_dump_line(line: str) -> Edge:
    """Parse `line` of the assertions dump as an edge."""
    _, relation, start, end, details = _split_fields(line)
    fields = _parse_details(details)
    return Edge._make(_normalize_triple(relation, start, end) + fields)


@lru_cache(maxsize=4096)  # a few dozen values cover most rows of the dump
def _parse_details(details: str) -> tuple[Any, ...]:
    """Parse the JSON `details` into the fields of an `Edge` from `source_weight` onward."""
    try:
        fields = orjson.loads(details)
        weight = _parse_weight(fields.pop("weight", DEFAULT_WEIGHT))
    except (orjson.JSONDecodeError, AttributeError, TypeError) as error:
        raise InputError("the fifth field is not a JSON object") from error
    source_weight, correction = fields.pop("source_weight", None), fields.pop("correction", None)
    exported, texts = fields.pop("lm4kg", None), fields.pop("lm4kg_texts", [])
    if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
        raise InputError(f"lm4kg_texts must be a list of strings, got {texts!r:.80}")
    provenance = orjson.dumps(fields).decode() if fields else None
    if source_weight is None or (
        source_weight == weight and correction is None and exported is None
    ):
        return weight, provenance, None, None, None, tuple(texts)
    correction = None if correction is None else _parse_weight(correction)
    return _parse_weight(source_weight), provenance, weight, correction, exported, tuple(texts)


def parse_association_line(line: str) -> Edge:
    """Parse `line` of the association file as an edge."""
    start, end, weight, dataset, relation = _split_fields(line)
    provenance = orjson.dumps({"dataset": dataset}).decode()
    return Edge(*_normalize_triple(relation, start, end), _parse_weight(weight), provenance)


def _split_fields(line: str) -> list[str]:
    fields = line.rstrip().split("\t")
    if len(fields) != 5:
        raise InputError(f"{len(fields)} tab-separated fields where ConceptNet's files have 5")
    return fields


def _normalize_triple(relation: str, start: str, end: str) -> tuple[str, str, str]:
    relation = normalize_relation(relation)
    if relation != "ExternalURL" and not (is_concept_uri(start) and is_concept_uri(end)):
        invalid_uri = end if is_concept_uri(start) else start
        raise InputError(f"{invalid_uri[:80]!r} is not a concept URI such as /c/en/dog")
    return relation, start.rstrip("/"), end.rstrip("/")


def _parse_weight(value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"the weight {value!r} is not a number")
    return number
