MATCH ()-[edge<types>]->() WHERE <has_relation_types> OR $relation IS NULL OR <relation(edge)> + '/' STARTS WITH $relation
WITH edge, null AS weight
<filter_by_criteria>
WITH edge, start, end SKIP $skipped LIMIT $window
WITH edge, <weight> AS weight, start, end ORDER BY weight DESC, id(edge)
<edge_page>
