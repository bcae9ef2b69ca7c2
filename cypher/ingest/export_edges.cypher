UNWIND $ids AS id
MATCH (start:<Concept>)-[edge<types>]->(end:<Concept>) WHERE id(edge) = id
WITH edge, <sense_uri(start)> AS start, <sense_uri(end)> AS end
WHERE start IS NOT NULL AND end IS NOT NULL AND NOT <is_derived> AND <is_plausible>
RETURN collect([
  <relation(edge)>, start, end, <source_weight>, edge.<provenance>, <weight>, <correction>,
  edge.lm4kg_added_at, edge.lm4kg_replaces,
  CASE WHEN edge.lm4kg_weight IS NOT NULL THEN [<results>] ELSE [] END, <edge_text>
]) AS edges
