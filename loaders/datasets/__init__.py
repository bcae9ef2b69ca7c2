"""Readers for inputs other than graphs: benchmarks, judgments, documents and templates."""
