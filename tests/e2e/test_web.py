import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import conceptnet_client.api
import numpy as np
import psutil
import pytest
import requests
from support.commands import LM4KG_COMMAND, assert_one_line_error, run_cli
from support.graphs import read_edge_properties
from support.inputs import make_dump_line, make_glove_text

from lm4kg.cypher.retrieval.node_vectors import store_vectors

MARKUP = "<img src=x onerror=alert(1)>"
WORDNET = {"dataset": "/d/wordnet/3.1", "sources": [{"contributor": "/s/resource/wordnet/rdf/3.1"}]}
DUMP = "".join(
    [
        make_dump_line("IsA", "/c/en/bat/n/wn/animal", "/c/en/mammal/n", weight=5.0, **WORDNET),
        make_dump_line("Synonym", "/c/fr/batte", "/c/en/bat", weight=4.0),
        make_dump_line("Synonym", "/c/en/bat", "/c/en/club", weight=3.0, surfaceText="[[bat]]"),
        make_dump_line("IsA", "/c/en/vampire_bat", "/c/en/bat", weight=2.0),
        make_dump_line("RelatedTo", "/c/en/bat", f"/c/en/{MARKUP.replace(' ', '_')}"),
        make_dump_line("RelatedTo", "/c/en/bath", "/c/en/water", weight=9.0),
    ]
)


@contextmanager
def start_server(*options):
    with subprocess.Popen(
        [*LM4KG_COMMAND, "serve", "--port=0", *options], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            process.address = next(line for line in process.stderr if "Serving" in line).split()[-1]
            yield process
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def server():
    with start_server() as process:
        yield process


@pytest.fixture
def graph(build_graph, write_file):
    return build_graph(lambda empty: empty.load(write_file(DUMP)))


@pytest.fixture
def get_json(server, graph):
    def get_json(path, status=200, **parameters):
        response = requests.get(server.address + path, parameters, timeout=120)
        assert response.status_code == status, response.text
        return response.json()

    return get_json


def get_weights(page):
    return [edge["weight"] for edge in page["edges"]]


def test_lookups_match_the_python_api(get_json, graph, server):
    queries = [(term, limit) for term in ("bat", "The Bath", "club") for limit in (1, 5)] * 10
    with ThreadPoolExecutor(20) as pool:
        results = list(
            pool.map(lambda query: get_json("/strongest", term=query[0], limit=query[1]), queries)
        )
    assert results == [list(map(vars, graph.strongest(term, limit=n))) for term, n in queries]
    assert get_json("/expand", query="bats") == list(map(vars, graph.expand("bats")))
    batch = {"queries": ["club", "x"], "format": "lucene"}
    lucene, plain = requests.post(f"{server.address}/expand", json=batch).json()
    assert (lucene.startswith("(club OR bat^"), plain) == (True, "x")
    common = get_json("/strongest", term=["club", "mammal"], relation="IsA,Synonym", direction="in")
    assert [(row["term"], row["of"]) for row in common] == [("bat", "club, mammal")]
    assert get_json("/complete", prefix="Ba") == ["bat", "bath"]
    assert get_json("/health") == {"status": "ok"}


def test_limits_are_enforced_with_error_statuses(get_json, server):
    assert (
        "no term 'lead singer'"
        in get_json("/strongest", 404, term="lead singer")["error"]["details"]
    )
    get_json("/strongest", 422, term="bat", limit=1001)
    get_json("/strongest", 400, term="bat", language="e/n")
    get_json("/expand", 422, query="x" * 10_001)
    with socket.create_connection(("127.0.0.1", int(server.address.rpartition(":")[2]))) as client:
        client.sendall(
            b"POST /expand HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5000001\r\n\r\n"
        )
        assert b" 413 " in client.recv(100)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (rb'{"queries": ["\ud800"]}', 400),
        (rb'{"queries": ["bat"], "field": "\udc00", "format": "opensearch"}', 400),
        (b'{"queries": ["bat"], "limit": NaN}', 400),
        (b'{"queries": [-Infinity]}', 400),
        (b'{"queries": [1e999]}', 400),
        (b'{"queries": ["caf\xe9"]}', 400),
        (b'{"queries": ["bat"], "limit": 1%s}' % (b"0" * 30), 422),
        (b'{"queries": %s}' % (b"[" * 600 + b"]" * 600), 422),
        (b'\xef\xbb\xbf{"queries": ["\\ud83e\\udd87 NaN"]}', 200),
    ],
    ids=lambda value: str(value)[:40],
)
def test_malformed_body_never_gives_a_500(get_json, server, body, status):
    headers = {"Content-Type": "application/json"}
    assert requests.post(f"{server.address}/expand", body, headers=headers).status_code == status


