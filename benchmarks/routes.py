"""Latency of each HTTP route of a warm server, on the configured graph."""

import random
from collections.abc import Callable
from functools import partial
from http.client import HTTPConnection
from urllib.parse import quote

import numpy as np
import typer
from wordfreq import top_n_list

import lm4kg
from benchmarks.common import measure_command, measure_seconds, request_path, start_http_server

_COMMON_WORD_COUNT = 10_000
_FIND_TERMS_QUERY = "MATCH (c:Concept) WHERE c.uri IN $uris RETURN c.term AS term"
# Each is filled with two common words, and the first three letters of one.
ROUTES = (
    "/status",
    "/strongest?term={one}",
    "/neighbourhood?term={one}",
    "/complete?prefix={prefix}",
    "/expand?query={one}+{other}",
    "/link?text={one}+and+{other}",
    "/paths?start={one}&end={other}",
    "/subgraph?start={one}&end={other}",
    "/c/en/{one}",
    "/c/en/{one}?grouped=true",
    "/query?node=/c/en/{one}&other=/c/en/{other}",
    "/query?start=/c/en/{one}&rel=/r/IsA",
    "/d/wiktionary/en",
    "/explorer/suggestions?text={prefix}",
    "/explorer/ranking?term={one}",
    "/explorer/states?term={one}",
    "/explorer/review?term={one}",
)


def _measure_route(
    send_request: Callable[[str], None], route: str, words: list[str], count: int
) -> list[float]:
    pairs = [random.sample(words, 2) for _ in range(count)]
    paths = [route.format(one=quote(a), other=quote(b), prefix=quote(a[:3])) for a, b in pairs]
    return [1000 * measure_seconds(partial(send_request, path)) for path in paths]


def main(requests: int = 300) -> None:
    """Time `requests` sequential requests per route, after a warm-up on as many other words."""
    with lm4kg.connect() as graph:
        uris = [f"/c/en/{word}" for word in top_n_list("en", _COMMON_WORD_COUNT)]
        words = [row["term"] for row in graph.cypher(_FIND_TERMS_QUERY, uris=uris)]
        for word in words:  # brings their edges into Neo4j's page cache
            graph.strongest(word)
    print(f"{'route':<46}{'p50 ms':>8}{'p99 ms':>8}")
    with start_http_server() as port:
        # 404 is expected for words such as "the", which is a concept but is never linked.
        send_request = partial(request_path, HTTPConnection("localhost", port), statuses=(200, 404))
        for route in ROUTES:
            _measure_route(send_request, route, words, requests)
            p50, p99 = np.percentile(_measure_route(send_request, route, words, requests), [50, 99])
            print(f"{route:<46}{p50:8.1f}{p99:8.1f}", flush=True)
    print(f"lm4kg status: {measure_command(['status'], 5):.2f} s")


if __name__ == "__main__":
    typer.run(main)
