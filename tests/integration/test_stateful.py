"""A seeded, stateful property test: a user's Cypher, interleaved with lm4kg's commands.

No command may change the user's data. After each `score`, every edge has the scores that `rate`
gives it, and the correction that a simple model of the user's commands predicts.

By default, one short scenario runs for each kind of graph. LM4KG_STATEFUL_SECONDS sets a duration
for each kind, in which longer ones run with successive seeds, from LM4KG_STATEFUL_SEED.
"""

import csv
import os
import random
import time
from itertools import count

import numpy as np
import pytest
from support.graphs import clear_graph

import lm4kg
from lm4kg.cypher.sync import edge_counts
from lm4kg.loaders.edge_files import SAMPLE
from lm4kg.scoring.worker.scorer_store import get_stored_scheme, read_scorer

DURATION = float(os.environ.get("LM4KG_STATEFUL_SECONDS", 0))
ROUND_COUNT, STEP_COUNT = (2, 200) if DURATION else (1, 70)
RELATIONS = ["IsA", "HasA", "RelatedTo"]
SYMMETRIC_RELATION = "RelatedTo"
COPY = "SET new = properties(old), new.tag = $tag"


def read_sample_rows():
    with SAMPLE.open() as file:
        rows = [row[:4] for row in csv.reader(file) if row[0] in RELATIONS]
    return [row for row in rows if row[1] in ("dog", "python")][::2]


def make_scope(start, end, relation):
    is_unordered = relation in (None, SYMMETRIC_RELATION)
    return (*(sorted((start, end)) if is_unordered else (start, end)), relation)


