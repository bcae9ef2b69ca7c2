"""Detection of a file's format from its name and first lines."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from lm4kg.core.errors import InputError
from lm4kg.core.files import MAX_LINE_LENGTH, get_format_suffix, read_lines, require_files
from lm4kg.loaders.columns.layout import TRIPLE_ROLES, has_known_header
from lm4kg.loaders.formats.binary_tables import (
    read_parquet_table,
    read_sheet_tables,
    select_edge_sheets,
)
from lm4kg.loaders.formats.delimited import read_rows
from lm4kg.loaders.formats.json_files import parse_json, read_json_tables
from lm4kg.loaders.report import LoadReport
from lm4kg.loaders.rows import Row, SourceTable

_SAMPLE_LINE_COUNT = 50
# A whole document in these formats may be one line.
_DOCUMENT_SUFFIXES = (".json", ".jsonld", ".cyjs", ".graphml", ".rdf", ".owl")
_MAX_DOCUMENT_LENGTH = 1 << 31
_SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_JSON_START = re.compile(r'\s*(\{\s*["}]|\[[\s\[]*(["{\]]|-?\d+\s*,))')
_GRAPHML_START = re.compile(r"\s*(<.*)?<graphml", re.DOTALL)
_RDF_BY_SUFFIX = {f".{name}": name for name in ("nt", "nq", "ttl", "trig")} | {".n3": "ttl"}
_RDF_BY_CONTENT = {
    "rdf": re.compile(r"\A\s*(<.*)?<rdf:RDF", re.DOTALL),
    "ttl": re.compile(r"^\s*(@prefix|@base|PREFIX|BASE)\s+(\S*:\s*)?<", re.MULTILINE),
    "nq": re.compile(r"\A(\s*#.*\n)*\s*(<\w+:\S+>|_:\S+)\s+<\w+:\S+>\s.*\.\s*$", re.MULTILINE),
}

_NETWORKX_REMEDY = "in Python, give `load` the graph from `networkx.{}`"
_EXPORT_REMEDY = "export its edges as a table of start, relation and end"
_OWL_REMEDY = "save it as RDF/XML or Turtle"
_UNSUPPORTED_FORMATS = {
    r"^\s*(<ontology\s|ontology[(:]|prefix[(:]\s*\w*:)": ("OWL/XML or OWL text", _OWL_REMEDY),
    r"^s\(\d+,\d+,'": ("WordNet's Prolog file", "convert it to Solr's synonym syntax"),
    r"\A\s*(<.*)?<gexf": ("GEXF", _NETWORKX_REMEDY.format("read_gexf")),
    r"\A\s*<(!doctype html|html)": ("a web page", "download the raw file instead"),
    r"\A\s*<\?xml": ("XML", _EXPORT_REMEDY),
    r"^\s*graph\s*\[\s": ("GML", _NETWORKX_REMEDY.format("read_gml")),
    r"^\*vertices\s+\d": ("a Pajek file", _NETWORKX_REMEDY.format("read_pajek")),
    r"^\s*(strict\s+)?(di)?graph(\s+[^\s,;]+)?\s*\{": ("a Graphviz file", _EXPORT_REMEDY),
    r"\A%%MatrixMarket": ("a Matrix Market file, which holds ids, not words", _EXPORT_REMEDY),
    r"\Aformat-version:|^\[Term\]$": ("an OBO ontology", "load its OWL (RDF/XML) edition"),
    r"^(create|merge|match) ?\(\w*:[\w`]|^:begin$": ("a Cypher script", "run it in Neo4j itself"),
    r"^(create table|insert into) \S+ ?(\(|values)": ("an SQL script", _EXPORT_REMEDY),
    r"\Anodedef>": ("a GDF file", _EXPORT_REMEDY),
    r"\A\{\\rtf": ("an RTF document", "save it as plain text"),
}


@dataclass(frozen=True)
class TextFile:
    """An open text file, with a sample of its first lines."""

    path: Path
    sample_lines: list[str]
    lines: Iterator[str]
    """All lines, including the sample."""

    @property
    def head(self) -> str:
        """The sample lines, truncated and joined."""
        return "".join(line[:2000] for line in self.sample_lines)

    @property
    def suffix(self) -> str:
        """The lowercase suffix of the file's name, before any compression suffix."""
        return get_format_suffix(self.path)

    def is_json(self) -> bool:
        """Return whether the content or the suffix indicates JSON."""
        return _JSON_START.match(self.head) is not None or self.suffix in (".json", ".jsonl")

    def is_graphml(self) -> bool:
        """Return whether the content or the suffix indicates GraphML."""
        return _GRAPHML_START.match(self.head) is not None or self.suffix == ".graphml"

    def detect_rdf_syntax(self) -> str | None:
        """Return the usual file extension of the file's RDF syntax, or None if it is not RDF."""
        head = self.head
        matches = (syntax for syntax, pattern in _RDF_BY_CONTENT.items() if pattern.search(head))
        syntax = _RDF_BY_SUFFIX.get(self.suffix) or next(matches, None)
        # A long licence or list of entities may precede the root element.
        is_xml = self.suffix in (".rdf", ".owl") and "<Ontology" not in head
        return syntax or ("rdf" if is_xml and head.lstrip().startswith("<") else None)


