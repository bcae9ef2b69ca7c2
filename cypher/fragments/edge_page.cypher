// Provenance is long, so it is read for the page alone.
WITH edge, weight, start, end SKIP $offset LIMIT $limit
RETURN collect([<relation(edge)>, start, end, <source_weight>, edge.<provenance>, weight]) AS edges
