from support.commands import invoke_cli_json
from support.graphs import read_edge_properties
from support.inputs import make_club_splits, make_edge_csv

from lm4kg.workflows.embed import read_triples


def test_eval_links_and_load_read_the_same_files(graph, write_file, tmp_path):
    for name, rows in make_club_splits().items():
        write_file("".join("\t".join(row) + "\n" for row in rows), f"{name}.txt")
    result = invoke_cli_json("eval", "links", tmp_path, "--model", "distmult", "--dimensions", 32)
    assert result["distmult"]["hits@10"] > 0.9
    graph.load(tmp_path / "valid.txt")
    assert {relation for relation, _, _ in read_edge_properties(graph)} == {"Knows", "Joined"}


def test_embed_trains_on_the_stored_graph(graph, write_file, tmp_path):
    from pykeen.triples import TriplesFactory

    graph.load(write_file(make_edge_csv(200) + "Antonym,hot,cold\nIsA,wrong,dog1\n"))
    graph.reject("wrong", "dog1")

    def run_embed(*options):
        output_path = tmp_path / "out.txt"
        invoke_cli_json("embed", "--out", output_path, "--dimensions", 6, "--epochs", 2, *options)
        return output_path.read_text()

    first = run_embed()
    assert (first.splitlines()[0], "\ndog42 " in first, "wrong" in first) == ("102 6", True, False)
    assert run_embed() == first
    assert first not in (run_embed("--seed", 1), run_embed("--weighted"))
    assert "hot" not in run_embed("--no-negative")
    assert not list(tmp_path.glob("*checkpoint*"))

    assert invoke_cli_json("export", "triples", tmp_path / "triples")["triples"] == 201
    assert TriplesFactory.from_path(tmp_path / "triples" / "triples.tsv").num_triples == 201
    entities, relations, train = (
        (tmp_path / "triples" / f"{kind}2id.txt").read_text().splitlines()
        for kind in ("entity", "relation", "train")
    )
    head, tail, relation = map(int, train[-1].split())
    id_lines = entities[1 + head], relations[1 + relation], entities[1 + tail]
    assert (train[0], [line.split()[0] for line in id_lines]) == ("201", ["hot", "Antonym", "cold"])


def test_context_edges_are_added_used_and_removed(graph, write_file, tmp_path):
    graph.load(write_file("Synonym,piece,bit\n"))
    before = read_edge_properties(graph), graph.status()
    similar_words = ["piece", "pieces", "peice", "Piece", "slice", "chunk"]
    words = write_file(
        "".join(f"{word} 9 {n}\n" for n, word in enumerate(similar_words)), "words.txt"
    )
    for _ in range(2):
        assert invoke_cli_json("context", "add", words, "--neighbours", 2) == {"added": 10}
    neighbours = graph.strongest("piece", context=True, relation="Context0")
    assert "slice" in [n.term for n in neighbours if n.outgoing]
    assert ("Context1", "piece", "chunk") in read_edge_properties(graph)
    assert (
        [n.term for n in graph.strongest("piece")]
        == [e.term for e in graph.expand("piece")]
        == ["bit"]
    )
    assert "chunk" in [e.term for e in graph.expand("piece", context=True)]
    assert graph.status().pending == graph.export(tmp_path / "out.csv") == 1
    assert [len(read_triples(graph.database, context=c).rows) for c in (False, True)] == [1, 11]
    assert graph.remove_context() == 10
    assert (read_edge_properties(graph), graph.status()) == before
