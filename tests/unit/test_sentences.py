import pytest

from lm4kg.core.edges import Edges
from lm4kg.core.errors import InputError
from lm4kg.core.terms import CONCEPTNET_RELATIONS, is_negative
from lm4kg.scoring.verbalization import english
from lm4kg.scoring.verbalization.sentences import Verbalizer
from lm4kg.scoring.verbalization.templates import read_builtin_templates

TEMPLATES = read_builtin_templates()


def verbalize_edge(relation, start, end, templates=TEMPLATES, grammar=True):
    edges = Edges([relation], [f"/c/en/{start}"], [f"/c/en/{end}"])
    return Verbalizer(templates, grammar=grammar).verbalize_edges(edges)[0]


def test_every_conceptnet_and_webchild_relation_has_a_template():
    webchild = {"HasMember", "HasPhysicalPart", "HasSubstance"}
    assert TEMPLATES.keys() == CONCEPTNET_RELATIONS - {"ExternalURL"} | webchild


@pytest.mark.parametrize(
    ("edge", "text"),
    [
        ("RelatedTo word language", "a word is related to a language."),
        ("IsA anthrax disease", "anthrax is a disease."),
        ("IsA owl animal", "an owl is an animal."),
        ("RelatedTo hour university", "an hour is related to a university."),
        ("RelatedTo water cold/a", "water is related to cold."),
        ("RelatedTo run/v run/n", "running is related to a run."),
        ("HasA dogs tails", "dogs have tails."),
        ("PartOf wheels car", "wheels are part of a car."),
        ("UsedFor knife cut_bread", "a knife is used for cutting bread."),
        ("ReceivesAction apple eat", "an apple can be eaten."),
        ("Desires person sleep/v", "a person wants to sleep."),
        ("AtLocation key your_pocket", "you can find a key in your pocket."),
        ("IS_A owl bird", "an owl is a bird."),
        ("LivesIn owl barn", "an owl lives in a barn."),
        ("OwnedBy dog farmer", "a dog is owned by a farmer."),
        ("{end} dog {start}", "the {end} of a dog is {start}."),
        ("ACQUIRED google youtube", "google acquired youtube."),
        ("COLOR owls brown", "the color of owls is brown."),
    ],
)
def test_grammar_rules_produce_the_expected_sentence(edge, text):
    assert verbalize_edge(*edge.split()).text == text


RELATION_NAMES = {
    "WORKS_AT": "Ann works at Acme.",
    "WORK_FOR": "Ann works for Acme.",
    "WORKING_AT": "Ann is working at Acme.",
    "FORMERLY_WORKED_AT": "Ann formerly worked at Acme.",
    "ACQUIRED": "Ann acquired Acme.",
    "CO_FOUNDED": "Ann co-founded Acme.",
    "GREW_UP_IN": "Ann grew up in Acme.",
    "WON_AWARD": "Ann won the award Acme.",
    "PLAYS_ROLE_IN": "Ann plays a role in Acme.",
    "HEADS": "Ann heads Acme.",
    "UPREGULATES": "Ann upregulates Acme.",
    "BORN_IN": "Ann was born in Acme.",
    "EMPLOYED_BY": "Ann is employed by Acme.",
    "COMPOSED_OF": "Ann is composed of Acme.",
    "USED_TO_TREAT": "Ann is used to treat Acme.",
    "ALSO_KNOWN_AS": "Ann is also known as Acme.",
    "DERIVED_FROM": "Ann is derived from Acme.",
    "ceoOf": "Ann is the CEO of Acme.",
    "IS_EMPLOYEE_OF": "Ann is an employee of Acme.",
    "CO_OWNER_OF": "Ann is a co-owner of Acme.",
    "Is located in": "Ann is located in Acme.",
    "RESPONSIBLE_FOR": "Ann is responsible for Acme.",
    "LARGER_THAN": "Ann is larger than Acme.",
    "HAS_SKILL": "Ann has the skill Acme.",
    "HAS_OFFICE_IN": "Ann has an office in Acme.",
    "HAS_WORKED_AT": "Ann has worked at Acme.",
    "hasURL": "The URL of Ann is Acme.",
    "place_of_birth": "The place of birth of Ann is Acme.",
    "dbo:almaMater": "The alma mater of Ann is Acme.",
    "RELEASE_DATE": "The release date of Ann is Acme.",
    "CHILDREN": "The children of Ann include Acme.",
    "NEAR": "Ann is near Acme.",
    "IN_CATEGORY": "Ann is in the category Acme.",
    "NOT_OWNS": "Ann does not own Acme.",
    "P551": "The P551 of Ann is Acme.",
    "_": "The _ of Ann is Acme.",
}


