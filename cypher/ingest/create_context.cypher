UNWIND $edges AS row
MATCH (start) WHERE id(start) = row[0]
MATCH (end) WHERE id(end) = row[1]
CREATE (start)-[:<type> {weight: row[2], source_weight: row[2], lm4kg_weight: row[2],
  lm4kg_derived: true, skipped: 'derived'}]->(end)
