// Returns a row if an edge or a node is neither lm4kg's own nor an unmodified part of the sample.
CALL () {
  MATCH ()-[edge]->() WHERE NOT <is_untouched_sample> RETURN true AS found
  UNION ALL
  MATCH (n:!(Lm4kgState|Lm4kgBatch|Lm4kgScorer|Lm4kgBlob)) WITH n, split(toStringOrNull(n.lm4kg_uri), '/') AS parts
  WHERE NOT coalesce(labels(n) = ['Concept'] AND EXISTS { (n)--() } AND properties(n)
    = {uri: n.lm4kg_uri, lm4kg_uri: n.lm4kg_uri, language: parts[2], term: replace(parts[3], '_', ' ')}, false)
  RETURN true AS found
}
RETURN found LIMIT 1