class Scenario:
    """The steps that apply to both kinds of graph, the model, and the checks.

    The user gives each edge a unique `tag`, and repeats a weight that they set in `pin`.
    """

    label = node_key = source_weight = weight = prefix = ""

    def __init__(self, graph, model_path, directory, seed):
        self.graph, self.model_path, self.directory = graph, model_path, directory
        self.random, self.numbers = random.Random(seed), count()
        self.corrections = {}

    def run_steps(self):
        steps = [
            *(self.create_node, self.create_edge, self.create_edge, self.delete_edge),
            *(self.copy_edge, self.reverse_edge, self.retype_edge, self.redirect_edge),
            *(self.rename_node, self.merge_nodes, self.reuse_name),
            *(self.set_weight, self.set_source_weight, self.replace_properties),
            *(self.correct_pair, self.correct_pair, self.correct_pair),
            *(self.score_and_check, self.score_and_check, self.score_around, self.reweight),
        ]
        self.create_graph()
        for _ in range(ROUND_COUNT):
            self.start_round()
            for _ in range(STEP_COUNT):
                self.random.choice(steps)()
            self.finish_round()

    def start_round(self):
        pass

    def write(self, query, **parameters):
        print(query, parameters)  # pytest shows the steps of a scenario that fails
        self.graph.cypher(query, **parameters)

    def run_command(self, name, /, *arguments, **options):
        print(name, arguments, options)
        expected = self.read_user_data()
        getattr(self.graph, name)(*arguments, **options)
        assert self.read_user_data() == expected

    def read_names(self):
        query = f"MATCH (n:{self.label}) RETURN n.{self.node_key} AS key, n.term AS term"
        return {row["key"]: row["term"] for row in self.graph.cypher(f"{query} ORDER BY key")}

    def read_edges(self):
        return self.graph.cypher(
            f"MATCH (a:{self.label})-[e]->(b:{self.label}) RETURN a.{self.node_key} AS start, "
            f"b.{self.node_key} AS end, type(e) AS type, e.tag AS tag, e.pin AS pin, "
            f"e.{self.source_weight} AS source_weight, properties(e) AS stored ORDER BY tag"
        )

    def read_user_data(self):
        return self.read_names(), [edge | {"stored": None} for edge in self.read_edges()]

    def choose_node(self):
        return self.random.choice(list(self.read_names()))

    def choose_edge(self):
        while not (edges := self.read_edges()):
            self.create_edge()
        return self.random.choice(edges)

    def make_name(self):
        return f"{self.random.choice(['cat', 'god', 'word'])}{next(self.numbers)}"

    def match_node(self, variable):
        return f"MATCH ({variable}:{self.label} {{{self.node_key}: ${variable}}})"

    def edit_edge(self, clauses, type=None, **parameters):
        """Run `clauses` on a random edge `(a)-[old]->(b)`, a random node `c` and a new `$tag`."""
        edge = self.choose_edge()
        self.write(
            f"MATCH (a)-[old {{tag: $old}}]->(b) {self.match_node('c')} {clauses}",
            old=edge["tag"],
            type=type or edge["type"],
            c=self.choose_node(),
            tag=next(self.numbers),
            **parameters,
        )

    def create_edge(self):
        ends = [self.choose_node(), self.choose_node()]
        if self.corrections and self.random.random() < 0.5:
            ends = self.random.sample(self.random.choice(list(self.corrections))[:2], 2)
        self.write(
            f"{self.match_node('a')} {self.match_node('b')} CREATE (a)-"
            f"[:$($type) {{tag: $tag, {self.source_weight}: 2.0}}]->(b)",
            type=self.random.choice(RELATIONS),
            a=ends[0],
            b=ends[1],
            tag=next(self.numbers),
        )

    def delete_edge(self):
        self.edit_edge("DELETE old")

    def copy_edge(self):
        self.edit_edge(f"CREATE (c)-[new:$($type)]->(b) {COPY}")

    def reverse_edge(self):
        self.edit_edge(f"CREATE (b)-[new:$($type)]->(a) {COPY} DELETE old")

    def retype_edge(self):
        self.edit_edge(
            f"CREATE (a)-[new:$($type)]->(b) {COPY} DELETE old", self.random.choice(RELATIONS)
        )

    def redirect_edge(self):
        self.edit_edge(f"CREATE (a)-[new:$($type)]->(c) {COPY} DELETE old")

    def set_weight(self):
        # On an edge that lm4kg has not registered, a weight is no correction.
        self.edit_edge(
            f"WHERE old.lm4kg_weight IS NOT NULL SET old.{self.weight} = $pin, old.pin = $pin",
            pin=self.random.uniform(5, 6),
        )

    def set_source_weight(self):
        self.edit_edge(f"SET old.{self.source_weight} = $value", value=self.random.uniform(1, 4))

    def replace_properties(self):
        if self.random.random() < 0.5:
            self.edit_edge(f"SET old = {{tag: $tag, {self.source_weight}: 1.0}}")
        else:
            self.edit_edge(
                "MATCH ()-[other {tag: $other}]->() WITH old, properties(other) AS copied "
                "SET old = copied, old.tag = $tag",
                other=self.choose_edge()["tag"],
            )

    def merge_nodes(self):
        """Move the edges of one node to another and delete it, as APOC's mergeNodes does."""
        if len(names := self.read_names()) < 5:
            return None
        removed, kept = self.random.sample(list(names), 2)
        for edge in self.read_edges():
            if removed in (ends := (edge["start"], edge["end"])):
                a, b = (kept if key == removed else key for key in ends)
                self.write(
                    f"MATCH ()-[old {{tag: $tag}}]->() {self.match_node('a')} "
                    f"{self.match_node('b')} "
                    f"CREATE (a)-[new:$($type)]->(b) {COPY} DELETE old",
                    type=edge["type"],
                    a=a,
                    b=b,
                    tag=edge["tag"],
                )
        self.write(f"{self.match_node('a')} DETACH DELETE a", a=removed)
        return removed

    def correct_pair(self):
        names, chosen = self.read_names(), self.choose_edge()
        relation = self.random.choice([None, chosen["type"]])
        terms = names[chosen["start"]], names[chosen["end"]]
        weight = self.random.choice([None, 0, 0, self.random.uniform(7, 8)])

        def is_covered(start, end, type):
            scope = make_scope(names.get(start, ""), names.get(end, ""), relation and type)
            return scope == make_scope(*terms, relation)

        # A correction also covers the self-loops that `AttachedScenario.read_edges` leaves out.
        all_edges = Scenario.read_edges(self)
        edges = [e for e in all_edges if is_covered(e["start"], e["end"], e["type"])]
        scopes = {make_scope(edge["start"], edge["end"], relation) for edge in edges}
        self.prepare_correction(edges)
        if weight is None:
            self.run_command("unpin", *terms, relation=relation)
            self.corrections = {s: w for s, w in self.corrections.items() if not is_covered(*s)}
        else:
            self.run_command("pin", *terms, relation=relation, weight=weight)
            self.corrections = {
                s: w for s, w in self.corrections.items() if make_scope(*s[:2], None) not in scopes
            }
        for scope in scopes:
            if weight is not None or make_scope(*scope[:2], None) in self.corrections:
                self.corrections[scope] = weight
        tags = [edge["tag"] for edge in edges]
        self.write("MATCH ()-[e]->() WHERE e.tag IN $tags REMOVE e.pin", tags=tags)

    def prepare_correction(self, edges):
        pass

    def score_around(self):
        self.score(around=self.read_names()[self.choose_node()])

    def reweight(self):
        if self.graph.status().method:
            self.run_command("reweight", self.random.choice(["association", "source"]))

    def score(self, **options):
        self.run_command("score", model=self.model_path, precision="float32", **options)

    def predict_correction(self, edge):
        scope = make_scope(edge["start"], edge["end"], edge["type"])
        stored = self.corrections.get(scope, self.corrections.get(make_scope(*scope[:2], None)))
        return edge["pin"] or stored

    def score_and_check(self):
        self.choose_edge()
        self.score()
        database, names, edges = self.graph.database, self.read_names(), self.read_edges()
        status = self.graph.status()
        assert (status.scored, status.pending) == (status.edges, 0)
        # `rate` takes the typical source weight to be 1.
        typical = read_scorer(database).typical_weight
        lines = [
            f"{e['type']},{names[e['start']]},{names[e['end']]},{e['source_weight'] / typical}"
            for e in edges
        ]
        (path := self.directory / "rated.csv").write_text(
            "\n".join(["relation,start,end,weight", *lines])
        )
        ratings = lm4kg.rate(path, model=self.model_path, precision="float32")
        scheme = get_stored_scheme(database.read_state())
        for edge, rating in zip(edges, ratings, strict=True):
            stored, correction = edge["stored"], self.predict_correction(edge)
            scores = {name: stored.get(self.prefix + name) for name in rating.scores}
            assert scores == pytest.approx(rating.scores, rel=1e-3), edge
            assert stored.get(self.prefix + "correction") == correction, edge
            columns = {name: np.array([score], float) for name, score in scores.items()}
            [weight] = scheme.compute_weights(columns, edge["start"] == edge["end"])
            weight = edge["source_weight"] if np.isnan(weight) else weight
            expected = weight if correction is None else correction
            assert stored[self.weight] == pytest.approx(expected), edge


