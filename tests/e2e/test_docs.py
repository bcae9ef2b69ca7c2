"""The manual's examples, run in order, each page on a small graph.

The output in a `console` or `pycon` block must be what its commands print. For one page, run
`pytest tests/e2e/test_docs.py -k paths.md`.
"""

import doctest
import gzip
import io
import json
import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from support.commands import invoke_cli
from support.inputs import make_dump_line, make_glove_text

from lm4kg.graph import Graph
from lm4kg.loaders.formats.conceptnet import DUMP_URL

ROOT = Path(__file__).parents[2]
LAYOUTS = ROOT / "tests/data/layouts"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WORDS = "word language god book volcano dog cat pet animal coffee sofa couch cheap".split()  # noqa: SIM905
EDGES = """relation,start,end
RelatedTo,word,language\nRelatedTo,word,god\nRelatedTo,book,volcano\nIsA,coffee,drink
IsA,dog,pet\nIsA,cat,pet\nIsA,dog,animal\nIsA,cat,animal\nRelatedTo,dog,cat\nIsA,pet,animal
Synonym,sofa,couch
"""
# These never exit, or stop the shared server. Other tests run them; here they are only parsed.
PARSE_ONLY_COMMANDS = re.compile(r"serve|--watch|--ray|--workers|^db ")


