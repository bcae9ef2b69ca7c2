import json
import subprocess
import sys

import pytest
from support.commands import run_cli
from support.graphs import profile_query, read_edge_properties
from support.inputs import make_dump_line

from lm4kg.core.errors import InputError
from lm4kg.cypher.retrieval.term_resolution import UnknownTermError, match_term

# As ConceptNet spells them.
TERMS = """
    en/st_louis en/ac_dc en/rock_roll en/salt_and_pepper en/istanbul en/u.s.a en/c en/net en/5
    en/dog en/mouse en/run en/ice_cream en/eat_lunch en/selfie en/new en/hague en/cup_of_tea
    en/vitamin en/vitamin_c en/café en/elephant fr/l_eau fr/chien tr/ırmak no/hund
"""  # noqa: RUF001


@pytest.fixture
def word_graph(build_graph, write_file):
    def populate(graph):
        lines = [make_dump_line("RelatedTo", f"/c/{term}", "/c/en/thing") for term in TERMS.split()]
        graph.load(write_file("".join(lines)))

    return build_graph(populate)


def test_term_resolution_ignores_case_and_punctuation(word_graph, caplog):
    for query_term, language, stored_term in [
        ("St. Louis", "en", "st louis"),
        ("AC/DC", "en", "ac dc"),
        ("rock & roll", "en", "rock roll"),
        ("salt & pepper", "en", "salt and pepper"),
        ("İstanbul", "en", "istanbul"),
        ("U.S.A.", "en", "u.s.a"),
        ("Dog?", "EN", "dog"),
        ("dog", "en_US", "dog"),
        ("l'eau", "fr", "l eau"),
        ("L\N{RIGHT SINGLE QUOTATION MARK}eau", "fr", "l eau"),
        ("Irmak", "tr", "\N{LATIN SMALL LETTER DOTLESS I}rmak"),
        ("hund", "nb", "hund"),
    ]:
        neighbours = word_graph.strongest(query_term, language=language, to="EN")
        assert ([(n.term, n.of) for n in neighbours], neighbours.remarks) == (
            [("thing", stored_term)],
            [],
        )
        assert word_graph.pin(query_term, "/c/en/thing", language=language) == 1
    assert not [
        record
        for record in caplog.records
        if record.name == "lm4kg.cypher.retrieval.term_resolution"
    ]


def test_inexact_term_is_substituted_for_reads_but_not_writes(word_graph, caplog):
    before = read_edge_properties(word_graph)
    for query_term, stored_term in [
        ("Dogs", "dog"),
        ("the dog's", "dog"),
        ("mice", "mouse"),
        ("ran", "run"),
        ("to run", "run"),
        ("selfies", "selfie"),
        ("ice creams", "ice cream"),
        ("eating lunch", "eat lunch"),
        ("The Hague", "hague"),
        ("a cup of tea", "cup of tea"),
        ("C++", "c"),
        ("C#", "c"),
        (".NET", "net"),
        ("-5", "5"),
    ]:
        neighbours = word_graph.strongest(query_term)
        remark = f"The graph has no term {query_term!r}; this is for {stored_term!r}"
        assert (neighbours[0].of, neighbours.remarks, caplog.messages[-1]) == (
            stored_term,
            [remark],
            remark,
        )
        for apply_correction in word_graph.pin, word_graph.reject, word_graph.unpin:
            with pytest.raises(UnknownTermError, match=f"the nearest: '{stored_term}'"):
                apply_correction(query_term, "thing")
    assert read_edge_properties(word_graph) == before


def test_unknown_term_error_suggests_similar_terms_and_languages(word_graph):
    for query_term, language, hint in [
        ("vitamin A", "en", "the nearest: 'vitamin c', 'vitamin'$"),
        ("dgo", "en", "the nearest: 'dog'$"),
        ("alephant", "en", "the nearest: 'elephant'$"),
        ("elefant", "en", "the nearest: 'elephant'$"),
        ("cafe", "en", "the nearest: 'café'$"),
        ("news", "en", "the nearest: 'new'"),
        ("Chien", "en", "in en; it has one in fr: try `--language fr`"),
        ("l'eau", "en", "--language fr"),
        ("dog", "de", "in de; it has one in en"),
        ("?!", "en", "check the spelling"),
        ("x" * 9000, "en", "check the spelling"),
    ]:
        with pytest.raises(UnknownTermError, match=hint):
            word_graph.strongest(query_term, language=language)


def test_empty_result_suggests_another_language(word_graph):
    neighbours = word_graph.strongest("chien", language="fr")
    assert (neighbours, neighbours.remarks) == (
        [],
        ["'chien' has neighbours, but none in fr; try `--to en` or `--to any`"],
    )
    assert word_graph.strongest("chien", language="fr", relation="IsA").remarks == []


def test_nonstandard_language_codes_are_preserved(word_graph, write_file):
    lines = [make_dump_line("IsA", f"/c/{code}/katt", f"/c/{code}/dyr") for code in ("nb", "law2")]
    word_graph.load(write_file("".join(lines), "own.csv"))
    for code in "nb", "law2":
        assert [n.language for n in word_graph.strongest("Katt!", language=code, to=code)] == [code]
    with pytest.raises(UnknownTermError, match="--language no"):
        word_graph.reject("hund", "/c/en/thing", language="nb")
    for option in "language", "to":
        with pytest.raises(InputError, match="'english' is not a known language"):
            word_graph.strongest("dog", **{option: "english"})


def test_shipped_queries_resolve_terms(word_graph, caplog):
    assert word_graph.cypher("between", term="St. Louis", other="Thing", language="EN")
    assert (
        word_graph.cypher("by_relation", term="Dogs")
        == word_graph.cypher("by_relation", term="dog")
        != []
    )
    assert "this is for 'dog'" in caplog.text
    assert word_graph.cypher("strongest", term="dgo") == []
    assert "the nearest: 'dog'" in caplog.text


def test_command_prints_remarks_to_stderr(word_graph):
    result = run_cli("strongest", "mice", "--json")
    assert [row["of"] for row in json.loads(result.stdout)] == ["mouse"]
    assert result.stderr.splitlines() == ["The graph has no term 'mice'; this is for 'mouse'"]


def test_fallback_libraries_are_imported_only_for_an_unknown_term(word_graph):
    script = """if True:
        import sys, lm4kg
        graph = lm4kg.connect()
        graph.strongest("Chien", language="fr", to="en")
        assert not {"wordfreq", "lemminflect", "langcodes"} & set(sys.modules)
        graph.strongest("mice")
        assert "torch" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_unknown_term_lookup_reads_a_bounded_number_of_records(word_graph, write_file):
    word_graph.load(write_file("".join(f"IsA,word {n},thing\n" for n in range(30_000)), "many.csv"))
    db_hits = []

    def sum_db_hits(plan):
        return plan.get("dbHits", 0) + sum(map(sum_db_hits, plan.get("children", ())))

    def read_with_profile(query, **parameters):
        rows, profile = profile_query(word_graph, query, **parameters)
        db_hits.append(sum_db_hits(profile))
        return rows

    for text, language in ("word 15000 x", "en"), ("zzz", "EN"), ("aaa", "de"):
        with pytest.raises(UnknownTermError):
            match_term(read_with_profile, text, language)
    assert 0 < max(db_hits) < 5000
