"""Conversion of RDF to edges, in which labels name the resources."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from lm4kg.core.edges import CURATED_PROVENANCE, Edge
from lm4kg.core.errors import InputError
from lm4kg.core.terms import is_concept_uri, make_concept_uri, normalize_relation
from lm4kg.loaders.columns.cells import get_local_name
from lm4kg.loaders.columns.node_names import NodeTable, resolve_node_names
from lm4kg.loaders.columns.triples import SAMPLE_ROW_COUNT, describe_ids
from lm4kg.loaders.columns.unique_names import UniqueNames
from lm4kg.loaders.formats import rdf_vocabulary as vocabulary
from lm4kg.loaders.formats.rdf_graph import BLANK_PREFIX, Label, RdfGraph, Statement
from lm4kg.loaders.report import LoadReport

_SCHEMA_REASON = "RDF schema or metadata"
_UNNAMED_REASON = "RDF resource without a label"
_DEPRECATED_REASON = "deprecated RDF resource"
_SAME_TERM_REASON = "RDF synonym equal to its term"

_NAME_RANKS = {predicate: rank for rank, predicate in enumerate(vocabulary.NAME_PROPERTIES)}
_ID_OR_ADDRESS = re.compile(r"\d|[@?=]|\.[a-z]{2,4}$|^$")
_TITLE_WITH_NUMBER = re.compile(r"(?=.*_).*[A-Z][a-z]{2}")  # Apollo_11


class RdfConverter:
    """The edges of an RDF graph, in each language in which both of their ends have a name."""

    def __init__(
        self, graph: RdfGraph, source_name: str, language: str, keep_case: bool, report: LoadReport
    ):
        """Prepare to convert `graph`, which messages call `source_name`.

        A name from an IRI is in `language`. Names are case-folded unless `keep_case` is set.
        `report` receives remarks and the counts of skipped statements.
        """
        self._graph, self._source_name, self._report = graph, source_name, report
        self._language, self._keep_case = language, keep_case
        self._labelled: set[str] = set()
        self._names: dict[str, dict[str, str]] = {}
        """The name of each resource by language, with the main language first."""

    def read_edges(self, node_tables: Sequence[NodeTable]) -> Iterator[Edge]:
        """Yield the edges. `node_tables` name the resources that have no label."""
        if node_tables:
            self._add_node_names(node_tables)
        statements = list(self._select_statements())
        self._name_resources(statements)
        sample = statements[:SAMPLE_ROW_COUNT]
        for remark in describe_ids(
            [self._get_main_name(statement.subject) for statement in sample],
            [self._get_main_name(statement.target) for statement in sample],
            [self._get_relation(statement.predicate)[0] for statement in sample],
        ):
            self._report.add_remark(f"{self._source_name}: {remark}")
        for statement in statements:
            yield from self._convert_statement(statement)
        for resource, labels in self._graph.labels.items():
            yield from self._convert_labels(resource, labels)

    def _add_node_names(self, tables: Sequence[NodeTable]) -> None:
        iris = {iri for statement in self._graph.statements for iri in statement}
        ids = {iri: (iri, f"<{iri}>", get_local_name(iri)) for iri in sorted(iris)}
        predicates = {statement.predicate for statement in self._graph.statements}
        names = resolve_node_names(
            tables,
            chain.from_iterable(ids[iri] for iri in iris - predicates),
            chain.from_iterable(ids[iri] for iri in predicates),
            self._source_name,
            self._report,
        )
        for iri, keys in ids.items():
            name_by_id = names.relations if iri in predicates else names.terms
            name = next(filter(None, map(name_by_id.get, keys)), None)
            if name and not self._select_labels(iri):
                label = Label(vocabulary.NAME_PROPERTIES[0], self._language, name)
                self._graph.labels[iri].append(label)

    def _select_statements(self) -> Iterator[Statement]:
        """Yield the statements about terms, with class expressions expanded, and count the rest."""
        for stated in self._graph.statements:
            implied = []
            if stated.predicate in (vocabulary.SUBCLASS, vocabulary.EQUIVALENT_CLASS):
                implied = list(self._graph.expand_class_expression(stated))
            for statement in implied or [stated]:
                if reason := self._find_skip_reason(statement):
                    self._report.record_skipped_row(reason)
                else:
                    yield statement

    def _find_skip_reason(self, statement: Statement) -> str | None:
        graph, (subject, predicate, target) = self._graph, statement
        if graph.is_schema_resource(subject) or graph.is_schema_resource(target):
            return _SCHEMA_REASON
        if predicate not in vocabulary.RELATIONS:
            is_annotation = predicate in graph.annotation_properties or predicate.startswith(
                vocabulary.METADATA_NAMESPACES
            )
            is_metadata = (
                is_annotation and subject in graph.concepts and target not in graph.concepts
            )
            if is_metadata or predicate.startswith(vocabulary.SCHEMA_NAMESPACES):
                return _SCHEMA_REASON
        if any(end.startswith(BLANK_PREFIX) and end not in graph.labels for end in statement):
            return "RDF blank node"
        if subject in graph.deprecated or target in graph.deprecated:
            return _DEPRECATED_REASON
        return None

    def _select_labels(self, resource: str) -> dict[str, list[str]]:
        """Return the names of `resource` by language, from the best property in each language."""
        labels = [
            (label.language != self._language, label.language, rank, label.text)
            for label in self._graph.labels.get(resource, ())
            if (rank := _NAME_RANKS.get(label.predicate)) is not None
        ]
        best_ranks: dict[str, int] = {}
        texts = defaultdict[str, list[str]](list)
        for _, language, rank, text in sorted(labels):
            if best_ranks.setdefault(language, rank) == rank:
                texts[language].append(text)
        return texts

    def _name_resources(self, statements: Sequence[Statement]) -> None:
        """Name each term by its labels or its IRI, such that no two IRIs have the same name."""
        graph, names = self._graph, self._names
        for resource in graph.labels:
            is_term = not (graph.is_schema_resource(resource) or resource in graph.deprecated)
            if is_term and (labels := self._select_labels(resource)):
                names[resource] = {language: texts[0] for language, texts in labels.items()}
        self._labelled = set(names)
        id_patterns = {re.sub(r"\d+", "0", resource) for resource in names}
        parents: dict[str, str] = {}
        equivalents = defaultdict[str, list[str]](list)
        for subject, predicate, target in statements:
            relation, is_reversed = vocabulary.RELATIONS.get(predicate, ("", False))
            if relation in ("Broader", "SubClassOf", "InstanceOf"):
                parents.setdefault(*((target, subject) if is_reversed else (subject, target)))
            elif relation == "Synonym":
                equivalents[subject].append(target)
                equivalents[target].append(subject)
            # Where labels name the terms, an unlabelled id or mapping target is defined elsewhere.
            if id_patterns and predicate in vocabulary.MAPPING_RELATIONS:
                continue
            for resource in {subject, target} - names.keys():
                name = get_local_name(resource)
                is_id = _ID_OR_ADDRESS.search(name) and (
                    not _TITLE_WITH_NUMBER.match(name)
                    or re.sub(r"\d+", "0", resource) in id_patterns
                )
                if not (id_patterns and is_id) and not resource.startswith(BLANK_PREFIX):
                    names[resource] = {self._language: name}
        for resource in chain(graph.labels, names):
            if is_concept_uri(uri := get_local_name(resource)) and resource in names:
                names[resource] = {self._language: uri}
        self._disambiguate_names(parents, equivalents)

    def _disambiguate_names(
        self, parents: dict[str, str], equivalents: dict[str, list[str]]
    ) -> None:
        """Qualify a repeated name with its parent's, unless the IRIs are declared equivalent."""
        registries = defaultdict[str, UniqueNames](UniqueNames)
        plain_names = {resource: dict(names) for resource, names in self._names.items()}
        iris = [resource for resource in self._names if not resource.startswith(BLANK_PREFIX)]
        # The order must not depend on the serialization, so that a reload gives the same terms.
        for iri in sorted(iris, key=lambda iri: (iri not in self._labelled, len(iri), iri)):
            for language, name in plain_names[iri].items():
                node_id = min(
                    other
                    for other in (iri, *equivalents.get(iri, ()))
                    if plain_names.get(other, {}).get(language, "").casefold() == name.casefold()
                )
                qualifier = plain_names.get(parents.get(iri, ""), {}).get(language, "")
                self._names[iri][language] = registries[language].assign_name(
                    node_id, name, qualifier
                )
        for language, registry in registries.items():
            for remark in registry.describe_collisions():
                self._report.add_remark(f"{self._source_name}, language {language}: {remark}")

    def _get_main_name(self, resource: str) -> str:
        return next(iter(self._names.get(resource, {}).values()), "")

    def _get_relation(self, predicate: str) -> tuple[str, bool]:
        """Return the relation for `predicate`, and whether it runs from object to subject."""
        if predicate in vocabulary.RELATIONS:
            return vocabulary.RELATIONS[predicate]
        name = get_local_name(predicate)
        if re.search(r"\d", name):
            # Wikidata labels the entity of a property, and not the predicate.
            labels = self._select_labels(predicate) or self._select_labels(
                predicate.replace("/prop/direct/", "/entity/")
            )
            name = next(iter(labels.values()), [name])[0]
        return name, False

    def _convert_statement(self, statement: Statement) -> Iterator[Edge]:
        subject, predicate, target = statement
        starts, ends = self._names.get(subject), self._names.get(target)
        if not (starts and ends):
            self._report.record_skipped_row(_UNNAMED_REASON)
            return
        relation = self._get_relation(predicate)
        language_pairs = [(language, language) for language in starts if language in ends]
        for start, end in language_pairs or [(next(iter(starts)), next(iter(ends)))]:
            yield from self._create_edge(
                subject, relation, (starts[start], start), (ends[end], end)
            )

    def _convert_labels(self, resource: str, labels: Sequence[Label]) -> Iterator[Edge]:
        """Yield an edge for each synonym and each translation among the `labels` of `resource`."""
        synonyms = [label for label in labels if label.predicate in vocabulary.LABEL_RELATIONS]
        if not (names := self._names.get(resource)):
            reason = _DEPRECATED_REASON if resource in self._graph.deprecated else _UNNAMED_REASON
            for _ in synonyms:
                is_schema = self._graph.is_schema_resource(resource)
                self._report.record_skipped_row(_SCHEMA_REASON if is_schema else reason)
            return
        main_language = next(iter(names))
        terms = {language: (name, language) for language, name in names.items()}
        for predicate, language, text in synonyms:
            start = terms.get(language, terms[main_language])
            relation = vocabulary.LABEL_RELATIONS[predicate]
            # A hidden label may be a misspelling, which is no expansion of the correct term.
            is_curated = relation[0] == "Synonym" and predicate != vocabulary.SKOS + "hiddenLabel"
            for edge in self._create_edge(resource, relation, start, (text, language)):
                yield edge._replace(provenance=CURATED_PROVENANCE) if is_curated else edge
        if is_concept_uri(names[main_language]):
            return
        for language, (_, *variants) in self._select_labels(resource).items():
            pairs = [(terms[main_language], terms[language])] * (language != main_language)
            pairs += [(terms[language], (variant, language)) for variant in variants]
            for start, end in pairs:
                yield from self._create_edge(resource, ("Synonym", False), start, end)

    def _create_edge(
        self, resource: str, relation: tuple[str, bool], *terms: tuple[str, str]
    ) -> Iterator[Edge]:
        """Yield the edge between two `terms`, each a text and a language, unless it is trivial."""
        name, is_reversed = relation
        try:
            start, end = (make_concept_uri(*term, keep_case=self._keep_case) for term in terms)
            name = normalize_relation(name)
        except InputError as error:
            raise InputError(f"{self._source_name}, <{resource}>: {error}") from error
        if name == "Synonym" and start == end:
            self._report.record_skipped_row(_SAME_TERM_REASON)
        else:
            yield Edge(name, end, start) if is_reversed else Edge(name, start, end)
