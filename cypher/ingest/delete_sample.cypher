// Edges and concepts that the user has corrected, or given a property or a label, are kept.
MATCH (start:<LoadedConcept>)-[edge]->(end:<LoadedConcept>)
WHERE start.uri IN $starts AND <is_untouched_sample>
DELETE edge
WITH count(*) AS removed, collect(start) + collect(end) AS concepts
CALL (concepts) {
  UNWIND concepts AS concept
  WITH DISTINCT concept
  WHERE NOT EXISTS { (concept)--() } AND labels(concept) = ['Concept']
    AND all(name IN keys(concept) WHERE name IN ['uri', 'term', 'language'] OR name STARTS WITH 'lm4kg_')
  DELETE concept
}
RETURN removed
