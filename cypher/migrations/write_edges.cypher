UNWIND range(0, size($id) - 1) AS i
MATCH ()-[edge]->() WHERE id(edge) = $id[i]
// Format 1 marked "not English" at load, and gave an edge that failed its method's scorer id.
WITH i, edge, edge.skipped = 'an end is not English' AS not_english,
  edge.failure IS NOT NULL AND edge[$scorer_property] = $scorer AS failed
SET edge.lm4kg_weight = $last_written[i],
  edge.lm4kg_sample = CASE WHEN edge.provenance = $sample THEN true END,
  edge.lm4kg_unscored_by = CASE WHEN $has_scorer AND (not_english OR failed) THEN $scorer END,
  edge.skipped = CASE WHEN $has_scorer OR NOT not_english THEN edge.skipped END,
  edge.failure = CASE WHEN failed THEN edge.failure END,
  edge.association_scorer = CASE WHEN edge.plausibility IS NOT NULL THEN edge.association_scorer END,
  edge.perplexity_scorer = CASE WHEN edge.perplexity IS NOT NULL THEN edge.perplexity_scorer END
