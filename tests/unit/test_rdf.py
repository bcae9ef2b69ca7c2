"""RDF is read according to its vocabulary: SKOS, SKOS-XL, and OWL as OBO writes it."""

import json

import pyoxigraph
import pytest
from support.layouts import LAYOUT_DIRECTORY, read_statements

from lm4kg.core.errors import InputError

PREFIXES = """
@prefix : <http://example.org/a/> .
@prefix b: <http://example.org/b/> .
@prefix dct: <http://purl.org/dc/terms/> .
@prefix obo: <http://www.geneontology.org/formats/oboInOwl#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
"""
EXPECTED_STATEMENTS = {
    "skos_alt_labels.ttl": {"sofa Synonym couch", "sofa Synonym settee", "sofa Broader seating"},
    "skos_xl.ttl": {"barley Broader cereal"},
    "owl_restriction.ttl": {
        "petal PartOf flower",
        "petal Synonym corolla leaf",
        "petal SubClassOf plant organ",
    },
}


@pytest.fixture
def read_turtle(write_file):
    def read_turtle(text, **options):
        statements, report = read_statements(write_file(PREFIXES + text, "graph.ttl"), **options)
        return set(statements), report

    return read_turtle


@pytest.mark.parametrize("name", EXPECTED_STATEMENTS)
@pytest.mark.parametrize("syntax", ["ttl", "nt", "rdf", "jsonld"])
def test_published_layouts_in_each_syntax(write_file, name, syntax):
    quads = pyoxigraph.parse(path=LAYOUT_DIRECTORY / name)
    content = pyoxigraph.serialize(quads, format=pyoxigraph.RdfFormat.from_extension(syntax))
    windows_content = b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n")
    statements, report = read_statements(write_file(windows_content, f"graph.{syntax}"))
    assert sorted(statements) == sorted(EXPECTED_STATEMENTS[name])
    assert report.skipped["RDF schema or metadata"] > 0
    assert report.remarks == []


def test_links_to_unlabelled_resources_are_skipped_and_counted():
    statements, report = read_statements(LAYOUT_DIRECTORY / "skos_unlabelled_targets.ttl")
    assert statements == []
    assert report.skipped["RDF resource without a label"] == 2


def test_an_unlabelled_resource_is_named_by_its_iri_unless_that_is_an_id(read_turtle):
    statements, report = read_turtle("""
        :Concept_1 rdfs:label "moon" ; :visitedBy :Apollo_11, :Concept_2, b:Q43653, b:astronaut ;
            :page <http://example.org/moon.html> ; skos:closeMatch b:Moon .""")
    assert statements == {"moon VisitedBy apollo 11", "moon VisitedBy astronaut"}
    assert report.skipped["RDF resource without a label"] == 4


def test_labels_keep_their_language(read_turtle):
    text = """
        :c1 skos:prefLabel "cereal"@en, "vilja"@fi ; skos:narrower :c2, :c3 .
        :c2 skos:prefLabel "barley"@en-GB, "ohra"@fi ; skos:altLabel "korn"@sv, "x"@x-own .
        :c3 skos:prefLabel "ruis"@fi ; skos:altLabel "syysruis"@fi ."""
    statements, report = read_turtle(text)
    assert statements == {
        "barley Broader cereal",
        "ohra@fi Broader vilja@fi",
        "ruis@fi Broader vilja@fi",
        "cereal Synonym vilja@fi",
        "barley Synonym ohra@fi",
        "barley Synonym korn@sv",
        "ruis@fi Synonym syysruis@fi",
    }
    assert report.skipped["RDF label in an unknown language"] == 1


def test_an_untagged_label_is_in_the_term_language(read_turtle):
    statements, _ = read_turtle(
        ':c1 rdfs:label "orge" ; skos:broader :céréale .', term_language="fr"
    )
    assert statements == {"orge@fr Broader céréale@fr"}


def test_two_iris_with_one_name_are_two_terms(read_turtle):
    statements, report = read_turtle("""
        :c2 skos:prefLabel "Crane" ; skos:broader :machine ; skos:altLabel "hoist" .
        :c1 skos:prefLabel "crane" ; skos:broader :bird .
        :bank :near :river . b:bank :near :office .""")
    assert statements == {
        "crane Broader bird",
        "crane (machine) Broader machine",
        "crane (machine) Synonym hoist",
        "bank Near river",
        "bank (2) Near office",
    }
    assert "qualifier: 2, such as 'Crane (machine)'" in report.remarks[0]


def test_equivalent_iris_with_one_name_are_one_term(read_turtle):
    statements, _ = read_turtle("""
        :c1 skos:prefLabel "sofa" ; skos:exactMatch b:c7, b:c8 .
        b:c7 skos:prefLabel "Sofa" ; skos:broader b:seat . b:c8 skos:prefLabel "couch" .""")
    assert statements == {"sofa Broader seat", "sofa Synonym couch"}


