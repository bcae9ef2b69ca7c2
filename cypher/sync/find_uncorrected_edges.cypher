// Edges that a stored correction may cover, and that have none. A loaded edge has no
// `lm4kg_read_as` until it is scored or corrected, so a copy made before then is never stale.
MATCH (stored:Lm4kgCorrection) WHERE stored.weight IS NOT NULL OR stored.accepted
WITH stored.relation AS relation, [uri IN [stored.start, stored.end] |
  COLLECT { MATCH (node:<LoadedConcept> {uri: uri}) RETURN node }
  + COLLECT { MATCH (node:<LoadedConcept> {lm4kg_alias: uri}) RETURN node }] AS ends
UNWIND ends[0] AS one
UNWIND ends[1] AS other
MATCH (one)-[edge]-(other) WHERE edge.correction IS NULL AND edge.lm4kg_weight IS NOT NULL
  AND relation IN ['', toLower(replace(type(edge), '_', ''))] AND NOT <is_derived> AND NOT <is_accepted>
RETURN collect(DISTINCT id(edge)) AS edited, [] AS pending
