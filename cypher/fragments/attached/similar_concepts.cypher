// The nodes whose name has a word like one of the term's.
WITH [word IN split(split($uri, '/')[3], '_') WHERE word =~ '\\p{L}+'] AS words WHERE words <> []
WITH reduce(query = '', word IN words[..8] | query + toLower(word) + '~ ') AS fuzzy_query
<fulltext_search(lm4kg_name_words, fuzzy_query, 200)>
WITH node AS concept