def test_two_iris_in_a_table_are_two_terms(write_file):
    text = "s,p,o\nhttp://a.example/bank,http://a.example/near,http://b.example/bank\n"
    assert read_statements(write_file(text))[0] == ["bank Near bank (2)"]


def test_the_structure_and_metadata_of_a_thesaurus_are_not_terms(read_turtle):
    statements, _ = read_turtle("""
        :scheme rdfs:label "Furniture"@en, "Möbel"@de ; skos:hasTopConcept :c1 .
        :Topic rdfs:label "General concept"@en, "Begriff"@de .
        :group a skos:Collection ; skos:prefLabel "By use" ; skos:member :c1 .
        :c1 a skos:Concept, :Topic ; skos:inScheme :scheme ; skos:prefLabel "sofa" ;
            skos:notation "12.4" ; dct:creator :editor ; rdfs:seeAlso b:sofas ;
            xl:altLabel [ xl:literalForm "couch" ] ; skos:hiddenLabel "soffa" .""")
    assert statements == {"sofa Synonym couch", "sofa Synonym soffa"}


def test_class_expressions_and_synonym_scopes(read_turtle):
    statements, report = read_turtle("""
        :R_1 a owl:ObjectProperty ; rdfs:label "has part" ; rdfs:domain :C_1 ; owl:inverseOf :R_2 .
        :C_1 a owl:Class ; rdfs:label "flower" ; rdfs:subClassOf owl:Thing ;
            owl:equivalentClass [ owl:intersectionOf (
                :shoot [ owl:onProperty :R_1 ; owl:someValuesFrom :petal ] ) ] ;
            rdfs:subClassOf [ owl:onProperty :R_1 ; owl:allValuesFrom :organ ],
                [ owl:unionOf ( :herb :tree ) ], [ owl:complementOf :root ],
                [ owl:onProperty :R_1 ; owl:onClass :bark ; owl:maxQualifiedCardinality 0 ],
                [ owl:onProperty [ owl:inverseOf :R_1 ] ; owl:someValuesFrom :plant ] ;
            owl:disjointWith :root ; obo:inSubset :slim ; obo:hasDbXref "PO:1" ;
            obo:hasBroadSynonym "growth" ; obo:hasNarrowSynonym "floret" ;
            obo:hasRelatedSynonym "blossom" .
        [ a owl:Axiom ; owl:annotatedSource :C_1 ; rdfs:label "a note" ] .
        :C_2 a owl:Class ; rdfs:label "obsolete bloom" ; owl:deprecated true ;
            rdfs:subClassOf :C_1 ; obo:hasExactSynonym "bloom" .
        :daisy a owl:NamedIndividual, :C_1 .""")
    assert statements == {
        "flower SubClassOf shoot",
        "flower HasPart petal",
        "flower Broader growth",
        "floret Broader flower",
        "flower RelatedTo blossom",
        "daisy InstanceOf flower",
    }
    assert report.skipped["deprecated RDF resource"] == 2


def test_a_cyclic_list_terminates(read_turtle):
    text = ":a rdfs:subClassOf [ owl:intersectionOf _:x ] . _:x rdf:first :b ; rdf:rest _:x ."
    assert read_turtle(text)[0] == {"a SubClassOf b"}


def test_a_node_file_names_unlabelled_resources(read_turtle, write_file):
    text = ":Q1 :P31 :Q2 ."
    _, report = read_turtle(text)
    assert "look like ids (Q1, Q2, P31)" in report.remarks[0]
    nodes = write_file("Q1\tAlderton\nQ2\tvillage\nP31\tinstance of\n", "names.tsv")
    statements, report = read_turtle(text, nodes=nodes)
    assert (statements, report.remarks) == ({"alderton InstanceOf village"}, [])


@pytest.mark.parametrize("is_list", [False, True])
def test_a_remote_context_is_rejected_with_the_remedy(write_file, is_list):
    url = "http://example.invalid/context.jsonld"
    document = {"@context": [url, {}] if is_list else url, "@id": "urn:x:a", "p": "b"}
    with pytest.raises(InputError, match=r"remote @context.*inline it"):
        read_statements(write_file(json.dumps(document), "graph.jsonld"))


@pytest.mark.parametrize(
    "text",
    [
        '<?xml version="1.0"?>\n<Ontology xmlns="http://www.w3.org/2002/07/owl#">\n</Ontology>',
        "Prefix(:=<urn:x:>)\nOntology(\nSubClassOf(:a :b)\n)",
    ],
)
def test_other_owl_syntaxes_are_rejected_with_the_remedy(write_file, text):
    with pytest.raises(InputError, match="save it as RDF/XML or Turtle"):
        read_statements(write_file(text, "ontology.owl"))
