"""Readers and writers for each file format of edges."""
