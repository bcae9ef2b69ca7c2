import itertools

import numpy as np
import pytest
from support.commands import invoke_cli_json
from support.graphs import read_edge_properties
from support.inputs import make_dump_line, make_glove_text
from support.models import save_tiny_model

from lm4kg.core.errors import InputError
from lm4kg.loaders.edge_files import read_edges
from lm4kg.vectors.files import read_vectors
from lm4kg.vectors.retrofit.expanded import SparseMatrix, build_transition_matrix, retrofit_matrix
from lm4kg.vectors.table import normalize_rows

PETS, SKY = ["dog", "cat", "pet", "animal", "puppy"], ["sun", "moon", "star", "sky", "comet"]
CLIQUES = "".join(
    f"RelatedTo,{a},{b},{1 + len(a) % 3}\n"
    for group in (PETS, SKY)
    for a, b in itertools.combinations(group, 2)
)
KNOWN_WORDS = [*PETS[:4], *SKY, "spoon", "fork", "hot", "cold"]


@pytest.fixture
def run_retrofit(graph, write_file, tmp_path):
    graph.load(write_file(CLIQUES + "IsA,poodle,dog\n"))
    words = write_file(make_glove_text(KNOWN_WORDS, 20), "words.txt")

    def run_retrofit(*files, **options):
        output_path = tmp_path / "out.bin"
        run_retrofit.report = graph.retrofit(
            *files or [words], out=output_path, **{"encoder": None} | options
        )
        return read_vectors(output_path)

    return run_retrofit


def compute_cosine(vectors, first, second):
    return float(vectors.estimate_vector(first) @ vectors.estimate_vector(second))


def retrofit_reference(weights, original, is_known):
    """Implement the published method directly, one term at a time."""
    weights = weights + np.diag(weights.sum(1))
    vectors = {n: original[n] for n in np.flatnonzero(is_known)}

    def average_neighbours(n):
        neighbours = [m for m in vectors if weights[n, m]]
        return (
            np.average([vectors[m] for m in neighbours], 0, weights[n, neighbours])
            if neighbours
            else None
        )

    for _ in range(5):
        means = {
            n: mean for n in range(len(is_known)) if (mean := average_neighbours(n)) is not None
        }
        centre = np.mean(list(means.values()), 0)
        vectors = {
            n: 0.85 * (mean - centre) + 0.15 * original[n] if is_known[n] else mean - centre
            for n, mean in means.items()
        }
    while len(vectors) < len(is_known):
        missing = [n for n in range(len(is_known)) if n not in vectors]
        vectors |= {n: mean for n in missing if (mean := average_neighbours(n)) is not None}
    return np.array([vectors[n] for n in range(len(is_known))])


@pytest.mark.parametrize("device", [None, "cpu"])
def test_scipy_and_torch_match_the_reference_loop(device):
    random = np.random.default_rng(0)
    weights = np.diag(random.random(19) + 0.1, 1)  # a chain, longer than the rounds reach
    weights[:8, :8] += np.triu(random.random((8, 8)), 1)
    weights, is_known = weights + weights.T, np.arange(20) < 6
    original = (random.normal(size=(20, 40)) * is_known[:, None]).astype("f")
    actual = original.copy()
    retrofit_matrix(
        build_transition_matrix(SparseMatrix(weights, dtype="f")), actual, is_known, device=device
    )
    assert actual == pytest.approx(retrofit_reference(weights, original, is_known), abs=1e-5)


@pytest.mark.parametrize("recipe", ["tuned", "numberbatch"])
def test_linked_words_move_closer_and_unknown_words_get_a_vector(run_retrofit, recipe, tmp_path):
    vectors, input_vectors = run_retrofit(recipe=recipe), read_vectors(tmp_path / "words.txt")
    normalize_rows(input_vectors.matrix)
    for pair in itertools.combinations(SKY, 2):
        assert compute_cosine(vectors, *pair) > compute_cosine(input_vectors, *pair)
    assert set(vectors.keys) == {*KNOWN_WORDS, "puppy", "poodle"}
    assert np.linalg.norm(vectors.matrix, axis=1) == pytest.approx(1, abs=1e-5)
    for word in "puppy", "poodle":
        assert compute_cosine(vectors, word, "dog") > compute_cosine(vectors, word, "moon") + 0.2


