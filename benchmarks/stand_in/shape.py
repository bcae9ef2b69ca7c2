"""Target proportions of the synthetic graph, rounded from ConceptNet 5.7."""

ROWS = 34_100_000
LINKS = 9_650_000
"""`ExternalURL` rows."""
ENGLISH_EDGES = 3_420_000
"""Edges with both ends in English."""
ENGLISH_TERMS = 1_800_000
OTHER_TERMS = 16_600_000

# Relative counts of synthetic edges, in thousands. The real subset supplies rarer relations.
ENGLISH_RELATIONS = {
    "RelatedTo": 1400,
    "FormOf": 375,
    "DerivedFrom": 300,
    "HasContext": 215,
    "Synonym": 190,
    "IsA": 130,
    "UsedFor": 30,
    "EtymologicallyRelatedTo": 28,
    "SimilarTo": 24,
    "HasSubevent": 22,
    "HasPrerequisite": 20,
    "Causes": 9,
    "PartOf": 9,
    "CapableOf": 8,
    "MannerOf": 8,
    "MotivatedByGoal": 8,
    "HasProperty": 6,
}
# For all other edges: thousands of edges, and the share of them that end in English.
OTHER_RELATIONS = {
    "RelatedTo": (7500, 0.55),
    "Synonym": (6500, 0.45),
    "FormOf": (4400, 0.0),
    "HasContext": (600, 1.0),
    "EtymologicallyRelatedTo": (570, 0.1),
    "DerivedFrom": (390, 0.0),
    "IsA": (380, 0.0),
    "EtymologicallyDerivedFrom": (340, 0.05),
    "Causes": (70, 0.0),
    "DistinctFrom": (60, 0.0),
    "SymbolOf": (60, 0.1),
    "Antonym": (50, 0.0),
}
# Thousands of terms in the largest languages. The others share the rest by Zipf's law.
LANGUAGES = {
    "fr": 3000,
    "la": 1330,
    "it": 1080,
    "de": 830,
    "es": 780,
    "ru": 680,
    "pt": 470,
    "fi": 380,
    "ja": 360,
    "bg": 340,
    "sv": 270,
    "nl": 270,
    "zh": 240,
}
