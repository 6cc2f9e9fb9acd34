import subprocess
import sys

import pytest

import fairness_expectations as fx
from tests.support import ROOT, code_blocks


@pytest.mark.parametrize("page", ["pandera.md", "great-expectations.md"])
def test_the_code_prints_what_the_page_says(page, tmp_path):
    code = "".join(code_blocks(f"docs/{page}", "python"))
    output = "".join(code_blocks(f"docs/{page}", "text"))
    (tmp_path / "page.py").write_text(code, encoding="utf-8")
    run = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert output
    assert run.stdout == output, run.stderr


def test_every_expectation_is_listed():
    text = (ROOT / "docs/great-expectations.md").read_text(encoding="utf-8")
    for expectation in fx.FairnessExpectation.__subclasses__():
        assert f"| `{expectation.check_type}` | `{expectation.__name__}` |" in text
