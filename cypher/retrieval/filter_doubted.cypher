// The rows of `edge` and `plausibility` that await a verdict and pass the review's filters.
<edges>
WITH edge, edge.<plausibility> AS plausibility
WHERE (plausibility < $below OR $below = 1 AND plausibility = 1)
  AND ($relations = [] OR <relation(edge)> IN $relations)
  AND ($since IS NULL OR edge.lm4kg_added_at >= $since)
  AND ($until IS NULL OR edge.lm4kg_added_at < $until)
  AND edge.lm4kg_weight IS NOT NULL AND <correction> IS NULL AND NOT <is_accepted> AND <is_shown>
  AND ($source IS NULL OR toStringOrNull(edge.<provenance>) =~ $source_pattern
    OR any(name IN keys(edge) WHERE edge[name] = $source))
