"""The explorer in real browsers. One server, one Chromium and one graph serve all the tests."""

import json
import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlsplit

import pytest
import uvicorn
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from support.commands import invoke_cli_json
from support.firefox import ARROW_DOWN, ENTER, launch_firefox
from support.graphs import clear_graph

import lm4kg
from lm4kg.cypher.connect import open_database
from lm4kg.review.weight_explanation import format_number
from lm4kg.web.server import create_app

MARKUP = "<img src=x onerror=alert(1)>"
EDGES = f"""relation,start,end,weight
IsA,dog,pet,2\nRelatedTo,pet,dog,1\nIsA,dog,animal,3\nRelatedTo,dog,cat,1\nIsA,cat,pet,2
HasA,dog,tail,9\nRelatedTo,dog,bone,1\nAtLocation,dog,submarine,4\nRelatedTo,dog,狗,1
Synonym,/c/fr/chien,dog,1\nRelatedTo,dog,{MARKUP},1
Synonym,/c/fr/café,coffee,1\nRelatedTo,/c/fr/pain,/c/fr/four,1\nIsA,four,number,1
IsA,ice cream,cream,1\nIsA,cream,food,1\nHasA,milk,cream,1\nIsA,crab,food,1\nIsA,crow,bird,1
HasA,crow,beak,1\nIsA,/c/fr/crème_brûlée,food,1\nSynonym,sofa,couch,2
"""
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
VIEWS = [
    "",
    "?term=dgo",
    "?term=dog",
    "?term=dog&why=pet&model=1",
    "?term=dog&view=review&below=1",
    "?view=paths&from=tail&to=cat",
    "?view=expand&query=sofa",
]
IS_FOCUS_UNCOVERED = """() => {
  const { x, y, width, height } = document.activeElement.getBoundingClientRect();
  return document.activeElement.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""
TIMEOUT_MS = 120_000  # only a failing test waits this long


@pytest.fixture(scope="module")
def graph(tiny_model_path, tmp_path_factory):
    """`dog` has an edge in each state."""
    edges = tmp_path_factory.mktemp("explorer") / "edges.csv"
    edges.write_text(EDGES, "utf-8")
    with lm4kg.connect() as graph:
        clear_graph(graph)
        graph.load(edges)
        graph.score(model=tiny_model_path)
        graph.pin("dog", "bone", weight=5)
        graph.reject("dog", "submarine")
        # The tiny model's plausibilities are random.
        graph.cypher(
            "MATCH ()-[edge]->(end) WHERE edge.plausibility IS NOT NULL "
            "SET edge.plausibility = CASE end.term WHEN $markup THEN 0.125 ELSE 0.9 END",
            markup=MARKUP,
        )
        edges.write_text("RelatedTo,dog,wolf,1\n")
        graph.load(edges)
        yield graph


@pytest.fixture(scope="module")
def base_url(graph):
    """The explorer's URL. It is served from this process, which has already imported torch."""
    with (
        lm4kg.Graph(open_database(read_timeout=TIMEOUT_MS / 1000)) as served_graph,
        socket.create_server(("127.0.0.1", 0)) as listener,
        ThreadPoolExecutor(1) as executor,
    ):
        server = uvicorn.Server(
            uvicorn.Config(create_app(served_graph), log_level="warning", ws="none")
        )
        executor.submit(server.run, [listener])
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.should_exit = True


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser, base_url):
    """Return a page opener. No page may raise an error, open a dialog or contact another host."""
    pages, page_errors, requested_urls = [], [], []

    def open_page(query="", **device):
        page = browser.new_page(permissions=["clipboard-read", "clipboard-write"], **device)
        page.set_default_timeout(TIMEOUT_MS)
        for event in "pageerror", "dialog":
            page.on(event, lambda error: page_errors.append(error))
        page.on("request", lambda request: requested_urls.append(request.url))
        page.goto(base_url + query)
        pages.append(page)
        return page

    open_page.requested = requested_urls
    yield open_page
    for page in pages:
        page.close()
    assert not page_errors
    assert all(url.startswith(base_url) for url in requested_urls)


