"""The `attach` and `detach` commands."""

from dataclasses import dataclass, replace

from lm4kg.core.errors import InputError
from lm4kg.core.languages import normalize_language
from lm4kg.core.terms import get_language, make_concept_uri
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.schema_mapping import Attachment
from lm4kg.cypher.ingest.attach import (
    attach_graph,
    detach_graph,
    read_example_edges,
    suggest_attach_command,
)
from lm4kg.cypher.ingest.schema_detection import suggest_missing_options
from lm4kg.cypher.scores.scorers import read_all_settings
from lm4kg.scoring.methods.trained import SHIPPED_MODELS
from lm4kg.scoring.settings import ScorerSettings
from lm4kg.scoring.weight_files import get_cached_path

_EXAMPLE_SENTENCE_COUNT = 5


@dataclass(frozen=True)
class AttachReport:
    """The counts and example sentences of a newly attached graph."""

    nodes: int
    unnamed: int
    """The number of nodes without the name property. Their edges cannot be scored."""
    edges: int
    sentences: list[str]
    """One verbalized edge for each of the most frequent relations."""
    advice: str | None
    """A fuller command, if the graph has texts or relation names that the options omit."""


@dataclass(frozen=True)
class DetachReport:
    """The counts of what `detach` removed."""

    edges: int
    """The number of edges from which lm4kg's properties were removed."""
    corrections: int
    """The number of pins and rejections removed."""


def attach_nodes(database: Database, options: Attachment) -> AttachReport:
    """Attach `database` to its nodes with `options`, which are those of `Graph.attach`."""
    from lm4kg.scoring.verbalization.english import verbalize  # Its lexicon is slow to import.

    # The language code is interpolated into queries, so validate it as part of a URI.
    language = get_language(make_concept_uri("name", normalize_language(options.language)))
    relations = tuple(sorted(set(options.relations)))
    attachment = replace(options, relations=relations, language=language)
    try:
        counts = attach_graph(database, attachment)
    except InputError as error:
        if advice := suggest_attach_command(database):
            raise InputError(f"{error}. {advice}") from error
        raise
    sentences = [verbalize(*edge) for edge in read_example_edges(database, _EXAMPLE_SENTENCE_COUNT)]
    return AttachReport(*counts, sentences, suggest_missing_options(database, attachment))


def detach_nodes(database: Database) -> DetachReport:
    """Remove lm4kg's data from the attached `database`, and its weight files from the cache."""
    scorers = map(ScorerSettings.from_json, read_all_settings(database).values())
    digests = [s.weight_file for s in scorers if s.weight_file and s.model not in SHIPPED_MODELS]
    report = DetachReport(*detach_graph(database))
    for digest in filter(str.isalnum, digests):  # A stored value must not name another path.
        get_cached_path(digest).unlink(missing_ok=True)
    return report
