// Each row has an edge id, the source weight that the scores were made for, a weight and the scores.
UNWIND $rows AS row
MATCH (start)-[edge]->(end) WHERE id(edge) = row[0]
WITH row, edge, row[2] AS computed, <scoring_inputs> AS inputs
WHERE <is_pending> AND <is_managed> AND edge.<source_weight> = row[1]
  AND coalesce(edge.lm4kg_read_as, inputs) = inputs
SET edge += row[3], edge.lm4kg_read_as = inputs
<set_weight>
