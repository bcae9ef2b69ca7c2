// Neo4j commits each new label and property name on its own, which looks like an external commit.
// This is run and rolled back to create, ahead of time, those that loading and scoring use.
CREATE (node:Lm4kgBatch:Lm4kgScorer:Lm4kgBlob:Lm4kgCorrection)
SET node = $state
SET node += {
  name: 0, deadline: 0, edges: 0, job: 0, worker: 0, loading_until: 0, digest: 0, part: 0,
  parts: 0, content: 0, id: 0, model: 0, revision: 0, grammar: 0, settings: 0, start: 0, end: 0,
  relation: 0, lm4kg_pair_correction: 0, lm4kg_sample: 0, reverse_plausibility: 0, trained_scorer: 0,
  association_scorer: 0, perplexity_scorer: 0, lm4kg_relation_correction: 0, lm4kg_read_as: 0,
  accepted: 0, corrected_at: 0, lm4kg_accepted: 0, lm4kg_added_at: 0, lm4kg_replaces: 0,
  lm4kg_offensive: 0
}
