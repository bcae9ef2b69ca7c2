import json
import math
import re

import pytest
from support.commands import (
    assert_one_line_error,
    invoke_cli,
    invoke_cli_json,
    run_cli,
    run_cli_json,
)
from support.graphs import read_weights
from support.layouts import read_statements

from lm4kg.core.errors import InputError
from lm4kg.expansion.coefficients import RANKER

EDGES = """
Synonym,sofa,couch,2
RelatedTo,sofa,television,9
IsA,sofa,furniture,2
Synonym,sofa,sofa,9
FormOf,sofas,sofa,9
Synonym,reservation,booking
Synonym,cheap,inexpensive
Synonym,cheap,low cost,0.5
Synonym,hot,warm
SimilarTo,hot,cold,9
Antonym,hot,cold
DerivedFrom,unhappy,happy,9
DerivedFrom,hopeless,hope,9
NotCapableOf,cat,fly
Synonym,bank,shore
Synonym,bank,lender
RelatedTo,shore,river
RelatedTo,lender,loan
Synonym,ice cream,gelato
IsA,ice cream,dessert
HasProperty,ice cream,sweet
Synonym,ice,frost
Synonym,martian,greenie
HasContext,greenie,ethnic slur
Synonym,miser,bitches
Synonym,c++,cpp
Synonym,mice,mouse
Synonym,new,fresh
Synonym,/c/fr/canapé,sofa,9
Synonym,/c/fr/canapé,/c/fr/divan
Synonym,wake,awake
Synonym,flammable,inflammable
Synonym,bird of prey,raptor
Synonym,prey,victim
AtLocation,sour cream,fridge
Synonym,cream,lotion
AtLocation,tv stand,living room
Synonym,tv,television
Synonym,five,v
FormOf,planteth,plant
Synonym,green,william green
Synonym,disabled,cripple
Synonym,disable,incapacitate
Synonym,homosexual,queen
Synonym,black,disgraceful
Synonym,lawyer,attorney
Synonym,lawyer,shyster
Synonym,lawyer,shark
"""


@pytest.fixture
def shop_graph(build_graph, write_file):
    def populate(graph):
        graph.load(write_file(EDGES))

    return build_graph(populate)


def get_terms(expansions):
    return [expansion.term for expansion in expansions]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("sofa", ["couch"]),
        ("The SOFAS!", ["couch"]),
        ("booking", ["reservation"]),
        ("hot", ["warm"]),
        ("happy hope cat", []),
        ("wake", ["awake"]),
        ("flammable", ["inflammable"]),
        ("mice", ["mouse"]),
        ("ice-creams", ["gelato"]),
        ("birds of prey", ["raptor"]),
        ("sour creams", []),
        ("tv stand", ["television"]),
        ("sofa or couch", []),
        ("five plant", []),
        ("white green", []),
        ("martian miser", []),
        ("disabled homosexual black", []),
        ("lawyer", ["attorney"]),
        ("C++", ["cpp"]),
        ("news", []),
        ("lead singer", []),
        ("\x00 _ ? \udcff hot dog cat", ["warm"]),
        ("", []),
    ],
)
def test_expand_returns_the_expected_synonyms(shop_graph, query, expected):
    expansions = [
        expansion for expansion in shop_graph.expand(query) if expansion.edge["relation"] != "IsA"
    ]
    assert get_terms(expansions) == expected


def test_hypernym_ranks_below_synonym_and_related_term_is_excluded(shop_graph):
    assert get_terms(shop_graph.expand("sofa")) in (["couch"], ["couch", "furniture"])


def test_query_context_selects_the_sense(shop_graph):
    def get_boost(query, term):
        return next(
            (expansion.boost for expansion in shop_graph.expand(query) if expansion.term == term), 0
        )

    assert get_boost("river bank", "shore") > get_boost("bank loan", "shore")
    assert get_boost("bank loan", "lender") > get_boost("river bank", "lender")


def test_boosts_are_comparable_across_queries(shop_graph):
    queries = ["sofa", "bird of prey", "soft velvet corner sofa"]
    couch, raptor, in_a_long_query = (
        expansions[0] for expansions in shop_graph.expand_many(queries)
    )
    assert 0 < raptor.boost < 0.8 and raptor.boost < couch.boost
    assert in_a_long_query.boost <= 0.5 < couch.boost


def test_min_plausibility_filters_expansions(shop_graph):
    unscored = shop_graph.expand("booking")[0].boost
    assert shop_graph.expand("booking", min_plausibility=0.1) == []
    shop_graph.cypher("MATCH ()-[edge:Synonym]->() SET edge.plausibility = 0.2")
    assert get_terms(shop_graph.expand("sofa", min_plausibility=0.1)) == ["couch"]
    assert invoke_cli_json("expand", "sofa", "--min-plausibility", 0.3) == []
    assert shop_graph.expand("booking", source=True)[0].boost == unscored
    with pytest.raises(InputError, match="between 0 and 1"):
        shop_graph.expand("sofa", min_plausibility=2)


