"""The work queue, scores, weights, corrections and stored scorers."""
