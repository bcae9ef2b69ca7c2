"""A parsed RDF file, with its resources classified by the vocabularies that describe them."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lm4kg.core.errors import InputError
from lm4kg.core.extras import require_extra
from lm4kg.core.languages import normalize_language
from lm4kg.loaders.formats import rdf_vocabulary as vocabulary
from lm4kg.loaders.formats.rdf_vocabulary import OWL, RDF, SKOS, SKOS_XL, SUBCLASS, TYPE
from lm4kg.loaders.report import LoadReport

BLANK_PREFIX = "_:"

_LITERAL_FORM = SKOS_XL + "literalForm"
_NAMING_PROPERTIES = frozenset({*vocabulary.NAME_PROPERTIES, _LITERAL_FORM})


class Statement(NamedTuple):
    """A triple between two resources: IRIs, or blank node ids after `BLANK_PREFIX`."""

    subject: str
    predicate: str
    target: str


class Label(NamedTuple):
    """A name or a synonym of a resource, with the property that gives it."""

    predicate: str
    language: str
    text: str


class RdfGraph:
    """The statements and labels of an RDF file."""

    def __init__(self, path: Path, text: str, syntax: str, language: str, report: LoadReport):
        """Parse `text`, the content of `path`, in the `syntax` with that file extension.

        A label without a language tag is in `language`. `report` counts the other literals.
        """
        self.statements: list[Statement] = []
        self.labels = defaultdict[str, list[Label]](list)
        self.deprecated: set[str] = set()
        self._parse(path, text, syntax, language, report)

        self.concepts: set[str] = set()
        """The SKOS concepts and the classes."""
        self.schema_resources: set[str] = set()
        """The properties, concept schemes, label resources and the like, which are not terms."""
        self.annotation_properties: set[str] = set()
        self._targets = defaultdict[tuple[str, str], list[str]](list)
        self._classify_resources()

    def is_schema_resource(self, resource: str) -> bool:
        """Return whether `resource` belongs to the schema, and so is never a term."""
        return resource in self.schema_resources or resource.startswith(
            vocabulary.SCHEMA_NAMESPACES
        )

    def expand_class_expression(self, statement: Statement) -> Iterator[Statement]:
        """Yield what `statement` implies if its target is an OWL restriction or an intersection.

        `petal subClassOf (partOf some flower)` implies `petal partOf flower`. A union, a
        complement, `only` and a cardinality imply no single statement.
        """
        pending, visited = [statement.target], set()
        while pending:
            if (node := pending.pop()) in visited:
                continue
            visited.add(node)
            if predicates := self._get_targets(node, OWL + "onProperty"):
                for filler in self._get_targets(node, OWL + "someValuesFrom", OWL + "hasValue"):
                    yield Statement(statement.subject, predicates[0], filler)
            elif node.startswith(BLANK_PREFIX):
                pending += self._get_targets(
                    node, OWL + "intersectionOf", RDF + "rest", RDF + "first"
                )
            elif node not in (statement.target, RDF + "nil"):
                yield Statement(statement.subject, SUBCLASS, node)

    def _get_targets(self, subject: str, *predicates: str) -> list[str]:
        return [target for name in predicates for target in self._targets.get((subject, name), ())]

    def _parse(self, path: Path, text: str, syntax: str, language: str, report: LoadReport) -> None:
        rdf = require_extra("pyoxigraph", "rdf", f"{path} is RDF")

        def get_id(node: object) -> str:
            return node.value if isinstance(node, rdf.NamedNode) else f"{BLANK_PREFIX}{node}"

        try:
            # The base replaces the file's own address, which must not leak into a term.
            quads = rdf.parse(
                text, rdf.RdfFormat.from_extension(syntax), base_iri="file:///", lenient=True
            )
            for subject_node, predicate_node, target, _ in quads:
                subject, predicate = get_id(subject_node), predicate_node.value
                if not isinstance(target, rdf.Literal):
                    self.statements.append(Statement(subject, predicate, get_id(target)))
                    continue
                is_synonym = predicate in vocabulary.LABEL_RELATIONS
                if predicate == OWL + "deprecated" and target.value in ("true", "1"):
                    self.deprecated.add(subject)
                if (is_synonym or predicate in _NAMING_PROPERTIES) and target.value.strip():
                    try:
                        label_language = normalize_language(target.language or language)
                    except InputError:
                        report.record_skipped_row("RDF label in an unknown language")
                        continue
                    self.labels[subject].append(Label(predicate, label_language, target.value))
                    if is_synonym:
                        continue
                report.record_skipped_row("RDF literal")
        except SyntaxError as error:
            if "remote context" in error.msg:
                raise InputError(
                    f"{path} has a remote @context, which is not downloaded; "
                    "inline it: replace its URL with the context object itself"
                ) from error
            raise InputError(f"{path} is not valid RDF: {error.msg}") from error

    def _classify_resources(self) -> None:
        skos_concepts = set()
        for subject, predicate, target in self.statements:
            if predicate.startswith((OWL, RDF)):
                self._targets[subject, predicate].append(target)
            if predicate in vocabulary.XL_LABEL_PROPERTIES:
                self.schema_resources.add(target)
                self.labels[subject] += [
                    label._replace(predicate=vocabulary.XL_LABEL_PROPERTIES[predicate])
                    for label in self.labels.get(target, ())
                    if label.predicate == _LITERAL_FORM
                ]
            elif predicate in (SKOS + "inScheme", SKOS + "topConceptOf", OWL + "onProperty"):
                self.schema_resources.add(target)
            elif predicate == TYPE and target.startswith(vocabulary.SCHEMA_NAMESPACES):
                if target in vocabulary.CONCEPT_TYPES:
                    self.concepts.add(subject)
                elif target not in vocabulary.TERM_TYPES:
                    self.schema_resources.add(subject)
                if target == OWL + "AnnotationProperty":
                    self.annotation_properties.add(subject)
            if target == SKOS + "Concept" or predicate in (SKOS + "inScheme", SKOS + "broader"):
                skos_concepts.add(subject)
            self.schema_resources.add(predicate)
        self.concepts |= skos_concepts
        # A thesaurus gives its concepts types of its own, such as "general concept".
        for concept in skos_concepts:
            self.schema_resources.update(set(self._get_targets(concept, TYPE)) - skos_concepts)
