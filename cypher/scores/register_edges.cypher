// Register edges that were created in plain Cypher, and record weights set by hand as corrections.
// A stale edge loses its scores and its verdict, and its correction unless that was set by hand.
UNWIND $ids AS id
MATCH (start:<Concept>)-[edge<types>]->(end:<Concept>) WHERE id(edge) = id
WITH id, start, edge, end WHERE NOT <has_conflict> AND NOT <is_derived>
WITH id, start, edge, end, <current_source_weight> AS source_weight, <scoring_inputs> AS inputs,
  edge.lm4kg_read_as AS previous,
  edge.<correction> = coalesce(edge.lm4kg_pair_correction, edge.lm4kg_relation_correction) AS is_inherited
FOREACH (_ IN CASE WHEN edge.lm4kg_weight IS NULL THEN [1] END | SET edge.lm4kg_added_at = $added_at)
FOREACH (_ IN CASE WHEN previous <> inputs THEN [1] END |
  SET edge += $cleared REMOVE edge.lm4kg_accepted, edge.lm4kg_replaces)
FOREACH (_ IN CASE WHEN previous <> inputs AND is_inherited THEN [1] END |
  REMOVE edge.<correction>, edge.lm4kg_pair_correction, edge.lm4kg_relation_correction)
SET edge.<source_weight> = source_weight, edge.lm4kg_weight = coalesce(edge.lm4kg_weight, source_weight),
  edge.<weight> = coalesce(toFloatOrNull(edge.<weight>), edge.lm4kg_weight, source_weight),
  edge.lm4kg_read_as = inputs
WITH id, start, edge, end, coalesce(previous <> inputs, true) AS is_new,
  CASE WHEN previous <> inputs THEN null ELSE edge.lm4kg_weight END AS computed
<set_weight>
RETURN collect([id, <concept_key(start)>, <concept_key(end)>, <relation(edge)>, is_new]) AS edges
