// The best paths of one or two edges between two terms, as `lm4kg paths --hops 2` ranks them.
// $term = "word"
// $other = "language"
// $language = "en"
// $negative = false  # follow Antonym, DistinctFrom and the Not relations too
// $min_plausibility = null  # by default 0.5, or unscored
// $offensive = false  # use offensive edges too
// $limit = 5
OPTIONAL MATCH (state:Lm4kgState {key: 'graph'})
WITH coalesce(state.maximum_weight, 50.0) AS top
<seek(one, [$term])><seek(other, [$other])>MATCH (one:<Concept>), (other:<Concept>)
WHERE one.<term> IN <spellings($term)> AND <language(one)> = $language
  AND other.<term> IN <spellings($other)> AND <language(other)> = $language
  AND one <> other
CALL (one, other) {
  MATCH (one)-[edge<types>]-(other)
  RETURN [one, other] AS concepts, [edge] AS edges
  UNION ALL
  MATCH (one)-[edge<types>]-(middle)-[next_edge<types>]-(other)
  USING JOIN ON middle
  WHERE middle <> one AND middle <> other
  WITH middle, edge, next_edge
  WHERE middle:<Concept> AND <language(middle)> = $language
  RETURN [one, middle, other] AS concepts, [edge, next_edge] AS edges
}
WITH top, concepts, edges, [edge IN edges | coalesce(toFloatOrNull(edge.<weight>), 1.0)] AS weights
// A rejected edge weighs 0. A pinned one has a correction, or a weight that was set by hand.
WHERE all(weight IN weights WHERE weight > 0) AND all(edge IN edges WHERE edge.lm4kg_derived IS NULL AND <is_shown>
  AND ($negative OR NOT <relation(edge)> =~ 'Antonym|DistinctFrom|Not[A-Z].*')
  AND (<correction> > 0 OR <is_accepted> OR CASE
    WHEN $min_plausibility IS NULL THEN coalesce(edge.<plausibility>, 1) >= <plausibility_threshold>
    ELSE edge.<plausibility> >= $min_plausibility
  END))
WITH *, [concept IN concepts | (1 + COUNT { (concept)--() } / 100.0) ^ -0.4] AS discounts
WITH concepts, [edge IN edges | <relation(edge)>] AS relations,
  reduce(product = 1.0, i IN range(0, size(edges) - 1) |
    product * weights[i] / (weights[i] + top) * discounts[i] * discounts[i + 1]) AS weight
ORDER BY weight DESC, relations
WITH concepts, head(collect(relations)) AS relations, max(weight) AS weight
RETURN [concept IN concepts | concept.<term>] AS terms, relations, weight
ORDER BY weight DESC, terms LIMIT $limit
