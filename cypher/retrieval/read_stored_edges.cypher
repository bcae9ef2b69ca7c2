<seek(one, [$one.term])><seek(other, [$other.term])>MATCH (one:<Concept> {<term>: $one.term})-[edge<types>]-(other:<Concept> {<term>: $other.term})
WHERE <language(one)> = $one.language AND <language(other)> = $other.language
  AND edge.lm4kg_derived IS NULL
WITH DISTINCT edge, startNode(edge) = one AS forward, coalesce(<uri(one)>, $one.uri) AS one,
  coalesce(<uri(other)>, $other.uri) AS other
RETURN id(edge) AS id, <relation(edge)> AS relation,
  CASE WHEN forward THEN one ELSE other END + coalesce('/' + toStringOrNull(edge.<start_sense>), '') AS start,
  CASE WHEN forward THEN other ELSE one END + coalesce('/' + toStringOrNull(edge.<end_sense>), '') AS end,
  <source_weight> AS source_weight, <weight> AS weight, <correction> AS correction,
  <has_conflict> AS left_alone, [name IN $scores | edge[name]] AS scores, edge.lm4kg_evidence AS evidence
ORDER BY weight DESC, relation, start, end