def test_numberbatch_ignores_pruned_edges(run_retrofit, graph, write_file):
    before = run_retrofit(recipe="numberbatch")
    extra = (
        "Antonym,dog,sun\nNotCapableOf,cat,moon\nSynonym,pet,pet\nIsA,star,animal,0\nIsA,sky,dog\n"
    )
    graph.load(write_file(extra + "".join(f"IsA,a b c d,{word}\n" for word in SKY)))
    graph.reject("sky", "dog")
    after = run_retrofit(recipe="numberbatch")
    assert after.keys == before.keys
    assert after.matrix == pytest.approx(before.matrix, abs=1e-5)


def test_antonyms_move_apart_and_rare_words_follow_their_subwords(run_retrofit, graph, write_file):
    before = run_retrofit()
    graph.load(
        write_file("Antonym,hot,cold\nAntonym,spoonishes,moonless\nAntonym,silver spoon,dog\n")
    )
    after = run_retrofit()
    assert compute_cosine(after, "hot", "cold") < compute_cosine(before, "hot", "cold")
    assert compute_cosine(after, "silver_spoon", "spoon") > 0.8
    assert compute_cosine(after, "moonless", "moon") > 0.8


@pytest.mark.parametrize("recipe", ["tuned", "numberbatch"])
def test_several_vector_files_are_merged(run_retrofit, write_file, recipe):
    files = (
        write_file(make_glove_text(KNOWN_WORDS, 200), "a.txt"),
        write_file(make_glove_text(KNOWN_WORDS[1:], 150, seed=1), "b.txt"),
    )
    vectors = run_retrofit(*files, recipe=recipe)
    assert vectors.dimensions <= 300
    assert compute_cosine(vectors, "dog", "cat") > compute_cosine(vectors, "dog", "sun")


def test_weights_option_selects_the_scheme(run_retrofit, graph, tiny_model_path):
    source = run_retrofit().matrix
    assert run_retrofit.report.scored == 0
    with pytest.raises(InputError, match="needs trained scores"):
        run_retrofit(weights="association")
    graph.score(model=tiny_model_path, method="perplexity")
    stored = read_edge_properties(graph)
    assert run_retrofit(weights="source").matrix == pytest.approx(source)
    light = run_retrofit(weights="light").matrix
    assert (run_retrofit.report.edges, run_retrofit.report.scored, read_edge_properties(graph)) == (
        21,
        21,
        stored,
    )
    assert run_retrofit().matrix != pytest.approx(light)
    graph.reweight("light")
    assert run_retrofit().matrix == pytest.approx(light, abs=1e-5)


def test_retrofit_filters_by_relation_and_language(run_retrofit, graph, write_file):
    graph.load(write_file(make_dump_line("Synonym", "/c/fr/chien", "/c/en/dog")))
    assert "/c/fr/chien" in run_retrofit().keys
    assert "/c/fr/chien" not in run_retrofit(languages="en").keys
    assert "puppy" not in run_retrofit(relations=["is a"]).keys
    with pytest.raises(InputError, match="no Nonsense edge"):
        run_retrofit(relations=["nonsense"])


def test_invalid_inputs_are_rejected(run_retrofit, graph, write_file):
    german_vectors = write_file(make_glove_text(["hund", "katze"]), "german.txt")
    with pytest.raises(InputError, match=r"no word of .*german"):
        run_retrofit(german_vectors)
    with pytest.raises(InputError, match="also an input"):
        graph.retrofit(german_vectors, out=german_vectors)


@pytest.mark.parametrize("recipe", ["tuned", "numberbatch"])
def test_encoder_supplies_vectors_when_no_file_is_given(
    run_retrofit, graph, tiny_model_path, tmp_path, recipe
):
    options = (
        "--out",
        tmp_path / "v.txt",
        "--encoder",
        tiny_model_path,
        "--recipe",
        recipe,
        "--store",
    )
    assert invoke_cli_json("retrofit", *options)["stored"] == 11
    vectors = read_vectors(tmp_path / "v.txt")
    [nearest] = graph.cypher("nearest", term="moon", limit=1)
    assert nearest["term"] in SKY
    assert nearest["cosine"] == pytest.approx(
        compute_cosine(vectors, "moon", nearest["term"]), abs=1e-3
    )