def get_url_parameters(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def search_term(page, text):
    page.get_by_role("combobox", name="Term", exact=True).fill(text)
    page.keyboard.press("Enter")


def expect_open_term(page, term):
    expect(page.locator("h2")).to_have_text(term)
    expect(page.locator(".node.centre")).to_have_text(term)


def locate_names(page, panel="#after"):
    return page.locator(f"{panel} td.name bdi")


def locate_row(page, term):
    return page.locator("#after tr", has=page.get_by_role("link", name=term, exact=True))


def get_ranking(graph, term, **options):
    return graph.strongest(term, limit=15, to="any", **options)


def read_clipboard(page):
    expect(page.locator("#notice")).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def test_start_page_lists_terms_without_a_full_scan(open_page):
    page = open_page()
    expect(page.locator("#start a").first).to_have_text("dog")
    counts = "17 of 23 edges scored, 1 pending, 4 skipped, 1 failed"
    expect(page.locator("#counts")).to_have_text(counts)
    page.locator("#start a").first.click()
    expect_open_term(page, "dog")
    page.get_by_role("link", name="Least plausible").click()
    expect(page.locator("#review li").first).to_be_visible()
    assert not [url for url in open_page.requested if "review?" in url and "term=" not in url]


def test_non_english_terms_can_be_opened(open_page):
    page = open_page()
    page.keyboard.type("caf")
    page.get_by_role("option", name="café fr").click()
    expect_open_term(page, "café fr")
    expect(locate_names(page)).to_have_text(["coffee"])
    search_term(page, "/c/fr/pain")
    expect_open_term(page, "pain fr")
    locate_names(page).click()
    expect_open_term(page, "four fr")
    expect(locate_names(page)).to_have_text(["pain"])
    search_term(page, "Café")
    expect_open_term(page, "café fr")
    page.get_by_label("Same language only").check()
    expect(page.locator("#after")).to_contain_text("No neighbour passes the filter")


def test_suggestions_ignore_stale_responses(open_page):
    page, pending_routes = open_page(), []
    page.route(re.compile(r"text=c$"), lambda route: pending_routes.append(route))
    page.keyboard.type("cr")
    options = page.locator("[role=option] bdi")
    expect(options).to_have_text(["cream", "crow", "crab", "crème brûlée"])
    for route in pending_routes:  # the response for `c` arrives late
        route.fulfill(json=[{"term": "cat", "language": "en", "key": "cat", "edges": 1}])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect_open_term(page, "crow")
    for prefix, term in ("ice-cr", "ice cream"), ("creme", "crème brûlée"):
        page.get_by_role("combobox", name="Term", exact=True).fill(prefix)
        expect(options).to_have_text([term])


def test_lists_and_diagram_follow_the_rankings(open_page, graph):
    page, after = open_page("?term=dog"), get_ranking(graph, "dog")
    expect(locate_names(page)).to_have_text([neighbour.term for neighbour in after])
    expect(page.locator("#after .weight")).to_have_text(
        [format_number(neighbour.weight) for neighbour in after]
    )
    before = get_ranking(graph, "dog", source=True)
    expect(locate_names(page, "#before")).to_have_text([neighbour.term for neighbour in before])
    expect(locate_row(page, "animal").locator("td")).to_contain_text(["animal", "IsA", "0.90"])

    expect(page.locator(".node:not(.centre) bdi")).to_have_text(
        [neighbour.term for neighbour in after]
    )
    widths = page.locator(".spoke line[stroke-width]").evaluate_all(
        "lines => lines.map(line => Number(line.getAttribute('stroke-width')))"
    )
    assert widths == sorted(widths, reverse=True) and widths[0] > widths[-1]
    expect(page.locator(".link")).to_have_count(1)  # cat IsA pet

    page.get_by_label("Plausibility at least").fill("0.5")
    expect(locate_names(page)).to_have_text(
        [n.term for n in get_ranking(graph, "dog", min_plausibility=0.5)]
    )
    assert get_url_parameters(page) == {"term": "dog", "min_plausibility": "0.5"}


def test_weight_is_explained(open_page):
    page = open_page("?term=dog")
    weight = locate_row(page, "pet").locator(".weight")
    weight_text = weight.inner_text()
    weight.click()
    expect(page.locator("#why h3")).to_have_text(f"Why pet weighs {weight_text}")
    expect(page.locator("#why .edges li")).to_contain_text(["a strength of"] * 2)
    steps = ["given “dog”, think of “pet”", "strengths add up", f"= {weight_text}."]
    expect(page.locator("#why .steps p")).to_contain_text(steps)
    page.get_by_role("link", name="Ask the model").click()
    expect(page.locator("#why")).to_contain_text("a dog is a pet.", ignore_case=True)
    page.get_by_role("link", name="Close").click()
    expect(weight).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#why .steps")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#why")).to_be_hidden()
    expect(weight).to_be_focused()

    page.keyboard.press("Enter")
    expect(page.locator("#why .steps")).to_be_visible()
    for link in page.locator("#states a, footer a").all():
        link.focus()
        page.wait_for_function(IS_FOCUS_UNCOVERED)


def test_unscored_and_corrected_edges_show_their_state(open_page):
    page = open_page("?term=dog")
    expect(page.locator("#states .state")).to_contain_text(
        [
            re.compile("rejected.*Someone rejected the pair.*submarine"),
            re.compile("pinned.*Someone pinned the pair of terms at 5.*bone"),
            re.compile("failed.*Scoring failed: .*token.*狗"),
            re.compile("skipped.*The scorer skipped it: .*English.*chien"),
            re.compile("pending.*waits for lm4kg score.*wolf"),
        ]
    )
    for term, badge in {"bone": "pinned", "狗": "failed", "wolf": "pending"}.items():
        expect(locate_row(page, term).locator(".badge")).to_have_text(badge)
    page.locator("#before tr", has_text="rejected").locator(".weight").click()
    expect(page.locator("#why h3")).to_have_text("Why submarine is not in the new ranking")


def test_diagram_labels_nodes_and_edges_are_clickable(open_page):
    page = open_page("?term=dog")
    page.locator(".node", has_text="animal").locator("bdi").click()
    expect_open_term(page, "animal")
    page.goto(page.url + "&why=sofa")
    expect(page.locator("#why").get_by_role("alert")).to_contain_text("no edge between")
    page.locator(".node.right").click(position={"x": 7, "y": 15})  # its dot
    expect_open_term(page, "dog")
    line = page.locator(".spoke .reach").nth(1).bounding_box()
    page.mouse.click(line["x"] + line["width"] / 2, line["y"] + line["height"] / 2)
    expect(page.locator("#why h3")).to_contain_text(f"Why {locate_names(page).nth(1).inner_text()}")


def test_panels_follow_the_url_and_history(open_page):
    page = open_page()
    search_term(page, "dog")
    locate_row(page, "pet").locator(".weight").click()
    expect(page.locator("#why")).to_contain_text("Why pet")
    locate_row(page, "cat").get_by_role("link", name="cat", exact=True).click()
    expect_open_term(page, "cat")
    expect(page.locator("#why")).to_be_hidden()
    search_term(page, "dgo")
    expect(page.locator("#start")).to_contain_text("no term “dgo”")
    expect(page.locator("#start a")).to_have_text(["dog"])
    expect(page.locator("#neighbours")).to_be_hidden()
    assert get_url_parameters(page) == {"term": "dgo"}

    page.go_back()
    page.go_back()
    expect(page.locator("#why")).to_contain_text("Why pet")
    expect(page.get_by_role("combobox", name="Term", exact=True)).to_have_value("dog")
    page.go_back()
    page.go_back()
    expect(page.locator("#start")).to_contain_text("Open a term")
    expect(page.locator("#neighbours")).to_be_hidden()
    expect(page.get_by_role("combobox", name="Term", exact=True)).to_have_value("")
    assert get_url_parameters(page) == {}


def test_expansion_view_works_by_keyboard(open_page, graph):
    page = open_page("?term=dog")
    expect_open_term(page, "dog")
    for key in ["Tab"] * 7 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_label("Query")).to_be_focused()
    page.keyboard.type("sofa\n")
    assert get_url_parameters(page) == {"view": "expand", "term": "dog", "query": "sofa"}
    page.reload()
    expect(page.locator("#expansion td").first).to_have_text("couch")
    expect(page.locator(".copyable")).to_have_count(3)
    for name, parse in {
        "lucene": str.strip,
        "elasticsearch": json.loads,
        "json": json.loads,
    }.items():
        page.get_by_role("button", name=f"Copy {name}").click()
        expected = page.request.get(f"{page.url.partition('?')[0]}expand?query=sofa&format={name}")
        assert parse(read_clipboard(page)) == expected.json()
        page.locator("#notice").evaluate("notice => notice.replaceChildren()")


