"""Reading terms, neighbours, paths, subgraphs and vectors."""
