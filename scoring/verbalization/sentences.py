"""Verbalization of edges from a table of templates."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from lm4kg.core.edges import Edges
from lm4kg.core.errors import InputError
from lm4kg.core.terms import (
    ENGLISH_PREFIX,
    get_conceptnet_spelling,
    get_term,
    normalize_relation,
    split_sense,
)
from lm4kg.scoring.verbalization.grammar import (
    Phrase,
    is_proper_name,
    make_class_phrase,
    make_entity_phrase,
    make_phrase,
    pluralize_predicate,
)
from lm4kg.scoring.verbalization.relation_names import derive_relation_phrase
from lm4kg.scoring.verbalization.templates import read_builtin_templates

_SLOT_PATTERN = re.compile(r"(?:\b(an?|the) )?\{(start|end)(?::(ing|ed|to))?\}")
_CLASS_PREDICATES = (
    " is",
    " is not",
    " was",
    " worked as",
    " works as",
    " example of",
    " instance of",
)
# These relations have a narrower sense in ConceptNet than in custom graphs. For example, a custom
# DERIVED_FROM is rarely about words, so its name gives a better template.
_NARROWER_IN_CONCEPTNET = frozenset(
    {"Causes", "CreatedBy", "DerivedFrom", "Entails", "HasContext", "HasPrerequisite"}
    | {"HasProperty", "HasSubevent", "InstanceOf", "LocatedNear"}
)


class Sentence(NamedTuple):
    """A sentence, with the character spans of its edge's start and end terms."""

    text: str
    start: tuple[int, int]
    end: tuple[int, int]


class _Slot(NamedTuple):
    prefix: str
    role: str
    is_class: bool = False
    """Whether the slot names a class, so that a capitalized term also takes an article."""


@dataclass(frozen=True)
class Template:
    """A parsed template: two term slots, with text before, between and after them."""

    leading_text: str
    first: _Slot
    middle_text: str
    second: _Slot
    trailing_text: str
    start_first: bool

    @staticmethod
    def parse(template: str) -> "Template":
        """Parse `template`, which must have one `{start}` and one `{end}` placeholder."""
        parts = _SLOT_PATTERN.split(template)
        if sorted(parts[2::4]) != ["end", "start"]:
            raise InputError(
                f"template {template!r} must contain {{start}} and {{end}} exactly once each, "
                "plain or with :ing, :ed or :to"
            )
        first, second = (
            _Slot(f"{article} " if article else "", form or {"an": "a"}.get(article, article or ""))
            for article, _, form in (parts[1:4], parts[5:8])
        )
        second = second._replace(is_class=second.role == "a" and _is_class_predicate(parts[4]))
        return Template(parts[0], first, parts[4], second, parts[8], parts[2] == "start")

    @staticmethod
    def from_name(relation: str) -> "Template":
        """Derive a template from the name of `relation`.

        `LIVES_IN` gives "a START lives in a END", and `ceoOf` gives "a START is the CEO of a END".
        """
        opening, middle, end_is_labelled = derive_relation_phrase(relation)
        start = _Slot("a ", "entity")
        end = (
            _Slot("", "") if end_is_labelled else _Slot("a ", "entity", _is_class_predicate(middle))
        )
        return Template(opening and f"{opening} ", start, f" {middle} ", end, "", start_first=True)

    @staticmethod
    def from_name_legacy(relation: str) -> "Template":
        """Derive a template from the name of `relation` by the rules of `wording` 1.

        Graphs store scores of these sentences, and their new scores must stay comparable.
        """
        name = relation.rpartition("/")[2] or relation
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[_-]", " ", name).lower().split() or [name]
        if not words[0].endswith("s") and words[0] not in ("can", "may", "must"):
            words.insert(0, "is" if len(words) > 1 else "has the")
        noun = _Slot("a ", "a")
        return Template("", noun, f" {' '.join(words)} ", noun, "", start_first=True)

    def render_sentence(self, start: str, end: str, *, grammar: bool) -> Sentence:
        """Fill the slots with the URIs `start` and `end`; `grammar` enables the grammar step."""
        first_uri, second_uri = (start, end) if self.start_first else (end, start)
        first = _fill_slot(first_uri, self.first, grammar)
        second = _fill_slot(second_uri, self.second, grammar)
        is_subject = not (
            self.first.role == "entity" and self.leading_text
        )  # "the colour of owls is"
        middle = (
            pluralize_predicate(self.middle_text)
            if first.plural and is_subject
            else self.middle_text
        )
        prefix = self.leading_text + first.prefix
        through_middle = prefix + first.text + middle + second.prefix
        text = through_middle + second.text + self.trailing_text
        ends_with_period = (
            not self.trailing_text and is_proper_name(second.text) and text.endswith(".")
        )  # Apple Inc.
        if grammar and not ends_with_period and not self.trailing_text.endswith((".", "?", "!")):
            text += "."
        spans = (
            (len(prefix), len(prefix) + len(first.text)),
            (len(through_middle), len(through_middle) + len(second.text)),
        )
        return Sentence(text, *(spans if self.start_first else spans[::-1]))


