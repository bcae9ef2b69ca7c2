// All edges between each of `$pairs` of node ids.
UNWIND $pairs AS pair
MATCH (one) WHERE id(one) = pair[0]
MATCH (other) WHERE id(other) = pair[1]
WITH one, other
MATCH (one)-[edge<types>]-(other) WHERE NOT <is_derived>
WITH DISTINCT edge, startNode(edge) AS start, endNode(edge) AS end
ORDER BY id(edge)
RETURN collect([
  id(edge), [<concept_key(start)>, <relation(edge)>, <concept_key(end)>], <correction>, <has_conflict>,
  CASE WHEN <is_untouched_replacement> THEN edge.lm4kg_replaces END
]) AS edges
