"""The pages in headless Chromium."""

import shutil

import pytest

from fairness_checks.reports.page import notebook_view
from fairness_checks.reports.site import write_run
from tests.reports.pages import BLOCKED, MARKUP, WARNED, every_chart, example, marked_up
from tests.support import judge_counts

pytestmark = pytest.mark.browser

RESULTS = {
    "passing": lambda: example("hiring"),
    "blocked": lambda: example("hiring_blocked"),
    "warned": lambda: judge_counts(WARNED),
    "fifty groups": lambda: judge_counts({f"Region {at}": (40 + at, 200) for at in range(50)}),
    "charts": every_chart,
    "markup": marked_up,
}
OPEN_ALL = "document.querySelectorAll('details').forEach(details => details.open = true)"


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
