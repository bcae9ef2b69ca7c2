"""Loading query templates, and rendering their placeholders for one graph and server.

`.<weight>` and `{<term>:` name a property, which an attached graph stores under another name.
Any other `<name>` or `<name(first, second)>` is defined in `schema_mapping.py`, in
`_SERVER_PLACEHOLDERS`, or by `fragments/name.cypher`; `@1` and `@2` stand for its arguments there.
On an attached graph, `fragments/attached/name.cypher` takes precedence.

In `[edge<types>]`, with any variable that ends in `edge`, `<types>` also omits excluded edges.
"""

import re
from functools import cache, lru_cache
from importlib.resources import files

from lm4kg.core.edges import DEFAULT_WEIGHT
from lm4kg.core.errors import InputError
from lm4kg.cypher.connection.schema_mapping import LOADED_PLACEHOLDERS, Attachment, quote_name

type ServerVersion = tuple[int, ...]

_PLACEHOLDER = re.compile(r"(?<=[.{])<(\w+)>|<(\w+)(?:\(([^()]*)\))?>")
_EDGE_VARIABLE = re.compile(r"\[(\w*edge)\Z")
# Each has the first server version that gets the current Cypher, that Cypher, and the older form.
_SERVER_PLACEHOLDERS = {
    "vector_search": (
        (2026, 4),
        "MATCH (node) SEARCH node IN (VECTOR INDEX lm4kg_vector FOR @1 LIMIT @2) SCORE AS score",
        "CALL db.index.vector.queryNodes('lm4kg_vector', @2, @1) YIELD node, score",
    ),
    "fulltext_search": (
        (2026, 9),
        "MATCH (node) SEARCH node IN (FULLTEXT INDEX @1 FOR @2 LIMIT @3)",
        "CALL db.index.fulltext.queryNodes('@1', @2, {limit: @3}) YIELD node",
    ),
    "no_quantization": (
        (2026, 6),
        "`vector.quantization.type`: 'none'",
        "`vector.quantization.enabled`: false",
    ),
}


def parse_server_version(text: str) -> ServerVersion:
    """Return the major and minor version in `text`, such as `Neo4j/2026.10.2` or `5.26.30`."""
    return tuple(map(int, re.findall(r"\d+", text.rpartition("/")[2])[:2]))


@cache
def load_query(path: str) -> str:
    """Return the template in `path`.cypher, relative to this package's parent, without comments."""
    text = files("lm4kg.cypher").joinpath(f"{path}.cypher").read_text("utf-8")
    return "\n".join(line for line in text.splitlines() if not line.lstrip().startswith("//"))


def fill_query(path: str, **parts: str) -> str:
    """Return the template at `path` with the placeholder of each of `parts` replaced."""
    return _PLACEHOLDER.sub(lambda match: parts.get(match[2], match[0]), load_query(path))


@lru_cache(maxsize=1000)
def render_query(template: str, attachment: Attachment | None, version: ServerVersion) -> str:
    """Return the Cypher of `template` for a graph with `attachment` on a server of `version`.

    Raises InputError if an attached graph is given a template that uses `<LoadedConcept>`.
    """
    definitions = attachment.build_placeholders() if attachment else dict(LOADED_PLACEHOLDERS)
    definitions["default_weight"] = repr(DEFAULT_WEIGHT)
    for name, (since, current, deprecated) in _SERVER_PLACEHOLDERS.items():
        definitions[name] = current if version >= since else deprecated

    def expand_placeholder(match: re.Match[str]) -> str:
        key, name, arguments = match.groups("")
        if key:
            return quote_name(attachment.get_stored_name(key)) if attachment else key
        if attachment and name == "LoadedConcept":
            raise InputError(
                f"this would write to your {attachment.label} nodes, and lm4kg only weighs the "
                "edges of a graph that it is attached to; use another database"
            )
        text = definitions[name] if name in definitions else _load_fragment(name, bool(attachment))
        for number, argument in enumerate(arguments.split(", ") if arguments else (), 1):
            text = text.replace(f"@{number}", argument)
        excluded = attachment.exclude_property if attachment and name == "types" else None
        if excluded and (variable := _EDGE_VARIABLE.search(match.string, 0, match.start())):
            text += f" WHERE {variable[1]}.{quote_name(excluded)} IS NULL"
        return _PLACEHOLDER.sub(expand_placeholder, text)

    query = _PLACEHOLDER.sub(expand_placeholder, template)
    return f"CYPHER 25\n{query}" if "SEARCH node IN (" in query else query


def _load_fragment(name: str, is_attached: bool) -> str:
    variant = f"fragments/attached/{name}"
    has_variant = is_attached and files("lm4kg.cypher").joinpath(f"{variant}.cypher").is_file()
    return load_query(variant if has_variant else f"fragments/{name}")
