import pytest
from support.graphs import profile_query

from lm4kg.cypher.retrieval.suggestions import complete_prefix, list_languages, suggest_corrections

TERMS = [
    "/c/fr/crème_brûlée",
    "ice cream",
    "/c/da/smørrebrød",
    "st louis",
    "/c/fr/l_eau",
    "strasse",
    "/c/fr/œuf",
    "İstanbul",
]


def get_suggested_terms(graph, text, limit=5):
    return [suggestion.term for suggestion in complete_prefix(graph.database.read, text, limit)]


def test_suggestions_ignore_case_accents_and_punctuation(graph, write_file):
    graph.load(write_file("".join(f"RelatedTo,{term},word\n" for term in [*TERMS, "icy"])))
    graph.cypher("CREATE (:Concept {term: 'Tim Cook'}), (:Concept {term: 'Jean-Luc'})")
    expected = {
        "CREME-b": "crème brûlée",
        "cre\N{COMBINING GRAVE ACCENT}m": "crème brûlée",
        "/c/fr/cr": "crème brûlée",
        " ice  ": "ice cream",
        "smorre": "smørrebrød",
        "St. Lo": "st louis",
        "l'e": "l eau",
        "Straß": "strasse",
        "oeuf": "œuf",
        "Istanbul": "İstanbul".casefold(),
        "tim c": "Tim Cook",
        "jean l": "Jean-Luc",
    }
    assert {text: get_suggested_terms(graph, text) for text in expected} == {
        text: [term] for text, term in expected.items()
    }
    assert [get_suggested_terms(graph, text) for text in ("/c/de/cr", ".", "x" * 9000)] == [[]] * 3
    assert [
        suggestion.term for suggestion in suggest_corrections(graph.database.read, "Wrod", 5)
    ] == ["word"]
    graph.load(write_file("IsA,c++,word\nIsA,c,word\nIsA,c,letter\nIsA,cat,word\nIsA,cat,pet\n"))
    assert get_suggested_terms(graph, "C++", 3) == ["c++", "c", "cat"]
    assert list_languages(graph.database) == ["da", "en", "fr"]


@pytest.mark.parametrize("text", ["", "c"])
def test_highest_degree_terms_are_found_without_reading_all_terms(build_graph, write_file, text):
    lines = [f"IsA,ca{n},{'cup' if n % 3 else 'city'}\n" for n in range(10_000)]
    graph = build_graph(
        lambda empty: empty.load(
            write_file("".join(lines) + "IsA,c,city\nIsA,time,cup\nIsA,time,city\n")
        )
    )
    rows_read = []

    def read_with_profile(query, **parameters):
        def get_max_rows(operator):
            return max([operator["rows"], *map(get_max_rows, operator.get("children", []))])

        rows, profile = profile_query(graph, query, **parameters)
        rows_read.append(get_max_rows(profile))
        return rows

    terms = [suggestion.term for suggestion in complete_prefix(read_with_profile, text, 3)]
    assert max(rows_read) < 4000
    assert terms == ["cup", "city", "c"] if text else "time" in terms
