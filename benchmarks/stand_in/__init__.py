"""A synthetic stand-in for ConceptNet's dump, with its size and shape but mostly random facts."""
