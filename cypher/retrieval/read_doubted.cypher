// One page of the rows that `<doubted>` gives, least plausible first.
<doubted>
WITH edge, plausibility ORDER BY plausibility, id(edge) SKIP $offset LIMIT $limit
WITH edge, plausibility, startNode(edge) AS start, endNode(edge) AS end
WITH *, CASE WHEN COUNT { (start)--() } < COUNT { (end)--() } THEN [start, end] ELSE [end, start] END AS by_degree
WITH *, by_degree[0] AS smaller, by_degree[1] AS larger
RETURN collect({
  statement: [<concept_key(start)>, <relation(edge)>, <concept_key(end)>],
  start: [coalesce(<name(start)>, '(no term)'), <language(start)>],
  end: [coalesce(<name(end)>, '(no term)'), <language(end)>],
  plausibility: plausibility,
  reverse_plausibility: edge.<reverse_plausibility>,
  evidence: edge.lm4kg_evidence,
  added_at: edge.lm4kg_added_at,
  provenance: edge.<provenance>,
  min_degree: COUNT { (smaller)--() },
  has_plausible_edge: EXISTS { (smaller)-[other_edge<types>]-(larger) WHERE other_edge.<plausibility> >= 0.5 AND other_edge.<weight> > 0 },
  common_neighbours: COUNT {
    MATCH (smaller)-[<types>]-(middle:<Concept>) WHERE middle <> smaller AND middle <> larger
    WITH DISTINCT middle, larger LIMIT $max_neighbours
    MATCH (middle) WHERE EXISTS { (middle)-[<types>]-(larger) }
  }
}) AS edges
