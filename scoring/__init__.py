"""Scoring of edges: verbalization, encoders, methods, training and workers."""
