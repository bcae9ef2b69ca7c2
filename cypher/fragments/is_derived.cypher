// Whether `edge` is a context edge. The type is asked first, because it costs far less to read.
(type(edge) STARTS WITH 'Context' AND edge.lm4kg_derived IS NOT NULL)