def test_expand_handles_other_languages_and_concepts_created_in_cypher(shop_graph):
    assert get_terms(shop_graph.expand("canapé", language="fr")) == ["divan"]
    shop_graph.cypher("CREATE (:Concept {term: 'rug'})-[:Synonym]->(:Concept {term: 'Carpet'})")
    assert get_terms(shop_graph.expand("rug")) == ["carpet"]


def test_shipped_expand_query_returns_synonyms(shop_graph):
    [row] = shop_graph.cypher("expand", query="the sofas", forms={"sofas": ["sofa"]})[-1:]
    assert (row["term"], row["source"], row["relation"]) == ("couch", "sofas", "Synonym")
    assert row["boost"] == pytest.approx(0.8 * 2 / 3)
    assert [row["term"] for row in shop_graph.cypher("expand", query="hot martian")] == ["warm"]


def test_expansion_has_a_boost_below_one_and_its_edge(shop_graph):
    expansions = shop_graph.expand("cheap sofas")
    assert all(0 < expansion.boost < 1 for expansion in expansions)
    [couch] = [expansion for expansion in expansions if expansion.term == "couch"]
    assert (couch.source, couch.edge) == (
        "sofas",
        {"start": "sofa", "relation": "Synonym", "end": "couch"},
    )
    assert shop_graph.expand_many(["cheap sofas", "", "hot"]) == [
        expansions,
        [],
        shop_graph.expand("hot"),
    ]


def test_expand_respects_corrections_and_options(shop_graph):
    assert get_terms(shop_graph.expand("disabled", offensive=True))[0] in (
        "cripple",
        "incapacitate",
    )
    shop_graph.pin("cheap", "low cost")
    assert get_terms(shop_graph.expand("cheap", limit=1)) == ["low cost"]
    shop_graph.reject("sofa", "couch")
    assert "couch" not in get_terms(
        shop_graph.expand("sofa") + shop_graph.expand("sofa", source=True)
    )
    assert "couch" not in get_terms(shop_graph.expand("sofa", feedback=["A sofa is a couch."]))
    with pytest.raises(InputError, match="at most 10,000 characters"):
        shop_graph.expand("a" * 10_001)


def test_feedback_adds_terms_from_documents(shop_graph):
    documents = ["Hot springs and geysers, never cold: warm geysers.", "A hot geyser, greenie."]
    expansions = {
        expansion.term: expansion for expansion in shop_graph.expand("hot", feedback=documents)
    }
    assert {"geyser", "springs", "warm"} < expansions.keys()
    assert not {"cold", "greenie", "and"} & expansions.keys()
    assert (expansions["warm"].edge["relation"], expansions["geyser"].edge) == ("Synonym", None)
    assert all(0 < expansion.boost < 1 for expansion in expansions.values())


def test_feedback_boost_scales_with_query_length(shop_graph):
    query, documents = "hot springs ", ["Hot springs and geysers."]
    short, long = (
        {
            expansion.term: expansion.boost
            for expansion in shop_graph.expand(query * repeat_count, feedback=documents)
        }
        for repeat_count in (3, 30)
    )
    assert long["geysers"] == pytest.approx(10 * short["geysers"], abs=0.01)


def test_missing_encoder_is_named(shop_graph, tmp_path):
    result = run_cli("expand", "sofa", HF_HUB_CACHE=tmp_path, HF_HUB_OFFLINE=1)
    assert_one_line_error(result, "all-MiniLM-L6-v2", "HF_HUB_OFFLINE is set")


