"""Row counts and remarks of a load."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from lm4kg.core.edges import Edge
from lm4kg.core.terms import ENGLISH_PREFIX, get_language, get_term, is_concept_uri

MAX_TERM_BYTES = 8000  # approximately the key size limit of a Neo4j index
_OTHER_LANGUAGE_REASON = "language not chosen"


@dataclass
class LoadReport:
    """The outcome of a load: `rows` equals `added` plus the sum of `skipped`."""

    rows: int = 0
    added: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    first_edge: str | None = None
    """The first row as it was parsed: `(otter)-[IsA]->(mammal), weight 2`."""
    remarks: list[str] = field(default_factory=list)
    """The assumptions and warnings of the readers."""

    def add_remark(self, text: str) -> None:
        """Append `text` to `remarks` unless it is there already."""
        if text not in self.remarks:
            self.remarks.append(text)

    def record_skipped_row(self, reason: str) -> None:
        """Count a row that a reader does not convert to an edge, under `reason`."""
        self.rows += 1
        self.skipped[reason] += 1

    def record_first_edge(self, source: str, edge: Edge) -> None:
        """Record `edge` as the first of `source`: in `first_edge` if unset, or else as a remark."""
        description = f"({_format_uri(edge.start)})-[{edge.relation}]->({_format_uri(edge.end)})"
        description += f", weight {edge.source_weight:g}"
        if self.first_edge is None:
            self.first_edge = description
        else:
            self.add_remark(f"{source}: the first edge is {description}")

    def filter_edges(self, edges: Iterable[Edge], languages: Collection[str]) -> Iterator[Edge]:
        """Count `edges`, and yield those that can be stored and are within `languages`, if any."""
        for edge in edges:
            self.rows += 1
            relation, start, end = edge[:3]
            if relation == "ExternalURL":
                self.skipped["link to another site (ExternalURL)"] += 1
            elif languages and not (
                get_language(start) in languages and get_language(end) in languages
            ):
                self.skipped[_OTHER_LANGUAGE_REASON] += 1
            elif len(start) + len(end) > MAX_TERM_BYTES // 4 and _exceeds_term_limit(start, end):
                self.skipped[f"term longer than {MAX_TERM_BYTES} bytes"] += 1
            else:
                yield edge

    def finalize(self, added: int) -> None:
        """Record that `added` edges were stored, and count the unaccounted rows as duplicates."""
        self.added = added
        if _OTHER_LANGUAGE_REASON in self.skipped and self.rows == self.skipped.total():
            self.add_remark(
                "no edge has both ends in the chosen languages; --language chooses among "
                "edges, and --term-language gives the language of a table's terms"
            )
        if duplicate_count := self.rows - added - self.skipped.total():
            self.skipped["already in the graph, or repeated"] = duplicate_count


def _format_uri(uri: str) -> str:
    return get_term(uri) if uri.startswith(ENGLISH_PREFIX) and is_concept_uri(uri) else uri


def _exceeds_term_limit(*uris: str) -> bool:
    return any(len(uri.encode()) > MAX_TERM_BYTES for uri in uris)
