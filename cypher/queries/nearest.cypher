// The terms nearest to one by cosine, after `lm4kg retrofit --store`.
// $term = "word"
// $language = "en"
// $limit = 10
MATCH (concept:<Concept>) WHERE concept.<term> IN <spellings($term)>
  AND <language(concept)> = $language AND concept.lm4kg_vector IS NOT NULL
<vector_search(concept.lm4kg_vector, $limit + 50)>
WHERE node <> concept
// Neo4j maps a cosine to the range 0 to 1.
RETURN node.<term> AS term, <language(node)> AS language, 2 * score - 1 AS cosine
ORDER BY cosine DESC, term
LIMIT $limit
