// The labels at both ends of some edges, the commonest first. Each has a node's text properties,
// its edges' types and text properties, and `LABEL.PROPERTY` for the nodes linked to some starts.
MATCH (start)-[edge]->(end) WHERE any(label IN labels(start) WHERE label IN labels(end))
WITH start, edge, end LIMIT 5000
UNWIND [label IN labels(start) WHERE label IN labels(end)] AS label
WITH label, collect(edge) AS edges, collect(DISTINCT type(edge)) AS types, collect(DISTINCT start)[..50] AS nodes
RETURN label, types, [key IN keys(nodes[0]) WHERE nodes[0][key] IS :: STRING] AS properties,
  edges[0].weight IS :: INTEGER NOT NULL | FLOAT NOT NULL AS has_weight,
  COLLECT {
    UNWIND edges[..50] AS edge UNWIND keys(edge) AS key
    WITH edge, key WHERE edge[key] IS :: STRING RETURN DISTINCT key
  } AS edge_properties,
  COLLECT {
    UNWIND nodes AS node
    CALL (node, label) { MATCH (node)--(other) WHERE NOT label IN labels(other) RETURN other LIMIT 5 }
    UNWIND labels(other) AS other_label UNWIND keys(other) AS key
    RETURN DISTINCT other_label + '.' + key
  } AS linked_properties
ORDER BY size(edges) DESC, label
