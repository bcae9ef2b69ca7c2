// Whether a lookup may use `edge`: it is not flagged as offensive, or `$offensive` is true.
($offensive OR edge.lm4kg_offensive IS NULL)
