"""One `load` command: read the files and choose the faster way into the database."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import batched, chain, islice

from tqdm import tqdm

from lm4kg.core.edges import Edge, Edges
from lm4kg.core.errors import InputError
from lm4kg.core.languages import normalize_language
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.ingest.insert import Inserter, LoadTotals
from lm4kg.cypher.ingest.offline_import import (
    MIN_EDGES_TO_IMPORT,
    get_import_threshold,
    import_offline,
)
from lm4kg.cypher.sync.offensive_flags import update_offensive_flags
from lm4kg.loaders.edge_files import EdgeSource, ReadOptions, read_edges
from lm4kg.loaders.report import LoadReport
from lm4kg.review.corrections import describe_pair_rejections

# Neo4j holds 65,535 relationship types in all, and never gives one back.
MAX_RELATIONS = 10_000

_EDGES_PER_TRANSACTION = 20_000
# Each relation costs a query, and the first edge of a new one costs a commit.
_RELATIONS_PER_TRANSACTION = 250


def load_edges(
    database: Database,
    sources: Sequence[EdgeSource],
    options: ReadOptions,
    *,
    languages: Collection[str] = (),
    update: bool = False,
    sample: bool = False,
    progress: bool = False,
    before_import: Callable[[Database], object] | None = None,
) -> LoadReport:
    """Load the edges of `sources` that have both ends in `languages` into `database`.

    `update` replaces source weights, and `sample` marks the edges as the sample's. If the offline
    importer replaces the existing graph, `before_import` is called on that graph first.
    """
    report, chosen = LoadReport(), set(map(normalize_language, languages))
    opened = [read_edges(source, options, report=report, progress=progress) for source in sources]
    batches = _iter_batches(report.filter_edges(chain.from_iterable(opened), chosen))
    first_batches: list[Edges] = []
    is_large = _buffer_batches(MIN_EDGES_TO_IMPORT, batches, first_batches)
    is_plain = not any(map(_needs_cypher, first_batches))
    threshold = get_import_threshold(database) if is_large and is_plain else None
    if threshold is not None:
        is_large = _buffer_batches(threshold, batches, first_batches)
    batches, imported_count = chain(first_batches, batches), 0
    if threshold is not None and is_large:
        exported: list[Edges] = []
        count = import_offline(database, _defer_exported(batches, exported), before_import)
        if count is not None:
            batches, imported_count = iter(exported), count
    # Edges that are all in memory have been read long before they are stored.
    with tqdm(
        first_batches, "Storing", disable=not progress or is_large or len(first_batches) < 3
    ) as bar:
        totals = _insert_batches(database, batches if bar.disable else bar, update, sample)
    if totals.changed:
        reason = "its weight updated" if update else "with another weight, which --update takes"
        report.skipped[f"already in the graph, {reason}"] = totals.changed
    if totals.other_corrections and not update:
        report.add_remark(
            f"{totals.other_corrections} edges keep another correction than the file's"
        )
    for remark in describe_pair_rejections(totals.rejected_by_pair):
        report.add_remark(remark)
    if totals.refused_scores:
        report.add_remark("the file's scores are left out: this graph has another scorer or scale")
    report.finalize(imported_count + totals.added)
    return report


def _buffer_batches(count: int, batches: Iterator[Edges], read: list[Edges]) -> bool:
    """Append batches to `read` until it has more than `count` edges. False if they run out."""
    while sum(map(len, read)) <= count:
        if not (batch := next(batches, None)):
            return False
        read.append(batch)
    return True


def _iter_batches(edges: Iterator[Edge]) -> Iterator[Edges]:
    relations: set[str] = set()
    while batch := Edges.from_rows(islice(edges, _EDGES_PER_TRANSACTION)):
        batch_relations = list(dict.fromkeys(batch.relation))
        relations.update(batch_relations)
        if len(relations) > MAX_RELATIONS:
            raise InputError(
                f"there are over {MAX_RELATIONS:,} different relations, the most that one load "
                "takes; if the wrong column is read as the relation, name them with --columns"
            )
        if len(batch_relations) <= _RELATIONS_PER_TRANSACTION:
            yield batch
            continue
        for group in map(set, batched(batch_relations, _RELATIONS_PER_TRANSACTION)):
            yield batch.take([row for row, name in enumerate(batch.relation) if name in group])


def _needs_cypher(batch: Edges) -> bool:
    """Return whether `batch` has scores or texts, which the offline importer does not store."""
    return batch.weight.count(None) < len(batch) or any(batch.texts)


def _defer_exported(batches: Iterable[Edges], exported: list[Edges]) -> Iterator[Edges]:
    """Yield `batches`; move those that the importer cannot store to `exported`."""
    for batch in batches:
        if _needs_cypher(batch):
            exported.append(batch)
        else:
            yield batch


def _insert_batches(
    database: Database, batches: Iterable[Edges], update: bool, sample: bool
) -> LoadTotals:
    database.ensure_schema()
    inserter = Inserter(database, update=update, sample=sample)
    uris: set[str] = set()
    with closing(inserter), ThreadPoolExecutor(1) as writer:
        writing: Future[None] = writer.submit(lambda: None)
        for batch in batches:  # the next is read while this one is written
            writing.result()
            writing = writer.submit(inserter.insert_edges, batch)
            uris.update(batch.start, batch.end)
        writing.result()
    update_offensive_flags(database, uris)
    return inserter.totals
