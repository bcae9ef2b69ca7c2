// The nodes whose name contains the words of one of the strings `@2`, each bound to `@1`.
UNWIND COLLECT {
  UNWIND @2 AS sought
  WITH sought WHERE sought IS :: STRING NOT NULL
  WITH '"' + replace(replace(sought, '\\', '\\\\'), '"', '\\"') + '"' AS quoted
  <fulltext_search(lm4kg_name_tokens, quoted, 2147483647)>
  RETURN DISTINCT node
} AS @1
