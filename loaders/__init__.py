"""Readers and writers for edge files, benchmarks and documents."""
