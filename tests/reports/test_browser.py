"""The pages in headless Chromium."""

import shutil

import pytest

from fairness_checks.reports.page import notebook_view
from fairness_checks.reports.site import write_run
from tests.reports.pages import (
    BLOCKED,
    CLIPPED,
    MARKUP,
    OPEN_ALL,
    WARNED,
    every_chart,
    example,
    ladder,
    marked_up,
    segmented,
)
from tests.support import judge_counts

pytestmark = pytest.mark.browser

RESULTS = {
    "passing": lambda: example("hiring"),
    "blocked": lambda: example("hiring_blocked"),
    "warned": lambda: judge_counts(WARNED),
    "fifty groups": lambda: judge_counts({f"Region {at}": (40 + at, 200) for at in range(50)}),
    "ladder": ladder,
    "drift": lambda: example("drift"),
    "error rates": lambda: example("error_rates"),
    "millions": lambda: judge_counts(
        {"A": (15_000_000, 30_000_000), "B": (3_000_000, 20_000_000)}, adjust="none"
    ),
    "charts": every_chart,
    "markup": marked_up,
}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    executable = found or pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    out = tmp_path_factory.mktemp("site")
    # A second run gives the index a chart.
    write_run(marked_up(), out)
    pages = {name: write_run(make(), out) for name, make in RESULTS.items()}
    return {name: path.as_uri() for name, path in (pages | {"index": out / "index.html"}).items()}


@pytest.fixture(scope="module")
def context(browser):
    return browser.new_context(offline=True, viewport={"width": 1200, "height": 720})


@pytest.fixture
def page(context):
    with context.new_page() as page:
        yield page


def style(locator, name):
    return locator.first.evaluate("(element, name) => getComputedStyle(element)[name]", name)


@pytest.mark.parametrize("name", [*RESULTS, "index"])
def test_a_page_makes_no_request_logs_nothing_and_fits_a_phone(name, urls, page):
    requests, messages = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", lambda error: messages.append(error.message))
    page.goto(urls[name])
    page.evaluate(OPEN_ALL)
    for width in (400, 760, 1200):
        page.set_viewport_size({"width": width, "height": 720})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("script, img, iframe").count() == 0
    assert (requests, messages) == ([urls[name]], [])


def test_markup_is_shown_as_text(urls, page):
    places = {
        "markup": [
            ".policy",
            ".reasons",
            "h3",
            "h4",
            ".figures bdi",
            ".matrix th",
            ".findings",
            ".record dd",
        ],
        "charts": [".key li", ".across", "th.plot", ".remarks"],
        "index": ["h2", ".trends b", ".runs td"],
    }
    for name, selectors in places.items():
        page.goto(urls[name])
        for selector in selectors:
            assert any(MARKUP in text for text in page.locator(selector).all_text_contents()), selector


def test_the_first_screen_holds_the_verdict_the_reasons_and_the_next_steps(urls, page):
    page.goto(urls["blocked"])
    box = page.locator(".verdict").bounding_box()
    assert box["y"] + box["height"] <= 720


