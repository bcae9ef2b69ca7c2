import re
from pathlib import Path

import pytest
from support.graphs import explain_query, read_edge_properties
from support.inputs import make_dump_line, make_edge_csv
from support.models import save_tiny_model

from lm4kg.core.errors import InputError
from lm4kg.cypher.retrieval.builtin_queries import load_builtin_queries
from lm4kg.cypher.retrieval.edge_search import search_edges

EDGES = [
    ("RelatedTo", "/c/en/bat/n/wn/animal", "/c/en/cave", 2.0),
    ("AtLocation", "/c/en/bat", "/c/en/cave", 1.5),
    ("RelatedTo", "/c/en/ball", "/c/en/bat", 3.0),
    ("Synonym", "/c/en/bat", "/c/en/bat/v", 9.0),
    ("Synonym", "/c/en/bat", "/c/fr/batte", 8.0),
    ("NotCapableOf", "/c/en/bat", "/c/en/lay_eggs", 1.0),
    ("RelatedTo", "/c/en/bath", "/c/en/water", 7.0),
]
FRENCH_EDGES = [
    ("FormOf", "chevaux", "cheval", 9),
    ("IsA", "cheval", "animaux", 3),
    ("IsA", "cheval", "animal", 2),
    ("FormOf", "animaux", "animal", 1),
]
DUMP = "".join(make_dump_line(*edge[:3], weight=edge[3]) for edge in EDGES)


@pytest.fixture
def bat_graph(build_graph, write_file):
    def populate(graph):
        graph.load(write_file(DUMP))

    return build_graph(populate)


@pytest.fixture
def scored_graph(build_graph, write_file, tiny_model_path):
    """A graph with scored, failed, pending and conflicting edges."""

    def populate(graph):
        word_edges = "RelatedTo,word,language,2\nIsA,word,\N{SNOWMAN}\n"
        graph.load(write_file(DUMP, "dump.csv"), write_file(make_edge_csv(1000) + word_edges))
        graph.score(model=tiny_model_path)
        graph.load(write_file("Synonym,sofa,couch\n"))
        graph.cypher("MATCH (c:Concept {term: 'language'}) CREATE (c)-[:Is {weight: 'high'}]->(c)")

    return build_graph(populate)


def get_terms(neighbours):
    return [neighbour.term for neighbour in neighbours]


@pytest.mark.parametrize("query_term", ["bat", "Bat", " the bat ", "/c/en/bat/n"])
def test_neighbours_are_pooled_from_both_directions(bat_graph, query_term):
    assert [
        (n.term, n.relation, n.weight, n.outgoing) for n in bat_graph.strongest(query_term)
    ] == [
        ("cave", "RelatedTo", 3.5, True),
        ("ball", "RelatedTo", 3.0, False),
        ("lay eggs", "NotCapableOf", 1.0, True),
    ]


def test_filters_apply_before_the_limit(bat_graph):
    assert get_terms(bat_graph.strongest("bat", limit=1)) == ["cave"]
    assert get_terms(bat_graph.strongest("bat", limit=1, to="any")) == ["batte"]
    assert get_terms(bat_graph.strongest("bat", limit=1, relation="related to")) == ["ball"]
    assert get_terms(bat_graph.strongest("batte", language="fr", to="en")) == ["bat"]


def test_direction_and_relations_filter_edges(bat_graph):
    assert get_terms(bat_graph.strongest("bat", direction="in")) == ["ball"]
    for relation in "AtLocation, not capable of", ["AtLocation", "NotCapableOf", "FormOf"]:
        neighbours = bat_graph.strongest("bat", relation=relation, direction="out")
        assert [(n.term, n.weight) for n in neighbours] == [("cave", 1.5), ("lay eggs", 1)]
    for relation in "AtLocaton", "RelatedTo,AtLocaton":
        with pytest.raises(InputError, match="'AtLocaton'; the nearest: AtLocation"):
            bat_graph.strongest("bat", relation=relation)
    with pytest.raises(InputError, match="direction must be 'out' or 'in', got 'up'"):
        bat_graph.strongest("bat", direction="up")


