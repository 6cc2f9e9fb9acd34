"""The README and the core pages say what the product does."""

import re

import pytest

from fairness_checks import load_policy
from fairness_checks.checks import check_types
from fairness_checks.no_answers import UNKNOWN_OPENINGS, UNKNOWN_SPELLINGS
from tests.support import ROOT, code_blocks

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/policy.md", "docs/deployments.md"])
def test_policies_load(page, tmp_path):
    assert code_blocks(page, "yaml")
    for text in code_blocks(page, "yaml"):
        (tmp_path / "policy.yml").write_text(text)
        assert load_policy(tmp_path / "policy.yml").checks


@pytest.mark.parametrize("page", ["README.md", "docs/deployments.md"])
def test_python_runs(page, tmp_path, monkeypatch):
    (tmp_path / "configs").symlink_to(ROOT / "configs")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(code_blocks(page, "python")), names)
    assert names["result"].status == "pass"


def test_the_documented_unknown_spellings_are_the_real_ones():
    documented = [set(re.split(r",\s", text.strip())) for text in code_blocks("docs/policy.md", "text")]
    assert documented == [UNKNOWN_SPELLINGS, set(UNKNOWN_OPENINGS)]


def test_the_readme_lists_every_check_and_page():
    readme = PAGES[0].read_text()
    assert [kind for kind in check_types() if f"`{kind}`" not in readme] == []
    assert [page.name for page in PAGES[1:] if str(page.relative_to(ROOT)) not in readme] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
