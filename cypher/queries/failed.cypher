// The edges that could not be scored, and why.
// $limit = 20
MATCH (start:<Concept>)-[edge<types>]->(end:<Concept>)
WHERE edge.lm4kg_unscored_by IS NOT NULL AND edge.<failure> IS NOT NULL
RETURN start.<term> AS start, <relation(edge)> AS relation, end.<term> AS end, edge.<failure> AS reason
ORDER BY reason, start, relation, end
LIMIT $limit
