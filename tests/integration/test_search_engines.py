"""Which documents an expanded query or a synonym file matches in Solr and OpenSearch, in order."""

import json

import pytest
import requests
from support.engines import start_engine

from lm4kg import as_elasticsearch, as_lucene
from lm4kg.expansion.queries import Expansion
from lm4kg.expansion.synonyms import write_rules

pytestmark = pytest.mark.slow

TYPED_WORDS = ["Größe", "men\N{RIGHT SINGLE QUOTATION MARK}s", "part_no", "x-ray", "AND", "a:b"]
DOCUMENTS = [
    "cheap sofa cushions",
    "cheap sofa legs",
    "cheap couch legs",
    "dear sofa cushions",
    "silk cushions",
    "dear couch",
    "ice cream bowl",
    "gelato glass bowl",
    "ice glass bowl",
    "oak settee frame",
    "oak long seat",
    *(f"{word} item" for word in TYPED_WORDS),
]
SOFA = [Expansion("couch", 0.5, "sofa"), Expansion("cushions", 0.3, "cheap sofa", kind="related")]
GELATO = [Expansion("gelato", 0.5, "ice cream")]
STRICT_CASES = [
    ("cheap sofa", SOFA, DOCUMENTS[:3]),
    ("the cheap sofa", SOFA, DOCUMENTS[:3]),
    ("couch", [Expansion("legs", 0.8, "couch", kind="related")], [DOCUMENTS[2], DOCUMENTS[5]]),
    ("ice cream bowl", GELATO, DOCUMENTS[6:8]),
    *(
        (f"{w} item", [Expansion("silk", 0.3, "", kind="related")], [f"{w} item"])
        for w in TYPED_WORDS
    ),
]
RULES = {"settee": [Expansion("long seat", 0.4, "settee")], "sofa": SOFA[:1]}

SOLR_CONFIG = """<config><luceneMatchVersion>9.12</luceneMatchVersion>
<schemaFactory class="ClassicIndexSchemaFactory"/>
<requestHandler name="/select" class="solr.SearchHandler"/></config>"""
SOLR_ANALYZER = """<analyzer type="{}"><tokenizer name="standard"/><filter name="lowercase"/>{}
<filter name="stop" words="stop.txt"/><filter name="porterStem"/></analyzer>"""
SOLR_SYNONYMS = """<filter name="synonymGraph" synonyms="synonyms.txt"/>
<filter name="delimitedBoost"/><filter name="wordDelimiterGraph"/>"""
SOLR_SCHEMA = f"""<schema name="shop" version="1.7"><uniqueKey>id</uniqueKey>
<fieldType name="string" class="solr.StrField"/>
<fieldType name="text" class="solr.TextField">{SOLR_ANALYZER.format("index", "")}</fieldType>
<fieldType name="rules" class="solr.TextField">
{SOLR_ANALYZER.format("index", "")}{SOLR_ANALYZER.format("query", SOLR_SYNONYMS)}</fieldType>
<field name="id" type="string"/><field name="text" type="text"/><field name="rules" type="rules"/>
<copyField source="text" dest="rules"/></schema>""".replace(
    '<analyzer type="index">', "<analyzer>", 1
)


@pytest.fixture(scope="module")
def search_solr(tmp_path_factory):
    home = tmp_path_factory.mktemp("solr")
    (home / "shop/conf").mkdir(parents=True)
    files = {
        "solr.xml": "<solr/>",
        "shop/core.properties": "name=shop",
        "shop/conf/solrconfig.xml": SOLR_CONFIG,
        "shop/conf/schema.xml": SOLR_SCHEMA,
        "shop/conf/stop.txt": "the",
    }
    for name, content in files.items():
        (home / name).write_text(content)
    write_rules(RULES, home / "shop/conf/synonyms.txt", "solr")
    with start_engine("Solr", home, json.dumps(DOCUMENTS)) as send_request:

        def run_search(query, **parameters):
            hits = send_request({"q": query, **parameters})
            assert isinstance(hits, list), hits
            return {hit["id"]: hit["score"] for hit in hits}

        yield run_search


