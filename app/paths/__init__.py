"""Concept linking, and the search for paths and subgraphs between texts."""