class LoadedScenario(Scenario):
    """A graph of lm4kg's own concepts, which are identified by their terms."""

    label, node_key, source_weight, weight = "Concept", "term", "source_weight", "weight"

    def create_graph(self):
        rows = [["relation", "start", "end", "weight"], *read_sample_rows()]
        (path := self.directory / "edges.csv").write_text("\n".join(map(",".join, rows)))
        self.graph.load(path)
        self.tag_edges({})

    def tag_edges(self, pins):
        triples = sorted((e["start"], e["type"], e["end"]) for e in self.read_edges())
        self.graph.cypher(
            "UNWIND $rows AS row MATCH (:Concept {term: row[0]})-[e]->({term: row[2]}) "
            "WHERE type(e) = row[1] SET e.tag = row[3], e.pin = row[4]",
            rows=[[*triple, next(self.numbers), pins.get(triple)] for triple in triples],
        )

    def create_node(self):
        self.write("CREATE (:Concept {term: $term})", term=self.make_name())

    def rename_node(self, old=None, new=None):
        old, new = old or self.choose_node(), new or self.make_name()
        self.write("MATCH (n:Concept {term: $old}) SET n.term = $new", old=old, new=new)
        self.corrections = {
            make_scope(*(new if key == old else key for key in scope[:2]), scope[2]): weight
            for scope, weight in self.corrections.items()
        }

    def reuse_name(self):
        """Give a concept the term of another, so that lm4kg merges the two."""
        old, new = self.choose_node(), self.choose_node()
        # The manual does not say which correction remains if both have one for the same neighbour.
        pairs = {make_scope(*scope[:2], None) for scope in self.corrections}
        merged = {make_scope(*(new if k == old else k for k in pair[:2]), None) for pair in pairs}
        if len(merged) == len(pairs) and len(self.read_names()) > 4:
            self.score()
            self.rename_node(old, new)
            self.score_and_check()

    def finish_round(self):
        """Export the graph, and load the file into the same graph and then into an empty one."""
        edges = {(e["start"], e["type"], e["end"]): e for e in self.read_edges()}
        tags = [edge["tag"] for edge in edges.values()]  # `load` keeps one of several equal edges
        self.write("MATCH ()-[e]->() WHERE NOT e.tag IN $tags DELETE e", tags=tags)
        self.run_command("export", path := self.directory / "exported.csv")
        self.run_command("load", path)
        self.score_and_check()
        self.run_command("export", path)
        clear_graph(self.graph)
        self.graph.load(path)
        self.tag_edges({triple: edge["pin"] for triple, edge in edges.items()})
        exported = {make_scope(a, b, r) for a, type, b in edges for r in (type, None)}
        self.corrections = {s: w for s, w in self.corrections.items() if s in exported}
        self.score_and_check()


