import itertools

import numpy as np
import pytest
from support.graphs import explain_query
from support.inputs import make_dump_line, make_edge_csv

from lm4kg.core.errors import InputError
from lm4kg.cypher.connection.ids import iter_id_pages
from lm4kg.cypher.connection.query_loader import fill_query
from lm4kg.cypher.retrieval import paging
from lm4kg.cypher.retrieval.subgraph import read_subgraph


def list_subgraph_edges(subgraph):
    columns = subgraph.relation, subgraph.start, subgraph.end, subgraph.columns["source_weight"]
    return [
        (subgraph.relations[relation], subgraph.uris[start], subgraph.uris[end], weight)
        for relation, start, end, weight in zip(*columns, strict=True)
    ]


def read_stored_edges(graph, *languages):
    rows = graph.cypher(
        "MATCH (a:Concept)-[r]->(b:Concept) "
        "WHERE $languages = [] OR a.language IN $languages AND b.language IN $languages "
        "RETURN type(r), a.lm4kg_uri, b.lm4kg_uri, coalesce(r.source_weight, 1.0)",
        languages=list(languages),
    )
    return sorted(tuple(row.values()) for row in rows)


@pytest.fixture
def multilingual_graph(build_graph, write_file):
    """Three languages, parallel edges, and nodes that were created in plain Cypher."""

    def populate(graph):
        uris = [f"/c/{language}/{word}" for language in ("en", "enm", "fr") for word in "abcde"]
        lines = [make_dump_line("RelatedTo", a, b) for a, b in itertools.combinations(uris, 2)]
        lines += [
            make_dump_line("IsA", f"/c/en/a/{s}", "/c/en/b", weight=-ord(s) % 7) for s in "nvr"
        ]
        graph.load(write_file("".join(lines)))
        graph.cypher(
            "MATCH (a:Concept {uri: '/c/en/a'}) "
            "CREATE (a)-[:HasA]->(:Concept {term: 'Paris', uri: 'urn:mine'})-[:HasA]->(a), "
            "(a)-[:HasA]->(:Other)-[:HasA]->(a)"
        )

    return build_graph(populate)


@pytest.mark.parametrize("languages", [(), ("en",), ("en", "fr")], ids=str)
def test_subgraph_has_every_edge_once_in_sorted_order(multilingual_graph, languages):
    subgraph = read_subgraph(multilingual_graph.database, languages=languages)
    assert list_subgraph_edges(subgraph) == read_stored_edges(multilingual_graph, *languages)
    assert "/c/en/paris" in subgraph.uris


def test_pages_of_any_size_contain_each_concept_once(multilingual_graph):
    all_uris = read_subgraph(multilingual_graph.database).uris
    english = [uri for uri in all_uris if uri.startswith("/c/en/")]
    for size in 1, 5, 100:
        for pages, expected in (
            (list(paging.iter_concept_pages(multilingual_graph.database, size=size)), all_uris),
            (list(paging.iter_concept_pages(multilingual_graph.database, ["en"], size)), english),
        ):
            assert sorted(uri for page in pages for uri in page.uris) == expected
            assert max(len(page.ids) for page in pages) <= size


def test_sparse_ids_are_listed_instead_of_probed(graph, write_file, tmp_path):
    graph.load(write_file(make_edge_csv(300)))
    ids = sorted(row["id"] for row in graph.cypher("MATCH ()-[r]->() RETURN id(r) AS id"))
    graph.cypher("MATCH ()-[r]->() WHERE id(r) IN $ids DELETE r", ids=ids[1:-1])
    assert sorted(itertools.chain(*iter_id_pages(graph.database, "edge"))) == [ids[0], ids[-1]]
    assert list_subgraph_edges(read_subgraph(graph.database)) == read_stored_edges(graph)
    assert graph.export(tmp_path / "out.csv") == 2


@pytest.mark.parametrize("indexed", ["concept.uri", "concept.lm4kg_alias"])
def test_language_page_query_uses_index_order(multilingual_graph, indexed):
    query = fill_query("retrieval/read_index_page", key=indexed)
    plan = explain_query(multilingual_graph, query, prefix="/c/en/", after="/c/en/", size=5)
    operators = []
    while plan:
        operators.append(plan["operatorType"].partition("@")[0])
        [plan] = plan.get("children") or [None]
    assert operators[-1].endswith("IndexSeekByRange")
    assert not {"Sort", "Top"} & {*operators}


def test_attached_graph_is_read_and_exported(graph, tmp_path):
    graph.cypher(
        "CREATE (a:Entity {id: 'Tim Cook'})-[:WORKS_AT]->(:Entity {id: 'Apple'}), "
        "(a)-[:WROTE]->(:Document {id: 'memo'})"
    )
    graph.attach(label="Entity", name="id", weight="relevance")
    try:
        expected = [("WORKS_AT", "/c/en/Tim_Cook", "/c/en/Apple", 1.0)]
        for languages in (), ("en",):
            assert (
                list_subgraph_edges(read_subgraph(graph.database, languages=languages)) == expected
            )
        with pytest.raises(InputError, match="check the languages"):
            read_subgraph(graph.database, languages=["fr"])
        assert graph.export(tmp_path / "out.csv") == graph.export_triples(tmp_path) == 1
        assert (tmp_path / "triples.tsv").read_text() == "tim_cook\tWORKS_AT\tapple\n"
    finally:
        graph.detach()


def test_prefetch_preserves_order_and_is_bounded():
    consumed = []
    results = paging.prefetch_pages(str, (consumed.append(n) or n for n in range(100)))
    assert (next(results), len(consumed)) == ("0", 3)
    assert list(results) == list(map(str, range(1, 100)))


def test_exported_triples_include_weights_and_plausibility(graph, write_file, tmp_path):
    senses = [make_dump_line("IsA", f"/c/en/bat/n/{s}", "/c/en/animal", weight=1.25) for s in "ab"]
    others = [
        make_dump_line("IsA", f"/c/en/{word}", "/c/en/pet", weight=3) for word in ("cat", "dog")
    ]
    graph.load(write_file("".join(senses + others)))
    graph.cypher("MATCH ()-[r {start_sense: 'n/a'}]->() SET r.plausibility = 0.75")
    graph.pin("dog", "pet", weight=7)
    assert graph.export_triples(tmp_path) == 3
    names = [line.split()[0] for line in (tmp_path / "triples.tsv").read_text().splitlines()]
    weight_table = np.genfromtxt(tmp_path / "weights.tsv", names=True)
    assert (names, weight_table["weight"].tolist()) == (["bat", "cat", "dog"], [2.5, 3, 7])
    assert weight_table["plausibility"] == pytest.approx([0.75, np.nan, np.nan], nan_ok=True)
    assert graph.export_triples(tmp_path, min_plausibility=0.9, relations=["IsA"]) == 1