def test_inflected_forms_are_replaced_by_further_neighbours(graph, write_file):
    forms = ["runs", "ran", "running", "feet", "foot", "raced", "racing", "race", "jog", "walk"]
    rows = [f"RelatedTo,run,{term},{20 - n}\n" for n, term in enumerate(forms)]
    rows += ["FormOf,runs,run,2\n", "FormOf,ran,run,1\n"]
    rows += [f"{r},/c/fr/{a},/c/fr/{b},{w}\n" for r, a, b, w in FRENCH_EDGES]
    graph.load(write_file("".join(rows)))
    assert get_terms(graph.strongest("run", limit=3)) == ["feet", "raced", "jog"]
    assert get_terms(graph.strongest("run", relation="FormOf")) == ["runs", "ran"]
    assert get_terms(graph.strongest("cheval", language="fr")) == ["animaux"]
    graph.pin("run", "running", weight=99)
    assert get_terms(graph.strongest("run", limit=2)) == ["running", "feet"]


def test_several_terms_are_ranked_by_common_neighbours(graph, write_file):
    rows = "IsA,dog,pet,4\nIsA,cat,pets,1\nHasA,dog,fur,3\nHasA,cat,fur,3\nHasA,dog,bone,9\n"
    graph.load(write_file(rows + "IsA,fish,pet,2\nDesires,cat,fish,9\nDesires,dog,fish,9\n"))
    assert get_terms(graph.strongest(["dog", "cat"])) == ["fish", "fur", "pet"]
    assert [(n.term, n.weight, n.of) for n in graph.strongest(["dogs", "cat", "fish"])] == [
        ("pet", pytest.approx(2), "dog, cat, fish"),
        ("fur", pytest.approx(3), "dog, cat"),
    ]


def test_unknown_phrase_does_not_fall_back_to_its_first_word(bat_graph):
    with pytest.raises(InputError, match="no term 'bat singer'"):
        bat_graph.strongest("bat singer")


def test_by_relation_reports_the_weight_from_the_query_term(graph, write_file, tiny_model_path):
    graph.load(write_file("".join(f"IsA,word,dog{n}\nHasA,cat{n},word\n" for n in range(9))))
    graph.score(model=tiny_model_path)
    graph.pin("word", "cat3", weight=0.5)
    neighbours = graph.strongest("word", limit=99)
    expected = [n for relation in ("HasA", "IsA") for n in neighbours if n.relation == relation]
    rows = graph.cypher("by_relation", limit=9)
    assert [row["term"] for row in rows] == get_terms(expected)
    assert [row["weight"] for row in rows] == pytest.approx([n.weight for n in expected])


def test_readme_query_matches_strongest(graph, write_file, tiny_model_path):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    [query] = re.findall(r"```cypher\n(.*?)\n```", readme, re.DOTALL)
    assert len(query.splitlines()) <= 6
    rows = [f"IsA,dog,pet{n},{1 + n % 3}\nHasA,pet{n * 2},dog,1\n" for n in range(9)]
    graph.load(write_file("".join(rows) + "Synonym,dog,dog,3\nSynonym,dog,/c/fr/chien,3\n"))
    graph.score(model=tiny_model_path)

    def assert_same_ranking():
        expected = [(n.term, pytest.approx(n.weight)) for n in graph.strongest("dog")]
        assert [(row["term"], row["weight"]) for row in graph.cypher(query)] == expected
        return [term for term, _ in expected]

    first, *_ = assert_same_ranking()
    graph.reject("dog", first)
    assert first not in assert_same_ranking()
    graph.unpin("dog", first)
    graph.reject("dog", "pet2", relation="IsA")
    graph.pin("dog", "pet4", weight=9)
    graph.pin("dog", "pet6", relation="IsA", weight=5)
    assert assert_same_ranking()[:2] == ["pet4", "pet6"]
    graph.load(write_file("RelatedTo,dog,bitch\n"))
    graph.pin("dog", "bitch", weight=20)
    assert assert_same_ranking()[0] == "pet4"


