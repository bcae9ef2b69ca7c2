"""Knowledge graph embeddings: TransE, TransH and DistMult."""
