MATCH (canonical), (duplicate) WHERE id(canonical) = $canonical AND id(duplicate) = $duplicate
RETURN properties(canonical) AS kept, properties(duplicate) AS moved, labels(duplicate) AS labels,
  COLLECT { MATCH (duplicate)-[edge]-() RETURN DISTINCT id(edge) } AS edges,
  COLLECT { MATCH (duplicate)--(other:<LoadedConcept>) RETURN DISTINCT id(other) } AS neighbours
