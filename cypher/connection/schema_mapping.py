"""Where the label, the name and each edge property are stored, in a loaded or an attached graph."""

from dataclasses import dataclass

from lm4kg.core.terms import DEFAULT_LANGUAGE

PREFIX = "lm4kg_"

_UNNAMED_RELATION = "RelatedTo"
_ALL_TYPES = (
    "COLLECT { CALL db.relationshipTypes() YIELD relationshipType RETURN relationshipType }"
)

LOADED_PLACEHOLDERS = {
    "Concept": "Concept",
    "LoadedConcept": "Concept",
    "types": "",
    "prefix": "",
    "relation": "type(@1)",
    "relation_names": _ALL_TYPES,
    "has_relation_types": "true",
    "edge_text": "toStringOrNull(edge.text)",
    "name": "coalesce(@1.term, @1.uri)",
    "language": f"coalesce(@1.language, '{DEFAULT_LANGUAGE}')",
    "uri": "@1.lm4kg_uri",
    "spellings": "[@1, toLower(@1)]",
    "seek": "",
    "seek_prefix": "",
    "stored_source_weight": "toFloatOrNull(edge.source_weight)",
    "plausibility_threshold": "0.5",
}
"""The Cypher of each placeholder in a graph of `:Concept` nodes that lm4kg manages."""


@dataclass(frozen=True)
class Attachment:
    """The schema of a user's own graph. The field names are stored in the graph."""

    label: str
    name: str
    """The node property that holds a node's name."""
    weight: str
    """The edge property that lm4kg writes weights to."""
    relations: tuple[str, ...] = ()
    """The relationship types to process; empty for all."""
    language: str = DEFAULT_LANGUAGE
    source_weight: str | None = None
    """An edge property of the user's, which lm4kg only reads, as it does those below."""
    relation_property: str | None = None
    """The edge property that holds the relation's name, where the type does not."""
    exclude_property: str | None = None
    """An edge that has this property is ignored."""
    text_property: str | None = None
    """The edge property that holds the edge's source text."""
    text_node: str | None = None
    """`LABEL.PROPERTY` of the source passages, which are nodes linked to the ends of edges."""
    generic_type: str | None = None
    """A relationship type that all edges have, and that says nothing about them."""

    def get_stored_name(self, name: str) -> str:
        """Return the attached graph's name for the property `name` of a loaded graph."""
        mapped = {"term": self.name, "weight": self.weight, "user_weight": self.source_weight}
        return mapped.get(name) or PREFIX + name.removeprefix(PREFIX)

    def build_placeholders(self) -> dict[str, str]:
        """Return the attached graph's counterpart of `LOADED_PLACEHOLDERS`."""
        value = "toFloatOrNull(edge.<user_weight>)"
        finite_value = f"CASE WHEN abs({value}) < Infinity THEN {value} END"
        escaped_name = "replace(replace(toStringOrNull(@1.<term>), '/', '%2F'), ' ', '_')"
        passage_label, _, passage_property = (self.text_node or "").rpartition(".")
        return self._build_relation_placeholders() | {
            "Concept": quote_name(self.label),
            "Passage": quote_name(passage_label),
            "passage_text": f"@1.{quote_name(passage_property)}",
            "edge_text": _read_string("edge", self.text_property),
            "types": ":" + "|".join(map(quote_name, self.relations)) if self.relations else "",
            "prefix": PREFIX,
            "name": "@1.<term>",
            "language": f"'{self.language}'",
            "uri": f"('/c/{self.language}/' + {escaped_name})",
            "spellings": "[@1]",  # names that differ in case are different nodes
            # No range index of lm4kg's serves the MATCH after these, so they bind its candidates.
            "seek": "<search_names(@1, @2)>\n",
            "seek_prefix": "<search_name_prefix(@1, @2)>\n",
            "user_weight": finite_value if self.source_weight else "null",
            "stored_source_weight": "coalesce(edge.<source_weight>, <user_weight>)",
            # A model that does not know a fact about named entities gives it about even odds.
            "plausibility_threshold": "0.1",
        }

    def _build_relation_placeholders(self) -> dict[str, str]:
        relation, names = "type(@1)", _ALL_TYPES
        if self.generic_type:  # `attach` sets it to one of a fixed set of names
            relation = (
                f"CASE type(@1) WHEN '{self.generic_type}' THEN '{_UNNAMED_RELATION}' "
                "ELSE type(@1) END"
            )
            names = f"[name IN {names} WHERE name <> '{_UNNAMED_RELATION}'] + '{_UNNAMED_RELATION}'"
        if self.relation_property:
            stored = _read_string("@1", self.relation_property)
            relation = f"coalesce(nullIf(trim({stored}), ''), {relation})"
            names = (
                "COLLECT { MATCH (:<Concept>)-[edge<types>]->() RETURN DISTINCT <relation(edge)> }"
            )
        are_types = not (self.generic_type or self.relation_property or self.exclude_property)
        return {
            "relation": relation,
            "relation_names": names,
            "has_relation_types": str(are_types).lower(),
        }


def _read_string(variable: str, name: str | None) -> str:
    return f"toStringOrNull({variable}.{quote_name(name)})" if name else "toStringOrNull(null)"


def quote_name(name: str) -> str:
    """Return `name` as a quoted Cypher identifier that contains no placeholder."""
    # Cypher decodes Unicode escapes even between backticks.
    return "`" + name.replace("\\", "\\u005C").replace("<", "\\u003C").replace("`", "``") + "`"
