"""The store: the only package that contains Cypher, property names or row keys."""
