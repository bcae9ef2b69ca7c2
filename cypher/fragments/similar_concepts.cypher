// The concepts on either side of a URI in the index, where each language's terms lie together.
CALL () {
  MATCH (concept:<LoadedConcept>) WHERE concept.uri > $uri
  RETURN concept ORDER BY concept.uri LIMIT 200
  UNION ALL
  MATCH (concept:<LoadedConcept>) WHERE concept.uri < $uri
  RETURN concept ORDER BY concept.uri DESC LIMIT 200
}
WITH concept
