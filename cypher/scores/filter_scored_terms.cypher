UNWIND $terms AS term
<seek(concept, [term])>MATCH (concept:<Concept> {<term>: term})
WHERE <language(concept)> = 'en' AND NOT EXISTS {
  (concept)-[edge<types>]-(:<Concept>) WHERE <is_pending> AND edge.<skipped> IS NULL AND edge.<failure> IS NULL
}
RETURN collect(term) AS terms
