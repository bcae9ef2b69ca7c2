UNWIND range(0, size($start) - 1) AS i
MATCH (start) WHERE id(start) = $start[i]
MATCH (end) WHERE id(end) = $end[i]
WITH i, start, end
MATCH (start)-[edge:<type>]->(end)
WHERE coalesce(edge.<start_sense>, '') = coalesce($start_sense[i], '')
  AND coalesce(edge.<end_sense>, '') = coalesce($end_sense[i], '')
// The sample's weights are invented, and an edge made in plain Cypher may have none.
RETURN collect(i) AS row, collect(id(edge)) AS id, collect(<source_weight>) AS source_weight,
  collect(edge.lm4kg_sample IS NOT NULL OR edge.<weight> IS NULL) AS placeholder
