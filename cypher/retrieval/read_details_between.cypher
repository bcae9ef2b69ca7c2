<seek(concept, [$term])>MATCH (concept:<Concept> {<term>: $term}) WHERE <language(concept)> = $language
UNWIND $others AS requested
<seek(other, [requested.term])>MATCH (other:<Concept> {<term>: requested.term}) WHERE <language(other)> = requested.language
CALL (concept, other) {
  MATCH (concept)-[edge<types>]-(other) WHERE edge.lm4kg_derived IS NULL
  RETURN edge
}
WITH edge, startNode(edge) AS start, endNode(edge) AS end
WITH <edge_details> AS details
ORDER BY details.weight DESC, details.relation, details.start
RETURN collect(details) AS edges
