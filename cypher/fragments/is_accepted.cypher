// Whether someone accepted `edge` as true. Its weight is still the model's.
edge.lm4kg_accepted IS NOT NULL
