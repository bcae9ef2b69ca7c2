MATCH (start)-[edge<types>]->(end) WHERE id(edge) IN $ids
WITH start, edge, end, edge.lm4kg_weight AS written, coalesce(edge[$scorer_property] = $scorer, false) AS scored
// An edge that the graph's scorer has scored joins two concepts, so its ends need not be read.
WHERE written IS NOT NULL AND NOT <has_conflict> AND (scored OR NOT <is_derived> AND start:<Concept> AND end:<Concept>)
RETURN collect(id(edge)) AS id, collect(<source_weight>) AS source_weight, collect(written) AS weight,
  collect(scored) AS scored, collect(start = end) AS self_loop,
  collect(CASE WHEN NOT scored OR edge.lm4kg_unscored_by IS NOT NULL THEN id(edge) END) AS stale<columns>
