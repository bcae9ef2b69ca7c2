// The `concept` for spelling `i`. One made in plain Cypher keeps its own spelling, such as `Paris`,
// and is found by its URI.
CALL (i) {
  MATCH (concept:<LoadedConcept> {uri: $uris[i]})
  RETURN concept
  UNION
  MATCH (concept:<LoadedConcept> {term: $terms[i]}) WHERE <language(concept)> = $language
  RETURN concept
  UNION
  MATCH (concept:<LoadedConcept> {lm4kg_alias: $uris[i]})
  RETURN concept
}