def test_substituted_term_is_reported_in_a_header(get_json, server):
    def get_rows_and_remark(route, **parameters):
        response = requests.get(server.address + route, parameters)
        return response.json(), unquote(response.headers.get("Lm4kg-Remark", ""))

    rows, remark = get_rows_and_remark("/strongest", term="“Bats”", language="EN")
    assert ({row["of"] for row in rows}, remark) == (
        {"bat"},
        "The graph has no term '“Bats”'; this is for 'bat'",
    )
    assert get_rows_and_remark("/strongest", term="Bat") == (rows, "")
    assert "this is for 'bat'" in get_rows_and_remark("/neighbourhood", term="bats")[1]
    rows, remark = get_rows_and_remark("/strongest", term="batte", language="fr")
    assert (rows, "--to en" in remark) == ([], True)
    assert "--language fr" in get_json("/strongest", 404, term="batte")["error"]["details"]
    assert get_json("/complete", prefix="ba", language="FR") == ["batte"]


def test_cors_allows_only_configured_origins(get_json, server):
    def get_allowed_origin(process, origin):
        response = requests.get(f"{process.address}/c/en/bat", headers={"Origin": origin})
        return response.headers.get("Access-Control-Allow-Origin")

    allowed_origin = "http://localhost:3000"
    assert get_allowed_origin(server, allowed_origin) is None
    with start_server("--cors", f"{allowed_origin}/") as cors_server:
        assert (
            get_allowed_origin(cors_server, allowed_origin),
            get_allowed_origin(cors_server, "http://a.test"),
        ) == (allowed_origin, None)
        preflight_headers = {"Origin": allowed_origin, "Access-Control-Request-Method": "POST"}
        preflight_headers["Access-Control-Request-Headers"] = "content-type"
        assert requests.options(f"{cors_server.address}/expand", headers=preflight_headers).ok
    assert_one_line_error(run_cli("serve", "--port=0", "--cors=localhost:3000"), "not an origin")


def test_concurrent_requests_for_a_hub_return_its_top_edges(get_json, graph, write_file):
    graph.load(
        write_file(
            "".join(f"IsA,n{n},hub,{1 + n * 7919 % 100_000}\n" for n in range(100_000)), "hub.csv"
        )
    )
    expected_weights = list(range(100_000, 0, -1))
    assert [neighbour.weight for neighbour in graph.strongest("hub")] == expected_weights[:10]
    limits = [10] * 20 + list(range(1, 11))
    with ThreadPoolExecutor(60) as pool:
        lists = [pool.submit(get_json, "/strongest", term="hub", limit=n) for n in limits]
        pages = [pool.submit(get_json, "/c/en/hub") for _ in limits]
        assert get_json("/strongest", term="club")[0]["term"] == "bat"
        assert get_weights(get_json("/c/en/club")) == [3]
    assert [[row["weight"] for row in rows.result()] for rows in lists] == [
        expected_weights[:n] for n in limits
    ]
    assert all(get_weights(page.result()) == expected_weights[:20] for page in pages)


def test_server_is_loopback_only_and_read_only(get_json, graph, server):
    listening = [c for c in psutil.Process(server.pid).net_connections() if c.status == "LISTEN"]
    assert [connection.laddr.ip for connection in listening] == ["127.0.0.1"]
    assert requests.get(f"{server.address}/health", headers={"Host": "a.test"}).status_code == 400
    paths = get_json("/openapi.json")["paths"]
    post_routes = {path for path, methods in paths.items() if methods.keys() != {"get"}}
    assert post_routes == {"/expand", "/link", "/paths", "/subgraph"}
    assert "//" not in requests.get(f"{server.address}/docs").text.replace("//swagger", "")
    before = read_edge_properties(graph)
    assert get_json("/query", rel="/r/IsA]-() DETACH DELETE edge //", start="'})")["edges"] == []
    assert read_edge_properties(graph) == before
    port_conflict = run_cli("serve", "--port", listening[0].laddr.port)
    assert_one_line_error(port_conflict, "cannot listen", "--port")


