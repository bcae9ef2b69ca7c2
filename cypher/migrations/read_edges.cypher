UNWIND $ids AS id
MATCH ()-[edge]->() WHERE id(edge) = id
WITH id, edge, CASE WHEN edge[$scorer_property] = $scorer THEN edge END AS scored
WHERE edge.lm4kg_weight IS NULL
RETURN collect(id) AS id, collect(<source_weight>) AS source_weight, collect(<weight>) AS weight,
  collect(coalesce(toFloatOrNull(edge.correction), NaN)) AS correction,
  collect(coalesce(toFloatOrNull(scored.perplexity), NaN)) AS perplexity,
  collect(coalesce((toFloatOrNull(scored.strength_from_start) + toFloatOrNull(scored.strength_from_end)) / 2, NaN)) AS strength,
  collect(coalesce(edge.provenance CONTAINS '"sources"', false)) AS exported
