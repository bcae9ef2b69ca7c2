"""Detecting and reconciling the changes that other clients make in plain Cypher."""
