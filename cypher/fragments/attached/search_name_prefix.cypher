// The nodes whose name has a word that begins with each word of the variable `@2`, bound to `@1`.
CALL (@2) {
  WITH reduce(text = @2, special IN split('\\+-!():^[]"{}~*?|&/', '') | replace(text, special, '\\' + special)) AS escaped
  WITH reduce(text = '', word IN [part IN split(escaped, ' ') WHERE part <> ''] | text + '+' + word + '* ') AS words
  WITH CASE words WHEN '' THEN '*' ELSE words END AS wildcards
  <fulltext_search(lm4kg_name_tokens, wildcards, 2147483647)>
  RETURN node AS @1
}
