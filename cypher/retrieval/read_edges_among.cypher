<seek(concept, $terms)>MATCH (concept:<Concept>) WHERE concept.<term> IN $terms AND <language(concept)> = $language
WITH collect(concept) AS concepts
UNWIND concepts AS start
MATCH (start)-[edge<types>]->(end) WHERE end IN concepts
WITH start, edge, end
WHERE start <> end AND edge.lm4kg_derived IS NULL AND <is_not_rejected> AND <is_plausible> AND <is_shown>
RETURN start.<term> AS start, <relation(edge)> AS relation, end.<term> AS end,
  <weight> AS weight, <source_weight> AS source_weight
ORDER BY weight DESC, start, relation, end