@pytest.fixture(scope="module")
def search_opensearch(tmp_path_factory):
    home = tmp_path_factory.mktemp("opensearch")
    (home / "config").mkdir()
    write_rules(RULES, home / "config/synonyms.txt", "opensearch")
    analysis = {
        "filter": {
            "rules": {"type": "synonym_graph", "synonyms_path": "synonyms.txt"},
            "the": {"type": "stop", "stopwords": ["the"]},
        },
        "analyzer": {
            name: {"tokenizer": "standard", "filter": ["lowercase", *filters, "the", "stemmer"]}
            for name, filters in {"default": [], "rules": ["rules", "word_delimiter_graph"]}.items()
        },
    }
    with start_engine("OpenSearch", home) as read_port, requests.Session() as session:
        address, session.trust_env = f"http://127.0.0.1:{read_port()}/shop", False

        def send_request(method, path, body):
            response = session.request(method, address + path, json=body, timeout=120)
            assert response.ok, response.text
            return response.json()

        def run_search(body):
            hits = send_request("POST", "/_search?size=100", body)["hits"]["hits"]
            return [hit["_source"]["text"] for hit in hits]

        send_request("PUT", "", {"settings": {"analysis": analysis}})
        for text in DOCUMENTS:
            send_request("POST", "/_doc", {"text": text})
        send_request("POST", "/_refresh", None)
        yield run_search


@pytest.mark.parametrize(
    "parameters",
    [{"q.op": "AND"}, {"defType": "edismax", "q.op": "AND"}, {"defType": "edismax", "mm": "100%"}],
)
def test_strict_solr_query_needs_each_word_or_its_substitute(search_solr, parameters):
    for query, expansions, expected in STRICT_CASES:
        assert list(search_solr(as_lucene(query, expansions), **parameters)) == expected, query


def test_loose_solr_query_adds_up_the_boosted_scores(search_solr):
    expansions = [*SOFA, Expansion("sofa", 0.25, "sofa", kind="typed")]
    expected = search_solr("cheap sofa^1.25 couch^0.5 cushions^0.3")
    assert search_solr(as_lucene("cheap sofa", expansions)) == pytest.approx(expected)
    assert expected.keys() == set(DOCUMENTS[:6])


@pytest.mark.parametrize("parser", ["lucene", "edismax"])
def test_typed_syntax_is_text_in_solr(search_solr, parser):
    query = '{!lucene} id:* NOT silk"b *:* -silk \\ [1 TO 2] /s.*/ sifk~2 || <y> _query_:z'
    assert list(search_solr(as_lucene(query, []), defType=parser)) == ["silk cushions"]


def test_solr_synonym_file_boosts_every_word_of_a_phrase(search_solr):
    scores = search_solr("settee", df="rules")
    assert list(scores) == ["oak settee frame", "oak long seat"]
    assert scores["oak long seat"] == pytest.approx(0.4 * search_solr("long seat")["oak long seat"])


def test_strict_opensearch_query_needs_each_word_or_its_substitute(search_opensearch):
    for query, expansions, expected in STRICT_CASES:
        assert search_opensearch(as_elasticsearch(query, expansions, operator="and")) == expected
        strict = {"query": as_lucene(query, expansions), "default_operator": "and"}
        assert (
            search_opensearch({"query": {"query_string": strict | {"fields": ["text"]}}})
            == expected
        )


def test_loose_opensearch_query_ranks_typed_words_first(search_opensearch):
    hits = search_opensearch(as_elasticsearch("cheap sofa", SOFA))
    assert (hits[:2], hits[-1], len(hits)) == (DOCUMENTS[:2], "silk cushions", 6)


def test_opensearch_applies_the_synonym_file(search_opensearch):
    hits = search_opensearch(
        {"query": {"match": {"text": {"query": "settee", "analyzer": "rules"}}}}
    )
    assert set(hits) == {"oak settee frame", "oak long seat"}
