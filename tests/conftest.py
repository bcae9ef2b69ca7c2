"""Fixtures for all tests. Nothing here imports torch until a test asks for a model."""

import os
import sys

import pytest
from support.edge_counts import assert_status_matches_edges
from support.entity_graphs import FACTS, add_facts
from support.graphs import clear_graph, read_commit_bookmark
from support.local_server import append_neo4j_settings
from support.models import save_tiny_model

import lm4kg
from lm4kg.core.hub import cap_hub_timeouts
from lm4kg.cypher.local.server import LocalServer

# These servers are too short-lived to gain from the optimising compiler. Their jars have been
# verified by digest, and verifying each class again slows every start.
JVM_OPTIONS = [
    "-XX:TieredStopAtLevel=1",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    "-XX:MetaspaceSize=512m",  # the defaults of these two cause full collections during warm-up
    "-XX:ReservedCodeCacheSize=256m",
]
# The graph's statistics change with every test, so Neo4j would plan each query again every 10 s.
NEO4J_SETTINGS = "dbms.cypher.min_replan_interval=10m\n"


def pytest_configure(config):
    cap_hub_timeouts()  # some tests download their reference models through transformers
    if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
        # uv installs no bytecode, so every subprocess would compile torch and transformers again.
        default_prefix = str(config.rootpath / ".pytest_cache" / "bytecode")
        sys.pycache_prefix = os.environ.setdefault("PYTHONPYCACHEPREFIX", default_prefix)
        sys.dont_write_bytecode = False


def pytest_collection_modifyitems(items):
    for item in items:
        if {"connection", "graph", "second_home"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """Isolate the tests from any server or home directory that the environment names.

    LM4KG_TEST_HOME names a scratch home whose server keeps running between test runs.
    """
    persistent_home = os.environ.get("LM4KG_TEST_HOME")
    if persistent_home and (worker := os.environ.get("PYTEST_XDIST_WORKER")):
        persistent_home = f"{persistent_home}/{worker}"
    directory = persistent_home or tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("NEO4J_")] + ["LM4KG_PORT"]:
            patch.delenv(name, raising=False)
        patch.setenv("LM4KG_HOME", str(directory))
        patch.setenv("JAVA_TOOL_OPTIONS", " ".join(JVM_OPTIONS))
        append_neo4j_settings(patch, NEO4J_SETTINGS)
        yield directory
    if not persistent_home:
        LocalServer(directory).stop()


@pytest.fixture
def second_home(tmp_path):
    """A home directory that does not exist yet, for a test that needs its own server."""
    yield tmp_path / "second home"
    LocalServer(tmp_path / "second home").stop()


@pytest.fixture
def connection():
    """A connection to the shared server. After the test, the edge counts must be correct."""
    with lm4kg.connect() as graph:
        yield graph
        assert_status_matches_edges(graph)


@pytest.fixture
def graph(connection):
    """An empty graph."""
    clear_graph(connection)
    return connection


@pytest.fixture(scope="session")
def last_build():
    """The function that `build_graph` last ran, and the commit bookmark after it."""
    return {}


@pytest.fixture
def build_graph(connection, last_build):
    """Return a function that gives the graph that `populate` makes of an empty one.

    If the last build was by the same `populate` and nothing has been committed since, the graph is
    reused. So read-only tests share one graph, and no test sees another's writes.
    """

    def build_graph(populate):
        if last_build.get(populate.__code__) != read_commit_bookmark(connection):
            last_build.clear()
            clear_graph(connection)
            populate(connection)
            last_build[populate.__code__] = read_commit_bookmark(connection)
        return connection

    return build_graph


@pytest.fixture
def attached_graph(graph):
    add_facts(graph, FACTS)
    graph.attach(label="__Entity__", name="name", weight="lm_weight")
    yield graph
    graph.detach()


@pytest.fixture(scope="session")
def tiny_model_path(tmp_path_factory):
    """A masked language model with random weights, for tests of everything but quality."""
    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def write_file(tmp_path):
    def write_file(content, name="edges.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file
