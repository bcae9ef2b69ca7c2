// For each term, the heaviest neighbours that might substitute for it, and all its edges with those.
UNWIND range(0, size($terms) - 1) AS i
<concept_by_spelling>
CALL (concept) {
  CALL (concept) {
    MATCH (concept)-[edge:Synonym|FormOf|SimilarTo|MannerOf]-(other)
    RETURN edge, other
    UNION ALL
    MATCH (concept)-[edge:IsA|Broader|SubClassOf|SubclassOf]->(other)
    RETURN edge, other
    UNION ALL
    WITH concept WHERE $context
    MATCH (concept)-[edge<types>]->(other) WHERE edge.lm4kg_derived
    RETURN edge, other
  }
  WITH edge, other, CASE WHEN $source THEN <source_weight> ELSE <weight> END AS weight
  WHERE other <> concept AND weight > 0 AND <is_not_rejected> AND <is_plausible>
    AND other:<Concept> AND <language(other)> = $language
    AND other.<term> IS :: STRING NOT NULL AND trim(other.<term>) <> ''
  WITH other, collect(edge) AS reasons, max(weight) AS weight,
    max(<relation(edge)> = 'Synonym' OR coalesce(<correction>, 0) > 0) AS closest
  ORDER BY closest DESC, weight DESC, other.<term> LIMIT $limit
  CALL (concept, other, reasons) {
    MATCH (concept)-[edge<types>]-(other) WHERE <is_not_rejected> AND (edge IN reasons OR edge.lm4kg_derived IS NULL)
    RETURN collect([
      <relation(edge)>, startNode(edge) = concept, edge IN reasons, edge.lm4kg_derived IS NOT NULL,
      CASE WHEN $source THEN <source_weight> ELSE <weight> END,
      CASE WHEN NOT $source THEN toFloatOrNull(edge.<plausibility>) END,
      NOT $source AND <correction> IS NOT NULL,
      <relation(edge)> = 'Synonym' AND coalesce(edge.<provenance> CONTAINS '"/d/thesaurus"', false)
    ]) AS links
  }
  RETURN collect([toLower(other.<term>), COUNT { (other)--() }, links]) AS neighbours
}
RETURN $terms[i] AS term, COUNT { (concept)--() } AS degree, neighbours