def test_cookbook_query_returns_common_neighbours(graph, write_file):
    page = (Path(__file__).parents[2] / "docs/cypher.md").read_text()
    [query] = re.findall(r"```cypher\n(// What two terms have in common.*?)```", page, re.DOTALL)
    rows = "IsA,dog,pet,3\nIsA,cat,pet,2\nHasA,dog,fur,1\nHasA,cat,fur,4\nHasA,dog,wing,1\n"
    loops = "Synonym,dog,dog,9\nSynonym,cat,cat,9\nRelatedTo,dog,cat,9\nAntonym,cat,dog,9\n"
    graph.load(write_file(rows + "HasA,cat,wing,1\n" + loops))
    graph.reject("dog", "wing")
    assert [tuple(row.values()) for row in graph.cypher(query)] == [("pet", 2), ("fur", 1)]


def test_corrections_survive_reloading_and_rescoring(
    bat_graph, tiny_model_path, tmp_path, write_file
):
    assert bat_graph.reject("cave", "bat") == 2
    assert bat_graph.pin("bat", "lay eggs") == 1
    bat_graph.score(model=tiny_model_path)
    bat_graph.load(write_file(DUMP))
    bat_graph.score(
        model=save_tiny_model(tmp_path / "other", seed=1), method="perplexity", rescore=True
    )
    bat_graph.reweight("light")
    neighbours = bat_graph.strongest("bat")
    assert (get_terms(neighbours), neighbours[0].weight) == (["lay eggs", "ball"], 9)
    assert read_edge_properties(bat_graph)["AtLocation", "bat", "cave"]["weight"] == 0
    bat_graph.unpin("bat", "cave", relation="AtLocation")
    restored = read_edge_properties(bat_graph)["AtLocation", "bat", "cave"]
    assert restored["weight"] == pytest.approx(9 / restored["perplexity"])


def test_directed_relation_is_corrected_in_one_direction(graph, write_file):
    graph.load(write_file("IsA,dog,animal\nIsA,animal,dog\n"))
    assert graph.reject("animal", "dog", relation="IsA") == 1
    assert read_edge_properties(graph)["IsA", "dog", "animal"]["weight"] == 1


def test_ranking_follows_the_strength_from_the_query_term(scored_graph):
    edges = read_edge_properties(scored_graph)
    for term, term_index, neighbour_index, name in ("dog5", 1, 2, "start"), ("cat2", 2, 1, "end"):
        strength = {
            e[neighbour_index]: p[f"strength_from_{name}"]
            for e, p in edges.items()
            if e[term_index] == term
        }
        expected = sorted(strength, key=strength.get, reverse=True)[:10]
        assert get_terms(scored_graph.strongest(term)) == expected
        assert [row["term"] for row in scored_graph.cypher("strongest", term=term)] == expected


def test_explain_returns_sentence_words_and_weights(scored_graph):
    [edge] = scored_graph.explain("bat", "ball")
    assert edge.sentence == "a ball is related to a bat."
    assert " ".join(word["word"] for word in edge.words) == "a ball is related to a bat ."
    assert (edge.source_weight, edge.weight) == (
        3,
        read_edge_properties(scored_graph)["RelatedTo", "ball", "bat"]["weight"],
    )


@pytest.mark.parametrize("name", load_builtin_queries())
def test_every_shipped_query_returns_rows_with_its_defaults(scored_graph, write_file, name):
    if name == "nearest":
        words = write_file("word 1 0\nsofa 0 1\n", "words.txt")
        scored_graph.retrofit(words, out=words.with_name("out.txt"), encoder=None, store=True)
    if name == "corrections":
        scored_graph.pin("bat", "ball")
    assert scored_graph.cypher(name)


