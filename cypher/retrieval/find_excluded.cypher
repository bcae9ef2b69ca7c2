// Which terms are marked as offensive, or are opposites or rejected neighbours of the typed ones.
// The first `$typed` of `$terms` are the typed ones.
CALL () {
  UNWIND range(0, $typed - 1) AS i
  <concept_by_spelling>
  RETURN collect(concept) AS query
}
UNWIND range($typed, size($terms) - 1) AS i
<concept_by_spelling>
WITH i, concept, query
WHERE EXISTS {
    (concept)-[edge:HasContext]->(mark)
    WHERE any(word IN split(toStringOrNull(mark.<term>), ' ') WHERE word IN $marks) AND <is_not_rejected>
  } OR EXISTS {
    UNWIND query AS typed
    MATCH (concept)-[edge<types>]-(typed)
    WITH typed, max(<is_not_rejected>) AS standing,
      max(<relation(edge)> IN ['Antonym', 'DistinctFrom'] AND <is_not_rejected>) AS opposed
    WHERE opposed OR NOT standing
    RETURN typed
  }
RETURN collect($terms[i]) AS terms
