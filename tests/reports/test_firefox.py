"""Printing and dark mode rest on newer CSS, so they are tried in Firefox too.

Playwright cannot drive Debian's Firefox, so these tests speak WebDriver BiDi to it.
"""

import base64
import json
import shutil
import subprocess

import pytest

from fairness_checks.reports.site import write_run
from tests.reports.pages import CLIPPED, OPEN_ALL, example, ladder

pytestmark = pytest.mark.browser

PREFERENCES = {
    # 0 is dark.
    "layout.css.prefers-color-scheme.content-override": 0,
    # With no names and no proxy, Firefox can reach nothing.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "app.shield.optoutstudies.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
}


class Firefox:
    def __init__(self, socket):
        self._socket = socket
        self._send("session.new", capabilities={})
        self._tab = self._send("browsingContext.create", type="tab")["context"]

    def open(self, page, width=1200):
        self._send("browsingContext.setViewport", context=self._tab, viewport={"width": width, "height": 800})
        self._send("browsingContext.navigate", context=self._tab, url=page.as_uri(), wait="complete")

    def evaluate(self, expression):
        reply = self._send(
            "script.evaluate",
            expression=f"JSON.stringify(({expression}) ?? null)",
            target={"context": self._tab},
            awaitPromise=False,
        )
        return json.loads(reply["result"]["value"])

    def pdf(self):
        return base64.b64decode(
            self._send("browsingContext.print", context=self._tab, background=True)["data"]
        )

    def _send(self, method, **parameters):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        reply = json.loads(self._socket.recv())
        assert reply["type"] == "success", reply
        return reply["result"]


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    from websockets.sync.client import connect

    executable = (
        shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("Firefox is not on PATH")
    )
    profile = tmp_path_factory.mktemp("firefox")
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items()]
    (profile / "user.js").write_text("".join(lines))
    command = [executable, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "BiDi listening" in line)
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def blocked(tmp_path_factory):
    return write_run(example("hiring_blocked"), tmp_path_factory.mktemp("site"))


def poppler(pdf, *command):
    return subprocess.run(command, input=pdf, capture_output=True, check=True).stdout


def words_of(pdf):
    return " ".join(poppler(pdf, "pdftotext", "-layout", "-", "-").decode().split())


def test_dark_mode_is_dark(firefox, blocked):
    firefox.open(blocked)
    check = "getComputedStyle(document.querySelector('.check'))"
    assert firefox.evaluate(f"[{check}.backgroundColor, {check}.color]") == [
        "rgb(25, 29, 36)",
        "rgb(231, 234, 240)",
    ]


def test_print_is_light_with_everything_unfolded(firefox, blocked):
    firefox.open(blocked)
    assert "max_share" not in firefox.evaluate("document.body.innerText")
    pdf = firefox.pdf()
    assert "max_share: 0.2" in words_of(pdf)
    assert "Their rate" in words_of(pdf)
    assert "Filtered to" not in words_of(pdf)
    greys = poppler(pdf, "pdftoppm", "-gray", "-r", "100", "-l", "1", "-")
    assert sum(greys) / len(greys) > 230
    # The ink is dark too.
    assert sum(grey < 60 for grey in greys) > 1000


@pytest.mark.parametrize("name", ["hiring_blocked", "drift", "error_rates"])
def test_every_row_of_every_table_reaches_the_paper(name, firefox, tmp_path):
    firefox.open(write_run(example(name), tmp_path))
    rows = firefox.evaluate(
        """[...document.querySelectorAll('.figures tbody tr')].map(
            row => [...row.querySelectorAll('td[data-h]')].map(cell => cell.textContent).join(' '))"""
    )
    words = words_of(firefox.pdf())
    assert len(rows) > 5
    assert [row for row in rows if row not in words] == []


def test_print_says_that_it_is_filtered(firefox, blocked):
    firefox.open(blocked)
    firefox.evaluate("document.querySelector('input').click()")
    words = words_of(firefox.pdf())
    assert "Filtered to what failed. Hidden: 2 of 4 checks" in words
    assert "Their rate" not in words


@pytest.mark.parametrize("width", [390, 768, 1200])
def test_no_figure_is_out_of_view(width, firefox, blocked, tmp_path):
    for page in (blocked, write_run(ladder(), tmp_path)):
        firefox.open(page, width)
        firefox.evaluate(OPEN_ALL)
        assert firefox.evaluate(CLIPPED) == []
