// The traversable rows of `start`, `edge` and `end`, as one row of lists.
WITH start, edge, end WHERE <is_traversable>
RETURN collect(id(edge)) AS id, collect(id(start)) AS start, collect(<relation(edge)>) AS relation,
  collect(id(end)) AS end, collect(<weight>) AS weight,
  collect(coalesce(toFloatOrNull(edge.<plausibility>), NaN)) AS plausibility
