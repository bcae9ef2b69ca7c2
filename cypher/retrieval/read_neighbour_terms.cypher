UNWIND $terms AS term
<seek(concept, [term])>MATCH (concept:<Concept> {<term>: term})-[edge<types>]-(other:<Concept>)
WHERE <language(concept)> = 'en' AND <language(other)> = 'en'
  AND other <> concept AND edge.lm4kg_derived IS NULL
RETURN term, collect(DISTINCT other.<term>) AS neighbours
