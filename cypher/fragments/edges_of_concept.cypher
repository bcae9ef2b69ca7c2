// Each `edge` of the concept `$term` in `$language`, but for context edges.
<seek(concept, [$term])>MATCH (concept:<Concept> {<term>: $term}) WHERE <language(concept)> = $language
MATCH (concept)-[edge<types>]-(other:<Concept>)
WHERE NOT <is_derived>
