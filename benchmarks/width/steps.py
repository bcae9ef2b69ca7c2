"""The steps to time, each as a command, a Python call and a route, in dependency order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import lm4kg
from lm4kg.graph import Graph


class TermPair(NamedTuple):
    """Two terms that an edge joins."""

    one: str
    other: str

    @property
    def text(self) -> str:
        """A question that mentions both terms."""
        return f"Would anyone call these {self.one} a kind of {self.other}?"


@dataclass(frozen=True)
class Step:
    """One operation, in each interface that offers it."""

    name: str
    command: str | None = None
    call: Callable[[Graph, TermPair], object] | None = None
    route: str | None = None
    repeatable: bool = False
    """Whether the call is cheap and does the same work when repeated."""


def _make_lookup_step(
    name: str, command: str, call: Callable[[Graph, TermPair], object], route: str
) -> Step:
    return Step(name, command, call, route, repeatable=True)


LOADED_GRAPH_STEPS = [
    Step("load more", "load more-1.csv", lambda graph, _: graph.load("more-2.csv")),
    Step("score", "score --limit 1000", lambda graph, _: graph.score(limit=1000)),
    Step("rate", "rate more-1.csv", lambda _, __: lm4kg.rate("more-2.csv")),
    _make_lookup_step("status", "status", lambda graph, _: graph.status(), "/status"),
    _make_lookup_step(
        "strongest",
        "strongest {one}",
        lambda graph, words: graph.strongest(words.one),
        "/strongest?term={one}",
    ),
    _make_lookup_step(
        "expand",
        "expand {one}",
        lambda graph, words: graph.expand(words.one),
        "/expand?query={one}",
    ),
    _make_lookup_step(
        "link", "link '{text}'", lambda graph, words: graph.link(words.text), "/link?text={text}"
    ),
    _make_lookup_step(
        "paths",
        "paths {one} {other}",
        lambda graph, words: graph.paths(*words),
        "/paths?start={one}&end={other}",
    ),
    _make_lookup_step(
        "export subgraph",
        "export subgraph out.npz '{text}' {other}",
        lambda graph, words: graph.subgraph(words.text, words.other),
        "/subgraph?start={text}&end={other}",
    ),
    Step(
        "export subgraph, 200 pairs",
        "export subgraph out.npz --pairs pairs.csv",
        lambda graph, _: graph.export_subgraph("out.npz", "pairs.csv"),
    ),
    Step(
        "neighbourhood",
        call=lambda graph, words: graph.neighbourhood(words.one),
        route="/neighbourhood?term={one}",
        repeatable=True,
    ),
    Step("complete", route="/complete?prefix=s"),
    Step("explorer suggestions", route="/explorer/suggestions?text=s"),
    Step("explorer ranking", route="/explorer/ranking?term={one}"),
    Step("conceptnet term", route="/c/en/{one}"),
    Step("conceptnet grouped", route="/c/en/{one}?grouped=true"),
    Step("conceptnet query", route="/query?node=/c/en/{one}&other=/c/en/{other}"),
    Step("conceptnet relation", route="/r/IsA"),
    Step(
        "explain",
        "explain {one} {other}",
        lambda graph, words: graph.explain(*words),
        repeatable=True,
    ),
    Step("pin", "pin {one} {other}", lambda graph, words: graph.pin(*words), repeatable=True),
    Step("cypher", "cypher largest_changes", lambda graph, _: graph.cypher("largest_changes")),
    Step("reweight", "reweight --scheme source", lambda graph, _: graph.reweight("association")),
    Step("export graph", "export graph out.csv", lambda graph, _: graph.export("out.csv")),
    Step("export triples", "export triples out", lambda graph, _: graph.export_triples("out")),
    Step(
        "export synonyms",
        "export synonyms out.txt",
        lambda graph, _: graph.export_synonyms("out.txt"),
    ),
    Step(
        "vocabulary add",
        "vocabulary add documents.txt",
        lambda graph, _: graph.add_vocabulary("documents.txt"),
    ),
    Step("vocabulary remove", "vocabulary remove", lambda graph, _: graph.remove_vocabulary()),
    Step(
        "train",
        "train --out out.safetensors --epochs 0.02",
        lambda graph, _: graph.train("out.safetensors", epochs=0.02),
    ),
    Step(
        "retrofit numberbatch",
        "retrofit words.bin --out out.bin --recipe numberbatch",
        lambda graph, _: graph.retrofit("words.bin", out="out.bin", recipe="numberbatch"),
    ),
    Step(
        "retrofit, no encoder",
        "retrofit words.bin --out out.bin --encoder none",
        lambda graph, _: graph.retrofit("words.bin", out="out.bin", encoder=None),
    ),
    Step(
        "embed", "embed --out out.bin --epochs 1", lambda graph, _: graph.embed("out.bin", epochs=1)
    ),
    Step(
        "context add",
        "context add words.bin --words 5000",
        lambda graph, _: graph.add_context("words.bin", words=5000),
    ),
    Step("context remove", "context remove", lambda graph, _: graph.remove_context()),
    Step("db backup", "db backup out.dump"),
    Step("db restore", "db restore out.dump --replace"),
]
"""The steps for a graph that `load` has filled."""

ATTACHED_GRAPH_STEPS = [
    Step(
        "attach",
        "attach --label Entity --name id --weight relevance",
        lambda graph, _: graph.attach(label="Entity", name="id", weight="relevance"),
    ),
    Step("attached score", "score --limit 1000", lambda graph, _: graph.score(limit=1000)),
    Step("attached status", "status", lambda graph, _: graph.status(), repeatable=True),
    Step(
        "attached strongest",
        "strongest {one}",
        lambda graph, words: graph.strongest(words.one),
        repeatable=True,
    ),
    Step(
        "attached paths",
        "paths {one} {other}",
        lambda graph, words: graph.paths(*words),
        repeatable=True,
    ),
    Step("attached detach", "detach", lambda graph, _: graph.detach()),
]
"""The steps for the same edges between `(:Entity {id})` nodes. `attach` runs if any other does."""