def test_conceptnet_client_works_with_a_changed_base_url(get_json, graph, server, monkeypatch):
    graph.pin("bat", "club", weight=7)
    monkeypatch.setattr(conceptnet_client.api, "BASE_URL", server.address)
    edges = conceptnet_client.ConceptNetAPI().lookup("Bat", limit=2).edges
    assert [edge.weight for edge in edges] == [7, 5]


def test_conceptnet_edges_are_formatted_and_paginated(get_json, graph):
    page = get_json("/c/en/bat", limit=2)
    edge = page["edges"][0]
    assert edge["start"] == {
        "@id": "/c/en/bat/n/wn/animal",
        "@type": "Node",
        "label": "bat",
        "language": "en",
        "term": "/c/en/bat",
        "sense_label": "n, animal",
    }
    assert (edge["rel"]["label"], edge["dataset"], edge["surfaceText"]) == (
        "IsA",
        "/d/wordnet/3.1",
        None,
    )
    assert get_json(edge["@id"]) == edge
    second = get_json(page["view"]["nextPage"])
    assert (get_weights(page), get_weights(second)) == ([5, 4], [3, 2])
    assert get_json(second["view"]["previousPage"]) == page
    assert "view" not in get_json("/c/en/bat", limit=99_999)
    assert get_json("/c/en/ba")["error"]["status"] == 404
    graph.reject("bat", "mammal")
    assert get_weights(get_json("/c/en/bat", limit=1)) == [4]


def test_concept_request_ranks_by_strength_from_that_concept(
    get_json, graph, write_file, tiny_model_path
):
    rows = "".join(f"IsA,word,dog{n}\nIsA,cat{n},word\n" for n in range(9))
    graph.load(write_file(rows + "Synonym,word,word\n", "word.csv"))
    graph.score(model=tiny_model_path)
    graph.pin("word", "cat3", weight=0.5)
    graph.load(write_file("IsA,word,pending,0.75\n", "pending.csv"))
    stored = {
        edge[1:]: properties["weight"] for edge, properties in read_edge_properties(graph).items()
    }
    expected = {n.term: n.weight for n in graph.strongest("word", limit=99)}
    expected |= {"pending": 0.75, "word": stored["word", "word"]}

    def assert_ranked(page, prefixes):
        ends = [(edge["start"]["label"], edge["end"]["label"]) for edge in page["edges"]]
        terms = sorted((t for t in expected if t.startswith(prefixes)), key=expected.get)[::-1]
        assert [end if start == "word" else start for start, end in ends] == terms
        assert get_weights(page) == pytest.approx([expected[term] for term in terms])

    assert_ranked(get_json("/c/en/word", limit=99), "")
    assert_ranked(get_json("/query", node="/c/en/word", other="/c/en"), "")
    assert_ranked(get_json("/query", end="/c/en/word", rel="/r/IsA"), "cat")
    groups = {f["@id"]: f for f in get_json("/c/en/word", grouped="true")["features"]}
    assert_ranked(groups["/query?rel=/r/IsA&start=/c/en/word"], ("dog", "pending"))
    [edge] = get_json("/query", node="/c/en/dog1", other="/c/en/word")["edges"]
    assert edge["weight"] == pytest.approx(graph.strongest("dog1")[0].weight)
    assert get_json(edge["@id"])["weight"] == stored["word", "dog1"]
    assert stored["word", "dog1"] in get_weights(get_json("/r/IsA", limit=99))


