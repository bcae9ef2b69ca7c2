// Whether the weight of `edge` is the one that lm4kg last wrote. Null if either is missing.
// A weight that differs was set by hand.
(edge.<weight> = edge.lm4kg_weight)