def test_expand_command_does_not_import_torch(shop_graph, tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError")
    assert run_cli_json("expand", "hot", PYTHONPATH=tmp_path)[0].keys() >= {
        "term",
        "boost",
        "source",
    }
    query = json.loads(invoke_cli("expand", "hot", "--format", "opensearch", "--field", "title"))
    original_clause, added_clause = query["query"]["bool"]["should"]
    assert original_clause == {"match": {"title": {"query": "hot"}}}
    assert added_clause["match_phrase"]["title"]["query"] == "warm"


def test_min_boost_omits_weaker_terms(shop_graph):
    query = "soft velvet corner sofa"
    assert "couch" in get_terms(shop_graph.expand(query, min_boost=0.2))
    assert invoke_cli_json("expand", query, "--min-boost", 0.6) == []
    with pytest.raises(InputError, match="min_boost must be between 0 and 1, got 2"):
        shop_graph.expand("cheap", min_boost=2)


def test_synonym_files_omit_terms_that_an_analyzer_changes(shop_graph, write_file, tmp_path):
    special_terms = [
        "a, b",
        "#tag",
        "x => y",
        "r&d",
        "\N{VULGAR FRACTION ONE HALF}",
        "\N{SNOWMAN}",
        "the",
        "end of line",
        "p|q",
        "back\\slash",
    ]
    shop_graph.load(
        write_file("".join(f'Synonym,settee,"{term}"\n' for term in [*special_terms, "long seat"]))
    )
    files = {name: tmp_path / f"{name}.txt" for name in ("solr", "elasticsearch", "querqy")}
    for name, path in files.items():
        assert (
            invoke_cli_json("export", "synonyms", path, "--format", name, "--limit", 20)["rules"]
            > 9
        )
    assert "settee =>\n  SYNONYM(0.8): long seat\n\n" in files["querqy"].read_text()
    assert not re.search(
        "greenie|bitch|cold|cripple|queen|disgraceful|planteth", files["solr"].read_text()
    )
    assert "settee => settee, long|0.8 seat|0.8\n" in files["solr"].read_text()
    assert "settee => settee, long seat\n" in files["elasticsearch"].read_text()
    assert "long seat Synonym settee 0.8" in read_statements(files["solr"])[0]


def test_synonym_file_follows_a_query_log_and_judgments(shop_graph, write_file, tmp_path):
    (tmp_path / "set").mkdir()
    texts = ["sofa for a small room", "couch", "booking", "tea"]
    records = [json.dumps({"_id": n, "text": text}) for n, text in enumerate(texts)]
    write_file("\n".join(records), "set/corpus.jsonl")
    write_file("0\t0\t1\n1\t2\t1\n", "set/qrels.tsv")
    queries = '{"_id": 0, "text": "sofa"}\n{"_id": 1, "text": "reservation"}\n'
    options = ["--queries", write_file(queries, "set/queries.jsonl"), "--format", "elasticsearch"]
    invoke_cli("export", "synonyms", path := tmp_path / "rules.txt", *options)
    helpful, harmful = "reservation => reservation, booking", "sofa => sofa, couch"
    assert path.read_text().splitlines() == [helpful, harmful]
    invoke_cli("export", "synonyms", path, *options, "--judgments", tmp_path / "set")
    assert path.read_text().splitlines() == [helpful]


def test_eval_retrieval_reports_each_baseline(shop_graph, write_file, tmp_path, tiny_model_path):
    (tmp_path / "set" / "qrels").mkdir(parents=True)
    texts = ["a red sofa", "a green couch", "red wine", "green tea"]
    write_file(
        "".join(json.dumps({"_id": n, "text": t}) + "\n" for n, t in enumerate(texts)),
        "set/corpus.jsonl",
    )
    write_file(
        '{"_id": "q", "text": "sofas"}\n{"_id": "unjudged", "text": "tea"}\n', "set/queries.jsonl"
    )
    write_file("query-id\tcorpus-id\tscore\nq\t0\t1\nq\t1\t2\n", "set/qrels/test.tsv")
    shop_graph.score(model=tiny_model_path, method="perplexity")
    shop_graph.reweight("source")
    before = read_weights(shop_graph)
    systems = invoke_cli_json("eval", "retrieval", tmp_path / "set")
    expected = {"bm25": 0.5, "expanded": 1, "source": 1, "synonym_file": 1, "rm3": 0.5}
    assert {name: systems[name]["map"] for name in expected} == expected
    assert {"paper", "feedback", "no_graph", "no_vocabulary"} < systems.keys()
    assert systems["bm25"]["ndcg"] == pytest.approx(1 / (2 + 1 / math.log2(3)))
    assert (systems["expanded"]["losing"], systems["expanded"]["worst"]) == (0, [])
    assert not shop_graph.remove_vocabulary()
    assert read_weights(shop_graph) == before


def test_eval_substitutes_and_fit_expansion_report_metrics(shop_graph, write_file):
    rows = [
        "hotel booking\tbooking\treservations",
        "hot tea\thot\tboiling",
        "the lamp\tlamp\tlight",
    ]
    file = write_file("\n".join([*rows, "my lawyer\tlawyer\tattorney"]), "substitutes.tsv")
    metrics = invoke_cli_json("eval", "substitutes", file)
    assert metrics.keys() == {"no_graph", "source", "expanded"}
    assert metrics["expanded"]["precision"] == pytest.approx(2 / 3)
    assert metrics["expanded"]["coverage"] == 0.75
    fitted = invoke_cli_json("eval", "fit-expansion", file)
    assert fitted["ranker"]["in_query"].keys() == RANKER.in_query.keys()
    assert fitted["held_out"][str(file)].keys() == metrics.keys()


def test_neighbourhood_converts_to_other_libraries(shop_graph):
    neighbourhood = shop_graph.neighbourhood("Sofa", limit=2)
    assert neighbourhood.terms == ["sofa", "television", "couch"]  # "sofas" is a form of the term
    assert neighbourhood.to_pandas().iloc[-1].tolist() == ["sofa", "Synonym", "couch", 2, 2]
    assert neighbourhood.to_networkx()["sofa"]["couch"][0]["relation"] == "Synonym"
    edges = neighbourhood.to_py2neo().relationships
    assert sorted(type(edge).__name__ for edge in edges) == ["RelatedTo", "Synonym"]
