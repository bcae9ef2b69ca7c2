"""Metrics, experiments and fits that compare the weights with human judgments."""