def test_the_filter_and_links_work_without_javascript(urls, browser):
    with browser.new_context(offline=True, java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(urls["blocked"])
        assert page.locator(".check:visible").count() == 4
        page.get_by_label("Failed only").check()
        assert page.locator(".check:visible").count() == 2
        assert set(page.locator(".attribute:visible > summary .pill").all_text_contents()) == {"fail"}
        page.get_by_role("link", name="All runs").click()
        page.locator(".check", has_text="retrained").locator(".runs a").click()
        assert page.url == urls["blocked"]


def test_a_dot_lies_on_the_right_side_of_the_threshold_line(page):
    page.set_content(notebook_view(judge_counts(BLOCKED)))

    def middle(selector):
        return page.locator(selector).evaluate(
            "element => { const box = element.getBoundingClientRect(); return box.x + box.width / 2 }"
        )

    low, line, reference = map(middle, ("tr.fail .dot path", "tr.fail line.rule", ".reference .dot circle"))
    # 0.6, 0.8 and 1 are evenly spaced.
    assert line - low == pytest.approx(reference - line, abs=1)
    assert line - low > 20


def test_dark_mode_is_dark_and_print_is_light_with_everything_unfolded(urls, page):
    page.emulate_media(color_scheme="dark")
    page.goto(urls["blocked"])
    folded = page.locator(".attribute:not([open]) table").first
    assert style(page.locator(".check"), "backgroundColor") == "rgb(25, 29, 36)"
    assert not folded.evaluate("element => element.checkVisibility()")
    page.emulate_media(media="print")
    assert style(page.locator(".check"), "backgroundColor") == "rgb(255, 255, 255)"
    assert folded.evaluate("element => element.checkVisibility()")


def test_a_notebook_and_the_view_do_not_restyle_each_other(page):
    host = """<style>.cell table td { font-style: italic }</style>
        <div id="host"><h1 class="pill fail">Title</h1><table class="figures"><td><a href="#">1</a></table></div>"""
    styles = """[document.body, ...document.querySelectorAll('#host *')].map(element => {
        const style = getComputedStyle(element)
        return [...style].filter(name => !/size|height|origin/.test(name)).map(name => style[name])
    })"""
    page.set_content(host)
    before = page.evaluate(styles)
    page.set_content(f'{host}<div class="cell">{notebook_view(judge_counts(BLOCKED))}</div>')
    assert page.evaluate(styles) == before
    assert style(page.locator(".cell td"), "fontStyle") == "normal"
    assert style(page.locator(".cell .word"), "color") == "rgb(179, 32, 42)"


@pytest.mark.parametrize("name", ["blocked", "ladder", "drift", "error rates", "millions", "index"])
def test_no_figure_is_out_of_view_at_any_width_or_on_paper(name, urls, page):
    page.goto(urls[name])
    page.evaluate(OPEN_ALL)
    for width in (340, 390, 560, 680, 768, 900, 1024, 1200):
        page.set_viewport_size({"width": width, "height": 720})
        assert page.evaluate(CLIPPED) == [], width
    # A4, less the margins.
    page.set_viewport_size({"width": 703, "height": 720})
    page.emulate_media(media="print")
    assert page.evaluate(CLIPPED) == []


def test_a_phone_names_each_stage_and_shows_the_failing_figure_from_end_to_end(urls, page):
    page.set_viewport_size({"width": 390, "height": 720})
    page.goto(urls["ladder"])
    cell = page.locator(".matrix td.fail").last
    assert cell.evaluate("cell => getComputedStyle(cell, '::before').content") == '"End to end"'
    assert cell.inner_text().startswith("0.50")


def test_of_nine_failing_segments_the_worst_are_open_and_the_first_reason_leads_to_one(page, tmp_path):
    segments = {f"job {at}": {"A": (500, 1000), "B": (330 - 25 * at, 1000)} for at in range(9)}
    page.goto(write_run(segmented(segments), tmp_path).as_uri())
    opened = page.locator(".attribute[open] h4").all_text_contents()
    assert opened == ["g", *(f"g (job = job {at})" for at in (8, 7, 6, 5, 4))]
    page.locator(".reasons a").first.click()
    assert page.locator(":target .figures").is_visible()


def test_every_reason_leads_to_an_open_table(page, tmp_path):
    segments = {f"job {at}": {"A": (500, 1000), f"B{at}": (330 - 25 * at, 1000)} for at in range(9)}
    page.goto(write_run(segmented(segments), tmp_path).as_uri())
    links = page.locator(".reasons li > a").evaluate_all("links => links.map(link => link.hash)")
    assert len(links) >= 9
    assert all(page.locator(f"{link} .figures").is_visible() for link in links)


def test_a_filtered_page_says_so_on_paper(urls, page):
    page.goto(urls["blocked"])
    assert not page.locator(".filtered").is_visible()
    page.get_by_label("Failed only").check()
    page.emulate_media(media="print")
    assert page.get_by_text("Filtered to what failed. Hidden: 2 of 4 checks").is_visible()


def test_a_term_leads_to_its_meaning(urls, page):
    page.goto(urls["blocked"])
    page.get_by_role("link", name="Alpha").first.click()
    assert page.locator(":target dt").inner_text() == "Alpha"
    assert 0 < page.locator(":target").bounding_box()["y"] < 720
