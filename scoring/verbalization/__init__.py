"""Verbalization of edges as English sentences."""
