// The next page of an index, in its order. '0' is the character after '/'.
MATCH (concept:<LoadedConcept>) WHERE <key> > $after AND <key> < left($prefix, size($prefix) - 1) + '0'
WITH concept, <key> AS key ORDER BY key LIMIT $size
WITH concept, key, CASE WHEN concept.lm4kg_uri STARTS WITH $prefix THEN concept.lm4kg_uri END AS uri
RETURN collect(CASE WHEN uri IS NOT NULL THEN id(concept) END) AS ids, collect(uri) AS uris,
  max(key) AS last