def test_conceptnet_edges_are_grouped_by_feature(get_json):
    features = get_json("/c/en/bat", grouped="TRUE", limit=1)["features"]
    assert [(f["@id"], get_weights(f), f["symmetric"], "view" in f) for f in features][:3] == [
        ("/query?rel=/r/Synonym&node=/c/en/bat", [4], True, True),  # 4 + 3 is more than 5
        ("/query?rel=/r/IsA&start=/c/en/bat", [5], False, False),
        ("/query?rel=/r/IsA&end=/c/en/bat", [2], False, False),
    ]
    assert features[0]["feature"] == {"rel": "/r/Synonym", "node": "/c/en/bat"}
    assert get_weights(get_json(features[0]["view"]["nextPage"])) == [3]
    assert [f["edges"][0]["other"]["label"] for f in features[:2]] == ["batte", "mammal"]
    assert "edges" in get_json("/c/en/bat", grouped="perhaps")
    assert get_json("/r/IsA", grouped="true")["error"]["status"] == 400


def test_conceptnet_labels_come_from_the_surface_text(get_json, graph, write_file):
    tail = "*[[A tail]] can belong to [[a Dog]]"
    lines = [
        make_dump_line("HasA", "/c/en/dog", "/c/en/tail", weight=3.0, surfaceText=tail),
        make_dump_line("IsA", "/c/en/dog", "/c/en/pet", weight=2.0, surfaceStart="Dogs"),
        make_dump_line(
            "dbpedia/genus", "/c/en/dog/n/wp/domestic_animal", "/c/en/canis/n/wikt/en_1"
        ),
    ]
    graph.load(write_file("".join(lines), "dogs.csv"))
    edges = get_json("/c/en/dog")["edges"]
    assert [[edge[part]["label"] for part in ("start", "rel", "end")] for edge in edges] == [
        ["a Dog", "HasA", "A tail"],
        ["Dogs", "IsA", "pet"],
        ["dog", "genus", "canis"],
    ]
    assert [edges[2][end]["sense_label"] for end in ("start", "end")] == ["n, domestic_animal", "n"]


def test_conceptnet_ids_are_unencoded_and_page_links_resolve(get_json, graph, write_file):
    graph.load(
        write_file("IsA,café,place,2\nIsA,café,drink,1\nIsA,c++,tool,2\nIsA,c++,art,1\n", "2.csv")
    )
    page = get_json("/query", node="/c/en/café", other="/c/en")
    # concepcy parses the id this way. It needs pydantic 1, and cannot be installed beside FastAPI.
    assert re.search(r"/(\w+)&other", page["@id"])[1] == "café"
    assert (
        get_json("/search", rel="/r/IsA", end="/c/en/art")["@id"]
        == "/query?rel=/r/IsA&end=/c/en/art"
    )
    first = get_json("/query", start="/c/en/c++", limit=1)
    assert first["@id"] == "/query?start=/c/en/c++"
    assert get_weights(get_json(first["view"]["nextPage"])) == [1]


def test_conceptnet_routes_filter_by_min_plausibility(get_json, graph):
    graph.pin("bat", "club", weight=7)
    graph.pin("bat", "vampire bat", weight=6)
    page = get_json("/c/en/bat", min_plausibility=0.5, limit=1)
    last = get_json(page["view"]["nextPage"])
    assert (get_weights(page), get_weights(last), "nextPage" in last["view"]) == ([7], [6], False)
    assert get_weights(get_json("/query", end="/c/en/bat", min_plausibility=0.5)) == [6]
    assert len(get_json("/c/en/bat", grouped="true", min_plausibility=0.5)["features"]) == 2


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/c/en/bat/n", [5]),
        ("/c/fr", [4]),
        ("/r/IsA", [5, 2]),
        ("/r/Is", []),
        ("/d/wordnet", [5]),
        ("/s/resource/wordnet", [5]),
        ("/query?node=/c/en/bat&other=/c/fr", [4]),
        ("/query?start=/c/en/bat&rel=/r/Synonym", [3]),
        ("/query?end=/c/en/bat&offset=1", [2]),
        ("/search?end=/c/en/bat&limit=&offset=first", [4, 2]),
        ("/c/en/club?limit=2.5&offset=-3", [3]),
        (f"/c/en/club?limit={10**30}", [3]),
        (f"/c/en/club?offset={10**30}", []),
    ],
)
def test_conceptnet_criteria_select_edges(get_json, path, expected):
    assert get_weights(get_json(path)) == expected


