// Those `$keys` that no attached node has now. A node with the same id was renamed only if one of
// its edges was registered under that key; otherwise Neo4j has reused the id of a deleted node.
UNWIND $keys AS key
WITH key, toIntegerOrNull(split(key, '/')[0]) AS id
OPTIONAL MATCH (node:<Concept>) WHERE id(node) = coalesce(id, -1)
WITH key, node WHERE node IS NULL OR <concept_key(node)> <> key
WITH key, node, COLLECT {
  MATCH (node)-[edge<types>]-(:<Concept>) WHERE key IN split(toStringOrNull(edge.lm4kg_read_as), ' ')[..2]
  RETURN id(edge)
} AS edges
RETURN key, CASE WHEN edges <> [] THEN <concept_key(node)> END AS new_key, edges
