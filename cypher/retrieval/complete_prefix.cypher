// Walk the index of terms a character at a time, keeping the spellings that some term begins with.
WITH reduce(prefixes = [''], choices IN $characters | COLLECT {
  UNWIND prefixes AS shorter
  UNWIND choices AS choice
  WITH shorter + choice AS longer
  WHERE EXISTS {
    <seek_prefix(concept, longer)>MATCH (concept:<Concept>) WHERE concept.<term> STARTS WITH longer
  }
  RETURN DISTINCT longer LIMIT 20
}) AS prefixes
CALL (prefixes) {
  UNWIND prefixes AS prefix
  CALL (prefix) {
    <seek_prefix(concept, prefix)>MATCH (concept:<Concept>) WHERE concept.<term> STARTS WITH prefix
    RETURN concept LIMIT 1500
  }
  RETURN concept LIMIT 3000
  UNION
  <seek(concept, $likely + prefixes)>MATCH (concept:<Concept>) WHERE concept.<term> IN $likely + prefixes
  RETURN concept
}
WITH prefixes, concept, <language(concept)> AS language
WHERE $language IS NULL OR language = $language
WITH concept, language, COUNT { (concept)--() } AS edges, concept.<term> IN prefixes AS whole
ORDER BY edges DESC, concept.<term>, language
WITH whole, collect([concept.<term>, language, edges, whole])[..$limit] AS terms
UNWIND terms AS term
RETURN collect(term) AS terms
