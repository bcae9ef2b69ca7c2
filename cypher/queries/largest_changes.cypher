// The edges whose weight moved furthest from the source weight.
// $limit = 20
MATCH (start:<Concept>)-[edge<types>]->(end:<Concept>)
WHERE edge.<weight> > edge.<source_weight> OR edge.<weight> < edge.<source_weight>
RETURN start.<term> AS start, <relation(edge)> AS relation, end.<term> AS end,
  edge.<source_weight> AS source_weight, edge.<weight> AS weight,
  edge.<weight> - edge.<source_weight> AS change
ORDER BY abs(change) DESC, start, relation, end
LIMIT $limit
