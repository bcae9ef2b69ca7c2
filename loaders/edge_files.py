"""The entry point for reading edges from a file, a data frame or a NetworkX graph."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched, chain, islice
from pathlib import Path

from lm4kg.core.edges import CURATED_PROVENANCE, DEFAULT_WEIGHT, Edge, Edges
from lm4kg.core.errors import InputError
from lm4kg.core.languages import normalize_language
from lm4kg.core.terms import DEFAULT_LANGUAGE, make_concept_uri
from lm4kg.loaders.columns.node_names import NodeTable
from lm4kg.loaders.columns.triples import (
    create_edge_builder,
    describe_assumptions,
    open_triple_table,
)
from lm4kg.loaders.formats import conceptnet, webchild_yago
from lm4kg.loaders.formats.binary_tables import select_edge_sheets
from lm4kg.loaders.formats.detection import (
    TextFile,
    open_file,
    read_text_table,
    reject_unsupported_format,
)
from lm4kg.loaders.formats.fixed_columns import read_table
from lm4kg.loaders.formats.graphml import read_graphml_table
from lm4kg.loaders.formats.in_memory import (
    DataFrame,
    NetworkGraph,
    read_frame_table,
    read_network_table,
)
from lm4kg.loaders.formats.json_files import is_json_ld, parse_json, read_json_tables
from lm4kg.loaders.formats.node_files import read_node_file
from lm4kg.loaders.formats.rdf import RdfConverter
from lm4kg.loaders.formats.rdf_graph import RdfGraph
from lm4kg.loaders.formats.synonyms import is_synonym_file, read_synonyms
from lm4kg.loaders.report import LoadReport
from lm4kg.loaders.rows import Cells, Row, SourceTable

SAMPLE = Path(__file__).with_name("sample.csv")

EdgeSource = str | Path | DataFrame | NetworkGraph
NodeFiles = str | Path | Sequence[str | Path]

_MAX_HEADER_LINES = 5


@dataclass(frozen=True)
class ReadOptions:
    """Options that control how a source of edges is parsed."""

    columns: Sequence[str] = ()
    """The role of each column of a table, in order, or by heading as in `start=drug`."""
    term_language: str = DEFAULT_LANGUAGE
    """The language of plain terms."""
    keep_case: bool = False
    """Whether a table's terms keep their capitals. `load` always folds case."""
    nodes: NodeFiles = ()
    """The file or files that give the names of ids."""


_DEFAULT_OPTIONS = ReadOptions()


def read_edges(
    source: EdgeSource,
    options: ReadOptions = _DEFAULT_OPTIONS,
    *,
    report: LoadReport | None = None,
    progress: bool = False,
) -> Iterator[Edge]:
    """Return an iterator over the edges of `source`, parsed according to `options`.

    The layout is inferred, or rejected with `InputError`, before this function returns. `report`
    receives the first edge, remarks and the counts of skipped rows. `progress` shows a progress
    bar.
    """
    report = LoadReport() if report is None else report
    columns = options.columns if isinstance(options.columns, str) else ",".join(options.columns)
    names = [name.strip() for name in columns.split(",")] if columns else []
    language = normalize_language(options.term_language)
    node_files = [options.nodes] if isinstance(options.nodes, str | Path) else options.nodes
    node_tables = [read_node_file(Path(file)) for file in node_files]
    options = replace(options, columns=names, term_language=language)
    name, opened = _open_source(source, report, progress)
    if isinstance(opened, TextFile):
        edges = _read_text_edges(opened, options, node_tables, report)
    else:
        edges = _read_tables(opened, options, node_tables, report)
    if first_edges := list(islice(edges, 1)):
        report.record_first_edge(name, first_edges[0])
    else:
        report.add_remark(f"{name} has no edges")
    return chain(first_edges, edges)


def _open_source(
    source: EdgeSource, report: LoadReport, progress: bool
) -> tuple[str, TextFile | list[SourceTable]]:
    """Return the name of `source` for messages, and its text or its tables."""
    if isinstance(source, str | Path):
        if isinstance(opened := open_file(Path(source), progress), list):
            opened = select_edge_sheets(Path(source), opened, report)
        return str(source), opened
    if not isinstance(source, DataFrame | NetworkGraph):
        raise InputError(
            f"cannot read edges from a {type(source).__name__}; give a file's path, "
            "a pandas data frame or a NetworkX graph"
        )
    table = (read_frame_table if isinstance(source, DataFrame) else read_network_table)(source)
    return table.name, [table]


def _read_text_edges(
    text: TextFile, options: ReadOptions, node_tables: Sequence[NodeTable], report: LoadReport
) -> Iterator[Edge]:
    path, language = text.path, options.term_language

    def read_rdf(content: str, syntax: str) -> Iterator[Edge]:
        graph = RdfGraph(path, content, syntax, language, report)
        converter = RdfConverter(graph, str(path), language, options.keep_case, report)
        return converter.read_edges(node_tables)

    if (edges := _read_published_edges(text)) is not None:
        if options.columns or node_tables or language != DEFAULT_LANGUAGE:
            report.add_remark(f"{path}: its format sets its own columns, names and languages")
        return edges
    if text.is_json():
        lines = list(text.lines)
        if is_json_ld(document := parse_json(path, lines)):
            return read_rdf("".join(lines), "jsonld")
        tables = read_json_tables(path, document)
    elif text.is_graphml():
        tables = [read_graphml_table(path, "".join(text.lines))]
    elif syntax := text.detect_rdf_syntax():
        return read_rdf("".join(text.lines), syntax)
    else:
        reject_unsupported_format(text)
        if not node_tables and is_synonym_file(text, has_columns=bool(options.columns)):
            make_uri = partial(make_concept_uri, language=language, keep_case=options.keep_case)
            return read_synonyms(text, make_uri, report)
        tables = [read_text_table(text)]
    return _read_tables(tables, options, node_tables, report)


