// Every edge between two terms, in either direction.
// $term = "word"
// $other = "language"
// $language = "en"
<seek(one, [$term])><seek(other, [$other])>MATCH (one:<Concept>)-[edge<types>]-(other:<Concept>)
WHERE one.<term> IN <spellings($term)> AND <language(one)> = $language
  AND other.<term> IN <spellings($other)>
WITH DISTINCT edge
RETURN startNode(edge).<term> AS start, <relation(edge)> AS relation, endNode(edge).<term> AS end,
  edge.<weight> AS weight, edge.<source_weight> AS source_weight, edge.<plausibility> AS plausibility
ORDER BY weight DESC, relation, start
