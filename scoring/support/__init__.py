"""Support: the probability that an edge's source text states the edge."""
