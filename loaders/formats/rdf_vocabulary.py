"""The meaning of the terms of RDF Schema, OWL, SKOS, SKOS-XL and OBO's annotations."""

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
OBO = "http://www.geneontology.org/formats/oboInOwl#"
_WIKIBASE = "http://wikiba.se/ontology#"

TYPE, SUBCLASS, EQUIVALENT_CLASS = RDF + "type", RDFS + "subClassOf", OWL + "equivalentClass"

SCHEMA_NAMESPACES = (RDF, RDFS, OWL, SKOS, SKOS_XL, OBO, _WIKIBASE, "http://rdfs.org/ns/void#")
"""A statement that uses one of their terms is left out, unless a table below has that term."""

METADATA_NAMESPACES = (
    "http://purl.org/dc/",
    "http://purl.org/pav/",
    "http://www.w3.org/ns/prov#",
    "http://xmlns.com/foaf/",
)
"""On a concept or a class, their properties describe the entry, and not what it denotes."""

CONCEPT_TYPES = frozenset({SKOS + "Concept", OWL + "Class", RDFS + "Class"})
TERM_TYPES = CONCEPT_TYPES | {
    OWL + "NamedIndividual",
    OWL + "Thing",
    RDFS + "Resource",
    _WIKIBASE + "Item",
}
"""An instance of any other class of the schema is a property, a scheme, a label or the like."""

NAME_PROPERTIES = (
    SKOS + "prefLabel",
    RDFS + "label",
    "http://schema.org/name",
    "https://schema.org/name",
    "http://xmlns.com/foaf/0.1/name",
    "http://purl.org/dc/terms/title",
    "http://purl.org/dc/elements/1.1/title",
)
"""In order of priority."""

# Each value is a relation, and whether it runs from the statement's object to its subject.
LABEL_RELATIONS = {
    SKOS + "altLabel": ("Synonym", False),
    SKOS + "hiddenLabel": ("Synonym", False),
    OBO + "hasSynonym": ("Synonym", False),
    OBO + "hasExactSynonym": ("Synonym", False),
    OBO + "hasRelatedSynonym": ("RelatedTo", False),
    OBO + "hasBroadSynonym": ("Broader", False),
    OBO + "hasNarrowSynonym": ("Broader", True),
    "http://purl.obolibrary.org/obo/IAO_0000118": ("Synonym", False),  # "alternative label"
    "http://schema.org/alternateName": ("Synonym", False),
    "https://schema.org/alternateName": ("Synonym", False),
}
MAPPING_RELATIONS = {
    OWL + "sameAs": ("Synonym", False),
    SKOS + "exactMatch": ("Synonym", False),
    SKOS + "closeMatch": ("SimilarTo", False),
    SKOS + "relatedMatch": ("Related", False),
    SKOS + "broadMatch": ("Broader", False),
    SKOS + "narrowMatch": ("Broader", True),
}
RELATIONS = MAPPING_RELATIONS | {
    TYPE: ("InstanceOf", False),
    SUBCLASS: ("SubClassOf", False),
    EQUIVALENT_CLASS: ("Synonym", False),
    SKOS + "related": ("Related", False),
    SKOS + "broader": ("Broader", False),
    SKOS + "broaderTransitive": ("Broader", False),
    SKOS + "narrower": ("Broader", True),
    SKOS + "narrowerTransitive": ("Broader", True),
}

XL_LABEL_PROPERTIES = {
    SKOS_XL + name: SKOS + name for name in ("prefLabel", "altLabel", "hiddenLabel")
}
"""The plain SKOS property for each one whose object is a label resource."""
