// Each corrected edge, with the keys that its ends had when it was registered.
MATCH (start:<Concept>)-[edge<types>]->(end:<Concept>)
WHERE edge.<correction> IS NOT NULL AND <is_managed>
RETURN id(edge) AS id, type(edge) AS relation, <correction> AS correction,
  CASE WHEN $is_attached THEN split(edge.lm4kg_read_as, ' ')[..2]
    ELSE [<concept_key(start)>, <concept_key(end)>] END AS ends
