// The id, flag, relation and ends of each edge of `<match>` that lm4kg may write to.
<match>
WITH DISTINCT edge
WITH edge, startNode(edge) AS start, endNode(edge) AS end
WHERE start:<Concept> AND end:<Concept> AND (<is_managed> OR <is_derived>)
RETURN collect([
  id(edge), edge.lm4kg_offensive IS NOT NULL, <relation(edge)>,
  coalesce(<sense_uri(start)>, ''), coalesce(<sense_uri(end)>, '')
]) AS edges
