"""No ordinary command loses what a user loaded, wrote in Cypher, or corrected."""

import pytest
from support.graphs import create_driver, read_edge_properties, read_weights
from support.inputs import make_dump_line, make_edge_csv

import lm4kg
from lm4kg.core.errors import InputError

MERGE_EDGE_QUERY = """
MERGE (a:Concept {term: $start, language: 'en'}) MERGE (b:Concept {term: $end, language: 'en'})
MERGE (a)-[:IsA]->(b)
"""
USER_EDGES_QUERY = (
    "MATCH ()-[edge:Likes]->(end) RETURN end.term AS term, properties(edge) AS p ORDER BY term"
)


def create_user_edge(graph, term, **properties):
    graph.cypher(
        "MATCH (dog:Concept {term: 'dog'}) CREATE (dog)-[edge:Likes]->(:Concept {term: $term}) "
        "SET edge = $properties",
        term=term,
        properties=properties,
    )


def count_concepts_and_edges(graph):
    status = graph.status()
    return status.concepts, status.edges


def test_conflicting_properties_are_preserved_and_reported(
    graph, write_file, tiny_model_path, tmp_path
):
    graph.load(write_file("IsA,dog,pet\n"))
    user_properties = {
        "a": {"weight": "high"},
        "\N{SNOWMAN}": {"weight": [1, 2]},
        "c": {"correction": "typo mended"},
        "d": {"correction": 0, "weight": 2},
        "e": {"plausibility": "likely"},
        "f": {"source_weight": "Bob"},
        "g": {"skipped": True},
    }
    for term, properties in user_properties.items():
        create_user_edge(graph, term, **properties)
    before = graph.cypher(USER_EDGES_QUERY)
    assert (graph.score(model=tiny_model_path).left_alone, graph.status().left_alone) == (7, 7)
    graph.score(method="perplexity", rescore=True, around="dog")
    graph.reweight("source")
    graph.load(write_file("relation,start,end,weight\nLikes,dog,a,5\nLikes,dog,c,5\n"), update=True)
    with pytest.raises(InputError, match="left alone"):
        graph.reject("dog", "a")
    assert graph.cypher(USER_EDGES_QUERY) == before
    reported = {row["end"]: row["properties"] for row in graph.cypher("left_alone")}
    assert reported == {
        term: [next(iter(properties))] for term, properties in user_properties.items()
    }
    assert (graph.status().pending, len(graph.strongest("dog"))) == (0, 8)
    assert len(graph.neighbourhood("dog").edges) == graph.export(tmp_path / "out.csv") == 8
    assert graph.export_triples(tmp_path / "triples") == 8
    assert "left_alone" in graph.explain("dog", "a")[0].reason


