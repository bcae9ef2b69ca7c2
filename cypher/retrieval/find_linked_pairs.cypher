UNWIND range(0, size($concepts) - 1) AS i
<seek(concept, [$concepts[i].term])>MATCH (concept:<Concept> {<term>: $concepts[i].term})
WHERE <language(concept)> = $concepts[i].language
WITH collect(concept) AS concepts, collect(i) AS positions
UNWIND concepts AS start
WITH concepts, positions, start WHERE COUNT { (start)-->() } <= $max_edges
MATCH (start)-[edge<types>]->(end) WHERE end IN concepts
WITH concepts, positions, start, edge, end
WHERE start <> end AND edge.lm4kg_derived IS NULL AND <is_not_rejected> AND <is_plausible> AND <is_shown>
RETURN collect([n IN range(0, size(concepts) - 1) WHERE concepts[n] IN [start, end] | positions[n]]) AS pairs
