MATCH (concept:<Concept>) WITH concept LIMIT 1 WHERE <language(concept)> = $language