@pytest.mark.parametrize("provenance", ["from Bob", 5, ["a", "b"], "[1]"])
def test_user_provenance_is_preserved_and_exported(
    graph, write_file, tiny_model_path, tmp_path, provenance
):
    graph.load(write_file("IsA,dog,pet\n"))
    create_user_edge(graph, "cat", provenance=provenance)
    assert graph.score(model=tiny_model_path).scored == 2
    assert read_edge_properties(graph)["Likes", "dog", "cat"]["provenance"] == provenance
    assert graph.export(tmp_path / "out.csv") == 2
    assert '"provenance":' in (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize("score_between", [False, True])
@pytest.mark.parametrize("load_first", [False, True])
@pytest.mark.parametrize("term", ["paris", "Paris", "New-York"])
def test_cypher_and_load_create_no_duplicate_concepts(
    graph, write_file, tiny_model_path, term, load_first, score_between
):
    steps = [
        lambda: graph.cypher(MERGE_EDGE_QUERY, start=term, end="city"),
        lambda: graph.load(write_file(f"IsA,{term},city\n")),
    ]
    for step in steps[::-1] if load_first else steps:
        step()
        if score_between:
            graph.score(model=tiny_model_path)
    graph.score(model=tiny_model_path)
    assert (count_concepts_and_edges(graph), graph.status().scored) == ((2, 1), 1)
    for query_term in term, term.upper():
        assert [neighbour.term for neighbour in graph.strongest(query_term)] == ["city"]
        assert [row["term"] for row in graph.cypher("strongest", term=query_term)] == ["city"]


def test_concept_created_in_cypher_keeps_its_spelling_and_uri(graph, write_file, tiny_model_path):
    graph.cypher("CREATE (:Concept {term: 'Paris', uri: 'urn:paris'})")
    graph.load(write_file("IsA,paris,city\n"))
    graph.load(write_file("PartOf,paris,france\n"))
    assert graph.score(model=tiny_model_path).scored == 2
    assert graph.cypher("MATCH (c:Concept)-->() RETURN DISTINCT c.term AS t, c.uri AS u") == [
        {"t": "Paris", "u": "urn:paris"}
    ]
    assert len(graph.strongest("paris")) == 2


def test_merge_keeps_the_duplicates_properties_and_edges(graph, write_file, tiny_model_path):
    graph.load(write_file("IsA,paris,city,2\nPartOf,paris,france,2\n"))
    graph.cypher(
        "MATCH (city {term: 'city'}), (france {term: 'france'}) "
        "CREATE (p:Concept:Place {term: 'Paris', people: 2})<-[:LIVES_IN {since: 1}]-(:Person), "
        "(p)-[:IsA {note: 'sure'}]->(city), (p)-[:PartOf {weight: 3}]->(france), (p)-[:Is]->(p)"
    )
    graph.score(model=tiny_model_path)
    [row] = graph.cypher("MATCH (:Person)-[e:LIVES_IN]->(p:Place) RETURN e.since, p.people, p.uri")
    assert list(row.values()) == [1, 2, "/c/en/paris"]
    rows = graph.cypher(
        "MATCH (:Concept)-[e]->() RETURN type(e) AS t, e.source_weight AS w, e.note ORDER BY t, w"
    )
    assert [tuple(row.values()) for row in rows] == [
        ("Is", 1, None),
        ("IsA", 2, "sure"),
        ("PartOf", 2, None),
        ("PartOf", 3, None),
    ]
    assert graph.status().scored == 4


def test_duplicates_with_conflicting_properties_are_not_merged(graph, write_file, tiny_model_path):
    graph.load(write_file("IsA,paris,city\n"))
    graph.cypher(
        "MATCH (p {term: 'paris'}), (city {term: 'city'}) SET p.country = 'France' "
        "CREATE (:Concept {term: 'Paris', country: 'USA'})-[:IsA]->(city)"
    )
    assert graph.score(model=tiny_model_path).scored == 2
    assert graph.cypher("MATCH (c:Concept) RETURN count(c.country) AS n") == [{"n": 2}]


@pytest.mark.parametrize(
    "edit", ["c.term = 'cat'", "c.uri = '/c/en/cat'", "c.term = 'cat', c.uri = '/c/en/cat'"]
)
def test_renamed_term_is_rescored_and_keeps_its_corrections(
    graph, write_file, tiny_model_path, edit
):
    graph.load(write_file("IsA,cta,pet\nIsA,cta,god\nIsA,dog,pet\n"))
    graph.score(model=tiny_model_path)
    graph.reject("cta", "god")
    graph.cypher(f"MATCH (c:Concept {{term: 'cta'}}) SET {edit}")
    assert (graph.score().scored, graph.score().scored) == (2, 0)
    [rating] = lm4kg.rate([("IsA", "cat", "pet")], model=tiny_model_path)
    assert read_edge_properties(graph)["IsA", "cat", "pet"]["plausibility"] == pytest.approx(
        rating.score
    )
    assert graph.load(write_file("IsA,cat,pet\nSynonym,god,cat\n")).added == 1
    assert [neighbour.term for neighbour in graph.strongest("cat")] == ["pet"]


def test_fixed_term_is_scored_and_failed_edges_can_be_retried(graph, write_file, tiny_model_path):
    graph.load(write_file("IsA,dog,\N{SNOWMAN}\nIsA,dog,\N{COMET}\n"))
    graph.cypher("MATCH (dog {term: 'dog'}) CREATE (dog)-[:HasA]->(:Concept {blank: true})")
    assert graph.score(model=tiny_model_path).failed == 3
    graph.cypher("MATCH (c:Concept) WHERE c.blank SET c.term = 'god'")
    graph.cypher("MATCH (c:Concept {term: '\N{SNOWMAN}'}) SET c.term = 'pet'")
    assert graph.score().scored == 2
    graph.load(write_file("IsA,cat,pet\n"))
    report = graph.score(retry_failed=True)
    assert (report.scored, report.failed, graph.status().pending) == (0, 1, 1)


@pytest.mark.parametrize("scored_first", [False, True])
def test_manually_set_weight_becomes_a_correction(graph, write_file, tiny_model_path, scored_first):
    graph.load(write_file("IsA,dog,pet\nIsA,dog,cat\nIsA,dog,god\n"))
    if scored_first:
        graph.score(model=tiny_model_path)
    for term, weight in ("cat", 77), ("god", 0):
        graph.cypher("MATCH ()-[e]->({term: $term}) SET e.weight = $w", term=term, w=weight)
    for step in (
        lambda: None,
        lambda: graph.score(model=tiny_model_path),
        lambda: graph.score(method="perplexity", rescore=True),
        lambda: graph.reweight("source"),
    ):
        step()
        neighbours = graph.strongest("dog")
        assert [(n.term, n.pinned) for n in neighbours] == [("cat", True), ("pet", False)]
        assert neighbours[0].weight == read_weights(graph)["IsA", "dog", "cat"] == 77
    assert read_edge_properties(graph)["IsA", "dog", "cat"]["correction"] == 77
    graph.unpin("dog", "cat")
    assert read_weights(graph)["IsA", "dog", "cat"] == 1


def test_changed_source_weight_is_reported_and_applied_by_update(
    graph, write_file, tiny_model_path
):
    graph.load(write_file("IsA,dog,pet,1\nIsA,cat,pet,2\nIsA,god,pet,3\n"))
    graph.score(model=tiny_model_path)
    graph.pin("god", "pet", weight=9)
    changed = write_file("IsA,dog,pet,5\nIsA,cat,pet,2\nIsA,god,pet,4\nIsA,dog,pet,6\n")
    before = read_edge_properties(graph)
    skipped = graph.load(changed).skipped
    assert skipped["already in the graph, with another weight, which --update takes"] == 2
    assert read_edge_properties(graph) == before
    assert graph.load(changed, update=True).added == 0
    after = read_edge_properties(graph)
    assert [after["IsA", t, "pet"]["source_weight"] for t in ("dog", "cat", "god")] == [5, 2, 4]
    assert "plausibility" not in after["IsA", "dog", "pet"]
    assert (graph.score().scored, read_weights(graph)["IsA", "god", "pet"]) == (2, 9)


def test_duplicate_row_in_a_later_batch_is_not_an_update(graph, write_file):
    path = write_file("IsA,dog,pet,1\n" + make_edge_csv(20_000) + "IsA,dog,pet,2\n")
    for _ in range(2):
        assert graph.load(path, update=True).skipped.keys() == {"already in the graph, or repeated"}
        assert graph.strongest("dog")[0].source_weight == 1


def test_rejection_applies_to_edges_added_later(graph, write_file, tiny_model_path):
    graph.load(write_file("RelatedTo,book,volcano\nRelatedTo,book,word\n"))
    graph.reject("book", "volcano")
    graph.load(write_file("Synonym,volcano,book\n"))
    graph.cypher(MERGE_EDGE_QUERY, start="book", end="volcano")
    assert [neighbour.term for neighbour in graph.strongest("book")] == ["word"]
    graph.score(model=tiny_model_path)
    assert [w for (_, _, end), w in read_weights(graph).items() if end != "word"] == [0, 0, 0]
    graph.cypher("MATCH ({term: 'volcano'})-[edge]-() DELETE edge")
    graph.load(write_file("HasA,book,volcano\n"))
    assert [neighbour.term for neighbour in graph.strongest("book")] == ["word"]
    assert graph.unpin("volcano", "book") == 1
    graph.load(write_file("IsA,book,volcano\n"))
    assert 0 not in read_weights(graph).values()


def test_correction_of_one_relation_does_not_affect_others(graph, write_file):
    graph.load(write_file("RelatedTo,dog,pet,1\nIsA,dog,pet,2\n"))
    graph.pin("pet", "dog", relation="RelatedTo", weight=5)
    graph.load(
        write_file(make_dump_line("RelatedTo", "/c/en/pet/n", "/c/en/dog")),
        write_file("HasA,dog,pet", "b"),
    )
    assert [neighbour.weight for neighbour in graph.strongest("dog")] == [5 + 2 + 1]
    graph.pin("dog", "pet", weight=4)
    assert [neighbour.weight for neighbour in graph.strongest("dog")] == [4]
    graph.reject("dog", "pet")
    graph.unpin("dog", "pet", relation="IsA")
    graph.load(
        write_file(make_dump_line("IsA", "/c/en/dog/n", "/c/en/pet")),
        write_file("PartOf,dog,pet", "b"),
    )
    assert [neighbour.weight for neighbour in graph.strongest("dog")] == [2 + 1]


@pytest.mark.parametrize("command", ["pin", "reject", "unpin"])
def test_corrections_require_the_exact_term(graph, write_file, command):
    graph.load(write_file("IsA,hepatitis,disease\n"))
    with pytest.raises(InputError, match="no term 'hepatitis A'"):
        getattr(graph, command)("hepatitis A", "disease")
    assert getattr(graph, command)("Hepatitis", "disease") == 1


def read_query_results(graph):
    terms = [f"dog{n}" for n in range(6)] + ["cat0", "cat1"]
    return [graph.strongest(term, limit=200, to="any") for term in terms], graph.status()


@pytest.mark.parametrize("method", ["association", "perplexity"])
def test_export_round_trip_preserves_query_results(
    graph, write_file, tiny_model_path, tmp_path, method
):
    edges = write_file(
        make_edge_csv(200) + "IsA,dog1,/c/fr/chien\nIsA,dog1,\N{SNOWMAN}\nSynonym,dog2,cat0\n"
    )
    graph.load(edges)
    graph.score(model=tiny_model_path, method=method)
    graph.load(write_file("IsA,dog3,pet,3\n", "late.csv"))
    graph.pin("dog2", "cat0", weight=2.5)
    graph.pin("dog4", "cat0", relation="RelatedTo", weight=3)
    graph.reject("dog5", "cat1")
    before, file = (
        (read_query_results(graph), read_edge_properties(graph)),
        tmp_path / "graph.csv.gz",
    )
    graph.export(file)
    for prepare in (lambda: None), (lambda: graph.load(edges)):
        graph.cypher("MATCH (n) DETACH DELETE n")
        prepare()
        graph.load(file)
        assert read_query_results(graph) == before[0]
        assert read_weights(graph) == {edge: p["weight"] for edge, p in before[1].items()}
        assert graph.score().scored == 1
    graph.load(write_file("Synonym,cat1,dog5\n"))
    graph.unpin("dog2", "cat0")
    assert read_weights(graph)["Synonym", "cat1", "dog5"] == 0
    assert read_weights(graph)["Synonym", "dog2", "cat0"] not in (1, 2.5)


def test_export_from_another_scorer_loads_corrections_but_not_scores(
    graph, write_file, tiny_model_path, tmp_path
):
    edges = write_file("IsA,dog,pet\nIsA,cat,pet\nIsA,god,pet\n")
    graph.load(edges, write_file("IsA,word,pet\n", "more.csv"))
    graph.score(model=tiny_model_path, method="perplexity")
    graph.reject("dog", "pet")
    graph.reject("god", "pet")
    graph.export(file := tmp_path / "graph.csv")
    graph.cypher("MATCH (n) DETACH DELETE n")
    graph.load(edges)
    graph.score(model=tiny_model_path)
    graph.pin("god", "pet", weight=7)
    before = read_weights(graph)
    assert len(graph.load(file).remarks) == 2
    assert read_weights(graph) == before | {("IsA", "dog", "pet"): 0, ("IsA", "word", "pet"): 1}
    assert graph.status().pending == 1


def test_export_without_scores_loads_its_weights(graph, write_file):
    graph.load(
        write_file(
            make_dump_line("IsA", "/c/en/dog", "/c/en/pet", weight=7.0, source_weight=2.0)
            + make_dump_line(
                "IsA", "/c/en/dog", "/c/en/cat", weight=0, source_weight=1, correction=0
            )
        )
    )
    assert [(n.term, n.weight, n.source_weight, n.pinned) for n in graph.strongest("dog")] == [
        ("pet", 7, 2, False)
    ]


def test_external_driver_is_used_and_left_open(graph, write_file, tiny_model_path):
    with create_driver(graph) as driver:
        with lm4kg.connect(driver=driver) as external_graph:
            external_graph.load(write_file("IsA,dog,pet\n"))
            assert external_graph.score(model=tiny_model_path).scored == 1
        assert driver.execute_query("MATCH ()-[e:IsA]->() RETURN e").records[0]["e"]["plausibility"]