def test_paths_view_lists_and_filters_paths(open_page):
    page = open_page("?term=tail")
    page.get_by_role("link", name="Paths").click()
    page.get_by_label("To", exact=True).fill("animal")
    page.keyboard.press("Enter")
    path = page.locator("#found-paths li").first
    expect(path.locator(".term")).to_have_text(["tail", "dog", "animal"])
    expect(path.locator(".relation")).to_have_text(["← HasA", "IsA →"])
    page.get_by_label("Plausibility at least").fill("0.95")
    expect(page.locator("#found-paths")).to_contain_text("No short path")

    expect(page.locator("select option")).to_have_count(2)
    expect(page.locator("select")).to_have_value("en")
    page.get_by_label("From", exact=True).fill("pain")
    page.get_by_label("To", exact=True).fill("/c/fr/four")
    page.get_by_label("Plausibility at least").fill("0")
    expect(path).to_be_visible()
    expect(page.get_by_label("From", exact=True)).to_have_value("pain")
    page.get_by_label("To", exact=True).fill("four")
    page.keyboard.press("Enter")
    expect(page.locator("#found-paths")).not_to_contain_text("--language")
    page.get_by_role("link", name="Search in French").click()
    expect(path.locator("bdi")).to_have_text(["pain", "four"])
    page.get_by_role("link", name="Expand a query").click()
    expect(page.locator("select")).to_have_value("fr")
    page.locator("select").select_option("en")
    assert get_url_parameters(page)["language"] == "en"


