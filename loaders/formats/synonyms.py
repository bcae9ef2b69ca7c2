"""A reader for the synonym files of Solr, Elasticsearch, OpenSearch and Querqy."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, combinations, pairwise, product

from lm4kg.core.edges import CURATED_PROVENANCE, DEFAULT_WEIGHT, Edge
from lm4kg.core.errors import InputError
from lm4kg.loaders.columns.cells import (
    compute_fraction,
    has_relation_form,
    is_known_relation,
    is_number,
)
from lm4kg.loaders.columns.headers import normalize_heading
from lm4kg.loaders.columns.layout import has_known_header
from lm4kg.loaders.formats.detection import TextFile
from lm4kg.loaders.report import LoadReport
from lm4kg.loaders.rows import parse_number

_BoostedTerm = tuple[str, float | None]

_COMMENT = re.compile(r"^\s*#.*|\s#\s.*")
_TOKEN = re.compile(r"\\.|=>|[^\\,=]+|.")
_BOOST = re.compile(r"(.*[^\\])\|\s*(\d*\.?\d+(?:[eE][+-]?\d+)?)")
_SYNONYM_HEADING = re.compile(r"synonyms?\d*")
_TERM_HEADINGS = ("term", "word", "keyword", "phrase", "query", "name", "canonical")
_QUERQY_INSTRUCTION = re.compile(
    r"SYNONYM\s*(\((?P<boost>.*?)\))?\s*:(?P<synonym>.+)"
    r"|(UP|DOWN|FILTER|DELETE|DECORATE)\s*([(:]|$)|@",
    re.IGNORECASE,
)


def is_synonym_file(text: TextFile, *, has_columns: bool) -> bool:
    """Return whether `text` consists of synonym rules, and is not a table of edges.

    Three synonyms look like a triple. It therefore takes a `=>` rule or, in a file that is not
    named as a table, `synonym` in the name or rules of different lengths. Only the first
    counts if `has_columns`, which means that the user has described the file as a table.
    """
    lines = [rule for line in text.sample_lines if (rule := _COMMENT.sub("", line).strip())]
    rows = [[cell.strip(' "') for cell in re.split("[,;\t]", line.strip(","))] for line in lines]

    def is_edge(cells: list[str]) -> bool:
        has_relation = any(is_known_relation(cell) or has_relation_form(cell) for cell in cells)
        return len(cells) > 2 and (has_relation or is_number(cells[-1]))

    if 2 * sum(map(is_edge, rows)) > len(rows) or (rows and has_known_header(rows)):
        return False
    if has_columns or text.suffix in (".csv", ".tsv", ".tab", ".sif"):
        return compute_fraction(lambda line: "=>" in line, lines) > 0.5
    if any("=>" in line for line in lines):
        return compute_fraction(lambda line: "\t" in line and "=>" not in line, lines) <= 0.5
    if "synonym" in text.path.name.lower():
        has_one_relation = len(rows) > 1 and len({(len(row), *row[1:2]) for row in rows}) == 1
        return 2 * sum(len(cells) > 1 for cells in rows) >= len(rows) and not has_one_relation
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    is_ragged = 4 * max(widths.values(), default=0) < 3 * widths.total()
    return is_ragged and not any(re.search("[;\t]", line) for line in lines)


def read_synonyms(
    text: TextFile, make_uri: Callable[[str], str], report: LoadReport
) -> Iterator[Edge]:
    """Yield a `Synonym` edge for each pair of terms that a rule of `text` equates or maps.

    `make_uri` converts a term to its URI. A boost becomes the weight. `report` counts the lines
    that give no edge.
    """
    report.add_remark(f"{text.path} is read as a synonym file")
    querqy_inputs: list[_BoostedTerm] = []
    rules = (
        (line_number, rule)
        for line_number, line in enumerate(text.lines, 1)
        if (rule := _COMMENT.sub("", line.lstrip("\ufeff")).strip()).strip(",;\t")
    )
    for index, ((line_number, rule), (_, next_rule)) in enumerate(
        pairwise(chain(rules, [(0, "")]))
    ):
        pairs: Iterable[tuple[_BoostedTerm, _BoostedTerm]] = []
        try:
            if querqy_inputs and (match := _QUERQY_INSTRUCTION.match(rule)):
                if match["synonym"]:
                    boost = parse_number(match["boost"]) if match["boost"] else None
                    pairs = product(querqy_inputs, [(match["synonym"], boost)])
            else:
                left, *right = _parse_rule(rule)
                if querqy_inputs := left if right == [[]] else []:
                    if _QUERQY_INSTRUCTION.match(next_rule):
                        continue
                    raise InputError(f"{rule[:80]!r} has no terms after =>")
                if not (index or right) and _is_header(left):
                    report.record_skipped_row("taken for a header")
                    continue
                pairs = product(left, right[0]) if right else combinations(left, 2)
            has_edges = False
            for (start, start_boost), (end, end_boost) in pairs:
                if (start_uri := make_uri(start)) != (end_uri := make_uri(end)):
                    boosts = [boost for boost in (start_boost, end_boost) if boost is not None]
                    has_edges = True
                    weight = min(boosts, default=DEFAULT_WEIGHT)
                    provenance = CURATED_PROVENANCE if weight >= DEFAULT_WEIGHT else None
                    yield Edge("Synonym", start_uri, end_uri, weight, provenance)
        except InputError as error:
            raise InputError(f"{text.path}, line {line_number}: {error}") from error
        if not has_edges:
            report.record_skipped_row("rule without two different terms")


def _is_header(terms: list[_BoostedTerm]) -> bool:
    """Return whether `terms` are headings. Reject a header with a column of anything but terms."""
    headings = [normalize_heading(term) for term, _ in terms]
    if len(terms) < 2 or not any(map(_SYNONYM_HEADING.fullmatch, headings)):
        return False
    for heading in headings:
        if heading not in _TERM_HEADINGS and not _SYNONYM_HEADING.fullmatch(heading):
            raise InputError(
                f"the column {heading!r} may not contain terms; remove it, or the header"
            )
    return True


def _parse_rule(rule: str) -> list[list[_BoostedTerm]]:
    """Return the terms of `rule`: one list for a group, and two for a mapping."""
    if re.search(r"\|\s*\d+,\d+\s*(,|$)", rule):
        raise InputError(f"a boost in {rule[:80]!r} has a decimal comma; write a decimal point")
    if "," not in rule:  # a spreadsheet has saved the file with its own delimiter
        rule = re.sub(r"\t|(?<!\\);", ",", rule)
    sides = [[""]]
    for token in _TOKEN.findall(rule.rstrip(";")):
        if token == "=>":
            sides.append([""])
        elif token == ",":
            sides[-1].append("")
        else:
            sides[-1][-1] += token
    terms = [[_parse_term(cell) for cell in side if cell.strip(' \t"')] for side in sides]
    if len(terms) > 2 or (len(terms) == 2 and not terms[0]):
        raise InputError(f"{rule[:80]!r} is not a rule such as `a, b` or `a, b => c`")
    return terms


def _parse_term(cell: str) -> _BoostedTerm:
    term, boost = cell.strip(), None
    if re.search(r"\t|(?<!\\);", term):
        raise InputError(f"{term[:80]!r} contains a tab or a semicolon; separate terms by commas")
    # A spreadsheet quotes a cell that contains commas. A quote after a digit is an inch mark.
    term = re.sub(r'^"|(?<![\d\\])"$' if term.count('"') == 1 else r'^"(.*)"$', _unquote, term)
    if match := _BOOST.fullmatch(term.removesuffix('"')):
        boost = float(match[2])
        term = match[1].replace(f"|{match[2]} ", " ")  # Solr needs it on each word of a phrase.
    return re.sub(r"\\(.)", r"\1", term).strip(), boost


def _unquote(match: re.Match[str]) -> str:
    return "".join(match.groups()).replace('""', '"')