def test_relation_is_verbalized_from_its_name():
    sentences = {
        name: english.verbalize(name, "/c/en/Ann", "/c/en/Acme") for name in RELATION_NAMES
    }
    assert sentences == RELATION_NAMES


@pytest.mark.parametrize(
    ("edge", "text"),
    [
        ("IsA en/dog en/animal", "A dog is an animal."),
        ("IS_A en/iPhone en/smartphone", "iPhone is a smartphone."),
        ("IS_A en/Apple en/Company", "Apple is a Company."),
        ("PART_OF en/Siri en/Apple_Inc.", "Siri is part of Apple Inc."),
        ("LIKES en/The_Beatles en/AC%2FDC", "The Beatles likes AC/DC."),
        ("UsedFor en/Slack en/Chat", "Slack is used for Chat."),
        ("IsA fr/chat fr/animal", "Chat is animal."),
    ],
)
def test_proper_names_keep_their_case_and_take_no_article(edge, text):
    relation, start, end = edge.split()
    assert english.verbalize(relation, f"/c/{start}", f"/c/{end}") == text


def test_custom_template_matches_every_spelling_of_its_relation():
    templates = TEMPLATES | {"WorksAt": "{end} employs {start}", "Causes": "{start} begets {end}"}
    assert verbalize_edge("WORKS_AT", "Ann", "Acme", templates).text == "Acme employs Ann."
    assert verbalize_edge("CAUSES", "Ann", "Acme", templates).text == "Ann begets Acme."


def test_legacy_verbalization_is_kept_for_stored_scorers():
    edges = Edges(["Acquired"], ["/c/en/firm"], ["/c/en/shop"])
    [sentence] = Verbalizer(TEMPLATES, legacy_wording=True).verbalize_edges(edges)
    assert sentence.text == "a firm has the acquired a shop."


def test_custom_negated_relation_is_negative():
    names = ["DOES_NOT_SUPPORT", "not_in", "NOTIFIES", "WORKS_AT"]
    assert list(map(is_negative, names)) == [True, True, False, False]


def test_grammar_off_produces_the_papers_sentence():
    assert (
        verbalize_edge("IsA", "anthrax", "illness", grammar=False).text == "a anthrax is a illness"
    )


def test_sentence_is_capitalized_for_a_cased_model():
    edges = Edges(["IsA"], ["/c/en/owls"], ["/c/en/birds"])
    assert Verbalizer(TEMPLATES, capitalize=True).verbalize_edges(edges) == [
        ("Owls are birds.", (0, 4), (9, 14))
    ]


def test_template_can_reverse_start_and_end():
    text, start, end = verbalize_edge(
        "HasA", "owl", "wing", {"HasA": "a {end} belongs to a {start}"}
    )
    assert text == "a wing belongs to an owl."
    assert (text[slice(*start)], text[slice(*end)]) == ("owl", "wing")


@pytest.mark.parametrize("template", ["{start} only", "{start} {start}", "{start} {end:odd}"])
def test_invalid_templates_are_rejected(template):
    with pytest.raises(InputError, match="once each"):
        Verbalizer({"IsA": template})


def test_gerund_is_converted_to_the_required_verb_form():
    assert english.verbalize("HasPrerequisite", "/c/en/snoring", "/c/en/sleep").startswith(
        "In order to snore,"
    )
    assert (
        english.verbalize("HasSubevent", "/c/en/waking_up", "/c/en/sing")
        == "When you wake up, you sing."
    )
