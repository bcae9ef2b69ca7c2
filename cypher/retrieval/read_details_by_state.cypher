<edges_of_concept>
WITH edge, startNode(edge) AS start, endNode(edge) AS end
WITH edge, <edge_state> AS state
WITH state, count(edge) AS count, collect(CASE WHEN state <> 'scored' AND <is_shown> THEN edge END)[..$limit] AS examples
RETURN state, count, COLLECT {
  UNWIND examples AS edge
  WITH edge, startNode(edge) AS start, endNode(edge) AS end
  RETURN <edge_details>
} AS edges
