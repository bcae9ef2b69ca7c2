"""Parsers for WebChild's part-whole files and the YAGO 3 taxonomy."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import orjson

from lm4kg.core.edges import Edge
from lm4kg.core.errors import InputError
from lm4kg.core.terms import make_concept_uri, normalize_relation
from lm4kg.loaders.formats.fixed_columns import ColumnSchema
from lm4kg.loaders.rows import parse_number

WEBCHILD_COLUMNS = ColumnSchema({"to word": (), "relation": (), "from word": (), "score": ()}, 3)
_PART_WHOLE_RELATIONS = {
    name.lower(): name for name in ("HasMember", "HasSubstance", "HasPhysicalPart")
}

_YAGO_CLASS = re.compile(r"<(wikicat_|wordnet_|yago)\S+\s+rdfs:subClassOf\s")
# TSV puts a fact's id, or nothing, first; Turtle puts a full stop last.
_YAGO_FACT = re.compile(r"\s*(?:<id_\S*>\s+)?(\S+)\s+rdfs:subClassOf\s+(<\S+>|[\w:]+)[\s.]*")
_YAGO_METADATA = re.compile(r"\s*(#|@base|@prefix|(<id_\S*>\s+)?<yagoTheme_)")
_ESCAPE = re.compile(r"\\u([0-9a-cA-Ce-fE-F][0-9a-fA-F]{3})")


def is_webchild(sample_lines: Sequence[str]) -> bool:
    """Return whether `sample_lines` start a WebChild file.

    The headings `to_word` and `from_word` do not suffice, because a user's table with them has the
    opposite direction.
    """
    text = re.sub("[ _]", "", "".join(sample_lines).lower())
    has_headings = "toword" in text and "fromword" in text
    return has_headings and any(marker in text for marker in ("fromss", *_PART_WHOLE_RELATIONS))


def build_webchild_edge(cells: dict[str, str]) -> Edge:
    """Return the edge for the row `cells`, from the whole (`to_word`) to its part (`from_word`)."""
    start, end = (make_concept_uri(cells[heading]) for heading in ("to word", "from word"))
    name = normalize_relation(cells["relation"])
    return Edge(
        _PART_WHOLE_RELATIONS.get(name.lower().rstrip("."), name),
        start,
        end,
        parse_number(cells.get("score", "1")),
    )


def is_yago_line(line: str) -> bool:
    """Return whether `line` is a `rdfs:subClassOf` fact about a YAGO class."""
    return _YAGO_CLASS.search(line) is not None


def parse_yago_line(line: str) -> Edge | None:
    """Parse `line` as an `IsA` edge, or return None for a comment, a prefix or metadata."""
    if _YAGO_METADATA.match(line):
        return None
    if not (fact := _YAGO_FACT.fullmatch(line)):
        raise InputError("not an rdfs:subClassOf fact on one line; only YAGO's taxonomy is read")
    return Edge("IsA", _make_yago_uri(fact[1]), _make_yago_uri(fact[2]))


def _make_yago_uri(name: str) -> str:
    """Return the URI for the class `name`: `<wordnet_social_group_107950920>` is `social group`."""
    name = name[1:-1] if name.startswith("<") else name.rpartition(":")[2]
    name = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), name)
    if name.startswith("yago"):
        name = re.sub("(?=[A-Z])", " ", name.removeprefix("yago"))
    return make_concept_uri(re.sub(r"^wikicat_|^wordnet_|_\d{9}$", "", name))


def sum_duplicate_edges(edges: Iterable[Edge], dataset: str) -> Iterator[Edge]:
    """Yield `edges` with the summed weight of their duplicates, and `dataset` as provenance.

    These graphs repeat an edge for each pair of senses (Omeliyanenko et al. 2020, section 7.3).
    Duplicates are still yielded, so that the load report counts every row.
    """
    weights_by_triple = defaultdict(list)
    for edge in edges:
        weights_by_triple[edge[:3]].append(edge.source_weight)
    provenance = orjson.dumps({"dataset": dataset}).decode()
    for triple, weights in weights_by_triple.items():
        yield from [Edge(*triple, sum(weights), provenance)] * len(weights)
