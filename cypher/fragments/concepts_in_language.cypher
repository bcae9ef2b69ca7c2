MATCH (concept:<LoadedConcept>) WHERE concept.uri STARTS WITH '/c/' + $language + '/'
