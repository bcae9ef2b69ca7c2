// Neo4j keeps each of these counts, so nothing is read. It has none for a label at both ends.
CALL () { MATCH (concept:<Concept>) RETURN count(concept) AS concepts }
CALL () { MATCH ()-[relationship]->() RETURN count(relationship) AS relationships }
CALL () { MATCH (:<Concept>)-[<types>]->() RETURN count(*) AS outgoing }
CALL () { MATCH ()-[<types>]->(:<Concept>) RETURN count(*) AS incoming }
RETURN concepts, relationships, CASE WHEN outgoing < incoming THEN outgoing ELSE incoming END AS edges
