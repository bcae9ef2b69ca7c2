// The nodes named exactly so, or else those whose name differs in case, hyphens or underscores.
CALL (i) {
  WITH $terms[i] AS spelling
  WITH spelling, COLLECT {
    <seek(named, [spelling])>MATCH (named:<Concept> {<term>: spelling}) RETURN named
  } AS exact
  UNWIND CASE WHEN exact <> [] THEN exact ELSE COLLECT {
    WITH spelling, '"' + replace(replace(spelling, '\\', ' '), '"', ' ') + '"' AS phrase
    WHERE trim(spelling) <> ''
    <fulltext_search(lm4kg_name_words, phrase, 100)>
    WHERE replace(replace(toLower(toStringOrNull(node.<term>)), '_', ' '), '-', ' ')
      = replace(replace(toLower(spelling), '_', ' '), '-', ' ')
    RETURN node ORDER BY COUNT { (node)--() } DESC, node.<term>
  } END AS concept
  WITH concept WHERE <language(concept)> = $language
  RETURN concept
}
