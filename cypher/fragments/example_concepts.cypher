// The paper's example if the graph has it, and the best-connected English term.
CALL () {
  MATCH (concept:<LoadedConcept> {uri: '/c/en/word'}) RETURN concept
  UNION
  MATCH (concept:<LoadedConcept>) WHERE concept.uri STARTS WITH '/c/en/'
  RETURN concept ORDER BY COUNT { (concept)--() } DESC, concept.term LIMIT 1
}
