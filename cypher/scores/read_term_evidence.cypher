// The URIs, with senses, that have a usage label or are a kind of one of `$hypernyms`.
<seek(end, $labels + $hypernyms)>MATCH (end:<Concept>) WHERE end.<term> IN $labels + $hypernyms
CALL (end) {
  MATCH (start:<Concept>)-[edge:HasContext]->(end) WHERE end.<term> IN $labels
  RETURN start, edge, true AS is_marked
  UNION ALL
  MATCH (start:<Concept>)-[edge:IsA]->(end) WHERE end.<term> IN $hypernyms
  RETURN start, edge, false AS is_marked
}
WITH is_marked, <sense_uri(start)> AS uri WHERE <is_not_rejected>
RETURN collect(CASE WHEN is_marked THEN uri END) AS marked,
  collect(CASE WHEN NOT is_marked THEN uri END) AS groups
