import asyncio
import threading

from starlette.requests import Request

from lm4kg.cypher.retrieval.lookups import NeighbourQuery, find_strongest
from lm4kg.web.concurrency import HUB_DEGREE_THRESHOLD, ConcurrencyLimiter, RequestScheduler


def make_request(query):
    return Request({"type": "http", "path": "/", "query_string": str(query).encode()})


def test_hub_requests_are_limited_and_do_not_block_other_terms(graph, write_file):
    graph.load(
        write_file(
            "IsA,dog,pet\n" + "".join(f"IsA,n{n},hub\n" for n in range(HUB_DEGREE_THRESHOLD + 1))
        )
    )
    parameters = [
        NeighbourQuery(1).guess_parameters(term, HUB_DEGREE_THRESHOLD) for term in ("hub", "dog")
    ]
    assert list(map(len, find_strongest(graph.database.read, parameters))) == [0, 1]
    started, released = [], threading.Event()

    def block_until_released():
        started.append(True)
        return released.wait(300)

    async def run_scenario():
        scheduler = RequestScheduler(graph.database.read)
        # More requests than the thread pool has threads.
        hubs = asyncio.gather(
            *(
                scheduler.run_request(make_request(n), ["hub"], block_until_released)
                for n in range(60)
            )
        )
        while len(started) < 2:
            await asyncio.sleep(0.01)
        started_count = await scheduler.run_request(
            make_request("dog"), ["dog"], lambda: len(started)
        )
        released.set()
        return started_count, await hubs

    assert asyncio.run(run_scenario()) == (2, [True] * 60)


def test_identical_requests_share_one_call_and_failures_are_isolated():
    calls = []

    def count_call():
        calls.append(True)
        return len(calls)

    async def run_scenario():
        limiter = ConcurrencyLimiter(1)
        failing = limiter.run_request(make_request("bad"), lambda: 1 / 0)
        identical = (limiter.run_request(make_request("same"), count_call) for _ in range(30))
        results = await asyncio.gather(failing, *identical, return_exceptions=True)
        return results, await limiter.run_request(make_request("same"), count_call)

    (failure, *responses), later = asyncio.run(run_scenario())
    assert (type(failure), responses, later) == (ZeroDivisionError, [1] * 30, 2)
