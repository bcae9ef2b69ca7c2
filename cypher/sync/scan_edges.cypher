// Count all edges by stage and block of ids, and list those that need work.
// With `$max_pending`, list that many and count no others.
MATCH (start)-[edge<types>]->(end)
WITH id(edge) AS id, start, edge, end,
  CASE WHEN $all_concepts OR start:<Concept> AND end:<Concept> THEN <stage> ELSE 'outside' END AS stage
WITH id, stage, <is_edited> OR CASE stage WHEN 'pending' THEN <is_stale> ELSE false END AS edited
WHERE $max_pending IS NULL OR stage = 'pending'
WITH * LIMIT coalesce($max_pending, 9223372036854775807)
RETURN <block> AS block, stage, count(*) AS edges, max(id) AS last,
  collect(CASE WHEN stage = 'pending' THEN id END) AS pending,
  collect(CASE WHEN edited AND NOT stage IN ['left_alone', 'outside'] THEN id END) AS edited