def test_review_collects_verdicts_into_a_sheet(open_page, graph, tmp_path):
    page, sheet = open_page("?term=dog&view=review"), tmp_path / "verdicts.csv"
    items = page.locator("#review li")
    expect(items).to_contain_text([f"0.13dog RelatedTo {MARKUP}"])
    items.get_by_role("button", name="Reject").click()
    page.get_by_label("Plausibility below").fill("1")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="In the whole graph").click()
    expect(page.locator("#doubted")).to_contain_text("15 of 15 doubted edges")
    items.filter(has_text="pet RelatedTo dog").get_by_role("button", name="Reject").click()
    items.filter(has_text="crow HasA beak").get_by_label("Other").press_sequentially("made of")
    page.reload()
    expect(page.locator("#sheet")).to_contain_text("3 verdicts")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    download.value.save_as(sheet)
    expect(items).to_have_count(15)
    try:
        report = invoke_cli_json("review", "apply", sheet)
        assert (report["rejected"], report["retyped"]) == (2, 1)
        page.get_by_role("link", name="In the whole graph").click()
        expect(items).to_have_count(12)
        page.get_by_role("link", name="Neighbours").click()
        expect(locate_row(page, "pet").locator(".badge")).to_have_text(
            "rejected: pet RelatedTo dog"
        )
    finally:
        graph.undo_review(sheet)


def test_result_is_in_the_viewport_on_a_phone(open_page):
    page = open_page("?term=dog", **PHONE)
    page.locator("#before .weight").last.tap()
    expect(page.locator("#why .steps")).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="Expand a query").tap()
    page.get_by_label("Query").fill("sofa")
    page.get_by_role("button", name="Expand").tap()
    expect(page.locator("#expansion table")).to_be_in_viewport(ratio=1)


