"""Every list in an HTTP request is bounded, and so is the error response."""

import pytest
from fastapi.testclient import TestClient

from lm4kg.web.server import create_app

PAIRS = {"pairs": [["dog", "cat"]]}


@pytest.fixture
def client(graph):
    return TestClient(create_app(graph, loopback=False))


def find_array_schemas(schema):
    """Yield the array schemas nested in `schema`, which has no references."""
    if isinstance(schema, dict):
        if schema.get("type") == "array":
            yield schema
        schema = list(schema.values())
    for child in schema if isinstance(schema, list) else ():
        yield from find_array_schemas(child)


def test_every_request_list_has_a_maximum_length(client):
    specification = client.get("/openapi.json").json()
    schemas = []
    for operation in (item for path in specification["paths"].values() for item in path.values()):
        schemas += operation.get("parameters", [])
        if body := operation.get("requestBody"):
            name = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
            schemas.append(specification["components"]["schemas"][name])
    arrays = list(find_array_schemas(schemas))
    assert len(arrays) >= 10
    assert [array for array in arrays if "maxItems" not in array] == []


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("/paths", PAIRS | {"relations": [1] * 1_000_000}),
        ("/paths", PAIRS | {"relations": [1] * 1000}),
        ("/paths", PAIRS | {"relations": ["x" * 1_000_000]}),
        ("/paths", {"pairs": [[1] * 1_000_000]}),
        ("/subgraph", PAIRS | {"relations": ["a"] * 900_000}),
        ("/link", {"texts": [1] * 1_000_000}),
        ("/link", {"texts": ["dog"], "language": "/" * 1_000_000}),
        ("/expand", {"queries": ["dog"], "feedback": [1] * 1_000_000}),
        ("/expand", {"queries": ["dog"], "feedback": [[1] * 100] * 100}),
        ("/expand", {"queries": ["dog"] * 100, "format": "opensearch", "field": "x" * 1_000_000}),
    ],
)
def test_oversized_body_gets_a_short_422(client, route, body):
    response = client.post(route, json=body)
    assert response.status_code == 422
    assert len(response.content) < 1500


@pytest.mark.parametrize(
    "url", ["/related/list/en/" + "a," * 1000, "/strongest?term=dog&language=" + "/" * 20_000]
)
def test_oversized_url_gets_a_short_400(client, url):
    response = client.get(url)
    assert response.status_code == 400
    assert len(response.content) < 1500