def open_file(path: Path, progress: bool = False) -> TextFile | list[SourceTable]:
    """Open `path` as a text file, or as the tables of a spreadsheet or Parquet file.

    `progress` shows a progress bar.
    """
    require_files(path)
    if path.is_file():  # a pipe can be read only once
        with path.open("rb") as file:
            signature = file.read(5)
        if signature == b"PAR1\x15":
            return [read_parquet_table(path)]
        # Some programs save text under the name .xls.
        if path.suffix.lower() in _SPREADSHEET_SUFFIXES and signature.startswith(
            (b"PK\x03", b"\xd0\xcf")
        ):
            return read_sheet_tables(path)
    is_document = get_format_suffix(path) in _DOCUMENT_SUFFIXES
    max_line_length = _MAX_DOCUMENT_LENGTH if is_document else MAX_LINE_LENGTH
    lines = read_lines(path, progress=progress, max_line_length=max_line_length)
    sample_lines = list(islice(lines, _SAMPLE_LINE_COUNT))
    return TextFile(path, sample_lines, chain(sample_lines, lines))


def open_tables(path: Path, report: LoadReport) -> list[SourceTable]:
    """Return the tables of the file at `path` in any table format, adding remarks to `report`."""
    opened = open_file(path)
    if not isinstance(opened, TextFile):
        return select_edge_sheets(path, opened, report)
    if opened.is_json():
        return read_json_tables(path, parse_json(path, opened.lines))
    reject_unsupported_format(opened)
    return [read_text_table(opened)]


def reject_unsupported_format(text: TextFile) -> None:
    """Raise `InputError`, with a remedy, if `text` is in a known format that has no reader."""
    head = text.head
    for pattern, (kind, remedy) in _UNSUPPORTED_FORMATS.items():
        if re.search(pattern, head, re.IGNORECASE | re.MULTILINE | re.DOTALL):
            raise InputError(f"{text.path} is {kind}, which is not read; {remedy}")


def read_text_table(text: TextFile) -> SourceTable:
    """Return `text` as a delimited table, or as SIF if it has that suffix and no header."""
    name = str(text.path)
    if text.suffix == ".sif":
        sample_rows = [re.split(r"[\s,;]+", line.strip()) for line in text.sample_lines]
        if not has_known_header(sample_rows):
            return SourceTable(name, _read_sif_rows(text.lines), list(TRIPLE_ROLES), "line")
    return SourceTable(name, read_rows(text.path, text.lines, "\t;,| ", 3), row_unit="line")


def _read_sif_rows(lines: Iterable[str]) -> Iterator[Row]:
    """Yield a row for each target in Cytoscape SIF `lines`: source, interaction, targets."""
    for line_number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in line.strip().split("\t" if "\t" in line else None)]
        if len(cells) == 2:
            yield line_number, cells  # rejected later, because it has no end
        for target in filter(None, cells[2:]):
            yield line_number, [*cells[:2], target]
