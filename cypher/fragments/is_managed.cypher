// Whether lm4kg has registered `edge` and may write to it.
(edge.lm4kg_weight IS NOT NULL AND NOT <has_conflict>)
