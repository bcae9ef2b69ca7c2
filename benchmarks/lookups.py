"""Lookup latency on the configured graph: `python -m benchmarks.lookups`."""

import asyncio
import random
import re
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated
from urllib.parse import quote

import numpy as np
import typer

import lm4kg
from benchmarks.common import COMMAND, measure_command, measure_seconds, start_http_server

_PLAIN_STRONGEST = """
    MATCH (:Concept {term: $term})-[edge]-(other)
    RETURN other.term AS term, sum(edge.weight) AS weight ORDER BY weight DESC LIMIT 10"""
_CONNECTION_COUNT = 64


def _format_percentiles(times: Sequence[float]) -> str:
    return "p50 {:.1f} ms, p99 {:.1f} ms".format(*1000 * np.percentile(times, [50, 99]))


def _compare_latency(
    name: str,
    lm4kg_lookup: Callable[[str], object],
    cypher_lookup: Callable[..., object],
    sample_term: Callable[[], str],
) -> None:
    for _ in range(2):  # the first round warms up
        texts = [sample_term() for _ in range(1500)]
        times = [
            (
                measure_seconds(partial(lm4kg_lookup, t)),
                measure_seconds(partial(cypher_lookup, term=t)),
            )
            for t in texts
        ]
    lm4kg_times, plain_times = zip(*times, strict=True)
    print(
        f"{name}: {_format_percentiles(lm4kg_times)}; "
        f"plain Cypher {_format_percentiles(plain_times)}",
        flush=True,
    )


async def _run_load_test(port: int, terms: Sequence[str], rate: int, duration: float) -> str:
    """Send `rate` requests per second; latency is measured from each scheduled send time."""
    schedule, start_time = iter(np.arange(0, duration, 1 / rate).tolist()), time.perf_counter()
    statuses, times = Counter[str](), []

    async def run_connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for offset in schedule:
            await asyncio.sleep(start_time + offset - time.perf_counter())
            path = f"/strongest?term={quote(random.choice(terms))}"
            writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            headers = (await reader.readuntil(b"\r\n\r\n")).decode()
            await reader.readexactly(int(re.findall(r"content-length: (\d+)", headers)[0]))
            statuses[headers.split()[1]] += 1
            times.append(time.perf_counter() - start_time - offset)
        writer.close()

    await asyncio.gather(*(run_connection() for _ in range(_CONNECTION_COUNT)))
    achieved = len(times) / (time.perf_counter() - start_time)
    return f"{achieved:,.0f} per second, {_format_percentiles(times)}, statuses {dict(statuses)}"


def main(
    rate: Annotated[int, typer.Option(help="Requests per second.")] = 1000,
    duration: float = 60,
    writer: Annotated[bool, typer.Option(help="Repeat while `lm4kg score` runs.")] = False,
) -> None:
    """Time lookups from Python and the CLI, then over HTTP at `rate` for `duration` seconds."""
    from wordfreq import top_n_list

    with lm4kg.connect() as graph:
        rows = graph.cypher(
            "MATCH (c:Concept {language: 'en'}) "
            "RETURN c.term AS term, COUNT { (c)--() } AS degree ORDER BY degree DESC"
        )
        terms = [row["term"] for row in rows]
        words = sorted(set(terms) & set(top_n_list("en", 10_000)))
        print(f"{len(words):,} common words; the largest hub has {rows[0]['degree']:,} edges")
        plain = partial(graph.database.read, _PLAIN_STRONGEST)
        for name, term_pool in (
            ("any term", terms),
            ("common words", words),
            ("100 hubs", terms[:100]),
        ):
            _compare_latency(
                f"strongest, {name}", graph.strongest, plain, partial(random.choice, term_pool)
            )
    for arguments in ["strongest", "word"], ["cypher", "RETURN 1"]:
        print(f"lm4kg {arguments[0]}: {measure_command(arguments, 7):.2f} s", flush=True)
    with start_http_server() as port:
        asyncio.run(_run_load_test(port, words, rate // 2, 8))
        print("HTTP:", asyncio.run(_run_load_test(port, words, rate, duration)), flush=True)
        if writer:
            with subprocess.Popen([*COMMAND, "score", "--limit=2000"], stderr=subprocess.DEVNULL):
                print(
                    "HTTP beside a worker:", asyncio.run(_run_load_test(port, words, rate // 4, 30))
                )


if __name__ == "__main__":
    typer.run(main)
