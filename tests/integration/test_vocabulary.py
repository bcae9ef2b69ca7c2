"""Expansion restricted to the vocabulary of the user's documents, and the exclusion lists."""

import re

import pytest
from support.commands import assert_one_line_error, invoke_cli_json, run_cli

import lm4kg
from lm4kg.core.errors import InputError
from lm4kg.cypher.scores import blobs
from lm4kg.expansion.store import ExpansionStore

EDGES = """relation,start,end
Synonym,sofa,couch
Synonym,sofa,settee
Synonym,memory,recollection
Synonym,apple,fruit
Synonym,rug,carpet
IsA,purple,colour
Synonym,colour,color
RelatedTo,turquoise,color
"""
FURNITURE = """sku,title
1,Leather couch with cushions
2,"Corner couch, soft cushions"
3,Velvet couch and two cushions
4,Memory foam mattress
5,Firm mattress of memory foam
6,"Pillow, memory foam"
7,Recollection: a photo album
"""
GADGETS = """{"title": "Wireless headphones, bluetooth"}
{"title": "Bluetooth headphones for running"}
{"title": "Headphones and earbuds, all bluetooth"}
{"title": "Wool carpet"}
{"title": "Fruit bowl"}
"""


@pytest.fixture
def shop_graph(build_graph, write_file):
    def populate(graph):
        graph.load(write_file(EDGES))
        graph.add_vocabulary(
            write_file(FURNITURE, "furniture.csv"), write_file(GADGETS, "gadgets.jsonl")
        )

    return build_graph(populate)


def get_expansions(graph, query):
    return {expansion.term: expansion for expansion in graph.expand(query)}


def test_expansions_are_limited_to_the_vocabulary_and_include_similar_terms(shop_graph):
    sofa = get_expansions(shop_graph, "sofa")
    assert sofa["couch"].edge["relation"] == "Synonym"
    assert "settee" not in sofa
    similar = shop_graph.expand("cheap headphones")[0]
    assert (similar.term, similar.source, similar.edge) == ("bluetooth", "cheap headphones", None)


def test_phrases_are_not_split(shop_graph):
    assert "recollection" in get_expansions(shop_graph, "memory")
    assert "recollection" not in get_expansions(shop_graph, "memory foam")
    assert get_expansions(shop_graph, "mattress").keys() & {"memory foam", "memory", "foam"} == {
        "memory foam"
    }


def test_typo_is_corrected_but_a_real_word_is_not(shop_graph):
    expansions = shop_graph.expand("firm matress")
    assert (expansions[0].term, expansions[0].source, expansions[0].boost) == (
        "mattress",
        "matress",
        0.8,
    )
    assert "(matress OR mattress^0.8)" in lm4kg.as_lucene("firm matress", expansions)
    assert "couch" not in get_expansions(shop_graph, "cough")


def test_vocabulary_is_added_incrementally_and_removed(graph, write_file, tmp_path):
    graph.load(write_file(EDGES))
    status, furniture = graph.status(), write_file(FURNITURE, "furniture.csv")
    assert invoke_cli_json("vocabulary", "add", furniture) == {
        "added": 7,
        "documents": 7,
        "words": 15,
        "phrases": 1,
    }
    assert "carpet" not in get_expansions(graph, "rug")
    report = invoke_cli_json("vocabulary", "add", furniture, write_file(GADGETS, "gadgets.jsonl"))
    assert (report["added"], report["documents"]) == (5, 12)
    assert "carpet" in get_expansions(graph, "rug") and "couch" in get_expansions(graph, "sofa")

    assert graph.status() == status
    assert graph.export(tmp_path / "out.csv") == 8
    assert {neighbour.term for neighbour in graph.strongest("sofa")} == {"couch", "settee"}

    assert invoke_cli_json("vocabulary", "remove") == {"removed": True}
    assert not graph.remove_vocabulary()
    assert graph.expand("matress") == graph.expand("headphones") == []


