// The edges least likely to be true that nobody has accepted, pinned or rejected yet.
// $limit = 20
MATCH (start:<Concept>)-[edge<types>]->(end:<Concept>)
WHERE edge.<plausibility> IS NOT NULL AND edge.lm4kg_weight IS NOT NULL AND <correction> IS NULL AND NOT <is_accepted>
RETURN start.<term> AS start, <relation(edge)> AS relation, end.<term> AS end,
  edge.<plausibility> AS plausibility, edge.<source_weight> AS source_weight,
  CASE WHEN edge.<reverse_plausibility> > 0.5 AND edge.<plausibility> < 0.5
    THEN 'the reverse scores ' + toString(round(edge.<reverse_plausibility>, 2))
  END AS likely_mistake, edge.lm4kg_evidence AS evidence
ORDER BY plausibility, start, relation, end
LIMIT $limit
