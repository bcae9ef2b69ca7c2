// One edge of each of the commonest relations. min() makes the choice independent of storage order.
MATCH (start:<Concept>)-[edge<types>]->(end:<Concept>) WHERE start.<term> <> '' AND end.<term> <> ''
WITH <relation(edge)> AS relation, [<uri(start)>, <uri(end)>] AS ends LIMIT 50000
WITH relation, count(*) AS edges, min(ends) AS ends WHERE all(uri IN ends WHERE uri IS NOT NULL)
RETURN relation, ends ORDER BY edges DESC, relation LIMIT $limit
