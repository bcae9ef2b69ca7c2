// On an attached graph, format 2 stored a list: two URIs, and the user's weight or an empty string.
MATCH (start)-[edge<types>]->(end) WHERE id(edge) IN $ids
WITH start, edge, end, edge.lm4kg_read_as AS old WHERE old IS :: LIST<STRING NOT NULL> NOT NULL
// If the edge was reversed since, each URI belongs to the node at the other end.
WITH edge, old, CASE WHEN old[0] <> old[1] AND old[..2] = [<uri(end)>, <uri(start)>]
  THEN [id(end), id(start)] ELSE [id(start), id(end)] END AS ids
SET edge.lm4kg_read_as = toString(ids[0]) + old[0] + ' ' + toString(ids[1]) + old[1] + ' '
  + CASE old[2] WHEN '' THEN toString(<default_weight>) ELSE old[2] END + ' ' + type(edge)
