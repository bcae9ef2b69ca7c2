"""Commands for an existing graph in the user's own Neo4j."""

from typing import Annotated

import typer
from typer import Option

import lm4kg
from lm4kg.cli.output import Json, print_record
from lm4kg.core.terms import DEFAULT_LANGUAGE

app = typer.Typer()


@app.command("attach")
def attach_graph(
    label: Annotated[str, Option(help="The label of your nodes, such as __Entity__.")] = "",
    name: Annotated[str, Option(help="The node property that holds a node's name.")] = "",
    weight: Annotated[str, Option(help="A new edge property, for lm4kg's weights.")] = "",
    relation: Annotated[
        list[str] | None, Option(help="Only relationships of this type. May be repeated.")
    ] = None,
    language: Annotated[str, Option(help="The language of the names.")] = DEFAULT_LANGUAGE,
    source_weight: Annotated[
        str | None, Option(help="An edge property with weights of your own. It is only read.")
    ] = None,
    relation_property: Annotated[
        str | None, Option(help="An edge property that holds the name of the relation.")
    ] = None,
    exclude_property: Annotated[
        str | None, Option(help="Ignore the edges that have this property, such as invalid_at.")
    ] = None,
    text_property: Annotated[
        str | None, Option(help="An edge property with the text to check the edge against.")
    ] = None,
    text_node: Annotated[
        str | None,
        Option(
            metavar="LABEL.PROPERTY",
            help="The source passages, linked to your nodes, such as Chunk.text.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Use your own nodes in place. Only their relationships are written to.

    --label, --name and --weight are required. Without them, the error suggests a command.
    """
    with lm4kg.connect() as graph:
        report = graph.attach(
            label=label,
            name=name,
            weight=weight,
            relations=relation or (),
            language=language,
            source_weight=source_weight,
            relation_property=relation_property,
            exclude_property=exclude_property,
            text_property=text_property,
            text_node=text_node,
        )
    print_record(report, as_json)


@app.command("detach")
def detach_graph(as_json: Json = False) -> None:
    """Remove all weights, scores and corrections that lm4kg wrote to an attached graph."""
    with lm4kg.connect() as graph:
        print_record(graph.detach(), as_json)
