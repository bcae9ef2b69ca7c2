"""Benchmarks of lm4kg against comparable libraries. See docs/performance.md."""
