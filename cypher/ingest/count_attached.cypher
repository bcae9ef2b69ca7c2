// What `attach` would work on.
CALL () {
  MATCH (concept:<Concept>)
  RETURN count(concept) AS nodes, count(concept.<term>) AS named
}
CALL () {
  MATCH (:<Concept>)-[edge<types>]->(:<Concept>)
  RETURN count(edge) AS edges, count(<user_weight>) AS with_source_weight,
    count(CASE WHEN edge.lm4kg_weight IS NULL THEN edge.<weight> END) AS with_weight
}
RETURN nodes, named, edges, with_source_weight, with_weight,
  head(COLLECT { MATCH (concept:<Concept>) RETURN keys(concept) LIMIT 1 }) AS keys
