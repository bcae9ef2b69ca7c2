// Keeps the rows of `edge` and `weight` that meet the criteria of ConceptNet's API, and adds the
// URIs `start` and `end`. These and each criterion end in a slash, to match whole segments.
WITH edge, weight, startNode(edge) AS start, endNode(edge) AS end
WHERE all(source IN $sources WHERE edge.<provenance> CONTAINS '"' + source + '"'
    OR edge.<provenance> CONTAINS '"' + source + '/')
  AND start:<Concept> AND end:<Concept> AND edge.lm4kg_derived IS NULL
  AND <is_not_rejected> AND <is_plausible> AND <is_shown>
WITH edge, weight, <sense_uri(start)> + '/' AS start, <sense_uri(end)> + '/' AS end
WHERE start STARTS WITH $start AND end STARTS WITH $end
  AND (start STARTS WITH $node AND end STARTS WITH $other
    OR end STARTS WITH $node AND start STARTS WITH $other)
