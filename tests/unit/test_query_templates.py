"""Query templates name the label and the properties only through placeholders."""

import re
from importlib.resources import files
from pathlib import Path

import pytest

from lm4kg.core.errors import InputError
from lm4kg.cypher.connection.query_loader import render_query
from lm4kg.cypher.connection.schema_mapping import Attachment, quote_name

STORE = Path(str(files("lm4kg.cypher")))
ATTACHMENT = Attachment("My ` <Thing>", "@1", "<weight>", ("IS A",), "fr", "given")
LITERAL_NAME = re.compile(r"[(\w]:Concept\b|\.term\b|\.language\b|edge\.(?!lm4kg_)\w")
CURRENT, LTS = (2026, 10), (5, 26)


def test_queries_for_attached_graphs_have_no_literal_names():
    # These queries write to, or migrate, a graph that lm4kg loaded.
    exempt = {"create_edges", "replace_source_weights", "read_edges", "write_edges"}
    for path in STORE.rglob("*.cypher"):
        text = re.sub(r"//.*|\$[\w.\[\]]+|requested\.\w+", "", path.read_text())
        if "<LoadedConcept>" not in text and path.stem not in exempt:
            assert not LITERAL_NAME.findall(text), path


def test_placeholders_in_user_names_are_not_expanded():
    template = (
        "MATCH (a:<Concept> {<term>: $t})-[x<types>]-() RETURN x.<weight>, x.<skipped>, <name(a)>"
    )
    label, name, weight = map(quote_name, (ATTACHMENT.label, "@1", "<weight>"))
    assert render_query(template, ATTACHMENT, CURRENT) == (
        f"MATCH (a:{label} {{{name}: $t}})-[x:`IS A`]-() "
        f"RETURN x.{weight}, x.`lm4kg_skipped`, a.{name}"
    )


def test_template_for_loaded_concepts_is_rejected_on_an_attached_graph():
    assert render_query("CREATE (:<LoadedConcept>)", None, CURRENT) == "CREATE (:Concept)"
    with pytest.raises(InputError, match="would write to your"):
        render_query("CREATE (:<LoadedConcept>)", ATTACHMENT, CURRENT)


def test_deprecated_procedure_is_used_only_on_an_older_server():
    template = "<vector_search($vector, 5)> RETURN node"
    assert render_query(template, None, CURRENT).startswith("CYPHER 25\nMATCH (node) SEARCH")
    assert "queryNodes('lm4kg_vector', 5, $vector)" in render_query(template, None, LTS)