FIND_SMALL_TOUCH_TARGETS = """[...document.querySelectorAll("button, [role=option], a, input")]
  .filter((target) => !target.matches(".spoke, [type=checkbox]"))
  .filter((target) => target.checkVisibility())
  .filter((target) => Math.min(target.offsetWidth, target.offsetHeight) < 44)
  .map((target) => target.outerHTML)"""


@pytest.mark.parametrize("device", [{}, PHONE | {"color_scheme": "dark"}], ids=["desktop", "phone"])
def test_every_view_is_accessible(open_page, base_url, device):
    page, axe = open_page(**device), Axe()

    def check_accessibility():
        report = axe.run(page)
        assert not report.violations_count, report.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        assert not (device and page.evaluate(FIND_SMALL_TOUCH_TARGETS))

    for query in VIEWS:
        page.goto(base_url + query)
        expect(page.locator("#counts")).to_contain_text("scored")
        expect(page.locator(".loading")).to_have_count(0)
        if not query:
            page.get_by_role("combobox", name="Term", exact=True).fill("cr")
            expect(page.get_by_role("option")).to_have_count(4)
        check_accessibility()


def test_navigation_works_in_firefox(base_url, tmp_path):
    if not (executable := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs Firefox on the PATH")
    with launch_firefox(executable, tmp_path) as tab:
        tab.open(base_url)
        tab.click("[role=combobox]")
        tab.type("chie")
        tab.wait_for("[role=option]", "chien")
        tab.type(ARROW_DOWN + ENTER)
        tab.wait_for("#after .name", "dog")
        tab.click(".node bdi", "dog")
        tab.wait_for("#states", "Someone pinned")
        tab.click("#after [data-id='weight of pet']")
        tab.wait_for("#why", "strengths add up")
        tab.click("#views a", "Expand")
        tab.type("sofa" + ENTER)
        tab.wait_for("#expansion code", "couch^")
        tab.evaluate("history.go(-2)")
        tab.wait_for("#why", "Why pet weighs")
        assert not tab.errors


def test_open_term_updates_during_scoring(open_page, graph, write_file):
    graph.load(write_file("".join(f"RelatedTo,word,{'abcde'[n]},{n + 1}\n" for n in range(5))))
    page = open_page("?term=word")
    expect(page.locator("#after")).to_contain_text("this order is not the model's")
    graph.score(around="word")
    after = get_ranking(graph, "word")
    expect(page.locator("#after .weight")).to_have_text(
        [format_number(neighbour.weight) for neighbour in after]
    )
    expect(locate_names(page)).to_have_text([neighbour.term for neighbour in after])
    expect(page.locator("#after .warning, #after .badge")).to_have_count(0)
    graph.load(write_file("".join(f"RelatedTo,word,word{n}\n" for n in range(15))))
    expect(locate_names(page)).to_have_count(15)
    page.locator("#after").get_by_role("link", name="Show more").click()
    expect(locate_names(page)).to_have_count(20)
    expect(page.get_by_role("link", name="Show more")).to_have_count(0)
    graph.cypher("MATCH (word:Concept {term: 'word'})--(other) DETACH DELETE word, other")


def test_page_recovers_from_a_neo4j_outage(open_page, graph):
    page, neo4j = open_page("?term=dog"), graph.database.local
    outage = page.locator("#outage")
    expect_open_term(page, "dog")
    neo4j.find_process().suspend()
    try:
        page.locator(".node", has_text="animal").click()
        expect(page.locator("#start .loading")).to_be_visible()
        expect(outage).to_contain_text("If it is paused, resume it")
    finally:
        neo4j.find_process().resume()
    expect_open_term(page, "animal")
    expect(outage).to_be_hidden()

    neo4j.stop()
    try:
        expect(outage).to_contain_text("Neo4j is stopped; start it with lm4kg db start")
        page.locator(".node", has_text="dog").click()
        expect(page.locator("#start .loading")).to_be_visible()
    finally:
        neo4j.start()
    expect_open_term(page, "dog")
    expect(outage).to_be_hidden()
    expect(page.locator(".error")).to_have_count(0)
