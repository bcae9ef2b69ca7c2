OPTIONAL MATCH (state:Lm4kgState {key: 'graph'})
CALL () { MATCH ()-->() RETURN count(*) AS edges }
RETURN state.maximum_weight AS maximum_weight, edges, <relation_names> AS relations
