"""Query expansion. No module in this package imports torch."""
