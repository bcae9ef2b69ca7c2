// By block: the pending edges among some ids, and the ends of those that were made in plain Cypher.
MATCH (start)-[edge<types>]->(end) WHERE id(edge) IN $ids
WITH id(edge) AS id, start, edge, end, <is_stale> AS stale
WITH id, start, edge, end, stale,
  (stale OR <is_pending>) AND start:<Concept> AND end:<Concept> AND NOT <has_conflict> AS pending
WITH id, start, end, pending, pending AND (stale OR <is_edited>) AS edited
RETURN <block> AS block, count(*) AS edges, max(id) AS last,
  collect(CASE WHEN pending THEN id END) AS pending,
  collect(CASE WHEN edited THEN id END) AS edited,
  collect(CASE WHEN edited THEN id(start) END) + collect(CASE WHEN edited THEN id(end) END) AS ends