def test_relation_starts_with_its_heaviest_edges(graph, write_file):
    rows = "".join(f"IsA,dog{n},pet,{1 + n}\n" for n in range(2500))
    graph.load(write_file(rows + "IsA,/c/fr/chat,pet,0.5\nIsA,/c/fr/chien,pet,0.75\n"))

    def read_weights(offset, **criteria):
        [page] = search_edges(graph.database.read, {"rel": "/r/IsA"} | criteria, offset, 2)
        return [edge.weight for edge in page]

    assert (read_weights(0), read_weights(2498)) == ([2500, 2499], [2, 1])
    assert read_weights(0, start="/c/fr") == [0.75, 0.5]


def test_large_relation_is_ranked_per_window(graph, write_file, monkeypatch):
    monkeypatch.setattr("lm4kg.cypher.retrieval.edge_search.MAX_RANKED_EDGES", 20)
    monkeypatch.setattr("lm4kg.cypher.retrieval.edge_search.RANKING_WINDOW", 10)
    graph.load(write_file("".join(f"IsA,dog,pet{n},{1 + n}\nHasA,dog,pet{n}\n" for n in range(25))))
    pages = [search_edges(graph.database.read, {"rel": "/r/IsA"}, n, 7)[0] for n in (0, 7, 14, 21)]
    weights = [edge.weight for page in pages for edge in page]
    assert sorted(weights) == list(range(1, 26))
    for offset in 0, 10, 20:
        assert weights[offset : offset + 10] == sorted(weights[offset : offset + 10], reverse=True)


def test_concept_edge_lookup_uses_no_scan(graph, write_file):
    graph.load(write_file(make_edge_csv(500)))
    graph.cypher("CALL db.prepareForReplanning()")  # the index was last sampled while it was empty
    plans = []

    def record_plan(query, **parameters):
        plans.append(str(explain_query(graph, query, **parameters)))
        return []

    search_edges(record_plan, {"node": "/c/en/dog1", "rel": "/r/IsA"}, 0, 20)
    assert "NodeIndexSeek" in plans[0]
    assert "Scan" not in plans[0]


def test_edge_between_two_languages_of_one_term_is_listed_once(graph, write_file):
    rows = [
        ("DerivedFrom", "/c/en/cafe/n", "/c/fr/cafe"),
        ("DerivedFrom", "/c/en/cafe/v", "/c/en/cafe/n"),
        ("IsA", "/c/fr/cafe", "/c/fr/boisson"),
    ]
    graph.load(
        write_file("".join(make_dump_line(*row, weight=9 - n) for n, row in enumerate(rows)))
    )

    def read_groups(uri):
        edge_groups = search_edges(graph.database.read, {"node": uri}, 0, 20, grouped=True)
        return sorted([edge[:3] for edge in group] for group in edge_groups)

    assert read_groups("/c/en/cafe") == [rows[:2]]
    assert read_groups("/c/en/cafe/n") == [rows[:1], rows[1:2]]
    assert read_groups("/c/fr/cafe") == [rows[:1], rows[2:]]


def test_pages_of_tied_edges_skip_rejected_edges(graph, write_file):
    graph.load(write_file("".join(f"IsA,pet{n},dog,2\nHasA,dog,toy{n},1\n" for n in range(6))))
    graph.cypher("MATCH (:Concept {term: 'pet0'})-[edge]->() SET edge.correction = 0")
    graph.reject("pet1", "dog")
    pages = [
        search_edges(graph.database.read, {"node": "/c/en/dog"}, n, 3)[0] for n in (0, 3, 6, 9)
    ]
    edges = [edge for page in pages for edge in page]
    assert list(map(len, pages)) == [3, 3, 3, 1]
    assert [edge.weight for edge in edges] == [2] * 4 + [1] * 6
    assert len({edge[:3] for edge in edges}) == 10
