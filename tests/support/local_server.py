"""Adjust the local Neo4j server for tests."""

from lm4kg.cypher.local.server import LocalServer


def append_neo4j_settings(monkeypatch, settings):
    """Append `settings` to the neo4j.conf of every server that this process starts."""
    configure = LocalServer._configure

    def configure_with_settings(server, port=0):
        directory = configure(server, port)
        with (directory / "neo4j.conf").open("a") as file:
            file.write(settings)
        return directory

    monkeypatch.setattr(LocalServer, "_configure", configure_with_settings)
