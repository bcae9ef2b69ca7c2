"""Concurrency limits for expensive requests, which cheap requests bypass.

Without limits, many slow queries would share Neo4j's cores until all of them timed out. A request
that is queued here holds no thread and no transaction, and its timeout has not started.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from lm4kg.cypher.connection.transactions import Read
from lm4kg.cypher.retrieval.term_resolution import sum_degrees

HUB_DEGREE_THRESHOLD = 2000
_MAX_HUB_REQUESTS, _MAX_SCAN_REQUESTS, _MAX_UNKNOWN_COST_REQUESTS = 2, 1, 4


class ConcurrencyLimiter:
    """Runs up to `max_concurrency` requests at once, in order, and coalesces equal queued ones."""

    def __init__(self, max_concurrency: int) -> None:
        self._semaphore = asyncio.Semaphore(max_concurrency)
        self._queued: dict[tuple[str, bytes], asyncio.Task[Any]] = {}

    async def run_request[T](self, request: Request, handler: Callable[[], T]) -> T:
        """Run `handler` in a thread when a slot is free; `request` is the key for coalescing."""
        key = request.scope["path"], request.scope["query_string"]

        async def run_handler() -> T:
            async with self._semaphore:
                del self._queued[key]  # Later requests must see later writes.
                return await run_in_threadpool(handler)

        if key not in self._queued:
            self._queued[key] = asyncio.create_task(run_handler())
        result: T = await asyncio.shield(self._queued[key])
        return result


class RequestScheduler:
    """Has one limiter for requests about high-degree terms, and one for full scans."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self._hub_limiter, self._scan_limiter = (
            ConcurrencyLimiter(_MAX_HUB_REQUESTS),
            ConcurrencyLimiter(_MAX_SCAN_REQUESTS),
        )

    async def run_request[T](
        self, request: Request, terms: Sequence[str], handler: Callable[[], T]
    ) -> T:
        """Run `handler`, which reads the edges of `terms`, or all edges if `terms` is empty."""
        if not terms:
            return await self._scan_limiter.run_request(request, handler)
        if await run_in_threadpool(sum_degrees, self._read, terms) > HUB_DEGREE_THRESHOLD:
            return await self._hub_limiter.run_request(request, handler)
        return await run_in_threadpool(handler)


def limit_concurrency() -> Callable[[], AsyncIterator[None]]:
    """Return a FastAPI dependency that limits routes whose cost is not known in advance."""
    semaphore = asyncio.Semaphore(_MAX_UNKNOWN_COST_REQUESTS)

    async def acquire_slot() -> AsyncIterator[None]:
        async with semaphore:
            yield

    return acquire_slot
