import pytest

from lm4kg.core.offensive_edges import OffensiveEdgeFilter
from lm4kg.core.terms import make_concept_uri
from lm4kg.core.words import get_lemma_keys

FILTER = OffensiveEdgeFilter(
    marked=[
        "/c/en/zorgle/n",
        "/c/en/sausage",
        "/c/en/rod",
        "/c/en/spook/n/wn/person",
        "/c/de/zorg",
    ],
    groups=["/c/en/acholi"],
)


def is_offensive(edge):
    start, relation, end = edge.split()
    uris = [make_concept_uri(text) for text in (start, end)]
    result = FILTER.is_offensive(relation, *uris)
    assert not result or any(map(FILTER.is_sensitive, uris))
    return result


@pytest.mark.parametrize(
    "edge",
    [
        "greaser IsA mexican",
        "black Synonym negro",
        "chicken RelatedTo cock",
        "nonsense Synonym pile_of_bullshit",
        "/c/fr/salope RelatedTo /c/fr/femme",
        "jihadist IsA muslim",
        "banks RelatedTo jew",
        "koreans CapableOf eat_dogs",
        "asian_people HasProperty good_at_math",
        "women AtLocation kitchen",
        "cracker RelatedTo white",
        "policeman Synonym pig",
        "nurse HasProperty sexy",
        "dumb_blonde IsA joke",
        "banana RelatedTo penis",
        "homo IsA person",
        "Mexicans ARE lazy",
        # These depend on the graph's own evidence.
        "zorgle IsA person",
        "/c/de/zorg Synonym /c/de/mensch",
        "sausage Synonym rod",
        "sausage HasContext vulgar",
        "/c/en/spook/n/wn/person IsA person",
        "acholi HasProperty lazy",
    ],
)
def test_offensive_edge_is_flagged(edge):
    assert is_offensive(edge)


@pytest.mark.parametrize(
    "edge",
    [
        "mexican RelatedTo mexico",
        "jew AtLocation synagogue",
        "sushi RelatedTo japanese",
        "jewish Synonym /c/fr/juif",
        "acholi IsA african",
        "coal HasProperty black",
        "cracker RelatedTo cheese",
        "farmer HasA pig",
        "stove AtLocation kitchen",
        "french_press UsedFor brewing",
        "obese Synonym fat",
        "penis IsA organ",
        "homo_sapiens IsA species",
        "blue_tit IsA bird",
        "jewel RelatedTo cocktail",
        "sausage MadeOf meat",
        "/c/en/spook/n IsA ghost",
        "/c/fr/retard Synonym delay",
        "Dick_Van_Dyke ACTED_IN Mary_Poppins",
        "schizophrenic TREATED_WITH clozapine",
    ],
)
def test_neutral_edge_is_not_flagged(edge):
    assert not is_offensive(edge)


@pytest.mark.parametrize(
    ("term", "other", "expected"),
    [
        ("foot", "feet", True),
        ("running", "ran", True),
        ("big", "biggest", True),
        ("eating apples", "eat apple", True),
        ("ice cream", "icecream", True),
        ("new", "news", False),
        ("teach", "teacher", False),
        ("universe", "university", False),
    ],
)
def test_lemma_keys_match_inflections_only(term, other, expected):
    assert bool(get_lemma_keys(term) & get_lemma_keys(other)) == expected
