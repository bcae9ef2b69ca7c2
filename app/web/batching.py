"""Batching of concurrent requests into a single query."""

import asyncio
from collections.abc import Callable, Sequence

_MAX_BATCH_SIZE = 100
_MAX_CONCURRENT_BATCHES = 2  # With only one, a slow item would block all others.


class Batcher[Item, Result]:
    """Passes the pending items to `process_batch` together, without a delay and without caching."""

    def __init__(self, process_batch: Callable[[list[Item]], Sequence[Result]]) -> None:
        self._process_batch = process_batch
        self._queue: list[tuple[Item, asyncio.Future[Result]]] = []
        self._workers: set[asyncio.Task[None]] = set()

    async def submit_item(self, item: Item) -> Result:
        """Queue `item`, and return its result."""
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._queue.append((item, future))
        self._workers = {worker for worker in self._workers if not worker.done()}
        if len(self._workers) < _MAX_CONCURRENT_BATCHES:
            self._workers.add(asyncio.create_task(self._drain_queue()))
        return await future

    async def _drain_queue(self) -> None:
        while batch := self._queue[:_MAX_BATCH_SIZE]:
            del self._queue[: len(batch)]
            items, futures = zip(*batch, strict=True)
            try:
                results = await asyncio.to_thread(self._process_batch, list(items))
            except Exception as error:
                for future in futures:
                    if not future.done():
                        future.set_exception(error)
            else:
                for future, result in zip(futures, results, strict=True):
                    if not future.done():
                        future.set_result(result)
