OPTIONAL MATCH (state:Lm4kgState {key: 'graph'})
WITH state.maximum_weight AS maximum, CASE WHEN $directional THEN state.strength_exponent END AS exponent
<seek(one, $terms[..1])>MATCH (one:<Concept> {<term>: $terms[0]}) WHERE $first STARTS WITH <uri(one)> + '/'
<bind_other>
MATCH (one)-[edge<types>]-(other)
WHERE $relation IS NULL OR <relation(edge)> + '/' STARTS WITH $relation
// A scored edge with no correction is weighted by its strength from `one`. Others, and self-loops, keep their weight.
WITH one, edge, startNode(edge) AS start, coalesce(
  CASE WHEN exponent IS NOT NULL AND edge.lm4kg_weight IS NOT NULL AND <correction> IS NULL THEN
    maximum * CASE WHEN startNode(edge) <> one THEN edge.<strength_from_end>
      WHEN endNode(edge) <> one THEN edge.<strength_from_start> END ^ exponent
  END, <weight>) AS weight
// Sorting first spares reading the ends far down a hub's list.
ORDER BY weight DESC, id(edge)
WITH CASE WHEN $grouped THEN CASE
    WHEN <relation(edge)> IN $symmetric THEN <relation(edge)>
    WHEN start = one AND <sense_uri(start)> + '/' STARTS WITH $node THEN <relation(edge)> + '/from'
    ELSE <relation(edge)> + '/to'
  END END AS feature,
  collect(DISTINCT [edge, weight]) AS found
CALL (found) {
  UNWIND found AS entry
  WITH entry[0] AS edge, entry[1] AS weight
  <filter_by_criteria>
  <edge_page>
}
RETURN edges
