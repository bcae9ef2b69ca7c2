MATCH (start)-[edge<types>]->(end) WHERE id(edge) IN $ids
WITH id(edge) AS id, start, edge, end
WHERE <is_selected> AND <is_managed> AND NOT <is_stale> AND start:<Concept> AND end:<Concept>
RETURN collect(id) AS id, collect(<relation(edge)>) AS relation,
  collect(coalesce(<sense_uri(start)>, '')) AS start, collect(coalesce(<sense_uri(end)>, '')) AS end,
  collect(<source_weight>) AS source_weight, collect(start = end) AS self_loop,
  collect(coalesce(left(<edge_text>, $max_text_length), '')) AS text