def test_malformed_file_changes_nothing(shop_graph, write_file):
    before = blobs.read_digests(shop_graph.database.read)
    good, bad = write_file("oak table", "good.txt"), write_file('{"a": "b"}\n{"a"\n', "bad.jsonl")
    assert_one_line_error(run_cli("vocabulary", "add", good, bad), "bad.jsonl, line 2")
    with pytest.raises(InputError, match="has no text"):
        shop_graph.add_vocabulary(write_file("\n", "empty.txt"))
    assert blobs.read_digests(shop_graph.database.read) == before


def test_concurrent_update_is_detected(shop_graph):
    old_digests = blobs.read_digests(shop_graph.database.read)
    shop_graph.never_offer(["couch"])
    with pytest.raises(blobs.BlobChangedError, match="run this one again"):
        blobs.replace_blobs(shop_graph.database, {"never_offer": b"settee"}, old_digests)
    assert shop_graph.never_offer() == ["couch"]


def test_synonym_export_has_synonyms_and_compounds_only(shop_graph, write_file, tmp_path):
    shop_graph.add_vocabulary(write_file("ash barstool\nashburn bar stool\n4pcs\n5pcs", "more.txt"))
    shop_graph.export_synonyms(file := tmp_path / "synonyms.txt", format="elasticsearch")
    rules = file.read_text().splitlines()
    assert {"sofa => sofa, couch", "barstool => barstool, bar stool"} <= set(rules)
    assert not any(re.search("bluetooth|, settee|ash|pcs", rule) for rule in rules)


def test_competing_value_is_vetoed_until_the_graph_lacks_its_parent(shop_graph, write_file):
    shop_graph.add_vocabulary(write_file("purple chair\npurple chairs\nchair, purple", "more.txt"))
    assert "purple" not in get_expansions(shop_graph, "turquoise chair")
    shop_graph.reject("purple", "colour")
    assert "purple" in get_expansions(shop_graph, "turquoise chair")


def test_stated_synonym_is_offered_without_a_pin_and_is_no_typo(shop_graph, write_file):
    shop_graph.load(write_file("Synonym,cushons,album\n", "own.csv"))
    expansion = shop_graph.expand("cushons")[0]
    assert (expansion.term, expansion.boost, expansion.kind) == ("album", 0.8, "substitute")


def test_vocabulary_without_an_index_works_and_gains_one(shop_graph, write_file):
    digests = blobs.read_digests(shop_graph.database.read)
    blobs.replace_blobs(shop_graph.database, {"documents": b""}, digests)
    assert "bluetooth" in get_expansions(shop_graph, "cheap headphones")
    files = write_file(FURNITURE, "furniture.csv"), write_file(GADGETS, "gadgets.jsonl")
    report = shop_graph.add_vocabulary(*files)
    assert (report.added, report.documents) == (0, 12)
    assert len(ExpansionStore(shop_graph.database).create_expander().vocabulary.index) == 12


def test_never_offer_excludes_expansions(shop_graph, write_file):
    file = write_file("Couches\n\nfoam\n", "barred.txt")
    assert invoke_cli_json("vocabulary", "never-offer", "--file", file) == ["couches", "foam"]
    assert "couch" not in get_expansions(shop_graph, "sofa")
    assert "memory foam" not in get_expansions(shop_graph, "mattress")
    assert "couch" not in [
        expansion.term for expansion in shop_graph.expand("sofa", feedback=["sofa or couch"])
    ]
    assert invoke_cli_json("vocabulary", "never-offer", "couches", "--remove") == ["foam"]
    assert "couch" in get_expansions(shop_graph, "sofa")


def test_never_expand_excludes_query_terms(shop_graph):
    assert "fruit" in get_expansions(shop_graph, "apple")
    brands = ["Apple", "Matress", "Sofa King"]
    assert invoke_cli_json("vocabulary", "never-expand", *brands) == [
        "apple",
        "matress",
        "sofa king",
    ]
    assert shop_graph.expand_many(brands) == [[], [], []]
    assert "couch" in get_expansions(shop_graph, "apple sofa")
