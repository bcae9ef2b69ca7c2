// The edges that lm4kg will not write to, and the properties of yours that are in the way.
// $limit = 20
OPTIONAL MATCH (state:Lm4kgState {key: 'graph'})
MATCH (start:<Concept>)-[edge<types>]->(end:<Concept>)
WITH start, edge, end, <conflicting_properties> AS properties
WHERE properties <> []
RETURN start.<term> AS start, <relation(edge)> AS relation, end.<term> AS end, properties
ORDER BY start, relation, end
LIMIT $limit
