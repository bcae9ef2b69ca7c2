// `<key>` is `edge` or `start`: the ids are those of the edges, or of the concepts they leave.
MATCH (start)-[edge<types>]->(end) WHERE id(<key>) IN $ids
WITH start, edge, end
WHERE ($derived OR NOT <is_derived>) AND <is_plausible>
RETURN collect(id(start)) AS start, collect(id(end)) AS end, collect(<relation(edge)>) AS relation,
  collect(<source_weight>) AS source_weight, collect(<weight>) AS weight,
  collect(coalesce(<correction>, CASE WHEN $verdicts AND <is_accepted> THEN 1.0 END, NaN)) AS correction<scores>
