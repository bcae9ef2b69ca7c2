"""Edges, terms, arrays, errors and file access, shared by all other layers."""
