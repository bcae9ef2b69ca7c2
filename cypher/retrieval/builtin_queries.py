"""The built-in queries in `queries/`, and running a user's own Cypher."""

import json
import logging
import re
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from lm4kg.core.errors import InputError
from lm4kg.core.terms import DEFAULT_LANGUAGE
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.query_loader import parse_server_version, render_query
from lm4kg.cypher.connection.transactions import Read, Row
from lm4kg.cypher.local.java import NEO4J_VERSION
from lm4kg.cypher.retrieval import term_resolution

TERM_PARAMETERS = ("term", "other")

_DEFAULT_VALUE = re.compile(r"^// \$(\w+) = (.+?)(?:  # .*)?$", re.MULTILINE)

log = logging.getLogger(__name__)


class BuiltinQuery(NamedTuple):
    """A file whose first line is its summary, and whose `// $name = value` lines are defaults."""

    template: str
    summary: str
    defaults: dict[str, Any]


@cache
def load_builtin_queries() -> dict[str, BuiltinQuery]:
    """Return every built-in query by its name."""
    queries = {}
    for file in sorted(files("lm4kg.cypher").joinpath("queries").iterdir(), key=str):
        text = file.read_text("utf-8")
        summary = text.splitlines()[0].removeprefix("// ")
        defaults = {name: json.loads(value) for name, value in _DEFAULT_VALUE.findall(text)}
        queries[file.name.removesuffix(".cypher")] = BuiltinQuery(text, summary, defaults)
    return queries


def is_query_name(text: str) -> bool:
    """Return whether `text` is a single word, which no Cypher statement is."""
    return re.fullmatch(r"[\w.-]+", text) is not None


def get_builtin_query(name: str) -> BuiltinQuery:
    """Return the built-in query `name`, or raise InputError."""
    if query := load_builtin_queries().get(name.removesuffix(".cypher").replace("-", "_")):
        return query
    raise InputError(f"no shipped query {name!r}; there are {', '.join(load_builtin_queries())}")


def render_builtin_query(database: Database | None, name: str) -> str:
    """Return the built-in query `name`, ready to paste into `database` or into a new local one."""
    template = get_builtin_query(name).template
    if database:
        return database.render_query(template)
    return render_query(template, None, parse_server_version(NEO4J_VERSION))


def run_query(database: Database, query: str, parameters: Row) -> list[Row]:
    """Run `query`, which is Cypher or the name of a built-in query, with `parameters`."""
    if not is_query_name(query):
        return database.run(query, **parameters)
    template, _, defaults = get_builtin_query(query)
    if unknown := parameters.keys() - defaults.keys():
        raise InputError(f"{query} has no parameter {min(unknown)}; it takes {', '.join(defaults)}")
    resolved = _resolve_parameters(database.read, parameters)
    return database.read(template, **defaults | parameters | resolved)


def _resolve_parameters(read: Read, parameters: Row) -> Row:
    """Return the terms and languages in `parameters` as the graph spells them."""
    texts = {name: value for name, value in parameters.items() if isinstance(value, str)}
    names = {"language", "to"} & set(texts)
    resolved = {name: term_resolution.resolve_language(read, texts[name]) for name in names}
    language = resolved.get("language", DEFAULT_LANGUAGE)
    if "term" in texts:
        try:
            resolved["term"] = term_resolution.find_term(read, texts["term"], language).term
        except term_resolution.UnknownTermError as error:  # the query then returns no rows
            log.warning("No rows, as %s", error)
    # The other term may be in any language, where its base form in this one would be wrong.
    if "other" in texts:
        other = term_resolution.find_equivalent_term(read, texts["other"], language)
        resolved["other"] = other.term if other else texts["other"]
    return resolved
