// Concepts that have no canonical URI, or have changed since they got it. `lm4kg_uri` is the URI that
// a concept had then. Its term was the one that URI spells, or else is kept in `lm4kg_term`.
MATCH (concept:<LoadedConcept>)
WITH concept, split(concept.lm4kg_uri, '/') AS parts
WHERE NOT coalesce(
  (concept.uri = concept.lm4kg_uri OR concept.lm4kg_alias = concept.lm4kg_uri AND NOT concept.uri STARTS WITH '/c/')
  AND concept.language = parts[2]
  AND concept.term = coalesce(concept.lm4kg_term, replace(parts[3], '_', ' ')), false)
RETURN id(concept)
