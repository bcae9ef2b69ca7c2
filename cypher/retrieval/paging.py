"""Reading a whole graph in pages, so that no query's memory grows with the graph.

The driver decodes a list item many times faster than a row, so a page is one row of lists. Pages
are separate transactions: concurrent writes may or may not be seen.
"""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import product
from typing import NamedTuple

from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.ids import PAGE_SIZE, iter_id_pages
from lm4kg.cypher.connection.query_loader import fill_query

_READER_COUNT = 2


class ConceptPage(NamedTuple):
    """The node ids and canonical URIs of some concepts."""

    ids: list[int]
    uris: list[str]


def prefetch_pages[A, B](read: Callable[[A], B], pages: Iterable[A]) -> Iterator[B]:
    """Yield `read(page)` for each of `pages` in order, reading the next few concurrently."""
    with ThreadPoolExecutor(_READER_COUNT) as pool:
        pending: deque[Future[B]] = deque()
        for page in pages:
            pending.append(pool.submit(read, page))
            if len(pending) > _READER_COUNT:
                yield pending.popleft().result()
        yield from map(Future.result, pending)


def iter_concept_pages(
    database: Database, languages: Collection[str] = (), size: int = PAGE_SIZE
) -> Iterator[ConceptPage]:
    """Yield the concepts of `languages`, or all, in pages of at most `size`. One may repeat."""

    def read_page(ids: list[int]) -> ConceptPage:
        query = """MATCH (concept:<Concept>) WHERE id(concept) IN $ids
            WITH id(concept) AS id, <uri(concept)> AS uri WHERE uri IS NOT NULL
            RETURN collect(id) AS ids, collect(uri) AS uris"""
        return ConceptPage(**database.read(query, ids=ids)[0])

    attachment = database.attachment  # such a graph has one language, and no index of URIs
    if not languages or (attachment and attachment.language in languages):
        pages = prefetch_pages(read_page, iter_id_pages(database, "concept", size))
        yield from (page for page in pages if page.ids)
    elif not attachment:
        # A concept whose `uri` holds a value of the user's has its canonical URI as its alias.
        for language, key in product(set(languages), ("concept.uri", "concept.lm4kg_alias")):
            query = fill_query("retrieval/read_index_page", key=key)
            prefix = after = f"/c/{language}/"
            while after:
                [row] = database.read(query, prefix=prefix, after=after, size=size)
                yield ConceptPage(row["ids"], row["uris"])
                after = row["last"]
