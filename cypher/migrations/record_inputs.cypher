// An edge that has a result or a correction is taken to have got it for its present inputs.
MATCH (start)-[edge<types>]->(end) WHERE id(edge) IN $ids
WITH start, edge, end WHERE edge.lm4kg_read_as IS NULL AND edge.lm4kg_weight IS NOT NULL
  AND any(name IN keys(edge) WHERE name IN $results) AND NOT <is_derived>
  AND start:<Concept> AND end:<Concept>
WITH edge, <scoring_inputs> AS inputs
SET edge.lm4kg_read_as = inputs
