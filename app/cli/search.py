"""Commands for search engines: query expansion and synonym files."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import lm4kg
from lm4kg.cli import options
from lm4kg.cli.data import export_app
from lm4kg.cli.output import Json, print_json, print_record, print_table
from lm4kg.core.files import read_lines
from lm4kg.core.terms import DEFAULT_LANGUAGE
from lm4kg.expansion import synonyms
from lm4kg.expansion.expander import DEFAULT_MIN_BOOST
from lm4kg.expansion.formats import format_query

app = typer.Typer()

MinBoost = Annotated[float, Option(help="Omit terms with a lower boost.")]


@app.command("expand")
def expand_query(
    query: str,
    format: Annotated[str | None, Option(help="json, lucene, elasticsearch or opensearch.")] = None,
    field: Annotated[str, Option(help="The field to search, for Elasticsearch.")] = "text",
    operator: Annotated[
        str, Option(help="For Elasticsearch: `and` requires each word or a substitute for it.")
    ] = "or",
    limit: Annotated[int, Option(help="The number of terms, excluding those from feedback.")] = 10,
    min_boost: MinBoost = DEFAULT_MIN_BOOST,
    feedback: Annotated[
        Path | None, Option(help="The top documents, one per line, best first.")
    ] = None,
    language: Annotated[str, Option(help="The language of the query.")] = DEFAULT_LANGUAGE,
    context: options.Context = False,
    offensive: options.Offensive = False,
    min_plausibility: options.MinPlausibility = None,
    as_json: Json = False,
) -> None:
    """Find substitutes and related terms for the words of a query."""
    documents = [line for line in read_lines(feedback) if line.strip()] if feedback else []
    with lm4kg.connect() as graph:
        expansions = graph.expand(
            query,
            feedback=documents,
            limit=limit,
            min_boost=min_boost,
            language=language,
            context=context,
            offensive=offensive,
            min_plausibility=min_plausibility,
        )
    result = format_query(query, expansions, format or "json", field, operator)
    if as_json or format not in (None, "lucene"):
        print_json(result)
    elif format:
        print(result)
    else:
        print_table(
            [vars(e) | {"edge": " ".join(e.edge.values()) if e.edge else ""} for e in expansions]
        )


@export_app.command("synonyms")
def export_synonyms(
    file: Path,
    format: Annotated[str, Option(help="solr, elasticsearch, opensearch or querqy.")] = "solr",
    limit: Annotated[
        int, Option(help="The maximum number of synonyms per term.")
    ] = synonyms.DEFAULT_LIMIT,
    min_boost: MinBoost = synonyms.DEFAULT_MIN_BOOST,
    queries: Annotated[
        Path | None, Option(help="A query log. Only its words and phrases get rules.")
    ] = None,
    judgments: Annotated[
        Path | None,
        Option(help="A corpus, queries and qrels in BEIR's layout. Omits synonyms that harm them."),
    ] = None,
    language: str = DEFAULT_LANGUAGE,
    offensive: options.Offensive = False,
    min_plausibility: options.MinPlausibility = None,
    as_json: Json = False,
) -> None:
    """Write a synonym file for a search engine."""
    with lm4kg.connect() as graph:
        rule_count = graph.export_synonyms(
            file,
            format=format,
            queries=queries,
            judgments=judgments,
            min_boost=min_boost,
            limit=limit,
            language=language,
            offensive=offensive,
            min_plausibility=min_plausibility,
            progress=True,
        )
    print_record({"rules": rule_count, "file": file}, as_json)
