// Whether a verdict created `edge`, from `start` to `end`, and deleting it loses no value of the
// user's: the edge that it replaces has each of its properties but lm4kg's and those in `$own`.
CASE WHEN edge.lm4kg_replaces IS NULL THEN false ELSE <correction> IS NULL AND NOT <is_stale> AND EXISTS {
  MATCH (start)-[original<types>]-(end)
  WHERE original.lm4kg_replaces IS NULL
    AND all(name IN keys(edge) WHERE name STARTS WITH 'lm4kg_' OR name IN $own OR original[name] = edge[name])
} END
