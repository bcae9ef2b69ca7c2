UNWIND range(0, size($start) - 1) AS i
MATCH (start) WHERE id(start) = $start[i]
MATCH (end) WHERE id(end) = $end[i]
CREATE (start)-[edge:<type> {
  weight: $source_weight[i], source_weight: $source_weight[i], lm4kg_weight: $source_weight[i],
  start_sense: $start_sense[i], end_sense: $end_sense[i], provenance: $provenance[i],
  lm4kg_sample: $sample, lm4kg_added_at: $added_at[i], lm4kg_replaces: $replaces[i]
}]->(end)
RETURN collect(id(edge)) AS id, head(collect(DISTINCT type(edge))) AS relation
