// An edge of a duplicate, its new ends, and the edges of its type that already join those.
MATCH (canonical) WHERE id(canonical) = $canonical
MATCH (start)-[edge]->(end) WHERE id(edge) = $id
WITH edge, CASE id(start) WHEN $duplicate THEN canonical ELSE start END AS start,
  CASE id(end) WHEN $duplicate THEN canonical ELSE end END AS end
RETURN type(edge) AS relation, id(start) AS start, id(end) AS end, properties(edge) AS properties,
  COLLECT { MATCH (start)-[other]->(end) WHERE type(other) = type(edge) AND end:<Concept> AND start:<Concept>
    RETURN [id(other), properties(other)] } AS parallel