class AttachedScenario(Scenario):
    """The user's own nodes, which are identified by a number, and whose names may be equal."""

    label, node_key, source_weight, weight, prefix = "Thing", "key", "count", "lm_weight", "lm4kg_"

    def create_graph(self):
        rows = read_sample_rows()
        terms = dict.fromkeys(term for row in rows for term in row[1:3])
        self.past_names = {}
        keys = {term: self.create_node(term) for term in terms}
        for relation, start, end, weight in rows:
            self.write(
                f"{self.match_node('a')} {self.match_node('b')} "
                "CREATE (a)-[:$($type) {tag: $tag, count: $count}]->(b)",
                type=relation,
                a=keys[start],
                b=keys[end],
                tag=next(self.numbers),
                count=float(weight),
            )

    def start_round(self):
        self.run_command(
            "attach", label="Thing", name="term", weight="lm_weight", source_weight="count"
        )
        self.corrections, self.deleted_names, self.scored_keys = {}, set(), set()

    def read_edges(self):
        return [edge for edge in super().read_edges() if edge["type"] != "SimilarTo"]

    def create_node(self, term=None):
        """Create a node with a self-loop that no step edits; a rename is detected on its edges."""
        key, term = f"key{next(self.numbers)}", term or self.make_name()
        self.write(
            "CREATE (n:Thing {key: $key, term: $term})-[:SimilarTo]->(n)", key=key, term=term
        )
        self.past_names[key] = {term}
        return key

    def rename_node(self, term=None):
        key, term = self.choose_node(), term or self.make_name()
        self.write("MATCH (n:Thing {key: $key}) SET n.term = $term", key=key, term=term)
        self.past_names[key].add(term)

    def reuse_name(self):
        step = self.random.choice([self.create_node, self.rename_node])
        step(self.read_names()[self.choose_node()])

    def merge_nodes(self):
        removed = super().merge_nodes()
        if any(removed in scope[:2] for scope in self.corrections) or self.may_inherit(removed):
            self.deleted_names |= self.past_names[removed]

    def may_inherit(self, key):
        """Return whether node `key` may have taken over a deleted node's corrections, by name."""
        return not self.deleted_names.isdisjoint(self.past_names.get(key, ()))

    def prepare_correction(self, edges):
        if not self.scored_keys.issuperset(e[end] for e in edges for end in ("start", "end")):
            self.score_and_check()  # this registers the self-loops

    def score_and_check(self):
        super().score_and_check()
        self.scored_keys = set(self.read_names())

    def predict_correction(self, edge):
        if not edge["pin"] and (self.may_inherit(edge["start"]) or self.may_inherit(edge["end"])):
            return edge["stored"].get("lm4kg_correction")
        return super().predict_correction(edge)

    def finish_round(self):
        """Export the graph, score it, and detach."""
        self.run_command("export", self.directory / "exported.csv")
        self.score_and_check()
        self.run_command("detach")
        self.write("MATCH ()-[e]->() WHERE e.lm_weight = e.pin REMOVE e.lm_weight")
        self.write("MATCH ()-[e]->() REMOVE e.pin")
        assert {name for edge in self.read_edges() for name in edge["stored"]} <= {"tag", "count"}
        nodes = self.graph.cypher(
            "MATCH (n) RETURN DISTINCT labels(n) AS labels, size(keys(n)) AS n"
        )
        assert nodes == [{"labels": ["Thing"], "n": 2}]


@pytest.mark.parametrize("scenario_class", [LoadedScenario, AttachedScenario])
def test_scores_and_corrections_survive_random_edits(
    graph, tiny_model_path, tmp_path, monkeypatch, capsys, scenario_class
):
    deadline = time.monotonic() + DURATION
    small_graph_size = edge_counts.SMALL_GRAPH_SIZE
    for seed in count(int(os.environ.get("LM4KG_STATEFUL_SEED", 0))):
        capsys.readouterr()
        print(f"LM4KG_STATEFUL_SEED={seed}")
        # On a large graph, `score` runs the id probe before the full scan.
        monkeypatch.setattr(edge_counts, "SMALL_GRAPH_SIZE", 0 if seed % 2 else small_graph_size)
        scenario_class(graph, tiny_model_path, tmp_path, seed).run_steps()
        clear_graph(graph)
        if time.monotonic() > deadline:
            break
    if DURATION:
        with capsys.disabled():
            print(f"\n{scenario_class.__name__} passed up to seed {seed}")