@pytest.fixture
def example_directory(graph, write_file, tmp_path, monkeypatch):
    dump = gzip.compress(make_dump_line("RelatedTo", "/c/en/word", "/c/en/sound").encode())
    pair = json.dumps({"sentence1": "A dog.", "sentence2": "A pet.", "gold_label": "entailment"})
    files = {
        "edges.csv": EDGES + "".join(f"RelatedTo,dog,pet {n}\n" for n in "bcdefghij"),
        "doubtful.csv": "IsA,dog,cat\nIsA,tree,oak\nSynonym,hot,cold\nSynonym,/c/fr/chien,dog\n",
        "more.csv": "IsA,puppy,dog\n",
        "assertions.csv.gz": dump,
        "test.txt": "IsA\tdog\tpet\t1\nIsA\tdog\tbook\t0\n",
        "associations.tsv": "cue\ttarget\tstrength\ndog\tcat\t0.6\n",
        "questions.csv": "question,answer\nWhat do you need to make toast?,an oven\n"
        "Which pet can catch mice?,cats\n",
        "templates.tsv": "relation\ttemplate\nIsA\ta {start} is a kind of {end}\n",
        "hetionet-edges.sif.gz": gzip.compress((LAYOUTS / "hetionet_edges.sif").read_bytes()),
        "hetionet-nodes.tsv": (LAYOUTS / "hetionet_nodes.tsv").read_bytes(),
        "thesaurus.ttl": (LAYOUTS / "skos_alt_labels.ttl").read_bytes(),
        "train2id.txt": "2\n0 1 0\n2 1 0\n",
        "entity2id.txt": "3\notter\t0\nmammal\t1\nbadger\t2\n",
        "relation2id.txt": "1\nIsA\t0\n",
        "top.txt": "A cheap leather sofa.\n",
        "catalogue.csv": "sku,title\n1,Couch with cushions\n2,Corner couch and cushions\n"
        "3,Memory foam mattress\n4,Firm mattress of memory foam\n",
        "substitutes.tsv": "a red sofa\tsofa\tcouch|settee\n",
        "glove.txt": make_glove_text(WORDS),
        "retrofitted.txt": make_glove_text(WORDS, seed=1),
        "transe.txt": make_glove_text(WORDS, seed=2),
        "similarity/rw.txt": "dog\tcat\t9\ndog\tpet\t8\ncat\tanimal\t7\ngod\tdog\t1\n",
        "cranfield/corpus.jsonl": '{"_id": "1", "text": "couch"}\n',
        "cranfield/queries.jsonl": '{"_id": "1", "text": "sofa"}\n',
        "cranfield/qrels.tsv": "1\t1\t1\n",
    }
    for split in "train", "dev", "test":
        files[f"snli/{split}.jsonl"] = pair
        files[f"wn18rr/{split}.txt"] = "dog\t_hypernym\tpet\n"
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_file(content, name)
    monkeypatch.setattr(
        "lm4kg.workflows.run.fetch_dump", lambda **_: write_file(dump, Path(DUMP_URL).name)
    )
    monkeypatch.setenv("LM4KG_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    graph.load("edges.csv")
    return tmp_path


def tokens_match(documented, printed):
    """Compare two tokens, allowing for scores that vary with the processor and the precision."""
    try:
        expected, actual = (float(token.rstrip(",")) for token in (documented, printed))
    except ValueError:
        return documented == printed
    if not re.search("[.e]", documented):  # an integer
        return actual == expected
    # Small scores vary more, relatively. They may differ by 0.03, but never by more than twofold.
    is_small_difference = abs(actual - expected) <= min(0.03, abs(actual), abs(expected))
    return is_small_difference or expected == pytest.approx(actual, rel=0.1)


def split_tokens(line):
    """Split `line` at whitespace, and around a boost such as the 0.8 in `(couch^0.8)`."""
    return re.sub(r"\^([\d.]+)", r"^ \1 ", line).split()


def lines_match(documented, printed):
    """Compare two lists of lines. A documented line of `...` matches any number of lines."""
    if not documented:
        return not printed
    if documented[0].strip() == "...":
        return any(lines_match(documented[1:], printed[skip:]) for skip in range(len(printed) + 1))
    has_same_length = printed and len(a := split_tokens(documented[0])) == len(
        b := split_tokens(printed[0])
    )
    return (
        bool(has_same_length)
        and all(map(tokens_match, a, b))
        and lines_match(documented[1:], printed[1:])
    )


def test_output_comparison_detects_differences():
    assert lines_match(["a 1.00,", "...", "c"], ["a  1.02,", "b", "c"])
    assert not lines_match(["a 1.00"], ["a 2.00"])
    assert lines_match(["0.00168"], ["0.00102"])
    assert not lines_match(["0.00168"], ["0.02"])
    assert not lines_match(["1.26e-06"], ["1e-04"])
    assert not lines_match(["0.012"], ["0.000"])
    assert not lines_match(["a 1"], ["a 1", "b"])
    assert not lines_match(["...", "dog"], ["cat"])


def run_console_block(block, graph):
    for command, *documented in (part.splitlines() for part in block.split("$ lm4kg ")[1:]):
        if command == "run":  # the sample goes only into an empty graph
            graph.cypher("MATCH (n) DETACH DELETE n")
        printed = invoke_cli(*shlex.split(command, comments=True))
        assert lines_match(documented, printed.strip().splitlines()), f"{command}\n{printed}"


def run_pycon_block(block, namespace):
    for example in doctest.DocTestParser().get_examples(block):
        with redirect_stdout(io.StringIO()) as output:
            exec(compile(example.source, "<manual>", "single"), namespace)
        printed = output.getvalue()
        assert lines_match(example.want.splitlines(), printed.splitlines()), (
            example.source + printed
        )


def run_shell_block(block):
    for command in re.findall(r"(?:^|&& )lm4kg (.+?)(?= &&|$)", block, re.MULTILINE):
        help_option = ["--help"] if PARSE_ONLY_COMMANDS.search(command) else []
        assert invoke_cli(*shlex.split(command, comments=True), *help_option)


def read_code_blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", list(filter(read_code_blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run_and_print_the_documented_output(page, example_directory, graph, write_file):
    namespace = {}
    if page.name == "own-graph.md":
        graph.cypher("MATCH (n) DETACH DELETE n")
    for language, block in read_code_blocks(page):
        if language == "python":
            exec(block, namespace)
        elif language == "pycon":
            run_pycon_block(block, namespace)
        elif language == "cypher":
            assert graph.cypher(block) or "CREATE" in block
        elif language == "console":
            run_console_block(block, graph)
        elif language == "csv":
            assert graph.load(write_file(block, "example.csv")).added
        else:
            run_shell_block(block)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_python_page_lists_every_graph_method():
    page = (ROOT / "docs/python.md").read_text()
    assert not [name for name in vars(Graph) if name[0] != "_" and f"{name}(" not in page]
