// A term's strongest edges under each relation, as seen from the term; scored or pinned ones first.
// $term = "word"
// $language = "en"
// $min_plausibility = null  # only pinned or accepted edges, and those scored at least this plausible
// $offensive = false  # use offensive edges too
// $limit = 3  # for each relation
OPTIONAL MATCH (state:Lm4kgState {key: 'graph'})
<seek(concept, [$term])>MATCH (concept:<Concept>)-[edge<types>]-(other:<Concept>)
WHERE concept.<term> IN <spellings($term)> AND <language(concept)> = $language
  AND other <> concept AND <language(other)> = $language AND edge.<weight> > 0
  AND edge.lm4kg_derived IS NULL AND <is_shown>
WITH *, edge['<prefix>' + state.method + '_scorer'] IS NOT NULL AS scored,
  coalesce(<correction> > 0, false) AS pinned
WHERE $min_plausibility IS NULL OR edge.<plausibility> >= $min_plausibility OR pinned OR <is_accepted>
WITH *, coalesce(CASE WHEN scored AND NOT pinned THEN state.maximum_weight
  * CASE startNode(edge) WHEN concept THEN edge.<strength_from_start> ELSE edge.<strength_from_end> END
  ^ state.strength_exponent END, edge.<weight>) AS weight
// An edge that is neither scored nor pinned has its source weight, which is on another scale.
WITH <relation(edge)> AS relation, other.<term> AS term, max([scored OR pinned, weight, scored]) AS best
ORDER BY best DESC, term
WITH relation, collect([term, best[1], best[2]])[..$limit] AS neighbours
ORDER BY relation
UNWIND neighbours AS neighbour
RETURN relation, neighbour[0] AS term, neighbour[1] AS weight, neighbour[2] AS scored