def test_conceptnet_uris_are_normalized(get_json):
    texts = ["The Dogs", "ice-cream", "U.S.A.", "Straße", "1,000", "to run", "the"]
    uris = [
        get_json("/uri", language="en", text=text)["@id"].removeprefix("/c/en/") for text in texts
    ]
    assert uris == ["dogs", "ice_cream", "u.s.a", "strasse", "1,000", "run", "the"]
    get_json("/uri", 400, text="dog")
    get_json("/uri", 400, text="dog", language="english")
    assert get_json("/uri", language="EN", term="The Dog")["@id"] == "/c/en/dog"
    assert get_json("/normalize", language="nb", text="Hund")["@id"] == "/c/no/hund"
    assert get_json("/standardize", language="zh-CN", text="狗")["@id"] == "/c/zh/狗"


def test_conceptnet_relatedness_needs_no_vectors(get_json, graph):
    graph.cypher("DROP INDEX lm4kg_vector IF EXISTS")

    def get_related(path, **parameters):
        return {row["@id"]: row["weight"] for row in get_json(path, **parameters)["related"]}

    related = get_related("/related/c/en/club")
    assert next(iter(related.items())) == ("/c/en/club", 1)
    assert list(related.values()) == sorted(related.values(), reverse=True)
    for uri in "/c/en/bat", "/c/en/mammal":
        assert get_json("/relatedness", node1=uri, node2="/c/en/club")["value"] == related[uri] > 0
    for uri in "/c/en/water", "/c/en/unknown", "club":
        assert get_json("/relatedness", node1="/c/en/club", node2=uri)["value"] == 0
    assert list(get_related("/related/list/en/club,water@0.5", filter="/c/fr")) == ["/c/fr/batte"]
    assert get_related("/related/c/en/unknown") == {}


def test_conceptnet_relatedness_uses_stored_vectors(get_json, graph, write_file, tmp_path):
    words = write_file(make_glove_text(["bat", "club", "water", "mammal"]), "words.txt")
    graph.retrofit(words, out=tmp_path / "out.txt", encoder=None, store=True)
    itself, nearest = get_json("/related/c/en/bat", limit=2)["related"]
    assert itself == {"@id": "/c/en/bat", "weight": 1}
    value = get_json("/relatedness", node1="/c/en/bat", node2=nearest["@id"])["value"]
    assert value == pytest.approx(nearest["weight"], abs=0.002)
    french = get_json("/related/list/en/bat,water@0.5", filter="/c/fr")["related"]
    assert [concept["@id"] for concept in french] == ["/c/fr/batte"]
    for uri_filter in "/c/en/club", "/c/en/club/", "/c/en/club/.":
        [club] = get_json("/related/c/en/bat/", filter=uri_filter, limit="")["related"]
        assert club["@id"] == "/c/en/club"
    assert get_json("/related/bat")["error"]["status"] == 404


def test_language_filter_searches_beyond_the_nearest_terms(get_json, graph, write_file):
    graph.load(write_file("".join(f"IsA,n{n},bat\n" for n in range(2500)), "many.csv"))

    def make_vectors(uris):
        rows = np.random.default_rng(0).normal(1, 0.1, (len(uris), 8)).astype(np.float32)
        rows[[uri == "/c/fr/batte" for uri in uris]] *= -1
        return rows

    store_vectors(graph.database, 8, make_vectors)
    [related] = get_json("/related/c/en/bat", filter="/c/fr")["related"]
    assert related == {"@id": "/c/fr/batte", "weight": pytest.approx(-1, abs=0.05)}


def test_documented_responses_match_the_server(build_graph, server, write_file):
    def strip_boosts(text):
        return re.sub(r"(?<=\^)[\d.]+", "", text)  # a boost depends on the processor

    build_graph(lambda empty: empty.load(write_file("Synonym,sofa,couch\n")))
    manual = (Path(__file__).parents[2] / "docs" / "server.md").read_text()
    examples = re.findall(r"\$ curl 'localhost:8084(.+)'\n(.+)", manual)
    assert len(examples) == manual.count("$ curl") > 0
    for path, documented in examples:
        assert strip_boosts(requests.get(server.address + path).text) == strip_boosts(documented)