WEBCHILD = (
    "to_ss\tto_word\trelation\tfrom_ss\tfrom_word\tisvisual\tcardinality\tscore\n"
    "1\tdog\thasSubstance\t2\tfur\t \t \t0.5\n3\tdog\thasSubstance\t4\tfur\t \t3+ \t0.75\n"
    "5\tAnimal group\thasMember\t1\tdog\t \t \t1\n"
)
YAGO = [
    ("<wikicat_Dogs_of_G\\u00fclen,_Ohio>", "<wordnet_dog_102084071>"),
    ("<wordnet_dog_102084071>", "<yagoLegalActor>"),
    ("<wordnet_dog_110114209>", "<yagoLegalActor>"),
    ("<yagoLegalActor>", "owl:Thing"),
]
YAGO_TSV = '\t<yagoTheme_yagoTaxonomy>\t<hasGloss>\t"Part of YAGO."\t\n' + "".join(
    f"<id_{n}>\t{a}\trdfs:subClassOf\t{b}\t\n" for n, (a, b) in enumerate(YAGO)
)
YAGO_TURTLE = "@base <urn:yago:> .\n@prefix owl: <urn:owl#> .\n\n" + "".join(
    f"#@ <id_{n}>\n{a}\trdfs:subClassOf\t{b} .\n" for n, (a, b) in enumerate(YAGO)
)
TAXONOMY = {
    ("IsA", "dogs of gülen, ohio", "dog"): 1,
    ("IsA", "dog", "legal actor"): 2,
    ("IsA", "legal actor", "thing"): 1,
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (WEBCHILD, {("HasSubstance", "dog", "fur"): 1.25, ("HasMember", "animal group", "dog"): 1}),
        (YAGO_TSV, TAXONOMY),
        (YAGO_TURTLE, TAXONOMY),
    ],
)
def test_other_graphs_load_score_and_retrofit(
    graph, write_file, tiny_model_path, tmp_path, text, expected
):
    report = graph.load(write_file(text))
    assert report.rows == report.added + 1
    assert {
        edge: properties["weight"] for edge, properties in read_edge_properties(graph).items()
    } == expected
    assert graph.score(model=tiny_model_path).scored == len(expected)
    graph.retrofit(
        write_file(make_glove_text(KNOWN_WORDS), "words.txt"),
        out=tmp_path / "out.txt",
        encoder=None,
    )
    assert {end.replace(" ", "_") for *_, end in expected} <= {
        *read_vectors(tmp_path / "out.txt").keys
    }


def test_yago_line_that_is_not_a_subclass_is_rejected(write_file):
    with pytest.raises(InputError, match="line 6: not an rdfs:subClassOf"):
        list(read_edges(write_file(YAGO_TSV + "<Elvis>\t<livesIn>\t<Memphis>\n")))


def test_eval_paper_reports_every_row_and_changes_nothing(
    run_retrofit, graph, write_file, tiny_model_path, tmp_path, caplog
):
    graph.score(model=tiny_model_path)
    (tmp_path / "sets").mkdir()
    pairs = itertools.combinations(PETS + SKY, 2)
    write_file(
        "".join(f"{a},{b},{int((a in PETS) == (b in PETS))}\n" for a, b in pairs), "sets/<b>.csv"
    )
    before, page = (
        (read_edge_properties(graph), graph.database.read_state()),
        tmp_path / "report.html",
    )
    arguments = [
        *("eval", "paper", tmp_path / "words.txt", "--data", tmp_path / "sets", "--report", page),
        *(
            "--model",
            tiny_model_path,
            "--smaller-model",
            save_tiny_model(tmp_path / "smaller", seed=1),
        ),
        *("--encoder", tiny_model_path, "--passes", tmp_path / "passes", "--seeds", 2),
        *("--other-graph", write_file(WEBCHILD, "webchild.txt")),
    ]
    rows = invoke_cli_json(*arguments)
    assert {"joint", "light", "mod, smaller model", "mod, no grammar step", "webchild, mod"} < {
        *rows
    }
    assert {"mod, border 50", "mod, highest 30% cut", "mod, English shuffled", "trained"} < {*rows}
    assert rows["joint"]["mean"] < rows["source"]["mean"] == rows["numberbatch, source"]["mean"]
    assert rows["mod, shuffled"]["spread"] is not None
    assert (read_edge_properties(graph), graph.database.read_state()) == before
    assert len(list((tmp_path / "passes").iterdir())) == 3
    html = page.read_text()
    assert ("<svg" in html, "<b>" in html, "http" in html) == (True, False, False)
    caplog.clear()
    caplog.set_level("INFO", "lm4kg")
    assert invoke_cli_json(*arguments) == rows
    assert "Scoring" not in caplog.text
