"""Inference of which column of a table holds the start, the relation and the end."""
