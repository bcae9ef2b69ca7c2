// Reads no property and no neighbour, which is what keeps a hub cheap.
UNWIND $nodes AS node
CALL (node) {
  MATCH (concept)-[edge<types>]-(other) WHERE id(concept) = node
  RETURN collect(id(other)) AS others, collect(id(edge)) AS edges
}
RETURN node, others, edges
