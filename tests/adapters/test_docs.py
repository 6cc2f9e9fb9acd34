import pytest

import fairness_expectations as fx
from tests.adapters.cases import run_python
from tests.support import ROOT, code_blocks


@pytest.mark.parametrize("page", ["pandera.md", "great-expectations.md"])
@pytest.mark.slow
def test_the_code_prints_what_the_page_says(page, tmp_path):
    code = "".join(code_blocks(f"docs/{page}", "python"))
    output = "".join(code_blocks(f"docs/{page}", "text"))
    run = run_python(code, tmp_path)
    assert output
    assert run.stdout == output, run.stderr


def test_every_expectation_is_listed():
    text = (ROOT / "docs/great-expectations.md").read_text(encoding="utf-8")
    for expectation in fx.FairnessExpectation.__subclasses__():
        assert f"| `{expectation.check_type}` | `{expectation.__name__}` |" in text
