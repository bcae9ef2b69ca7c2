// Give registered edges another source weight. Scores depend on it, so they are pending again.
UNWIND range(0, size($id) - 1) AS i
MATCH (start)-[edge]->(end) WHERE id(edge) = $id[i]
WITH i, start, edge, end, null AS computed
SET edge += $cleared, edge.source_weight = $source_weight[i],
  edge.provenance = coalesce(CASE WHEN edge.lm4kg_sample IS NULL THEN edge.provenance END, $provenance[i])
REMOVE edge.lm4kg_sample
<set_weight>, edge.lm4kg_read_as = <scoring_inputs>