def _is_class_predicate(words: str) -> bool:
    return f" {words.strip()}".endswith(_CLASS_PREDICATES)


@lru_cache(maxsize=500_000)
def _fill_slot(uri: str, slot: _Slot, grammar: bool) -> Phrase:
    term, part_of_speech = get_term(uri), split_sense(uri)[1][:1]
    if not uri.startswith(ENGLISH_PREFIX):
        return Phrase("", term)
    if is_proper_name(term):
        return make_class_phrase(term) if slot.is_class else Phrase("", term)
    if not grammar or not term.strip():
        return Phrase("to " if slot.role == "to" else slot.prefix, term)
    if slot.role == "entity":
        return make_entity_phrase(term, part_of_speech)
    return make_phrase(term, part_of_speech, slot.role)


class Verbalizer:
    """Converts edges to sentences, with one template per relation."""

    def __init__(
        self,
        templates: Mapping[str, str],
        *,
        grammar: bool = True,
        capitalize: bool = False,
        legacy_wording: bool = False,
    ) -> None:
        """Parse `templates`, which maps relations to template texts.

        `grammar` enables the grammar step, and with it `capitalize` capitalizes each sentence.
        `legacy_wording` derives missing templates by the rules of `wording` 1.
        """
        self._template_texts = templates
        self._templates = {relation: Template.parse(text) for relation, text in templates.items()}
        self._grammar = grammar
        self._capitalize = capitalize and grammar
        self._legacy_wording = legacy_wording

    def verbalize_edges(self, edges: Edges) -> list[Sentence]:
        """Return one sentence for each of `edges`."""
        return list(map(self.verbalize_edge, edges.relation, edges.start, edges.end))

    def verbalize_edge(self, relation: str, start: str, end: str) -> Sentence:
        """Return the sentence for the edge of `relation` from the URI `start` to the URI `end`."""
        if relation not in self._templates:
            self._templates[relation] = self._resolve_template(relation)
        sentence = self._templates[relation].render_sentence(start, end, grammar=self._grammar)
        return _capitalize_sentence(sentence) if self._capitalize else sentence

    def _resolve_template(self, relation: str) -> Template:
        """Return a template for `relation`, whose exact spelling is not in the table."""
        if self._legacy_wording:
            known = self._templates.get(get_conceptnet_spelling(relation))
            return known or Template.from_name_legacy(relation)
        name = relation
        with suppress(InputError):  # Neo4j allows types that `load` rejects
            name = normalize_relation(relation)
        if name not in self._template_texts:
            name = get_conceptnet_spelling(name)
        text = self._template_texts.get(name)
        if text is None or (
            name in _NARROWER_IN_CONCEPTNET and text == read_builtin_templates()[name]
        ):
            return Template.from_name(relation)
        return self._templates[name]


def _capitalize_sentence(sentence: Sentence) -> Sentence:
    begin, end = min(sentence.start, sentence.end)
    if begin == 0 and is_proper_name(sentence.text[:end]):
        return sentence  # iPhone
    capital = sentence.text[0].upper()  # "ß" gives two letters, which would shift the spans
    return sentence._replace(text=capital + sentence.text[1:]) if len(capital) == 1 else sentence
