// `edge`, from `start` to `end`, as an `EdgeDetails`.
{
  start: [coalesce(<name(start)>, '(no term)'), <language(start)>],
  relation: <relation(edge)>,
  end: [coalesce(<name(end)>, '(no term)'), <language(end)>],
  state: <edge_state>,
  message: toStringOrNull(coalesce(edge.<skipped>, edge.<failure>)),
  weight: <weight>,
  source_weight: <source_weight>,
  pair_correction: coalesce(<correction> = edge.lm4kg_pair_correction, false),
  adopted: edge.lm4kg_weight IS NOT NULL,
  scores: CASE WHEN edge[$scorer_property] IS NOT NULL THEN {
    plausibility: edge.<plausibility>, reverse_plausibility: edge.<reverse_plausibility>,
    strength_from_start: edge.<strength_from_start>, strength_from_end: edge.<strength_from_end>,
    perplexity: edge.<perplexity>, support: edge.lm4kg_support
  } END,
  evidence: edge.lm4kg_evidence
}
