MATCH (one:<LoadedConcept>)-[corrected]->(other:<LoadedConcept>)
WHERE corrected.correction IS NOT NULL AND corrected.lm4kg_weight IS NOT NULL
WITH DISTINCT one, other WHERE one.lm4kg_uri IS NOT NULL AND other.lm4kg_uri IS NOT NULL
MATCH (one)-[edge]-(other) WHERE edge.lm4kg_weight IS NOT NULL AND edge.lm4kg_derived IS NULL
RETURN DISTINCT type(edge) AS relation, startNode(edge).lm4kg_uri AS start,
  endNode(edge).lm4kg_uri AS end, toFloatOrNull(edge.correction) AS correction
