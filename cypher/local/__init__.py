"""Downloading, starting and stopping the local Neo4j server."""
