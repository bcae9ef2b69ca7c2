// Synonyms for the words of a query, by weight alone. `lm4kg expand` also reads the query.
// $query = "cheap sofa"  # lower case, with one space between words
// $forms = {}  # base forms to try for a word, such as {"sofas": ["sofa"]}
// $ignored = ["a", "an", "the", "of", "in", "to", "and", "for"]  # words that name no concept
// $offensive = ["derogatory", "offensive", "pejorative", "racist", "slur", "vulgar"]  # words of HasContext marks that bar a term
// $language = "en"
// $source = false  # use the source graph's weights
// $context = false  # use context edges too
// $limit = 10
WITH split($query, ' ') AS words
UNWIND [word IN words WHERE NOT word IN $ignored] AS word
UNWIND [word] + coalesce($forms[word], []) AS form
<seek(concept, [form])>MATCH (concept:<Concept> {<term>: form})-[edge<types>]-(other:<Concept>)
WHERE (<relation(edge)> IN ['Synonym', 'FormOf', 'SimilarTo'] OR $context AND edge.lm4kg_derived)
  AND <language(concept)> = $language AND <language(other)> = $language
  AND other <> concept AND NOT other.<term> IN words AND coalesce(edge.<weight>, 1) > 0
  AND NOT EXISTS { (concept)-[:Antonym|DistinctFrom]-(other) }
  AND NOT EXISTS {
    (other)-[:HasContext]->(mark) WHERE any(part IN split(mark.<term>, ' ') WHERE part IN $offensive)
  }
WITH word, other, edge,
  toFloat(coalesce(CASE WHEN $source THEN edge.<source_weight> END, edge.<weight>, 1)) AS weight
ORDER BY weight DESC, word, <relation(edge)>
WITH other, max(weight) AS weight, head(collect(word)) AS source, head(collect(edge)) AS edge
// The boost rises with the weight toward 0.8, where a typed word has 1.
RETURN other.<term> AS term, 0.8 * weight / (1 + weight) AS boost, source,
  startNode(edge).<term> AS start, <relation(edge)> AS relation, endNode(edge).<term> AS end
ORDER BY boost DESC, term
LIMIT $limit