def _read_published_edges(text: TextFile) -> Iterator[Edge] | None:
    """Return the edges of `text` if it is a ConceptNet, YAGO or WebChild file, or else None."""
    path, first_lines = text.path, text.sample_lines[:_MAX_HEADER_LINES]
    for is_row, parse in (
        (_is_original_dump_line, conceptnet.parse_dump_line),
        (conceptnet.is_association_line, conceptnet.parse_association_line),
    ):
        if any(map(is_row, first_lines)):
            header_line_count = next(
                n for n, line in enumerate(first_lines) if is_row(line) or "/c/" in line.lower()
            )
            return _parse_lines(
                path, islice(text.lines, header_line_count, None), parse, header_line_count + 1
            )
    if any(map(webchild_yago.is_yago_line, text.sample_lines)):
        rows = _parse_lines(path, text.lines, webchild_yago.parse_yago_line)
        return webchild_yago.sum_duplicate_edges(rows, "/d/yago")
    if webchild_yago.is_webchild(first_lines):
        columns, build = webchild_yago.WEBCHILD_COLUMNS, webchild_yago.build_webchild_edge
        return webchild_yago.sum_duplicate_edges(
            read_table(path, text.lines, columns, build), "/d/webchild"
        )
    return None


def _is_original_dump_line(line: str) -> bool:
    """Return whether `line` is a dump row that was not saved again by a spreadsheet or pandas."""
    return conceptnet.is_dump_line(line) and "\t/r/" in line and '\t"{' not in line


def _parse_lines(
    path: Path,
    lines: Iterable[str],
    parse: Callable[[str], Edge | None],
    first_line_number: int = 1,
) -> Iterator[Edge]:
    for line_number, line in enumerate(lines, first_line_number):
        if not line.isspace():
            try:
                if edge := parse(line):
                    yield edge
            except InputError as error:
                raise InputError(f"{path}, line {line_number}: {error}") from error


def _read_tables(
    tables: Iterable[SourceTable],
    options: ReadOptions,
    node_tables: Sequence[NodeTable],
    report: LoadReport,
) -> Iterator[Edge]:
    return chain(*(_read_table_edges(table, options, node_tables, report) for table in tables))


def _read_table_edges(
    table: SourceTable, options: ReadOptions, node_tables: Sequence[NodeTable], report: LoadReport
) -> Iterator[Edge]:
    first_rows = list(islice(table.rows, _MAX_HEADER_LINES))
    for index, (_, cells) in enumerate(first_rows):
        if (column_index := _find_dump_columns(cells)) is not None:
            return _read_resaved_dump(table, chain(first_rows[index:], table.rows), column_index)
        if any("/c/" in cell.lower() for cell in cells):  # a row of data, not a title or a header
            break
    table = replace(table, rows=chain(first_rows, table.rows))
    triples = open_triple_table(table, options.columns, report, node_tables=node_tables)
    for remark in describe_assumptions(triples):
        report.add_remark(f"{table.name}: {remark}")
    build = create_edge_builder(triples, options.term_language, keep_case=options.keep_case)
    edges = triples.read(build, report)
    is_synonym_list = {*map(str.lower, triples.get_values("relation"))} == {"synonym"}
    return map(_mark_curated_synonym, edges) if is_synonym_list else edges


def _mark_curated_synonym(edge: Edge) -> Edge:
    """Give a synonym without provenance or a low weight the provenance of a synonym file's."""
    is_stated = edge.relation == "Synonym" and edge.source_weight >= DEFAULT_WEIGHT
    is_plain = edge.provenance is None
    return edge._replace(provenance=CURATED_PROVENANCE) if is_stated and is_plain else edge


def _find_dump_columns(cells: Cells) -> int | None:
    """Return the index at which `cells` has the last four fields of a dump row, or None."""
    for column_index in range(len(cells) - 3):
        relation, start, _, details = cells[column_index : column_index + 4]
        if relation.startswith("/r/") and start.startswith("/c/") and details.startswith("{"):
            return column_index
    return None


def _read_resaved_dump(
    table: SourceTable, rows: Iterable[Row], column_index: int
) -> Iterator[Edge]:
    for row_number, cells in rows:
        try:
            yield conceptnet.parse_dump_line(
                "\t".join(["/a/", *cells[column_index : column_index + 4]])
            )
        except InputError as error:
            raise table.create_error(row_number, error) from error


def batch_edges(edges: Iterable[Edge], size: int) -> Iterator[Edges]:
    """Yield `edges` in columnar batches of at most `size` edges."""
    return map(Edges.from_rows, batched(edges, size))
