// Which consecutive pairs of `$terms` are alternatives: the second is a kind of something that the
// first is, or is related to. Parents that are synonyms, such as `color` and `colour`, count as one.
UNWIND range(0, size($terms) - 1, 2) AS first
CALL (first) {
  UNWIND [first] AS i
  <concept_by_spelling>
  RETURN concept AS one
}
UNWIND [first + 1] AS i
<concept_by_spelling>
WITH first, one, concept
WHERE NOT EXISTS {
    (one)-[edge:Synonym|IsA|Broader|SubClassOf|SubclassOf]-(concept) WHERE <is_not_rejected>
  } AND EXISTS {
    MATCH (concept)-[edge:IsA|Broader|SubClassOf|SubclassOf|SimilarTo]->(parent)
    WHERE <is_not_rejected>
    WITH DISTINCT parent
    MATCH (parent)-[:Synonym*0..1]-(same)
    WITH collect(DISTINCT same) AS parents
    MATCH (one)-[edge:IsA|Broader|SubClassOf|SubclassOf|SimilarTo|RelatedTo]->(shared)
    WHERE shared IN parents AND <is_not_rejected>
    RETURN shared
  }
RETURN $terms[first] AS one, $terms[first + 1] AS other
