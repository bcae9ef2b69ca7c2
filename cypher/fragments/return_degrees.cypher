RETURN concept.<term> AS term, <language(concept)> AS language, COUNT { (concept)--() } AS degree
