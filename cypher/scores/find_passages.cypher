// The ids of the passages that are linked to both ends of each edge, or else of some that are
// linked to either. Only the links of the end with fewer relationships are searched.
MATCH (start:<Concept>)-[edge<types>]->(end:<Concept>) WHERE id(edge) IN $ids
WITH edge, CASE WHEN COUNT { (start)--() } <= COUNT { (end)--() } THEN [start, end] ELSE [end, start] END AS ends
WITH edge, ends, ends[0] AS smaller, ends[1] AS larger
WITH edge, ends, smaller, COLLECT {
  MATCH (smaller)--(passage) WITH passage LIMIT $max_links
  WITH passage WHERE passage:<Passage> AND EXISTS { (passage)--(larger) }
  RETURN DISTINCT id(passage) LIMIT $max_shared
} AS shared
// If the search was cut short, the ends may share a passage after all, so no other one counts.
RETURN id(edge) AS id, toStringOrNull(edge.lm4kg_passage_digest) AS digest, edge[$scorer_property] IS NOT NULL AS scored,
  CASE WHEN shared <> [] OR <edge_text> <> '' OR COUNT { (smaller)--() } > $max_links THEN shared ELSE COLLECT {
    UNWIND ends AS node
    CALL (node) {
      MATCH (node)--(passage) WITH passage LIMIT $max_links
      WITH passage WHERE passage:<Passage>
      RETURN id(passage) AS passage_id LIMIT $max_unshared
    }
    RETURN DISTINCT passage_id
  } END AS passages
