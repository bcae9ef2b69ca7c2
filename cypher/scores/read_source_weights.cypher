MATCH (:<Concept>)-[edge<types>]->(:<Concept>) WHERE NOT <is_derived> AND NOT <has_conflict>
  AND (edge.lm4kg_sample IS NULL OR <correction> IS NULL)
WITH <source_weight> AS weight, edge.lm4kg_sample IS NOT NULL AS sample
WHERE weight > 0
// Four figures keep the histogram small, whatever the size of the graph.
WITH sample, floor(log10(weight) * 10000 + 0.5) AS bin, max(weight) AS weight, count(*) AS edges
ORDER BY bin
RETURN sample, collect(weight) AS weight, collect(edges) AS edges
