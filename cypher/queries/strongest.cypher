// A term's neighbours, strongest first, each once.
// $term = "word"  # or a list of terms
// $language = "en"  # of the term
// $to = "en"  # language of the neighbours; null for any
// $relation = null  # only edges of this type, or of a list of types
// $direction = null  # "out" or "in": only edges that start, or end, at the term
// $min_plausibility = null  # only pinned or accepted edges, and those scored at least this plausible
// $source = false  # rank by the source graph's weights
// $context = false  # follow context edges too
// $offensive = false  # list neighbours that an offensive edge leads to
// $forms = false  # list neighbours that a FormOf edge leads to, even with no $relation
// $most_edges = null  # leave out a term that has more edges than this
// $limit = 10
OPTIONAL MATCH (state:Lm4kgState {key: 'graph'})
WITH '<prefix>' + state.method + '_scorer' AS scorer_property, state.maximum_weight AS maximum,
  CASE WHEN NOT $source THEN state.trend_factor END AS factor, state.trend_slope AS slope,
  CASE WHEN NOT $source AND state.trend_factor IS NOT NULL THEN state.strength_exponent END AS exponent
UNWIND $term AS asked
<seek(concept, [asked])>MATCH (concept:<Concept>) WHERE concept.<term> IN <spellings(asked)>
  AND <language(concept)> = $language AND ($most_edges IS NULL OR COUNT { (concept)--() } <= $most_edges)
WITH scorer_property, maximum, factor, slope, exponent, asked, collect(DISTINCT concept) AS concepts
// An unscored neighbour's weight is capped at the lowest pin, or else at the scale's maximum.
WITH *, CASE WHEN factor IS NOT NULL THEN coalesce(CASE WHEN COUNT { (:Lm4kgCorrection) } > 0 THEN head(COLLECT {
  UNWIND concepts AS concept MATCH (concept)-[edge<types>]-() WHERE 0 < edge.<correction> < maximum RETURN min(edge.<correction>)
}) END, maximum) END AS cap, CASE WHEN exponent IS NULL THEN 1 ELSE maximum END AS unit
CALL (scorer_property, factor, slope, exponent, concepts, cap, unit) {
  UNWIND concepts AS concept
  MATCH (concept)-[edge<types>]-(other)
  WHERE other <> concept AND ($relation IS NULL OR <relation(edge)> IN [] + $relation)
    AND ($direction IS NULL OR CASE $direction WHEN 'out' THEN startNode(edge) ELSE endNode(edge) END = concept)
    AND (NOT type(edge) STARTS WITH 'Context' OR $context OR edge.lm4kg_derived IS NULL)
  WITH concept, other, edge, CASE
    WHEN $source THEN null
    // The usual case comes first, because it reads the fewest properties.
    WHEN <has_own_weight> THEN toFloatOrNull(edge.<correction>)
    WHEN edge.lm4kg_weight IS NOT NULL THEN <correction>
    // An edge that lm4kg has not registered adds nothing to a pinned or rejected pair.
    WHEN EXISTS { (concept)-[old_edge<types>]-(other) WHERE old_edge.<correction> = old_edge.lm4kg_pair_correction } THEN 0
  END AS pin
  WHERE CASE WHEN pin IS NULL THEN $min_plausibility IS NULL OR edge.<plausibility> >= $min_plausibility OR <is_accepted> ELSE pin > 0 END
  // Parallel edges add up: their weights or, if the scheme has an exponent, their strengths.
  WITH other, collect(edge) AS edges, sum(coalesce(
    CASE
      WHEN pin IS NOT NULL THEN 0
      WHEN $source THEN <source_weight>
      WHEN factor IS NULL THEN coalesce(toFloatOrNull(edge.<weight>), 1.0)
      WHEN edge.lm4kg_weight IS NULL THEN null
      WHEN exponent IS NULL THEN CASE WHEN edge[scorer_property] IS NOT NULL THEN toFloatOrNull(edge.<weight>) END
      WHEN startNode(edge) = concept THEN edge.<strength_from_start>
      ELSE edge.<strength_from_end>
    END,
    // An unscored edge counts as a typical scored edge with its source weight.
    CASE WHEN edge.<weight> <= 0 THEN 0 ELSE (factor / unit * <source_weight> ^ slope) ^ coalesce(1 / exponent, 1) END
  )) AS total, count(pin) > 0 AS pinned
  // A pin counts once, for its pair or for its relation. Neo4j 5 refuses sum() in this subquery.
  WITH other, edges, pinned, unit * total ^ coalesce(exponent, 1) + CASE WHEN pinned THEN reduce(pins = 0, pin IN COLLECT {
    UNWIND edges AS edge WITH edge, <correction> AS pin WHERE pin IS NOT NULL
    RETURN DISTINCT [pin, CASE WHEN pin = edge.lm4kg_pair_correction THEN '' ELSE <relation(edge)> END]
  } | pins + pin[0]) ELSE 0 END AS weight
  WITH other, edges, pinned, CASE WHEN weight > cap AND NOT pinned
    AND none(edge IN edges WHERE edge[scorer_property] IS NOT NULL) THEN cap ELSE weight END AS weight
  // This limit forces the sort before the filter, which then reads only the first nodes of a hub.
  ORDER BY weight DESC LIMIT 2147483647
  WITH * WHERE other:<Concept> AND <name(other)> IS NOT NULL
    AND ($to IS NULL OR <language(other)> = $to)
    AND all(edge IN edges WHERE <is_shown> AND (<relation(edge)> <> 'FormOf' OR $forms OR pinned OR $relation IS NOT NULL))
  RETURN other, edges, pinned, weight ORDER BY weight DESC, pinned DESC, other.<term>, <language(other)> LIMIT $limit
}
CALL (scorer_property, other, edges) {
  UNWIND edges AS edge
  WITH edge, endNode(edge) = other AS outgoing, edge[scorer_property] IS NOT NULL AS scored, <source_weight> AS source_weight
  ORDER BY NOT $source AND (scored OR <correction> IS NOT NULL) DESC,
    CASE WHEN $source THEN source_weight ELSE coalesce(toFloatOrNull(edge.<weight>), 1.0) END DESC, <relation(edge)>, outgoing DESC
  RETURN head(collect([<relation(edge)>, outgoing, CASE WHEN scored THEN edge.<plausibility> END])) AS heaviest,
    max(scored) AS scored, sum(source_weight) AS source_weight
}
RETURN <name(other)> AS term, heaviest[0] AS relation, weight, source_weight,
  heaviest[1] AS outgoing, <language(other)> AS language, scored, heaviest[2] AS plausibility,
  pinned, asked, concepts[0].<term> AS of,
  CASE WHEN <language(other)> <> 'en' THEN [(other)-[:FormOf]->(lemma) | toStringOrNull(lemma.<term>)] END AS lemmas
ORDER BY asked, weight DESC, pinned DESC, term, language
