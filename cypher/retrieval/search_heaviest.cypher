MATCH ()-[edge<types>]->() WHERE <has_relation_types> OR $relation IS NULL OR <relation(edge)> + '/' STARTS WITH $relation
WITH edge, <weight> AS weight ORDER BY weight DESC, id(edge) LIMIT $candidates
<filter_by_criteria>
<edge_page>
