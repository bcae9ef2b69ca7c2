"""Explanation and manual correction of edge weights."""
